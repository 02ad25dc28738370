# SPDX-License-Identifier: GPL-2.0-only
#
# Counts the cases in the output of run_kselftest.sh, which puts "# " before
# each line of a program's own KTAP. Whatever did not plainly pass has failed.

function fail(why, cases)
{
	print "FAILED " program ": " why
	# The end of a long log may be all that its reader has.
	for (line = lines > 8 ? lines - 7 : 1; line <= lines; line++)
		print "  " said[line]
	lines = 0
	failed += cases
	blamed = 1
}

function end_program(result)
{
	if (planned > seen)
		fail(planned - seen " of " planned " cases did not report", planned - seen)
	else if (!planned || planned < seen)
		fail(seen " cases reported, " planned " planned", 1)
	else if (!blamed && (result !~ /^ok / || result ~ /# SKIP/))
		fail(result, 1)
	program = ""
}

/^# selftests: / {
	program = $NF
	planned = seen = blamed = lines = 0
}

/^# # / && !/^# # +(RUN|OK|FAIL) / {
	said[++lines] = substr($0, 5)
}

/^# 1\.\.[0-9]+/ {
	planned = substr($2, 4) + 0
}

/^# (not )?ok [0-9]/ {
	seen++
	if ($2 == "ok" && toupper($0) !~ /# (SKIP|TODO)/)
		passed++
	else
		fail(substr($0, 3), 1)
	lines = 0
}

# Not anchored: a program's last line may lack its newline.
/(not )?ok [0-9]+ selftests: / {
	match($0, /(not )?ok [0-9]+ selftests: /)
	end_program(substr($0, RSTART))
}

/^Bail out!/ {
	if (program != "")
		end_program("did not finish")
	print "FAILED: " substr($0, 11)
	failed++
}

END {
	if (program != "")
		end_program("did not finish")
	printf "%d passed, %d failed\n", passed, failed
	exit failed || !passed
}
