# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with the other parts.
# The steps of an experiment, and the shuffled rounds in which they run.

groups=() units=() ids=() setup_commands=()
declare -A group_of name_of published_of command_of prepare_of skipped_for

# field NAME prints that value from each JSON report on standard input; reported NAME, from the step's output.
field() { sed -n "s/^{.*\"$1\":\"\{0,1\}\([^,\"}]*\).*/\1/p"; }
reported() { field "$1" <"$work/out"; }

progress() {
    [[ -t 2 ]] || return 0
    local width
    width=$(stty size <&2 | awk '{ print ($2 > 1 ? $2 : 80) - 1 }') || width=79
    printf '\r%-*.*s\r' "$width" "$width" "$1" >&2
}

# Runs a command that makes the steps' input; it is shown with them.
set_up() {
    progress "preparing: $1"
    setup_commands+=("$1")
    eval "$1"
}

# group TITLE UNIT. The steps that follow run $prepare first, off the clock; what that prints is a reason to skip.
group() {
    groups+=("$1")
    units+=("$2")
    prepare=:
}

# step ID NAME PUBLISHED COMMAND [REASON TO SKIP]
step() {
    ids+=("$1")
    group_of[$1]=$((${#groups[@]} - 1))
    name_of[$1]=$2
    published_of[$1]=$3
    command_of[$1]=$4
    prepare_of[$1]=$prepare
    skipped_for[$1]=${5:-}
    if [[ $4 == *--pages=huge* && $huge_mode == never ]]; then skipped_for[$1]="transparent huge pages are off"; fi
    if [[ $4 == *--wait=spin* && $cpu_a == "$cpu_b" ]]; then skipped_for[$1]="a busy loop needs two CPUs"; fi
}

ran() {
    local id
    for id; do [[ -v skipped_for[$id] && -z ${skipped_for[$id]} ]] || return 1; done
}

steps_in() {
    local id
    for id in "${ids[@]}"; do
        if [[ ${group_of[$id]} == "$1" ]]; then echo "$id"; fi
    done
}

# run_step ID ROUND adds a line of the round and the figures to the step's samples. figures may set skipped_for.
run_step() {
    local command=${command_of[$1]} start status=0 refusal
    skipped_for[$1]=$(eval "${prepare_of[$1]}")
    ran "$1" || return 0
    # Appending keeps the reports of several processes apart.
    : >"$work/out"
    start=${EPOCHREALTIME/[.,]/}
    (eval "$command") >>"$work/out" 2>&1 </dev/null || status=$?
    wall=$((${EPOCHREALTIME/[.,]/} - start))e-6
    refusal=$(grep -m 1 -E '^[a-z-]+: .*(no fallback under --strict|of memory, but)' "$work/out") || true
    if [[ $refusal ]]; then
        skipped_for[$1]=${refusal% (no fallback*}
    elif ((status != 0)) || grep -qE '^(pipe-)?(write|read|offread|uringcat|mmapcat): ' "$work/out"; then
        die "$command: failed: $(grep -v -m 1 '^{' "$work/out")"
    elif [[ $command == *--pages=huge* ]] && ! grep -q '"huge_pages":true' "$work/out"; then
        skipped_for[$1]="huge pages were not granted"
    else
        { printf '%d ' "$2" && figures "$1"; } >>"$work/samples.$1"
    fi
}

# run_round ROUND ID...
run_round() {
    local id
    for id in $(shuf -e "${@:2}"); do
        progress "round $1: ${name_of[$id]}"
        if ran "$id"; then run_step "$id" "$1"; fi
    done
    # The pause is long beside the shortest rounds, so it comes at most once a second.
    if ((SECONDS > ${load_measured_at:--1})); then
        measure_other_load
        load_measured_at=$SECONDS
    fi
}

# measure_steps ROUNDS SECONDS runs every step that often. Then it goes on with the steps of each question that is still
# open, for as long as another round fits in that time. --rounds replaces both.
measure_steps() {
    local round began took=0 open
    for ((round = 1; round <= ${rounds:-$1}; round++)); do run_round "$round" "${ids[@]}"; done
    rounds_for_all=$((round - 1))
    while [[ -z $rounds ]] && ((SECONDS + took < $2)) && ! is_doubtful; do
        summarize
        mapfile -t open < <(steps_of_open_questions)
        ((${#open[@]})) || break
        began=$SECONDS
        run_round $((round++)) "${open[@]}"
        took=$((SECONDS - began + 1))
    done
    most_rounds=$((round - 1))
    summarize
    progress ''
}
