# For nfpm, like iotrace.yaml. Slurm loads only plugins that were built for its own release.
name: iotrace-slurm${SLURM_RELEASE}
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The iotrace project
license: MIT
description: |
  iotrace's SPANK plugin for Slurm ${SLURM_RELEASE}
  Adds the option --iotrace to srun, sbatch and salloc.
rpm:
  buildhost: localhost
# One release's plugin at a time.
provides: [iotrace-slurm]
conflicts: [iotrace-slurm]
overrides:
  deb:
    depends: [iotrace, "libc6 (>= ${GLIBC})"]
    replaces: [iotrace-slurm]
  rpm:
    depends: [iotrace, "glibc >= ${GLIBC}"]
contents:
  - {src: plugin/usr/lib/slurm/iotrace.so, dst: /usr/lib/slurm/iotrace.so}
  - {src: plugin/etc/slurm/plugstack.conf.d/iotrace.conf, dst: /etc/slurm/plugstack.conf.d/iotrace.conf, type: config|noreplace}
