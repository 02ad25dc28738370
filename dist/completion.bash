# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completes weir's commands, options and objects, from what weir itself prints.

# Offers those lines of the input that begin with the word being completed.
_weir_offer()
{
	local line

	# Not compgen -W, which would expand what another user put in a name.
	while IFS= read -r line; do
		[[ $line != "${COMP_WORDS[COMP_CWORD]}"* ]] ||
			COMPREPLY+=("$(printf %q "$line")")
	done
}

_weir()
{
	local weir=$1 word=$2 previous=$3
	local before=("${COMP_WORDS[@]:1:COMP_CWORD-1}") commands command help

	COMPREPLY=()
	# The rest is another program's command line.
	[[ " ${before[*]} " != *" -- "* ]] || return 0

	commands=$("$weir" --help 2>/dev/null |
		LC_ALL=C sed -nE 's/^  ([a-z-]+( [a-z-]+)?) *[A-Z].*/\1/p')
	if ((COMP_CWORD == 1)); then
		_weir_offer < <(printf '%s\n' "$commands" --help --version |
			cut -d' ' -f1 | sort -u)
		return
	fi

	if grep -qxFe "${before[0]}" <<<"$commands"; then
		command=("${before[0]}")
	elif grep -qxFe "${before[*]:0:2}" <<<"$commands"; then
		command=("${before[@]:0:2}")
	else
		((COMP_CWORD > 2)) ||
			_weir_offer < <(awk -v first="$previous" \
				'$1 == first { print $2 }' <<<"$commands")
		return 0
	fi

	help=$("$weir" "${command[@]}" --help 2>/dev/null)
	if [[ $word == -* ]]; then
		_weir_offer < <(sed -nE 's/^  (-.,|   ) (--[a-z0-9-]+).*/\2/p' <<<"$help")
	elif [[ $previous == -* && $help =~ \ "$previous"(, --[a-z-]+)?\ ([^ ]+) ]]; then
		# An option's value. Files are the default.
		[[ ${BASH_REMATCH[2]} != NAME ]] ||
			_weir_offer < <("$weir" ls --names 2>/dev/null)
	elif [[ ${help%%$'\n'*} == *NAME* && ${command[0]} != create ]]; then
		_weir_offer < <("$weir" ls --names 2>/dev/null)
	fi
}

complete -o default -F _weir weir
