# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with the other parts.
# Medians, and the questions that an experiment asks of its samples. compare.awk holds the rule.

questions=()
declare -A medians extremes first_family second_family

# calc EXPRESSION [FORMAT]. By default it has three significant digits, and never an exponent.
calc() {
    awk -v format="${2:-}" "BEGIN {
        x = ($1)
        if (!format) format = x >= 999.5 ? \"%.0f\" : x > 0 && x < 1e-4 ? \"%.7f\" : \"%.3g\"
        printf format, x
    }"
}
holds() { awk "BEGIN { exit !($1) }"; }
total() { awk '{ sum += $1 } END { printf "%.6f", sum }'; }

summarize() {
    local id column value samples=("$work"/samples.*)
    [[ -e ${samples[0]} ]] || return 0
    while read -r id column value; do
        if ((column == 0)); then extremes[$id]=$value; else medians[$id ${columns[column - 1]}]=$value; fi
    done < <(awk -f "$parts/summarize.awk" "${samples[@]}")
}

# figure STEP [COLUMN] prints its median.
figure() { echo "${medians[$1 ${2:-${columns[0]}}]:-}"; }
is_a_rate() { [[ ${units[${group_of[$1]}]} == */s ]]; }

# Prints the fastest of these steps that ran, if any did.
best_of() {
    local id order=-g
    for id; do
        if ran "$id" && is_a_rate "$id"; then order=-gr; fi
    done
    for id; do
        if ran "$id"; then echo "$(figure "$id") $id"; fi
    done | sort "$order" | awk 'NR == 1 { print $2 }'
}

# question KEY 'STEP...' 'STEP...' asks whether the best of the first steps is faster than the best of the second.
question() {
    questions+=("$1")
    first_family[$1]=$2
    second_family[$1]=$3
}

# answer KEY sets $first and $second to the best steps, $verdict to one of compare.awk's or to skipped or doubtful,
# $speed to the first's speed as a multiple of the second's, and $speed_low and $speed_high to its interval.
answer() {
    local is_rate=0
    # shellcheck disable=SC2086 # Each family is a list of words.
    first=$(best_of ${first_family[$1]}) second=$(best_of ${second_family[$1]})
    verdict=skipped
    [[ $first && $second ]] || return 0
    if is_a_rate "$first"; then is_rate=1; fi
    read -r verdict speed speed_low speed_high < <(
        awk -v is_rate=$is_rate '
            NR == FNR { first[$1] = $2; next }
            first[$1] > 0 && $2 > 0 { print is_rate ? first[$1] / $2 : $2 / first[$1] }
        ' "$work/samples.$first" "$work/samples.$second" | awk -f "$parts/compare.awk"
    )
    if is_doubtful; then verdict=doubtful; fi
}

# contenders BEST 'STEP...' prints those that are near enough to the best to overtake it yet.
contenders() {
    local id
    for id in $2; do
        if ran "$id" && holds "log($(figure "$id") / $(figure "$1"))^2 < log(2)^2"; then echo "$id"; fi
    done
}

steps_of_open_questions() {
    local key
    for key in "${questions[@]}"; do
        answer "$key"
        [[ $verdict == open ]] || continue
        contenders "$first" "${first_family[$key]}"
        contenders "$second" "${second_family[$key]}"
    done | sort -u
}

# Prints why this run can conclude nothing, if it cannot.
describe_obstacle() {
    if is_doubtful; then
        echo "other load took $(calc "100 * $(other_load)" %.0f)% of the CPUs"
    elif [[ ${quick:-} ]] || ((${rounds:-5} < 5)); then
        echo "too few rounds to conclude"
    fi
}

# finding KEY SUBJECT prints the answer as one line about the first family, which SUBJECT names.
finding() {
    local text
    answer "$1"
    if [[ $verdict != skipped && $(describe_obstacle) ]]; then verdict=doubtful; fi
    case $verdict in
    faster) text="$(calc "$speed")x as fast ($(calc "$speed_low") to $(calc "$speed_high"))" ;;
    slower) text="$(calc "1 / $speed")x as slow ($(calc "1 / $speed_high") to $(calc "1 / $speed_low"))" ;;
    level) text="no clear difference" ;;
    open) text="not settled; the median is $(calc "$speed")x the speed, but the rounds disagree" ;;
    doubtful) text="not measured" ;;
    skipped) text="could not be run here" ;;
    esac
    printf '  %s: %s\n' "$2" "$text"
}

# is KEY VERDICT
is() {
    answer "$1"
    [[ $verdict == "$2" ]]
}
