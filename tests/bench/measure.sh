# shellcheck shell=bash disable=SC2154 # run sets the variables.
# How a row of the benchmark is measured, evaluated and printed.

round_count=${ROUNDS:-5}
# Met, missed, without a target, skipped.
row_counts=(0 0 0 0)
# A command to run before each sample, off the clock.
prepare=:
# The least ratio to another build of Penstock.
readonly regression_target=0.8

is_selected() { [[ $1 =~ ${ONLY:-} ]]; }

print_row() { printf '%-48s %12s %12s %-14s %7s %13s %6s  %s\n' "$@"; }

# finish_row RESULT CELL...
finish_row() {
    local -A indexes=([ok]=0 [MISSED]=1 [shown]=2)
    local index=${indexes[$1]:-3}
    row_counts[index]=$((row_counts[index] + 1))
    print_row "${@:2}" "$1"
}

# take_sample rate|time|seconds BUILD COMMAND: "time" runs a clock around it; the others print their own figure.
take_sample() {
    # shellcheck disable=SC2034 # The command uses it.
    local bin=$2
    eval "$prepare" >/dev/null
    local start=${EPOCHREALTIME/[.,]/} figure
    figure=$(eval "$3" 2>"$work_directory/stderr") || figure=failed
    [[ $1 == time && $figure != failed ]] && figure=$((${EPOCHREALTIME/[.,]/} - start))e-6
    if [[ ! $figure =~ ^[0-9.]*[1-9] ]]; then
        printf 'bench: no figure from: %s\n' "$3" | cat - "$work_directory/stderr" >&2
        exit 2
    fi
    echo "$figure"
}

# compare KIND NAME TARGET OURS PEER...: interleaved rounds; our median against the best peer's.
# TARGET is the least ratio, or - for none. A PEER is "PROGRAM ANYTHING:COMMAND", and is left out unless PROGRAM is
# installed or in the work directory.
compare() {
    local kind=$1 name=$2 target=$3 commands=("$4") builds=(new) labels=(ours) peer program
    is_selected "$name" || return 0
    if [[ -n $other_build ]]; then
        commands+=("$4") builds+=(old) labels+=('') target=$regression_target
        set -- "${@:1:4}"
        (take_sample "$kind" old "$4") &>/dev/null || commands=("$4")
    fi
    for peer in "${@:5}"; do
        program=${peer%%[ :]*}
        [[ -x $program ]] || command -v "$program" >/dev/null || continue
        commands+=("${peer#*:}") builds+=(new) labels+=("${peer%%:*}")
    done
    if ((${#commands[@]} == 1)); then
        finish_row "skipped: nothing installed to compare with" "$name" - - '' - - -
        return
    fi

    local round turn index figures=() table='' cells
    for ((round = 0; round < round_count; round++)); do
        for turn in "${!commands[@]}"; do
            index=$(((turn + round) % ${#commands[@]}))
            figures[index]=$(take_sample "$kind" "${builds[index]}" "${commands[index]}")
        done
        table+=${figures[*]}$'\n'
    done
    IFS=$'\t' read -ra cells < <(printf %s "$table" |
        awk -v kind="$kind" -v target="$target" -f "$script_directory/summarize.awk")
    finish_row "${cells[0]}" "$name" "${cells[@]:2:2}" "${labels[cells[1]]##*/}" "${cells[@]:4}"
}

# require_below NAME LIMIT UNIT COMMAND: the command prints a figure that has no peer. It gets up to three tries.
require_below() {
    is_selected "$1" && [[ -z $other_build ]] || return 0
    local figure result=MISSED
    for _ in 1 2 3; do
        figure=$(take_sample seconds new "$4")
        if awk -v figure="$figure" -v limit="$2" 'BEGIN { exit figure >= limit }'; then result=ok && break; fi
    done
    finish_row "$result" "$1" "$(printf '%.2f' "$figure") $3" - '' - - "<$2"
}
