# SPDX-License-Identifier: MIT
#
# Reads results.tsv, and then copies a page. What lies between <!-- SECTION -->
# and <!-- end --> becomes that section's table. The ratios go to the file "chart".

function round(figure)
{
	return figure >= 1000 ? sprintf("%.0f", figure) : sprintf("%.3g", figure)
}

function unit(name)
{
	return name == "us" ? "µs" : name
}

function with_cpu(text, cpu)
{
	return text " | " cpu
}

function end_row(verdict)
{
	if (!row)
		return
	verdict = target
	sub(/^>=/, "", verdict)
	sub(/^<=/, "at most ", verdict)
	tables[section] = tables[section] sprintf("| `%s` | %s | %s | %s | %s%s |\n",
		row, weir, peer ? peer : with_cpu("", ""), ratio, verdict,
		met == "NO" ? ", **missed**" : "")
	if (ratio)
		print row, ratio, met == "NO" >chart
	if (others)
		unranked[section] = unranked[section] "| `" row "` | " substr(others, 3) " |\n"
	row = peer = others = ""
}

BEGIN { FS = "\t" }

NR == FNR && FNR > 1 && $4 != row {
	end_row()
	section = $1; row = $4; ratio = $11; target = $12; met = $13
	weir = with_cpu(round($7) " " unit($6) " | " round($8) "–" round($9), $10)
	next
}

NR == FNR && $14 == "not in the ratio" {
	others = others ", " $5 " " round($7) " " unit($6)
	next
}

NR == FNR && FNR > 1 && $7 != "nan" && (!peer || ($6 == "us" ? $7 < best : $7 > best)) {
	best = $7
	peer = with_cpu($5 " " round($7), $10)
}

NR == FNR { next }

{ end_row() }

/^<!-- end -->/ { replacing = 0 }

!replacing { print }

/^<!-- / && substr($0, 6, length($0) - 9) in tables {
	replacing = 1
	section = substr($0, 6, length($0) - 9)
	print ""
	print "| row | weir | its range | CPU | best peer | CPU | ratio | target |"
	print "| --- | --- | --- | --- | --- | --- | --- | --- |"
	printf "%s", tables[section]
	if (section in unranked)
		printf "\n| row | not in the ratio |\n| --- | --- |\n%s", unranked[section]
	print ""
}
