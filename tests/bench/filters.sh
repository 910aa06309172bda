# shellcheck shell=bash disable=SC2016,SC2154,SC2034 # run sets the variables and expands the commands.
# Jobs that are bound by a filter's CPU.
create_log() {
    [[ -e log ]] && return
    seq 1000000 | awk '{ printf "{\"id\":%d,\"latency\":%d,\"path\":\"/api/%x/items\",\"user\":\"u%d\",\"ok\":true}\n",
        $1, $1 * 7919 % 1009, $1 * 40503 % 65521, $1 * 31 % 9973 }' >log
    head -n 500000 log >short-log
    gzip -1 -k log
}
prepare=create_log
# compare_filter NAME TARGET INPUT FILTER PEER...: a peer is a command that runs FILTER, or "env" for FILTER alone.
compare_filter() {
    local peer peers=()
    for peer in "${@:5}"; do peers+=("${peer/#env/env (serial)}:$3 $peer $4 | wc -c"); done
    round_count=3 compare time "pipe-parallel, $1" "$2" "$3 \$bin/pipe-parallel $4 | wc -c" "${peers[@]}"
}
gnu_parallel='parallel -qk --pipe'
compare_filter "gzip -1 from a pipe" 1.7 'cat log |' 'gzip -1' env
compare_filter "sed from a file" 1.7 '<log' "sed 's/[0-9]\+/N/'" env
compare_filter "jq from a pipe" 1.7 'cat short-log |' 'jq -c .latency' env
compare_filter "grep from a file" 0.85 '<log' 'grep u77' env
compare_filter "gzip -1 / parallel" 2 '<log' 'gzip -1' "$gnu_parallel"
compare_filter "sed / parallel" 2 'cat log |' "sed 's/[0-9]\+/N/'" "$gnu_parallel"
compare_filter "grep / parallel" 2.5 'cat log |' 'grep u77' "$gnu_parallel --block 8M"
compare_filter "cut / parallel" 2.5 '<log' 'cut -d, -f2' "$gnu_parallel --block 8M"

# check_advice NAME BEFORE STAGE AFTER: profiles "BEFORE STAGE AFTER", applies the best advice, which must concern
# STAGE, and compares the speedup with the prediction.
check_advice() {
    local name="pipe-top's advice: $1" kind predicted command advised ratio result
    is_selected "$name" && [[ -z $other_build ]] || return 0
    create_log
    IFS=$'\t' read -r kind predicted command < <(new/pipe-top --json --shell bash -c "$2 $3 $4" 2>&1 >/dev/null |
        jq -rs '.[-1].advice[0] | "\(.kind)\t\(.predicted_speedup)\t\(.command)"')
    case $kind in
    parallelize) advised="$2 $command $4" ;;
    buffer) advised="$2 $3 | $command $4" ;;
    *) finish_row MISSED "$name" 'no advice' - '' - - - && return ;;
    esac
    local ratios=() before after
    for _ in 1 2 3; do
        before=$(take_sample time new "{ $2 $3 $4; } >/dev/null")
        after=$(take_sample time new "PATH=$build:\$PATH; { $advised; } >/dev/null")
        ratios+=("$(awk "BEGIN { printf \"%.2f\", $before / $after }")")
    done
    mapfile -t ratios < <(printf '%s\n' "${ratios[@]}" | sort -n)
    ratio=${ratios[1]}
    result=$(awk "BEGIN { print (${ratios[2]} < 1 || ${ratios[2]} < 0.75 * $predicted ||
        ${ratios[0]} > 1.25 * $predicted) }")
    [[ $result == 0 ]] && result=ok || result=MISSED
    finish_row "$result" "$name" '' "$(printf '%.2fx' "$predicted")" predicted \
        "${ratio}x" "${ratios[0]}-${ratios[2]}" 25%
}
check_advice gzip 'cat log |' 'gzip -6' '| wc -c'
check_advice xz 'cat short-log |' 'xz -0' '| wc -c'
check_advice zstd 'cat log |' 'zstd -7' '| wc -c'
check_advice "perl behind zcat" 'zcat log.gz |' "perl -pe 's/[0-9]+/N/g'" '| wc -l'
check_advice jq 'cat short-log |' 'jq -c .latency' '| wc -l'
check_advice "awk on a file" '' "awk '{ gsub(/[0-9]/, \"#\"); print }' log" '| wc -l'
check_advice "bursts into gzip" '' 'for _ in 1 2 3 4; do sleep .25; head -c 16M log; done' '| gzip -6'
check_advice "bursts into a rate limit" '' 'for _ in 1 2 3 4; do sleep .2; head -c 20M log; done' \
    '| for _ in {1..20}; do head -c 4M; sleep .05; done'
rm -f log short-log log.gz
