# Reads files named samples.STEP, whose lines hold a round and then the figures. Prints for each step
# "STEP 0 LEAST MOST" for its first figure, and "STEP N MEDIAN" for its Nth.

function print_step(    column, row, at, sorted, low, high) {
    for (column = 1; column <= columns; column++) {
        for (row = 1; row <= rows; row++) {
            for (at = row; at > 1 && sorted[at - 1] + 0 > value[row, column] + 0; at--) sorted[at] = sorted[at - 1]
            sorted[at] = value[row, column]
        }
        low = sorted[int((rows + 1) / 2)]
        high = sorted[int(rows / 2) + 1]
        if (column == 1) print step, 0, sorted[1], sorted[rows]
        print step, column, (low "" == high "" ? low : sprintf("%.6f", (low + high) / 2))
    }
}

FNR == 1 {
    if (rows) print_step()
    step = FILENAME
    sub(/.*samples\./, "", step)
    rows = 0
}

{
    rows++
    columns = NF - 1
    for (column = 1; column <= columns; column++) value[rows, column] = $(column + 1)
}

END { if (rows) print_step() }
