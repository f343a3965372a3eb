#!/usr/bin/env bash
# Writes .deb and .rpm files. docs/install.md describes VERSION, ARCHS, FORMATS, DIST and SLURM_PREFIX.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
export CGO_ENABLED=0 LC_ALL=C

nfpm_version=v2.45.2
nfpm_dir=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/nfpm-$nfpm_version
declare -A cross_compilers=([amd64]=x86_64-linux-gnu-gcc [arm64]=aarch64-linux-gnu-gcc)

fail() {
	echo "$1" >&2
	exit 2
}

# Each of these sorts after the one before, for both dpkg and rpm: 0.0.0+20260131120000, 1.2.3, 1.2.3+4.gabcdef0.
checkout_version() {
	local tag
	if tag=$(git describe --tags --match 'v[0-9]*' 2>/dev/null); then
		sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/; s/-/~/g' <<<"$tag"
	else
		TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=0.0.0+%cd || fail "This is no git checkout: set VERSION."
	fi
}

build() {
	local package commit
	package=$(go list ./internal/version)
	# Go's own record of the commit can be turned off, as build machines often do.
	commit=$(git describe --always --abbrev=12 --exclude='*' --dirty=+dirty 2>/dev/null || true)
	# The symbol table stays: `iotrace run` needs it to pass on ignored and blocked signals.
	GOOS=linux GOARCH=$1 go build -o "$work/iotrace-$1" \
		-ldflags "-w -X $package.release=$VERSION -X $package.commit=$commit" ./cmd/iotrace
}

# nfpm itself fills in variables only in some fields.
pack() {
	local format
	sed "s/\${ARCH}/$arch/; s/\${VERSION}/$VERSION/; s/\${SLURM_RELEASE}/${slurm_release:-}/; s/\${GLIBC}/${glibc:-}/" \
		"packaging/$1" >"$work/$1"
	for format in "${formats[@]}"; do
		(cd "$work" && "$nfpm_dir/nfpm" package --config "$1" --packager "$format" --target "$dist") | sed -n 's/^created package: //p'
	done
}

pack_plugin() {
	local compiler=${CC:-cc} slurm_release glibc
	[[ $arch == "$host" ]] || compiler=${cross_compilers[$arch]}
	local make=(make --silent --no-print-directory -C spankhook "CC=$compiler")
	# Slurm's headers are the same for both architectures, but a cross compiler may not look where they are.
	[[ $arch == "$host" ]] || make+=("CPPFLAGS=${CPPFLAGS:-} -idirafter /usr/include")
	if ! slurm_release=$("${make[@]}" slurm-release 2>/dev/null); then
		echo "No $compiler with Slurm's headers: leaving out the plugin for $arch." >&2
		return
	fi
	"${make[@]}" install PREFIX=/usr DESTDIR="$work/plugin" LDFLAGS="${LDFLAGS:-} -s"
	glibc=$(readelf -V "$work/plugin/usr/lib/slurm/iotrace.so" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
	pack plugin.yaml
}

VERSION=${VERSION:-$(checkout_version)}
[[ $VERSION =~ ^[0-9][0-9A-Za-z.+~]*$ ]] || fail "VERSION must be a digit, then letters, digits and .+~, not '$VERSION'"
read -ra archs <<<"${ARCHS:-amd64 arm64}"
read -ra formats <<<"${FORMATS:-deb rpm}"
for arch in "${archs[@]}"; do
	[[ -v cross_compilers[$arch] ]] || fail "ARCHS may name amd64 and arm64, not '$arch'"
done
for format in "${formats[@]}"; do
	[[ $format =~ ^(deb|rpm)$ ]] || fail "FORMATS may name deb and rpm, not '$format'"
done
if [[ ${SLURM_PREFIX:-} && ! -f $SLURM_PREFIX/include/slurm/spank.h ]]; then
	fail "SLURM_PREFIX=$SLURM_PREFIX has no include/slurm/spank.h"
fi

if [[ ! -x $nfpm_dir/nfpm ]]; then
	echo "Installing nfpm $nfpm_version in $nfpm_dir" >&2
	GOBIN=$nfpm_dir go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@$nfpm_version"
fi
dist=$(realpath -m "${DIST:-dist}")
mkdir -p "$dist"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

host=$(go env GOHOSTARCH)
build "$host"
scripts/install.sh "$work/iotrace-$host" /usr "$work/root"
gzip -9n "$work"/root/usr/share/man/man1/*
scripts/licences.sh >"$work/root/usr/share/doc/iotrace/LICENSE.modules"
cp -r packaging/scripts "$work"
for arch in "${archs[@]}"; do
	[[ $arch == "$host" ]] || build "$arch"
	install -m 755 "$work/iotrace-$arch" "$work/root/usr/bin/iotrace"
	pack iotrace.yaml
	pack_plugin
done
