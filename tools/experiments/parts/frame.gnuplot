# The frame of every chart. It expects height, headline, machine and credit.
set terminal svg size 960, height font 'sans,12' noenhanced background 'white'
pixels(count) = 1.0 * count / height
set label headline at screen 0.015, 1 - pixels(24) font 'sans,18'
set label machine at screen 0.015, 1 - pixels(46) textcolor '#555555'
set label credit at screen 0.015, pixels(14) textcolor '#555555'
set tmargin at screen 1 - pixels(66)
set bmargin at screen pixels(108)
set key at screen 0.985, pixels(50) right top horizontal samplen 1.5 width 2 maxrows 1
set border 1 linecolor '#888888'
set tics textcolor '#222222'
set xtics nomirror
set ytics nomirror scale 0
blue = '#1c6fb8'
green = '#2b8a3e'
orange = '#d9480f'
