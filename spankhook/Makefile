# Builds the SPANK plugin against one Slurm release. It needs a C compiler and Slurm's headers, and no Go.
#
#   make [OUT=/path/iotrace.so] [SLURM_PREFIX=/opt/slurm]

OUT ?= iotrace.so
CFLAGS ?= -O2 -g
SOURCES := hook.c callbacks.c client.c flags.c

# Always rebuilt: no timestamp shows that SLURM_PREFIX, or the Slurm under it, has changed. The rename keeps the file
# that a running slurmstepd has mapped intact.
.PHONY: plugin clean
plugin:
	$(if $(SLURM_PREFIX),@test -f "$(SLURM_PREFIX)/include/slurm/spank.h" || \
		{ echo "SLURM_PREFIX=$(SLURM_PREFIX) has no include/slurm/spank.h" >&2; exit 1; })
	mkdir -p "$$(dirname "$(OUT)")"
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -fPIC $(if $(SLURM_PREFIX),-I"$(SLURM_PREFIX)/include") \
		$(CPPFLAGS) $(CFLAGS) -shared -Wl,--version-script=exports.map $(LDFLAGS) -o "$(OUT).new" $(SOURCES) -ldl
	mv -f "$(OUT).new" "$(OUT)"

clean:
	rm -f "$(OUT)"
