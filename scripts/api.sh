#!/usr/bin/env bash
# Fails if a public Go package has changed in a way that could break a program written against the last release.
# With --release COMMIT it records that commit's API in tests/repo/testdata/api instead. The record is committed, so
# the check needs no git history.
set -euo pipefail
cd "$(dirname "$0")/.."

version=v0.0.0-20261121134650-e1094eeca1b5
tool_dir=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/apidiff-$version
released=$PWD/tests/repo/testdata/api
# The public packages expose options.Options, and apidiff does not look inside a type of another package.
packages=(tracelog loader collector internal/options)
export CGO_ENABLED=0

if [[ ! -x $tool_dir/apidiff ]]; then
	echo "Installing apidiff $version in $tool_dir"
	GOBIN=$tool_dir go install "golang.org/x/exp/cmd/apidiff@$version"
fi
apidiff() { GOOS=linux GOARCH=amd64 "$tool_dir/apidiff" "$@"; }

if [[ ${1:-} == --release ]]; then
	commit=$(git rev-parse --verify "${2:?Usage: $0 --release COMMIT}^{commit}")
	tree=$(mktemp -d)
	trap 'rm -rf "$tree"' EXIT
	git archive "$commit" | tar -x -C "$tree"
	mkdir -p "$released"
	for package in "${packages[@]}"; do
		# Export data names source files. -trimpath keeps local folders out of those names.
		(cd "$tree" && GOFLAGS=-trimpath apidiff -w "$released/${package##*/}.export" "./$package")
	done
	echo "$commit" >"$released/commit"
	exit
fi

status=0
for package in "${packages[@]}"; do
	# apidiff prints what is incompatible, but exits with 0 all the same.
	changes=$(apidiff -incompatible -allow-internal "$released/${package##*/}.export" "./$package")
	if [[ $package == internal/options ]]; then
		changes=$(sed -En '/^- (\(\*)?Options\b/p' <<<"$changes")
	fi
	if [[ -n $changes ]]; then
		printf '%s would break programs written against the release %.7s:\n%s\n' "$package" "$(<"$released/commit")" "$changes" >&2
		status=1
	fi
done
exit $status
