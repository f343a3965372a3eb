# docs/development.md describes each target.

export CGO_ENABLED := 0

# The committed BPF objects come from LLVM 16. Where it is not packaged, the system's own release serves.
llvm_tool = $(if $(shell command -v $(1)-16),$(1)-16,$(1))
export BPF2GO_CC ?= $(call llvm_tool,clang)
export BPF2GO_STRIP ?= $(call llvm_tool,llvm-strip)

PREFIX ?= /usr/local
as_root = "'$(CURDIR)/scripts/as-root.sh'"
has_slurm = [ -n "$(SLURM_PREFIX)" ] || $(CC) $(CPPFLAGS) -include slurm/spank.h -E -x c /dev/null >/dev/null 2>&1

.PHONY: build iotrace plugin install package generate demo demo-slurm deps test test-quick test-kernels test-kernel test-darshan test-lustre lint format fuzz bench agreement soak clean

build: iotrace
	@if $(has_slurm); then \
		$(MAKE) --no-print-directory plugin; \
	else \
		echo "No C compiler with slurm/spank.h: leaving out the Slurm plugin, bin/iotrace.so."; \
	fi

iotrace:
	go build -o bin/iotrace ./cmd/iotrace

plugin:
	@mkdir -p bin
	$(MAKE) -C spankhook OUT="$(CURDIR)/bin/iotrace.so"

# Builds only what is missing, since root may have no Go: `make build && sudo make install`.
install: $(if $(wildcard bin/iotrace),,iotrace)
	scripts/install.sh bin/iotrace "$(PREFIX)" "$(DESTDIR)"
	@if $(has_slurm); then \
		$(MAKE) --no-print-directory -C spankhook install PREFIX="$(PREFIX)" DESTDIR="$(if $(DESTDIR),$$(realpath "$(DESTDIR)"))"; \
	else \
		echo "No C compiler with slurm/spank.h: leaving out the Slurm plugin."; \
	fi

package:
	@scripts/package.sh

generate:
	go run ./bpf/gen
	go generate ./loader

demo: iotrace
	@scripts/demo.sh

demo-slurm:
	@scripts/install-packages.sh slurm
	@scripts/with-binaries.sh iotrace workload iotrace.so -- go run -exec $(as_root) ./tests/cluster/demo

test_groups = bpf slurm mpi tools live browser
kernel_groups = slurm packaging vm
lint_groups = bpf lint $(if $(shell command -v npm),,node)

deps:
	@scripts/install-packages.sh $(test_groups) $(kernel_groups) $(lint_groups)

test:
	@scripts/install-packages.sh $(test_groups)
	@scripts/test.sh

test-quick:
	@scripts/test.sh --quick

test-kernels:
	@scripts/install-packages.sh $(kernel_groups)
	IOTRACE_TEST_WHOLE=$(WHOLE) go test -count=1 -vet=off -timeout=90m ./tests/vm ./tests/packaging

# Slurm's tests need 9p in the kernel: add them with SUITES='capture|restart|slurm'.
SUITES ?= capture|restart
test-kernel:
	@[ -n "$(KERNEL)" ] && [ -n "$(MODULES)" ] || \
		{ echo "Usage: make test-kernel KERNEL=/boot/vmlinuz-RELEASE MODULES=/lib/modules/RELEASE" >&2; exit 2; }
	@scripts/install-packages.sh vm $(if $(findstring slurm,$(SUITES)),slurm)
	go test -v -count=1 -timeout=90m ./tests/vm -run 'TestGuests/^($(SUITES))' \
		-kernel "$$(realpath -m -- $(KERNEL))" -modules "$$(realpath -m -- $(MODULES))" -append "$(APPEND)"

test-darshan:
	@scripts/with-binaries.sh iotrace workload -- go test -count=1 -tags=darshan -exec $(as_root) -run Darshan ./tests/export

test-lustre:
	@[ -n "$(LUSTRE)" ] || { echo "Usage: make test-lustre LUSTRE=/mnt/a/test:/mnt/b/test (one folder, through two mounts)" >&2; exit 2; }
	@IOTRACE_TEST_LUSTRE="$(LUSTRE)" scripts/with-binaries.sh iotrace workload -- go test -count=1 -tags=lustre -exec $(as_root) ./tests/vm/lustre

lint:
	@scripts/install-packages.sh $(lint_groups)
	@scripts/lint.sh

format:
	@scripts/lint.sh --format

FUZZTIME ?= 10m
fuzz:
	go test -run '^$$' -fuzz FuzzBinaryLog -fuzztime $(FUZZTIME) -fuzzminimizetime 10x ./internal/reading/report
	go test -run '^$$' -fuzz FuzzLogOfLines -fuzztime $(FUZZTIME) -fuzzminimizetime 10x ./internal/reading/report
	go test -run '^$$' -fuzz FuzzRequest -fuzztime $(FUZZTIME) -fuzzminimizetime 10x ./internal/node/control

bench:
	@scripts/install-packages.sh bpf slurm tools bench
	@scripts/with-binaries.sh iotrace workload iotrace.so -- go run -exec $(as_root) ./tests/bench $(BENCH)

agreement:
	@scripts/install-packages.sh mpi tools
	@scripts/with-binaries.sh iotrace -- go run -exec $(as_root) ./tests/agreement $(AGREEMENT)

soak:
	@scripts/install-packages.sh slurm tools
	@scripts/with-binaries.sh iotrace workload iotrace.so -- \
		go test -v -count=1 -timeout=30m -exec $(as_root) ./tests/soak -steps 2000 -width 256 $(SOAK)

clean:
	rm -rf bin dist
