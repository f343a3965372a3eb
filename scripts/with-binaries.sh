#!/usr/bin/env bash
# Usage: with-binaries.sh iotrace|iotrace-race|workload|workload32|iotrace.so... -- COMMAND...
#
# Builds the binaries once, as the caller, and runs COMMAND with $IOTRACE_TEST_BIN naming them. They go in a temporary
# folder because tests run them as other users, who may not be able to enter the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

IOTRACE_TEST_BIN=$(mktemp -d)
export IOTRACE_TEST_BIN CGO_ENABLED=0
trap 'rm -rf "$IOTRACE_TEST_BIN"' EXIT

while [[ $1 != -- ]]; do
	out=$IOTRACE_TEST_BIN/$1
	case $1 in
	iotrace) go build -o "$out" ./cmd/iotrace ;;
	iotrace-race) CGO_ENABLED=1 go build -race -o "${out%-race}" ./cmd/iotrace ;;
	workload) go build -o "$out" ./tests/workload ;;
	workload32) GOARCH=$(go env GOARCH | sed 's/amd64/386/; s/arm64/arm/') go build -o "$out" ./tests/workload ;;
	iotrace.so) make --silent -C spankhook OUT="$out" ;;
	*)
		echo "$0: no binary is called $1" >&2
		exit 2
		;;
	esac
	shift
done
shift
chmod -R a+rX "$IOTRACE_TEST_BIN"
"$@"
