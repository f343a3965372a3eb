#!/usr/bin/env bash
# Runs a command as root, through sudo when need be.
set -euo pipefail

if ((EUID == 0)); then
	exec "$@"
fi
if ! command -v sudo >/dev/null; then
	echo "$(basename "$1") needs root, and there is no sudo here: run this as root." >&2
	exit 1
fi
# sudo drops the caller's PATH, which holds Go, and a user's PATH lacks the daemons.
mapfile -t settings < <(env | grep -E '^(IOTRACE_TEST_[A-Z_]+|SLURM_PREFIX|DARSHAN_LIB|BPF2GO_CC)=')
exec sudo env "PATH=$PATH:/usr/sbin:/sbin" "${settings[@]}" "$@"
