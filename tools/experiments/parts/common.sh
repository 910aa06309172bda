# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with the experiment and the other parts.
# What every experiment starts with: its options, its programs and its directory.
#
# An experiment sets $about, calls start, declares its groups, steps and questions, and calls measure_steps and finish.
# It defines:
#   $columns        the names of the figures of a step; the first is the one that is compared
#   figures STEP    prints them on one line, from the step's output in $work/out and its wall time in $wall
#   details STEP    prints the others as text
#   $main_groups    the indexes of the groups that are shown without --verbose
#   conclude        prints what the article found, and what holds here, and sets $headline and $recommendation
#   chart           draws the chart

set -euo pipefail
# Decimal points, whatever the user's language.
export LC_ALL=C
script=${0##*/}
parts=$here/parts
quick='' verbose='' article='' csv='' svg='' perf='' rounds='' cpus='' size='' dir='' pressure='' seconds=''
write='' read='' offread='' uringcat='' mmapcat=''

for part in machine steps statistics table chart; do
    # shellcheck source=/dev/null
    . "$parts/$part.sh"
done

die() {
    printf '%s: %s\n' "$script" "${1//[[:cntrl:]]/?}" >&2
    exit "${2:-1}"
}

usage() {
    cat <<END
Usage: $script [OPTION]...
$about
After $credit.

      --quick               finish in under 20 seconds, with too few rounds to conclude
      --verbose             add the commands and the side results
      --rounds=N            run each step exactly this often
      --cpus=A[,B]          pin to these CPUs (default: two distinct cores)
      --csv                 print only the figures, as CSV
      --svg=FILE            also draw the chart, with gnuplot
      --perf                list each step's top kernel functions and hardware counters
$own_help
  -h, --help                print this help
END
}

parse_options() {
    local words
    words=$(getopt -n "$script" -o h -l "quick,verbose,rounds:,cpus:,csv,svg:,perf,help,$own_options" -- "$@") || exit 2
    eval "set -- $words"
    while [[ $1 != -- ]]; do
        case $1 in
        -h | --help) usage && exit 0 ;;
        --quick | --verbose | --article | --csv | --perf | --pressure) printf -v "${1#--}" 1 ;;
        *) printf -v "${1#--}" %s "$2" && shift ;;
        esac
        shift
    done
    (($# == 1)) || die "$2: takes no operands" 2
    [[ $rounds =~ ^([1-9][0-9]{0,2})?$ ]] || die "--rounds '$rounds': expected a number from 1 to 999" 2
    [[ -z $csv || -z $perf ]] || die "choose one of --csv and --perf" 2
    [[ -z $svg ]] || command -v gnuplot >/dev/null || die "--svg: needs gnuplot (Debian: gnuplot-nox)"
    [[ -z $svg || -w $svg || (! -e $svg && -w $(dirname -- "$svg")) ]] || die "--svg '$svg': cannot be written"
}

# Sets $write, $read and so on to the shortest command that runs the programs this script belongs with: those beside
# the link that it was called by, or else those of the build.
find_programs() {
    local pair name installed path
    for pair in write:pipe-write read:pipe-read offread:offread uringcat:uringcat mmapcat:mmapcat; do
        name=${pair%:*} installed=${pair#*:}
        path=$(dirname -- "$0")/$installed
        [[ -x $path ]] || path=${PENSTOCK_BUILD:-$here/../../build}/$installed
        [[ -x $path ]] || path=$(command -v "$installed") || die "$name: not built; run make first"
        printf -v "$name" %q "$(realpath "$path")"
        if [[ ./$name -ef $path ]]; then printf -v "$name" ./%s "$name"; fi
        if [[ $(command -v "$installed") -ef $path ]]; then printf -v "$name" %s "$installed"; fi
    done
}

# Prints a size in bytes. The programs know how sizes are spelled, so one of them is asked.
bytes_of() {
    local answer
    if ! answer=$(eval "$write"' --bytes=0 --json --start="$1"' 2>&1); then
        answer=${answer%%$'\n'*}
        die "--size ${answer#*--start }" 2
    fi
    field start <<<"$answer"
}

clean_up() {
    trap '' INT TERM HUP
    progress ''
    rm -rf -- "$work"
}

start() {
    parse_options "$@"
    find_programs
    choose_cpus
    # /var/tmp, because /tmp is often in memory.
    dir=${dir:-${TMPDIR:-/var/tmp}}
    work=$(mktemp -d -p "$dir" penstock.XXXX 2>/dev/null) || die "$dir: cannot make a directory there"
    trap clean_up EXIT
    trap 'exit 130' INT TERM HUP
    [[ $work == /* ]] || work=$PWD/$work
    printf -v data %q "$work"
    require_space $((1 << 20))
    describe_machine
    measure_other_load
}

finish() {
    conclude >"$work/conclusion"
    local obstacle
    obstacle=$(describe_obstacle)
    if [[ $obstacle ]]; then headline="Not measured: $obstacle" recommendation="not measured: $obstacle."; fi
    echo "What to use: $recommendation" >>"$work/conclusion"
    if [[ $csv ]]; then print_csv; else print_results; fi
    if [[ $svg ]]; then chart; fi
}
