# Rows: number, name, median, minimum, maximum, published, and whether the reader reads the bytes.
# The rates span three orders of magnitude, so they are dots on a logarithmic axis; a bar's length would mislead there.
load 'titles'
set lmargin at screen 0.29
set rmargin at screen 0.92
set logscale x
set format x '%g'
set xlabel 'GiB/s, logarithmic; the lines span the rounds'
set yrange [last_row + 0.7:0.3]
set y2range [last_row + 0.7:0.3]
set y2tics scale 0 textcolor '#222222'
set grid xtics ytics linetype 1 linecolor '#e6e6e6'
only(kind) = $7 == kind ? $3 : NaN
plot 'rows' using 3:1:ytic(2):y2tic(sprintf($3 < 999.5 ? '%.3g' : '%.0f', $3)) \
    with points pointtype -1 notitle, \
    '' using (only(1)):1:4:5 with xerrorbars pointtype 7 pointsize 0.9 linecolor rgb green title 'bytes read', \
    '' using (only(0)):1:4:5 with xerrorbars pointtype 7 pointsize 0.9 linecolor rgb blue title 'references passed', \
    '' using 6:1 with points pointtype 12 pointsize 1.1 linecolor rgb orange title 'published'
