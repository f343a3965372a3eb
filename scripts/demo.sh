#!/usr/bin/env bash
# Traces a real workload with the embedded collector, and prints the start of the trace and its report.
set -euo pipefail
cd "$(dirname "$0")/.."

if ((EUID != 0)); then
	echo "Loading BPF programs needs root."
	exec scripts/as-root.sh scripts/demo.sh
fi

iotrace=$PWD/bin/iotrace
scratch=$(realpath "$(mktemp -d -t iotrace-demo.XXXXXX)")
trap 'rm -rf "$scratch"' EXIT
cp -r docs "$scratch"
cd "$scratch"

# A socket at which nothing answers, so that a daemon on this machine is left alone.
export IOTRACE_SOCKET=$scratch/none.sock IOTRACE_CONFIG=$scratch/config.toml
unset IOTRACE
touch "$IOTRACE_CONFIG"

job='dd if=/dev/zero of=data bs=1M count=16 conv=fsync status=none && tar cf all.tar data docs && sha256sum all.tar'

echo "\$ iotrace run -o logs -- sh -c '$job'"
"$iotrace" run -o logs -- sh -c "$job"

printf '\n$ iotrace cat logs | grep /data | head -n 5\n'
"$iotrace" cat logs | grep -F "$scratch/data" | sed -n 1,5p

printf '\n$ iotrace report --top 8 logs\n'
"$iotrace" report --top 8 logs
