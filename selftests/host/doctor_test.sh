#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir doctor, and the error of any other command, on staged machines where the
# module is missing, did not build, is refused, or has another version.

here=$(dirname "$(realpath "$0")")
# shellcheck source=../cli_lib.sh
. "$here/../cli_lib.sh"

PATH=$here/../../build:$PATH
export WEIR_DEVICE=/dev/weir-absent WEIR_SYSROOT=.
release=6.12.9-amd64
version=$(weir --version)
version=${version#weir }
modules=lib/modules/$release
module=$modules/updates/dkms/weir.ko
dkms=var/lib/dkms/weir/$version

# stage FILE [LINE...]
stage()
{
	mkdir -p "$(dirname "$1")"
	lines "${@:2}" >"$1"
}

boot()
{
	stage proc/sys/kernel/osrelease "${1:-$release}"
	stage "$modules/modules.dep" "kernel/not-weir.ko:" "kernel/a.ko: weir.ko"
	stage "$modules/build/Makefile"
}

# An object file that modinfo can read.
install_module()
{
	stage "$module"
	cc -xc -c -o "$module" - <<<"__attribute__((section(\".modinfo\")))
		const char info[] = \"version=$version\\0srcversion=AAAA\";"
	echo "${module#"$modules/"}:" >>"$modules/modules.dep"
}

# As the kernel's sign-file does: PKCS #7, a struct module_signature, a marker.
sign_module()
{
	local len

	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
		-subj "/CN=DKMS module signing key" -keyout key -out cert
	openssl cms -sign -binary -noattr -nocerts -outform DER -signer cert \
		-inkey key -in "$module" -out signature
	len=$(stat -c %s signature)
	cat signature >>"$module"
	printf '\0\0\2\0\0\0\0\0\0\0%b~Module signature appended~\n' \
		"$(printf '\\x%02x' $((len >> 8)) $((len & 255)))" >>"$module"
}

secure_boot()
{
	local variable=sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c

	stage $variable
	printf '\6\0\0\0\1' >$variable
	stage sys/kernel/security/lockdown "none [integrity] confidentiality"
}

# finds CHECK RESULT FINDING [NEXT]
finds()
{
	exits 1 weir doctor
	[[ $out =~ $2\ +$1\ +([^$'\n']*)($'\n'\ +next:\ ([^$'\n']*))? ]] ||
		fail "no '$2 $1' in: $out"
	contains "${BASH_REMATCH[1]}" "$3"
	contains "${BASH_REMATCH[3]}" "${4-}"
}

# cause CHECK FINDING NEXT: both the doctor and an ordinary command say so.
cause()
{
	finds "$1" failed "$2" "$3"
	refuses 1 "$2" weir ls
	contains "$err" "$3"
}

test_an_old_kernel()
{
	boot 6.9.12-generic
	cause kernel "6.9.12-generic is too old" "newer kernel"
	boot 10.0.0
	finds kernel ok 10.0.0
}

test_a_missing_module()
{
	boot
	cause module "not installed for Linux $release" weir-dkms
	install_module
	cause module "installed, but not loaded" "sudo modprobe weir"
	stage proc/sys/kernel/modules_disabled 1
	cause module modules_disabled reboot
}

test_a_failed_dkms_build()
{
	boot
	stage "$dkms/source"
	stage var/lib/dkms/weir/0.0.9/source
	stage "$dkms/build/make.log" "DKMS make.log for weir-$version for kernel 6.13.0 (x86_64)"
	cause dkms "has not built weir $version" "dkms install weir/$version"
	stage "$dkms/build/make.log" \
		"DKMS make.log for weir-$version for kernel $release (x86_64)" \
		"  CC [M]  main.o" $'main.c:7: error: no \e[2Jluck' "make: *** Error 1"
	cause dkms "failed: main.c:7: error: no ?[2Jluck" "$dkms/build/make.log"
	rm -r "$modules/build"
	cause dkms "without the headers" "linux-headers-$release"
	stage "$dkms/$release/x86_64/module/weir.ko.xz"
	cause dkms "has not installed" "dkms install"
	install_module
	finds dkms ok "is built"
}

test_secure_boot_refuses_the_key()
{
	boot
	install_module
	stage sys/kernel/security/lockdown "[none] integrity confidentiality"
	finds signature ok "are off"
	stage sys/module/module/parameters/sig_enforce Y
	cause signature "sig_enforce refuses the module, which is not signed" sign
	secure_boot
	sign_module
	finds signature warning "unless its key is enrolled" mokutil
	stage dev/kmsg "5,700,9000,-;Loading of module with unavailable key is rejected"
	cause signature "Secure Boot has refused a module's key; weir's is 'DKMS module signing key'" \
		"mokutil --import /var/lib/dkms/mok.pub"
	stage var/lib/shim-signed/mok/MOK.der
	cause signature "has refused" MOK.der
	stage sys/module/weir/version "$version"
	finds signature ok "Secure Boot is on"
}

test_version_skew()
{
	boot
	stage sys/module/weir/version 0.0.9
	finds versions warning "library $version, loaded module 0.0.9" "same release"
	install_module
	finds versions warning "installed module $version" "weir save"
	stage sys/module/weir/version "$version"
	stage sys/module/weir/srcversion BBBB
	finds versions warning "from other source" "weir save"
	stage sys/module/weir/srcversion AAAA
	finds versions ok "loaded module $version"
	finds device failed "does not exist" container
	WEIR_DEVICE=/dev/null finds device failed "not a weir device" WEIR_DEVICE
}

run_cases
