# Rows: number, name, then as multiples of plain mmap's speed the median, least, most and published; and 1 for mmap.
load 'titles'
set lmargin at screen 0.27
set rmargin at screen 0.92
set xrange [0:*]
set xlabel 'speed as a multiple of plain mmap in the same group; the lines span the rounds'
set yrange [last_row + 0.7:0.3]
set y2range [last_row + 0.7:0.3]
set y2tics scale 0 textcolor '#222222'
set grid xtics linetype 1 linecolor '#e6e6e6'
set arrow from 1, graph 0 to 1, graph 1 nohead linecolor '#555555' front
set style fill solid 0.6 noborder
only(kind) = $7 == kind ? $3 : NaN
plot 'rows' using (only(1)):1:(0):3:($1 - 0.35):($1 + 0.35) with boxxyerror linecolor rgb green title 'mmap', \
    '' using (only(0)):1:(0):3:($1 - 0.35):($1 + 0.35) with boxxyerror linecolor rgb blue title 'io_uring', \
    '' using 3:1:4:5:ytic(2):y2tic(sprintf('%.2fx', $3)) with xerrorbars pointtype -1 linecolor '#333333' notitle, \
    '' using 6:1 with points pointtype 13 linecolor rgb orange title 'published'
