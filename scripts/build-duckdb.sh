#!/usr/bin/env bash
# Builds the command with which the tests query Parquet exports, for Debian has no DuckDB, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/../tests/duckdb/query"

program=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/duckdb-query
mkdir -p "${program%/*}"
CGO_ENABLED=1 flock "$program.lock" go build -buildvcs=false -o "$program" . >&2
echo "$program"
