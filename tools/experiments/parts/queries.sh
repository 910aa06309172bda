# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with mmap-vs-uring and the other parts.
# The figures of mmap-vs-uring's steps, from the reports of their processes.

columns=(seconds gib_per_second major_faults minor_faults context_switches peak_mib cached_mib fio_percent hash)
later_columns=(p50_seconds p95_seconds worst_seconds)
later_columns+=(program_percent kernel_percent cpu_wait_percent blocked_percent)
columns+=("${later_columns[@]}")
declare -A hash_of

# Every way of reading must have seen the same bytes as the first that split the work in the same way. Sets $hash.
check_hash() {
    local load=${1%_*}
    load=${load#cold} load=${load#warm}
    hash=$(reported checksum | sort -u | paste -sd+)
    [[ $hash && ${hash_of[$load]:=$hash} == "$hash" ]] ||
        die "${command_of[$1]}: gave the hash $hash, not ${hash_of[$load]}"
}

figures() {
    if [[ $1 == fio_* ]]; then
        awk -F';' -v bytes="$query_bytes" '$7 > 0 { printf "%.6f %.4f\n", bytes / ($7 * 1024), $7 / 2^20 }' "$work/out"
        return
    fi
    local hash is_stream=0
    check_hash "$1"
    if [[ $1 == *stream* ]]; then is_stream=1 hash=-; fi
    awk -v is_stream=$is_stream -v wall="$wall" -v hash="$hash" -f "$parts/queries.awk" "$work/out"
    if [[ $1 == pressure[14]_* ]] && holds "$(reported cached_after_bytes | total) > 0.85 * $pressure_bytes"; then
        skipped_for[$1]="no pressure: the files fitted in the page cache"
    fi
}

details() {
    printf '%.2f GiB/s' "$(figure "$1" gib_per_second)"
    if [[ $1 == fio_* ]]; then
        echo
    elif [[ $1 == *stream* ]]; then
        printf '; p50 %.4f s, p95 %.4f s, worst %.4f s\n' \
            "$(figure "$1" p50_seconds)" "$(figure "$1" p95_seconds)" "$(figure "$1" worst_seconds)"
        printf '%.0f%% in the program, %.0f%% in the kernel, %.0f%% waiting for a CPU, %.0f%% blocked\n' \
            "$(figure "$1" program_percent)" "$(figure "$1" kernel_percent)" \
            "$(figure "$1" cpu_wait_percent)" "$(figure "$1" blocked_percent)"
    else
        printf '; %.0f major and %.0f minor faults, %.0f switches; MiB: %.0f peak, %.0f left cached\n' \
            "$(figure "$1" major_faults)" "$(figure "$1" minor_faults)" "$(figure "$1" context_switches)" \
            "$(figure "$1" peak_mib)" "$(figure "$1" cached_mib)"
    fi
}

# For the CSV. fio is a peer here, not a ceiling: other shapes of read can be faster than those that it tries.
add_shares_of_fio() {
    local id best rate
    best=$(best_of "$@")
    [[ $best ]] || return 0
    for id in "${ids[@]}"; do
        if ran "$id" && [[ $id != warm* && $id != *stream* ]]; then
            rate=$(figure "$id" gib_per_second)
            medians["$id fio_percent"]=$(calc "100 * $rate / $(figure "$best" gib_per_second)" %.0f)
        fi
    done
}
