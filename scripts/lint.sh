#!/usr/bin/env bash
# Runs every linter, and fails at the end if any did. --format rewrites the sources in the project's style instead.
set -uo pipefail
shopt -s globstar nullglob
cd "$(dirname "$0")/.." || exit

golangci_version=v2.15.0
golangci_dir=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/golangci-lint-$golangci_version
typescript_version=5.9.3
biome_version=2.6.11
npm_dir=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/js-lint-$typescript_version-$biome_version
page=internal/reading/page
clang=${BPF2GO_CC:-$(command -v clang-16 || echo clang)}
clang_format=$(command -v clang-format-16 || echo clang-format)
warnings=(-Wall -Wextra -Werror)
tags=guest,darshan,lustre
# Collecting garbage less often saves the compiler and the linters time.
export CGO_ENABLED=0 GOGC=400

c_sources=()
for file in {bpf,vmlinux,spankhook,tests}/**/*.[ch]; do
	head -n 1 "$file" | grep -q '^// Code generated' || c_sources+=("$file")
done

# Runs tsc or biome on the HTML report's script.
page_tool() {
	if ! command -v node >/dev/null || ! command -v npm >/dev/null; then
		scripts/install-packages.sh node || return
	fi
	if [[ ! -x $npm_dir/node_modules/.bin/$1 ]]; then
		echo "Installing TypeScript $typescript_version and Biome $biome_version in $npm_dir"
		npm install --prefix "$npm_dir" --loglevel=error --no-save --no-package-lock --no-audit --no-fund --ignore-scripts \
			"typescript@$typescript_version" "@biomejs/biome@$biome_version" || return
	fi
	(cd "$page" && "$npm_dir/node_modules/.bin/$1" "${@:2}")
}

if [[ ${1:-} == --format ]]; then
	gofmt -w . && "$clang_format" -i "${c_sources[@]}" && page_tool biome format --write
	exit
fi

failed=()
check() {
	echo "lint: $1"
	"${@:2}" || failed+=("$1")
}

golangci() {
	if [[ ! -x $golangci_dir/golangci-lint ]]; then
		echo "Installing golangci-lint $golangci_version in $golangci_dir"
		GOBIN=$golangci_dir go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$golangci_version" || return
	fi
	"$golangci_dir/golangci-lint" run --build-tags="$tags" ./... &&
		(cd tests/page && "$golangci_dir/golangci-lint" run ./...) &&
		(cd tests/duckdb/query && CGO_ENABLED=1 "$golangci_dir/golangci-lint" run ./...)
}

# tests/page imports this module, so a change of dependencies here must be repeated there.
tidy() {
	go mod tidy -diff && go -C tests/page mod tidy -diff
}

# The reading side is promised to build on macOS, and the workload runs on every ABI that is traced.
# Nothing runs the macOS build, so it is not optimised.
vet_other_systems() {
	GOOS=darwin GOARCH=arm64 go vet -gcflags='all=-N -l -dwarf=false' ./tracelog/... ./internal/reading/... ./cmd/... &&
		GOARCH=386 go vet ./tests/workload &&
		GOARCH=arm go vet ./tests/workload &&
		GOARCH=arm64 go vet ./tests/workload
}

compile_c() {
	local file variant status=0
	for file in bpf/*.c; do
		for variant in -UDIRECT_READS -DDIRECT_READS; do
			"$clang" -target bpfel -mcpu=v3 -Ivmlinux "$variant" -O2 -g "${warnings[@]}" -fsyntax-only "$file" || status=1
		done
	done
	make --silent -C spankhook OUT=../.cache/lint/iotrace.so CFLAGS="-O2 ${warnings[*]}" || status=1
	for file in tests/**/*.c; do
		compiler=(mpicc)
		[[ $file == *.bpf.c ]] && compiler=("$clang" -target bpfel -Ivmlinux)
		"${compiler[@]}" -O2 "${warnings[@]}" -c -o /dev/null "$file" || status=1
	done
	return $status
}

check golangci-lint golangci
check "go vet" go vet -tags="$tags" ./...
check "go mod tidy" tidy
check "go vet for other systems" vet_other_systems
check apidiff scripts/api.sh
check "C warnings" compile_c
check clang-format "$clang_format" --dry-run -Werror "${c_sources[@]}"
check tsc page_tool tsc --checkJs --strict
check biome page_tool biome check --error-on-warnings
check shellcheck shellcheck .ci/run {packaging,scripts,tests}/**/*.sh

if ((${#failed[@]})); then
	printf 'FAIL: %s\n' "${failed[@]}" >&2
	exit 1
fi
