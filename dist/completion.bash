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
		[[ $line != "${COMP_WORDS[COMP_CWORD]#=}"* ]] ||
			COMPREPLY+=("$(printf %q "$line")")
	done
}

# Prints what the help has for the value of the option $1, such as "N  room for N".
_weir_value_of()
{
	local line pattern='^  (-.|  )[, ] (--[a-z0-9-]+) ([A-Z].*)'

	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		[[ $1 != "${BASH_REMATCH[1]}" && $1 != "${BASH_REMATCH[2]}" ]] ||
			printf '%s\n' "${BASH_REMATCH[3]}"
	done <<<"$help"
}

# Prints the usage's word for the operand that follows these arguments.
_weir_operand_after()
{
	local usage=${help%%$'\n'*} operands

	read -ra operands <<<"${usage#*OPTION...]}"
	while (($#)); do
		if [[ $1 != -* ]]; then
			[[ ${operands[0]-} == *... ]] || operands=("${operands[@]:1}")
		elif [[ ${2-} == = ]]; then
			shift 2
		elif [[ $(_weir_value_of "$1") ]]; then
			shift
		fi
		shift
	done
	printf '%s\n' "${operands[0]-}" | tr -d '[].'
}

# Prints the words that fit the description $1. With none, bash offers files.
_weir_choices()
{
	case ${command[*]}:$1 in
	"namespace rm:NAME") "$weir" namespace ls ;;
	"namespace add:NAME" | create*:NAME) ;;
	*:NAME*) "$weir" ls --names ;;
	*:GROUP*) compgen -g ;;
	*:USER*) compgen -u ;;
	*:POLICY*:* | *:KIND*:*) sed -E 's/.*: | \(.*//g; s/, | or /\n/g' <<<"$1" ;;
	*:POLICY*) sed -nE '/^POLICY is /{ s/POLICY is |\.$//g; s/, | or /\n/gp }' <<<"$help" ;;
	esac 2>/dev/null
}

_weir()
{
	local weir=$1 word=$2 previous=$3 wanted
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
		return 0
	fi
	# bash makes three words of --option=value.
	[[ $previous != = ]] || previous=${before[-2]}
	wanted=$(_weir_value_of "$previous")
	_weir_offer < <(_weir_choices "${wanted:-$(_weir_operand_after "${before[@]:${#command[@]}}")}")
}

complete -o default -F _weir weir
