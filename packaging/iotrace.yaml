# For nfpm. scripts/package.sh sets the variables, and runs it in a folder where root/ is an installation.
name: iotrace
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The iotrace project
license: MIT
description: |
  I/O tracer for Slurm jobs and other commands
  Records file I/O with eBPF, and reports on the logs. This package has the
  command, the node's daemon, and the sources of the Slurm plugin.
rpm:
  buildhost: localhost
contents:
  - {src: root/usr/bin/iotrace, dst: /usr/bin/iotrace}
  - {src: root/usr/lib/systemd/system/iotrace.service, dst: /usr/lib/systemd/system/iotrace.service}
  - {dst: /etc/iotrace, type: dir}
  - {src: root/etc/iotrace/config.toml, dst: /etc/iotrace/config.toml, type: config|noreplace}
  - {src: root/usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: root/usr/share/bash-completion/completions/iotrace, dst: /usr/share/bash-completion/completions/iotrace}
  - {src: root/usr/share/zsh/site-functions/_iotrace, dst: /usr/share/zsh/site-functions/_iotrace, packager: rpm}
  - {src: root/usr/share/zsh/site-functions/_iotrace, dst: /usr/share/zsh/vendor-completions/_iotrace, packager: deb}
  - {src: root/usr/share/doc/iotrace, dst: /usr/share/doc/iotrace, type: tree}
  - {src: root/usr/share/iotrace, dst: /usr/share/iotrace, type: tree}
scripts:
  postinstall: scripts/after-install.sh
  preremove: scripts/before-remove.sh
  postremove: scripts/after-remove.sh
