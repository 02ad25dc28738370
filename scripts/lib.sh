# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Sourced by the scripts that run on the host. Standard output is for results,
# so everything said to the user goes to standard error.

say()
{
	echo "weir: $*" >&2
}

die()
{
	say "$@"
	exit 1
}

# Prints the code name of this Debian release; fails on other distributions.
debian_release()
(
	# shellcheck source=/dev/null
	. /etc/os-release
	[[ $ID == debian ]] && echo "${VERSION_CODENAME:-sid}"
)

# Runs make in $top, one caller at a time, and free of any outer make's flags.
# shellcheck disable=SC2154 # the caller sets $top
build()
{
	env -u MAKEFLAGS -u MAKELEVEL flock "$top" \
		make --no-print-directory -C "$top" -j"$(nproc)" "$@" >&2 </dev/null
}
