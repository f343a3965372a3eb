#!/usr/bin/env bash
# Prints the licences and notices of Go and of the modules that are linked into iotrace.
set -euo pipefail
shopt -s nullglob nocaseglob
cd "$(dirname "$0")/.."

print_terms() {
	local file files=("$2"/{licen[cs]e,copying,notice,patents}*)
	if ((${#files[@]} == 0)); then
		echo "$1 has no licence in $2" >&2
		exit 1
	fi
	for file in "${files[@]}"; do
		printf '== %s: %s ==\n\n%s\n\n' "$1" "${file##*/}" "$(<"$file")"
	done
}

# Distributions move Go's own licence out of its folder, but not this copy of it.
print_terms Go "$(go env GOROOT)/src/vendor/golang.org/x/net"
for arch in amd64 arm64; do
	GOOS=linux GOARCH=$arch go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/iotrace
done | sort -u | while read -r path version dir; do
	print_terms "$path $version" "$dir"
done
