#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# usage: litmus_test.sh [NAME...]
#
# Has herd7 show that no litmus test's bad outcome can happen, and that it can
# once a barrier is weakened. README.md explains the comments that this reads.

here=$(realpath "$(dirname "$0")")
top=$(realpath "$here/../..")
# shellcheck source=/dev/null
. "$KTAP_HELPERS"

# Prints the order that libuser/os.h gives to the primitive $1.
order_of()
{
	grep -A1 "^#define $1(" "$top/libuser/os.h" | grep -om1 '__ATOMIC_[A-Z_]*' |
		sed 's/__ATOMIC_\(.*\)/\L\1/'
}

# c11_macros HOST ONCE ACQUIRE RELEASE SWAP OR
c11_macros()
{
	cat <<-EOF
		$1_READ_ONCE(X) __load{$2}(X)
		$1_WRITE_ONCE(X,V) { __store{$2}(X,V); }
		$1_smp_load_acquire(X) __load{$3}(*X)
		$1_smp_store_release(X,V) { __store{$4}(*X,V); }
		$1_cmpxchg(X,V,W) __cmpxchg{$5}(X,V,W)
		$1_cmpxchg_relaxed(X,V,W) __cmpxchg{relaxed}(X,V,W)
		$1_weir_fetch_or(X,V) __atomic_fetch_op{$6}(X,|,V)
		$1_weir_fetch_or_relaxed(X,V) __atomic_fetch_op{relaxed}(X,|,V)
	EOF
}

write_macros()
{
	cat "$lkmm/linux-kernel.def" - >kernel.def <<-EOF
		weir_fetch_or(X,V) __atomic_fetch_op{mb}(X,|,V)
		weir_fetch_or_relaxed(X,V) __atomic_fetch_op{once}(X,|,V)
	EOF
	{
		c11_macros library "$(order_of READ_ONCE)" \
			"$(order_of smp_load_acquire)" "$(order_of smp_store_release)" \
			"$(order_of try_cmpxchg)" "$(order_of weir_fetch_or)"
		# host_threads puts fences round the module's atomic operations.
		c11_macros module relaxed acquire release relaxed relaxed
		cat <<-EOF
			library_smp_store_mb(X,V) { __store{$(order_of smp_store_mb)}(X,V); }
			module_smp_store_mb(X,V) { __store{relaxed}(X,V); __fence{seq_cst}; }
			module_smp_mb() { __fence{seq_cst}; }
			module_smp_rmb() { __fence{acquire}; }
		EOF
	} >c11.def
}

# Prints each access of the test $1 that its function no longer makes.
stale_accesses()
{
	local primitive variable function sources

	sed -nE 's|^\t+(r. = )?(\w+)\(\*?([a-z]*).*// (\w+).*|\2 \4 \3|p' "$1" |
		while read -r primitive function variable; do
			mapfile -t sources < <(grep -rlE "^\w.*\b$function\(" \
				"$top"/{include/weir,kmod,libuser})
			sed -nE "/^\w.*\b$function\([^;]*\$/,/^}/p" /dev/null "${sources[@]}" |
				tr -d '\n' | grep -qE "$primitive(64)?\([^,;]*$variable" ||
				echo "$function() has no $primitive() of $variable"
		done
}

# weaken TWIN <TEST
weaken()
{
	sed -E "\|// \S+ [a-z]*$1[a-z]*\$| {
		s/smp_load_acquire\(/READ_ONCE(*/
		s/smp_store_release\(/WRITE_ONCE(*/
		s/smp_store_mb/WRITE_ONCE/
		s/(cmpxchg|weir_fetch_or)\(/\1_relaxed(/
		s/smp_rmb\(\);//
		s/LDA(X?)R/LD\1R/
		s/DMB \w+/NOP/
	}"
}

# host_threads MASK <TEST: each bit says who runs a thread that either may.
host_threads()
{
	awk -v mask="$1" '
	NR == 1 { $0 = $0 mask }
	/^P[0-9]/ && !/\/\/ likewise/ { host = $0 ~ /\/\/ module/ ? "module" : "library" }
	/^P.*\/\/ either/ { if (mask % 2) host = "module"; mask = int(mask / 2) }
	host == "module" { sub(/r. = (cmpxchg|weir_fetch_or)\(.*;/, "smp_mb(); & smp_mb();") }
	host { gsub(/smp_|READ_ONCE|WRITE_ONCE|cmpxchg|weir_fetch_or/, host "_&") }
	{ print }'
}

# verdict HERD-ARG...: prints "never", "sometimes", or why there is no answer.
# A data race is a bad outcome too.
verdict()
{
	if ! "$herd" "$@" >log 2>errors || [[ -s errors ]] ||
		! grep -q '^Observation' log || grep -q '^States 0' log; then
		echo "herd7 failed: $(head -n 2 errors | tr '\n' ' ')"
	elif grep -qE '^Flag (data-race|.undef)|^Observation \S+ (Sometimes|Always)' log; then
		echo sometimes
	else
		echo never
	fi
}

under_kernel()
{
	verdict -I "$lkmm" -conf "$lkmm/linux-kernel.cfg" -macros ./kernel.def "$1"
}

# In every mix of the library and the module.
under_c11()
{
	local mask files=() mixes=$((1 << $(grep -c '// either' "$1")))

	for ((mask = 0; mask < mixes; mask++)); do
		files+=("mix$mask.litmus")
		host_threads $mask <"$1" >"mix$mask.litmus"
	done
	# Without that variant, herd7 ignores the order of an atomic operation.
	verdict -variant lkmmv2 -macros ./c11.def -bell "$here/litmus/c11.bell" \
		-model rc11.cat "${files[@]}"
}

under_arm64()
{
	sed 's|//.*||' "$1" >bare.litmus
	verdict bare.litmus
}

# Prints what is wrong with the test $1.
check()
{
	local model models=(kernel c11) got twin twins

	[[ $1 != *_arm64.litmus ]] || models=(arm64)
	if grep -q 'Beyond C11' "$1"; then
		models=(kernel)
		got=$(under_c11 "$1")
		[[ $got == sometimes ]] || echo "it is not beyond C11: $got"
	fi
	stale_accesses "$1"
	for model in "${models[@]}"; do
		got=$("under_$model" "$1")
		[[ $got == never ]] || echo "the bad outcome under $model: $got"
	done

	twins=$(sed -nE 's|.*; // \S+ ([a-z]+)$|\1|p' "$1" | grep -o . | sort -u)
	[[ $twins ]] || echo "it has no twin"
	for twin in $twins; do
		weaken "$twin" <"$1" >twin.litmus
		for model in "${models[@]}"; do
			got=$("under_$model" twin.litmus)
			[[ $got == never ]] || break
		done
		[[ $got == sometimes ]] || echo "twin $twin's bad outcome: $got"
		echo "$twin under $model" >>caught
	done
}

ktap_print_header
if ! herd=$("$top/scripts/cache" herd)/herd7 ||
	! lkmm=$("$top/scripts/cache" source)/tools/memory-model; then
	ktap_exit_fail_msg "herd7 or the kernel's memory model is missing"
fi
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp" || exit
write_macros

mapfile -t names < <(basename -s .litmus "$here"/litmus/*.litmus)
(($#)) || set -- "${names[@]}"
ktap_set_plan $#
for name; do
	: >caught
	if check "$here/litmus/$name.litmus" 2>&1 | sed 's/^/# /' | grep .; then
		ktap_test_fail "$name"
	else
		ktap_print_msg "twins that go wrong: $(paste -sd, caught | sed 's/,/, /g')"
		ktap_test_pass "$name"
	fi
done
ktap_finished
