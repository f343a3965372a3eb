#!/usr/bin/env bash
# Runs the tests that need no guest. --quick runs only the unit tests, the golden logs and the fast part of tests/capture.
set -euo pipefail
cd "$(dirname "$0")/.."

# The suites spend much of their time waiting, so more run at once than there are cores. `make lint` runs go vet.
go_test=(go test -count=1 -vet=off -timeout=20m -p=$(($(nproc) + 1)))
as_root=(-exec "'$PWD/scripts/as-root.sh'")

list=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...)
mapfile -t units < <(grep -v /tests/ <<<"$list")
# The goroutines of the other packages are raced through these, and through the daemon.
mapfile -t concurrent < <(grep -E '/(cmd|collector|internal/node|internal/reading)\b' <<<"$list")
mapfile -t suites < <(grep /tests/ <<<"$list" | grep -Ev '/tests/(repo|packaging|vm)$')

# Ask for the password now: under go test there may be no terminal to ask on.
scripts/as-root.sh true

if [[ ${1:-} == --quick ]]; then
	slow='TestHung|TestOverflow|TestEveryOneOfMany|TestEachOfMany|TestNestedRun|TestRunPassesOnWhat|/embedded'
	exec scripts/with-binaries.sh iotrace workload workload32 -- \
		"${go_test[@]}" "${as_root[@]}" -skip "$slow" ./tests/capture ./tests/golden "${units[@]}"
fi

IOTRACE_TEST_DUCKDB=$(scripts/build-duckdb.sh)
export IOTRACE_TEST_DUCKDB

# The longest suites start first.
main_suites() {
	scripts/with-binaries.sh iotrace workload workload32 iotrace.so -- \
		"${go_test[@]}" "${as_root[@]}" ./tests/{slurm,tools,capture} "${suites[@]}" "${units[@]}"
}

race_detector() {
	local status=0
	scripts/with-binaries.sh iotrace-race workload iotrace.so -- "${go_test[@]}" "${as_root[@]}" ./tests/restart ./tests/soak || status=1
	CGO_ENABLED=1 "${go_test[@]}" -race "${concurrent[@]}" || status=1
	return $status
}

other_suites() {
	local status=0
	race_detector | sed -u 's/^/race: /' || status=1
	# tests/page is a module of its own.
	scripts/with-binaries.sh iotrace workload -- env -C tests/page "${go_test[@]}" "${as_root[@]}" . || status=1
	# tests/repo runs the Go toolchain, so it runs as the caller, with the caller's caches.
	"${go_test[@]}" ./tests/repo || status=1
	return $status
}

# As a pipeline, the two run side by side, both get Ctrl-C, and either can fail the script.
{ main_suites >&3 3>&- | other_suites 3>&-; } 3>&1
