#!/usr/bin/env bash
# Runs the tests that need no guest. --quick leaves out the suites that need more than Go and this machine's kernel.
set -euo pipefail
cd "$(dirname "$0")/.."

binaries=(iotrace workload workload32 iotrace.so)
left_out='/tests/(repo|packaging|vm)$'
if [[ ${1:-} == --quick ]]; then
	binaries=(iotrace workload workload32)
	left_out='/tests/(repo|packaging|tools|live|steering|findings|report|export|page|policy|slurm|soak|faults|cluster|vm)(/|$)'
else
	IOTRACE_TEST_DUCKDB=$(scripts/build-duckdb.sh)
	export IOTRACE_TEST_DUCKDB
fi
list=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...)
mapfile -t packages < <(grep -Ev "$left_out" <<<"$list")

# Ask for the password now: under go test there may be no terminal to ask on.
scripts/as-root.sh true

status=0
scripts/with-binaries.sh "${binaries[@]}" -- \
	go test -count=1 -timeout=20m -exec "'$PWD/scripts/as-root.sh'" "${packages[@]}" || status=1
if [[ ${1:-} != --quick ]]; then
	scripts/with-binaries.sh iotrace workload -- go -C tests/page test -count=1 -exec "'$PWD/scripts/as-root.sh'" . || status=1
	echo "Testing under the race detector."
	mapfile -t units < <(grep -v /tests/ <<<"$list")
	CGO_ENABLED=1 go test -count=1 -race -timeout=20m "${units[@]}" || status=1
	scripts/with-binaries.sh iotrace-race workload iotrace.so -- \
		go test -count=1 -timeout=20m -exec "'$PWD/scripts/as-root.sh'" ./tests/restart ./tests/soak || status=1
	# These run the Go toolchain, so they keep to the caller's own caches.
	go test -count=1 -timeout=30m ./tests/repo || status=1
fi
exit $status
