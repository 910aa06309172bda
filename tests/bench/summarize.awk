# Summarizes one row of the benchmark. Each input line is a round: our figure, then those of the peers.
# Needs kind (rate, or else a time) and target.
# Prints, between tabs: the result, the strongest peer's index, both medians, their ratio, the spread and the target.

function get_median(column,    sorted, round, slot) {
    for (round = 1; round <= NR; round++) {
        for (slot = round; slot > 1 && sorted[slot - 1] > figure[round, column]; slot--)
            sorted[slot] = sorted[slot - 1]
        sorted[slot] = figure[round, column]
    }
    return (sorted[int((NR + 1) / 2)] + sorted[int(NR / 2) + 1]) / 2
}

function get_ratio(ours, theirs) { return kind == "rate" ? ours / theirs : theirs / ours }

function format_figure(value) {
    if (kind == "rate") return sprintf("%.*f GiB/s", value < 100 * 2^30 ? 2 : 0, value / 2^30)
    return sprintf("%.*f ms", value < 0.01 ? 2 : 0, value * 1000)
}

{ for (column = 1; column <= NF; column++) figure[NR, column] = $column + 0 }

END {
    best = 2
    for (column = 3; column <= NF; column++) if (get_ratio(get_median(column), get_median(best)) > 1) best = column
    for (round = 1; round <= NR; round++) {
        ratio = get_ratio(figure[round, 1], figure[round, best])
        if (round == 1 || ratio < min_ratio) min_ratio = ratio
        if (round == 1 || ratio > max_ratio) max_ratio = ratio
    }
    result = target == "-" ? "shown" : max_ratio >= target + 0 ? "ok" : "MISSED"
    printf "%s\t%d\t%s\t%s\t", result, best - 1, format_figure(get_median(1)), format_figure(get_median(best))
    printf "%.2fx\t%.2f-%.2f\t", get_ratio(get_median(1), get_median(best)), min_ratio, max_ratio
    print target == "-" ? "-" : target "x"
}
