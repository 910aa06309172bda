# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with the other parts.
# The results as text of at most 100 columns, or as CSV.

# wrap_text TEXT [INDENT]
wrap_text() {
    local indent=${2:-}
    fold -s -w $((100 - ${#indent})) <<<"${1//[[:cntrl:]]/?}" | sed "s/ *$//; s/^/$indent/"
}

# wrap_command LEAD COMMAND
wrap_command() { awk -v lead="$1" -f "$parts/wrap-command.awk" <<<"$2"; }

print_profile() {
    local command="{ ${command_of[$1]}; } >/dev/null 2>&1" indent='        ' top counters
    eval "${prepare_of[$1]}" >/dev/null
    if ! perf record -q -N -e cpu-clock:k -o "$work/perf.data" -- bash -c "$command" &>/dev/null; then
        echo "${indent}no profile: perf is missing, or kernel.perf_event_paranoid keeps this user out of the kernel"
        return
    fi
    top=$(perf report -i "$work/perf.data" --stdio --sort symbol 2>/dev/null |
        awk '/\[k\]/ && ++n <= 4 { printf "%s%s %s", (n > 1 ? ", " : ""), $1, $3 }')
    wrap_text "kernel: ${top:-too short to sample}" "$indent"
    eval "${prepare_of[$1]}" >/dev/null
    counters=$(perf stat -x, -e cycles,instructions,cache-misses,dTLB-load-misses -- bash -c "$command" 2>&1 |
        awk -F, '$1 ~ /^[0-9]/ { printf " %s %.0f", $3, $1 }')
    wrap_text "counters:${counters:- none offered by this CPU}" "$indent"
}

# print_row NUMBER STEP LONGEST
print_row() {
    local least most bar
    printf '  %2d  %-36s ' "$1" "${name_of[$2]}"
    if ! ran "$2"; then
        echo skipped
        wrap_text "${skipped_for[$2]}" '        '
        return
    fi
    read -r least most <<<"${extremes[$2]}"
    bar=$(printf '%*s' "$(calc "1 + 13 * $(figure "$2") / $3" %d)" '' | tr ' ' '#')
    printf '%-14s %9s %-22s %9s\n' "$bar" "$(calc "$(figure "$2")")" \
        "($(calc "$least")-$(calc "$most"))$(mark_row "$2")" "${published_of[$2]:--}"
    if [[ $verbose ]]; then details "$2" | while read -r line; do wrap_text "$line" '        '; done; fi
}

# An experiment may redefine these two, to mark rows and to explain the mark.
mark_row() { :; }
print_footnote() { :; }

print_group() {
    local id number=0 longest=0
    printf '\n%s\n' "$(wrap_text "${groups[$1]}")"
    for id in $(steps_in "$1"); do
        number=$((number + 1))
        if [[ $verbose$article$perf ]]; then wrap_command "$(printf '  %2d  ' $number)" "${command_of[$id]}"; fi
        ran "$id" || continue
        longest=$(calc "$(figure "$id") > $longest ? $(figure "$id") : $longest" %g)
        if [[ $perf ]]; then print_profile "$id"; fi
    done
    printf '%56s %9s %-22s %9s\n' '' "${units[$1]}" '(spread)' published
    number=0
    for id in $(steps_in "$1"); do print_row $((++number)) "$id" "$longest"; done
}

print_method() {
    local command
    echo
    wrap_text "Medians of shuffled rounds: $rounds_for_all for each step, up to $most_rounds for an open comparison.\
 A difference is claimed only where the interval of the ratios from five or more paired rounds, shown in brackets,\
 lies wholly beyond 5%."
    describe_load
    ((${#setup_commands[@]})) || return 0
    printf '\nInput, removed afterwards\n'
    for command in "mkdir -p $data" "${setup_commands[@]}"; do wrap_command '      ' "$command"; done
}

print_results() {
    local index shown=("${main_groups[@]}")
    if [[ $(describe_obstacle) ]]; then wrap_text "$headline."; fi
    wrap_text "$about After $credit."
    wrap_text "Machine: $machine"
    echo
    fold -s -w 100 "$work/conclusion" | sed 's/ *$//'
    if [[ $verbose ]]; then shown=("${!groups[@]}") && print_method; fi
    for index in "${shown[@]}"; do print_group "$index"; done
    print_footnote
}

quoted() { printf '"%s"' "$(printf %s "${1//\"/\"\"}" | tr '[:cntrl:]' '?')"; }
joined() { (IFS=, && echo "$*"); }

# Columns that an experiment has gained are listed in $later_columns, and go at the end.
print_csv() {
    local id column cells
    local earlier=("${columns[@]:1:${#columns[@]}-1-${#later_columns[@]}}")
    joined step group name unit median min max published "${earlier[@]}" skipped command "${later_columns[@]}"
    for id in "${ids[@]}"; do
        cells=("$id" "$(quoted "${groups[${group_of[$id]}]}")" "$(quoted "${name_of[$id]}")")
        cells+=("${units[${group_of[$id]}]}")
        if ran "$id"; then cells+=("$(figure "$id")" "${extremes[$id]/ /,}"); else cells+=('' '' ''); fi
        cells+=("${published_of[$id]}")
        for column in "${earlier[@]}"; do cells+=("$(csv_figure "$id" "$column")"); done
        cells+=("$(quoted "${skipped_for[$id]}")" "$(quoted "${command_of[$id]}")")
        for column in "${later_columns[@]}"; do cells+=("$(csv_figure "$id" "$column")"); done
        joined "${cells[@]}"
    done
}

# A step that lacks one of its experiment's figures has "-" for it.
csv_figure() {
    if ran "$1" && [[ $(figure "$1" "$2") != - ]]; then figure "$1" "$2"; fi
}
