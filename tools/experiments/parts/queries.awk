# Reads the JSON report of each query of a step, and prints the step's figures in the order of $columns.
# A stream of queries is judged by their p95, and anything else by the slowest of its processes.

function field(name) {
    match($0, "\"" name "\":[^,}]*")
    return substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 3) + 0
}

function percentile(p) { return seconds[int((count * p + 99) / 100)] }

/^\{/ {
    for (at = ++count; at > 1 && seconds[at - 1] > field("seconds"); at--) seconds[at] = seconds[at - 1]
    seconds[at] = field("seconds")
    all += field("seconds")
    bytes += field("bytes")
    major += field("major_faults")
    minor += field("minor_faults")
    switches += field("voluntary_switches") + field("involuntary_switches")
    cached += field("cached_after_bytes")
    program += field("user_seconds")
    kernel += field("system_seconds")
    waiting += field("cpu_wait_seconds")
    if (!is_stream) peak += field("max_rss_bytes")
    else if (field("max_rss_bytes") > peak) peak = field("max_rss_bytes")
}

END {
    printf "%.6f ", percentile(is_stream ? 95 : 100)
    printf "%.4f ", bytes / (is_stream ? wall : percentile(100)) / 2^30
    printf "%.0f %.0f %.0f %.1f ", major, minor, switches, peak / 2^20
    printf "%s - %s ", is_stream ? "-" : sprintf("%.1f", cached / 2^20), hash
    printf "%.6f %.6f %.6f ", percentile(50), percentile(95), percentile(100)

    # A second thread, and the start of a process, can add more CPU time than the query took.
    blocked = all - program - kernel - waiting
    if (blocked < 0) blocked = 0
    percent = 100 / (program + kernel + waiting + blocked)
    printf "%.1f %.1f %.1f %.1f\n", program * percent, kernel * percent, waiting * percent, blocked * percent
}
