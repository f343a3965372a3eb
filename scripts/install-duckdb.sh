#!/usr/bin/env bash
# Prints the path of DuckDB's command, with which the tests query Parquet exports. If there is none on PATH, it first
# installs conda-forge's build into the cache, for Debian has no package.
set -euo pipefail

version=1.5.1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace
prefix=$cache/duckdb-$version

if command -v duckdb; then
	exit
fi
mkdir -p "$cache"
exec {lock}>"$cache/duckdb.lock"
flock "$lock"
if [[ ! -e $prefix/installed ]]; then
	if ! command -v micromamba >/dev/null; then
		echo "The export tests need DuckDB: put duckdb on PATH, or micromamba, with which this installs it." >&2
		exit 1
	fi
	echo "Installing DuckDB $version into $prefix" >&2
	rm -rf "$prefix"
	micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge "duckdb-cli=$version" >&2
	touch "$prefix/installed"
fi
echo "$prefix/bin/duckdb"
