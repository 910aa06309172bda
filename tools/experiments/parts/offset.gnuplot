# The file "sweep": an offset, and its time as a multiple of the usual. It expects top, the end of the y axis.
set lmargin at screen 0.09
set rmargin at screen 0.97
set border 3
# The slow offsets lie at the very start of the page, so that part is stretched.
set logscale x
set xrange [1:4097]
set xtics ('0' 1, '1' 2, '4' 5, '16' 17, '64' 65, '256' 257, '1024' 1025, '4095' 4096)
set mxtics 1
set xlabel 'offset of the buffer in its page, in bytes'
set ylabel 'time of the copy, as a multiple of the usual'
set yrange [0:top]
set grid ytics linetype 1 linecolor '#e6e6e6'
set arrow from 17, graph 0 to 17, graph 1 nohead dashtype 3 linecolor '#555555'
set label "malloc's offset" at 18, graph 0.05 textcolor '#555555'
plot 'sweep' using ($1 + 1):($2 < top ? $2 : top) with linespoints pointtype 7 pointsize 0.4 linecolor rgb blue \
        title 'median of the rounds', \
    1.5 with lines dashtype 2 linecolor rgb orange title 'affected from here'
