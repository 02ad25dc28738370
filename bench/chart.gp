# SPDX-License-Identifier: MIT
#
# usage: gnuplot -c chart.gp FILE LINES
#
# Each line of FILE has a row's name, its ratio, and 1 if it missed its target.

set terminal svg size 720,(80 + 13 * ARG2) font "sans,10" background "white" noenhanced
set title "How many times better weir is than its best peer; red rows miss their target"
set logscale x
set xrange [0.05:10000]
set yrange [-1:ARG2 + 0]
set ytics scale 0
set grid xtics
set style fill solid noborder
set arrow from 2, graph 0 to 2, graph 1 nohead dashtype 2 front
unset key

plot ARG1 using 2:0:($2 < 1 ? $2 : 1):($2 < 1 ? 1 : $2):($0 - 0.35):($0 + 0.35):($3 > 0 ? 0xc0392b : 0x2e6da4):ytic(1) \
	with boxxyerror linecolor rgb variable
