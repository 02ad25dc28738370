# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # for the scripts that source this
#
# What every guest shares: QEMU's options, and the verdict on the kernel's log.

memory=2G
# A long test has 16,383 processes.
[[ ! ${WEIR_TORTURE-} ]] || memory=4G
any_machine=(-smp 2 -m "$memory" -nodefaults -nic none -display none -no-reboot)
any_arguments="loglevel=5 oops=panic panic=-1"

# On a busy host the guest would lose faith in its only fast clock.
pc_arguments="console=ttyS0 $any_arguments tsc=reliable"
# It would also panic at boot, if its timer's first ticks came late.
pc_arguments+=" no_timer_check"
pc=(-machine q35)
# Some nested hosts offer a /dev/kvm on which the guest hangs.
if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
	pc+=(-accel kvm -cpu host)
else
	# A fifth level of page tables only slows the emulator down.
	pc+=(-accel "tcg,thread=multi" -cpu "max,la57=off")
	# Nor can it measure that clock's rate, which is the host's: half its BogoMIPS.
	pc_arguments+=$(awk '$1 == "bogomips" { printf " tsc_early_khz=%d", $3 * 500; exit }' \
		/proc/cpuinfo)
fi

# kernel_kept_quiet LOG: fails, and shows it, if LOG has a report.
kernel_kept_quiet()
{
	# The first line of each kind.
	local reports='cut here|WARNING:|BUG:|UBSAN:|Oops:|Kernel panic'

	reports+='|unreferenced object|INFO: (task|rcu|trying to register)'
	grep -E -m1 -B5 -A150 "$reports" "$1" >&2 || return 0
	# A data race harms nothing that follows, so each is worth reading.
	awk '/BUG: KCSAN/ { sub(/.*BUG/, "BUG"); fresh = !seen[$0]++ && ++races > 1 }
		/Reported by Kernel Concurrency/ { fresh = 0 }
		fresh' "$1" >&2
	say "the kernel reported the problem above"
	return 1
}
