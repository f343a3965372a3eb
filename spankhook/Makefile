# Builds the SPANK plugin against one Slurm release. It needs a C compiler and Slurm's headers, and no Go.
#
#   make [OUT=/path/iotrace.so] [SLURM_PREFIX=/opt/slurm] [JOB_SCRIPTS=1]
#   make install [PREFIX=/usr/local] [PLUGSTACK_DIR=/etc/slurm/plugstack.conf.d] [DESTDIR=] [SLURM_PREFIX=/opt/slurm]

OUT ?= iotrace.so
PREFIX ?= /usr/local
PLUGSTACK_DIR ?= /etc/slurm/plugstack.conf.d
CFLAGS ?= -O2 -g
SOURCES := hook.c callbacks.c client.c components.c flags.c job.c note.c

# Always rebuilt: no timestamp shows that SLURM_PREFIX, or the Slurm under it, has changed. The rename keeps the file
# that a running slurmstepd has mapped intact.
.PHONY: plugin install slurm-release clean
plugin:
	$(if $(SLURM_PREFIX),@test -f "$(SLURM_PREFIX)/include/slurm/spank.h" || \
		{ echo "SLURM_PREFIX=$(SLURM_PREFIX) has no include/slurm/spank.h" >&2; exit 1; })
	mkdir -p "$$(dirname "$(OUT)")"
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -fPIC $(if $(SLURM_PREFIX),-I"$(SLURM_PREFIX)/include") \
		$(if $(filter 1,$(JOB_SCRIPTS)),-DIOTRACE_JOB_SCRIPTS) $(CPPFLAGS) $(CFLAGS) -shared -Wl,--version-script=exports.map $(LDFLAGS) -o "$(OUT).new" $(SOURCES)
	mv -f "$(OUT).new" "$(OUT)"

installed = $(PREFIX)/lib/slurm/iotrace.so
plugstack = $(DESTDIR)$(PLUGSTACK_DIR)/iotrace.conf

# Writes nothing among the sources, and keeps a plugstack line that the site may have changed.
install:
	umask 022 && $(MAKE) --no-print-directory plugin OUT="$(DESTDIR)$(installed)"
	umask 022 && mkdir -p "$(DESTDIR)$(PLUGSTACK_DIR)" && \
		{ test -e "$(plugstack)" || echo "optional $(installed)" >"$(plugstack)"; }
	@grep -qF " $(installed)" "$(plugstack)" || echo "$(plugstack) was kept, and does not name $(installed): edit it." >&2

# Prints the release of Slurm's headers, as 22.05.
slurm-release:
	@number=$$(echo SLURM_VERSION_NUMBER | $(CC) $(if $(SLURM_PREFIX),-I"$(SLURM_PREFIX)/include") $(CPPFLAGS) \
		-include slurm/slurm.h -E -P - | tail -n 1 | grep '^0x') && \
		printf '%d.%02d\n' $$((number >> 16)) $$((number >> 8 & 255))

clean:
	rm -f "$(OUT)"
