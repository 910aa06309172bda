# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with the other parts.
# What the charts share. Each stands alone, with the finding as its headline, the machine and the article's credit.

# chart_rows GROUP... writes the file "rows" with a line per step: its row, its name in quotes, and what the
# experiment's chart_figures prints for it. The groups' titles go to the file "titles". Sets $last_row.
chart_rows() {
    local index id
    last_row=0
    : >"$work/rows"
    for index; do
        echo "set label '${groups[index]//\'/\'\'}' at screen 0.015, first $((++last_row)) textcolor '#1c4f88' front"
        for id in $(steps_in "$index"); do
            if ran "$id"; then echo "$((++last_row)) \"${name_of[$id]}\" $(chart_figures "$id")" >>"$work/rows"; fi
        done
    done >"$work/titles"
}

# draw SCRIPT HEIGHT [ASSIGNMENTS] runs a gnuplot script of the parts directory on the files in $work.
draw() {
    local variables="height = $2; last_row = ${last_row:-0}; ${3:-}"
    variables+="; headline = '${headline//\'/\'\'}'; machine = '$machine'; credit = 'After ${credit//\'/\'\'}'"
    (cd "$work" && gnuplot -e "$variables" "$parts/frame.gnuplot" "$parts/$1") >"$work/chart.svg"
    # gnuplot gives every chart its own name as the title.
    awk -v title="$headline" '!done && sub(/<title>.*<\/title>/, "<title>" title "</title>") { done = 1 } { print }' \
        "$work/chart.svg" >"$svg"
}
