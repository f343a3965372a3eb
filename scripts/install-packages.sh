#!/usr/bin/env bash
# Usage: install-packages.sh GROUP...
#
# Installs what is missing of these groups on Debian or Ubuntu. It starts no service and leaves none enabled.
set -euo pipefail

# "a|b" means a, or b on a release that does not package a.
declare -A groups=(
	[build]="make"
	[bpf]="clang-16|clang llvm-16|llvm libbpf-dev"
	[slurm]="gcc libc6-dev libslurm-dev slurmctld slurmd slurm-client munge iproute2"
	[mpi]="openmpi-bin libopenmpi-dev libpmix-dev"
	[tools]="bindfs e2fsprogs fio g++ gfortran git mount python3 strace tar xfsprogs zstd"
	[vm]="qemu-system-x86 qemu-system-arm cpio debian-archive-keyring e2fsprogs kmod xfsprogs xz-utils zstd"
	[live]="prometheus promtool|prometheus tmux"
	[packaging]="binutils man-db rpm zsh"
	[browser]="chromium"
	[node]="nodejs npm"
	[bench]="bpftrace time"
	[lint]="clang-format-16|clang-format shellcheck g++ libc6-dev libslurm-dev libopenmpi-dev"
)
policy=/usr/sbin/policy-rc.d

installed() {
	[[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

available() {
	[[ $(apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

# The generic LLVM package counts only once apt has said that it has no better.
satisfied() {
	installed "${1%|*}" || { installed "${1#*|}" && ! available "${1%|*}"; }
}

# Packages ask this program before they start a service, and 101 means no.
forbid_services() {
	local status=0
	"$policy" slurmd start >/dev/null 2>&1 || status=$?
	if ((status == 101)); then
		return
	fi
	if [[ -e $policy || -L $policy ]]; then
		mv "$policy" "$policy.before-iotrace"
		trap 'mv "$policy.before-iotrace" "$policy"' EXIT
	else
		trap 'rm -f "$policy"' EXIT
	fi
	printf '#!/bin/sh\nexit 101\n' >"$policy"
	chmod 755 "$policy"
}

install_missing() {
	local choice chosen=() service services=()
	export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
	apt-get -qq update
	for choice in "${missing[@]}"; do
		if available "${choice%|*}"; then chosen+=("${choice%|*}"); else chosen+=("${choice#*|}"); fi
	done
	for service in munge slurmctld slurmd fio prometheus; do
		installed $service || services+=("$service")
	done
	echo "Installing ${chosen[*]}"
	forbid_services
	apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${chosen[@]}" >/dev/null
	# The packages have also arranged to start at the next boot.
	for service in "${services[@]}"; do
		if installed "$service" && [[ -d /run/systemd/system ]]; then
			systemctl --quiet disable "$service" || true
		fi
	done
}

export LC_ALL=C
wanted=()
for group; do
	read -ra choices <<<"${groups[$group]:?no such group of packages}"
	wanted+=("${choices[@]}")
done
if ! command -v apt-get >/dev/null; then
	echo "No apt here, so nothing is installed for you. What follows needs Debian's: ${wanted[*]}" >&2
	exit 0
fi

missing=()
for choice in "${wanted[@]}"; do
	satisfied "$choice" || missing+=("$choice")
done
if ((${#missing[@]} == 0)); then
	exit 0
elif ((EUID == 0)); then
	install_missing
else
	echo "Missing packages, to be installed as root: ${missing[*]%|*}"
	exec "$(dirname "$0")/as-root.sh" "$0" "$@"
fi
