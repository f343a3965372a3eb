#!/usr/bin/env bash
# Usage: install.sh BINARY PREFIX [DESTDIR]
#
# Installs everything but the Slurm plugin. BINARY is also run, to write its man pages and completions.
set -euo pipefail
umask 022

binary=$1 prefix=${2%/} destdir=${3:-}
top=$(dirname "$0")/..
if [[ ! $2 =~ ^/[[:alnum:]/._+-]*$ ]]; then
	echo "PREFIX goes in a systemd unit, so it must be an absolute path of letters, digits and ._+-, not '$2'" >&2
	exit 2
fi
to=$destdir$prefix

install -D -m 755 "$binary" "$to/bin/iotrace"
"$binary" write-manuals "$to/share"
install -D -m 644 -t "$to/share/iotrace/spankhook" "$top"/spankhook/{Makefile,exports.map,*.[ch]}
install -D -m 644 -t "$to/share/doc/iotrace" "$top"/{LICENSE,README.md}
install -D -m 644 -t "$to/share/doc/iotrace/docs" "$top"/docs/*.md
install -m 644 "$top/internal/reading/page/third_party/uplot/LICENSE" "$to/share/doc/iotrace/LICENSE.uPlot"
mkdir -p "$to/lib/systemd/system"
sed "s|@PREFIX@|$prefix|" "$top/packaging/iotrace.service" >"$to/lib/systemd/system/iotrace.service"

# The daemon reads this path under any PREFIX.
config=$destdir/etc/iotrace/config.toml
[[ -e $config ]] || install -D -m 644 "$top/packaging/config.toml" "$config"
