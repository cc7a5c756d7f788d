# A tarball has the version in a file.
VERSION ?= $(shell cat .version 2>/dev/null || git describe --tags --always --abbrev=12 --dirty 2>/dev/null)
PREFIX ?= /usr/local
TESTFLAGS ?=
BENCHFLAGS ?=

# The go command, set up for this machine's HDF5.
GO := scripts/go.sh

.PHONY: help build command library adios2 install wheel dist demo test test-cluster test-long test-install test-adios2 test-netfs chaos bench-matrix bench-blocks bench-scale bench bench-bounded bench-c lint generate clean

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

build: command $(if $(filter 0,$(CGO_ENABLED))$(filter-out Linux,$(shell uname)),,library) ## build both of these

command: ## build bin/sheaf (CGO_ENABLED=0 leaves HDF5 out; HDF5_DIR picks one)
	$(GO) build $(if $(VERSION),-ldflags "-X main.version=$(VERSION)") -o bin/sheaf ./cmd/sheaf

library: ## build lib/libsheaf.so, on Linux
	scripts/library.sh lib $(VERSION)

adios2: library ## build lib/libsheaf-adios2.so, for the ADIOS2 in ADIOS2_PREFIX
	scripts/adios2.sh lib

install: build ## install the command, the library, its header and the Fortran module in PREFIX
	scripts/place.sh "$(DESTDIR)$(PREFIX)" "$(or $(VERSION),unknown)"

wheel: library ## build the Python package, with the library inside, in dist/
	SHEAF_LIBRARY=lib/libsheaf.so.1 scripts/wheel.sh dist $(VERSION)

dist: ## pack the last commit's source in dist/
	mkdir -p dist
	version=$$(git describe --tags --always --abbrev=12) && git archive --prefix "sheaf-$$version/" \
		--add-virtual-file "sheaf-$$version/.version:$$version" -o "dist/sheaf-$$version.tar.gz" HEAD

demo: ## install what is missing, build, and run four workers
	@scripts/install.sh build
	@$(MAKE) --no-print-directory command
	bin/sheaf demo -n 4 --force -o demo-output

# The folders of cluster-tests that "make test" leaves to "make test-cluster", slowest first.
CLUSTER := $(foreach folder,storage faults bindings compat cli adios2 export copy scale launch layouts memory,./cluster-tests/$(folder)/...)

# -count=1, because Go's test cache does not notice a newly installed reader. "make lint" runs vet.
test: ## install what is missing, and test every package (TESTFLAGS go to "go test")
	@scripts/install.sh build readers
	@$(GO) test -count=1 -vet=off -timeout 20m $(TESTFLAGS) $(filter-out $(shell go list -e -find $(CLUSTER)),$(shell go list -e -find ./...))

# The build comes first, or each test that needs the command would compile its packages again.
test-cluster: ## the tests with real processes: the command, stock readers, faults, launchers, languages and scale
	@scripts/install.sh build readers viewers languages network
	$(GO) build -o /dev/null ./cmd/sheaf
	$(GO) test -count=1 -vet=off -timeout 20m $(TESTFLAGS) $(CLUSTER)

test-long: ## both, with the tests that take minutes and gigabytes
	@scripts/install.sh build readers viewers languages network
	TAGS=long $(GO) test -count=1 -timeout 30m $(TESTFLAGS) ./...

test-install: ## install the last commit from a clone, a tarball and the module, and use it
	@scripts/install.sh build languages
	TAGS=install $(GO) test -count=1 -timeout 30m ./cluster-tests/install

test-adios2: ## test libsheaf-adios2.so with MPI, DOLFINx and openPMD-api, or with the ADIOS2 in ADIOS2_PREFIX
	@scripts/install.sh build readers languages adios2-apps
	ADIOS2_PREFIX="$(abspath $(ADIOS2_PREFIX))" ADIOS2_SOURCE="$(abspath $(ADIOS2_SOURCE))" TAGS=adios2 \
		$(GO) test -count=1 -timeout 30m $(TESTFLAGS) ./cluster-tests/adios2

test-netfs: ## test on NFS and GlusterFS with two clients, in QEMU (NETFS picks file systems)
	@scripts/install.sh build netfs
	cluster-tests/netfs/run.sh $(TESTFLAGS)

# Only the table goes to stdout.
bench: ## install what is missing and time Sheaf beside its peers (BENCHFLAGS=--help)
	@scripts/install.sh build peers >&2
	@$(MAKE) --no-print-directory build >&2
	@cluster-tests/peers/build.sh >&2
	@python3 cluster-tests/peers/compare.py $(BENCHFLAGS)
	@$(if $(BENCHFLAGS),,$(MAKE) --no-print-directory bench-bounded)

bench-bounded: ## time compression with an error bound beside ADIOS2's zfp (BENCHFLAGS=--help)
	@scripts/install.sh build readers >&2
	@$(MAKE) --no-print-directory build >&2
	@PYTHONPATH=bindings/python "$${XDG_CACHE_HOME:-$$HOME/.cache}/sheaf/adios2/bin/python" cluster-tests/peers/bounded.py $(BENCHFLAGS)

bench-c: ## time the bulk workload from C, beside Go
	@$(MAKE) --no-print-directory bench BENCHFLAGS="bulk-c --repeats 9 $(BENCHFLAGS)"

bench-matrix: ## time the labelled matrix beside AnnData (BENCHFLAGS=--help)
	@scripts/install.sh build readers >&2
	@$(MAKE) --no-print-directory command >&2
	@$(GO) build -o bin/matrix-fetch ./cluster-tests/layouts/matrix/fetch
	@python3 cluster-tests/peers/matrix.py $(BENCHFLAGS)

bench-blocks: ## measure the memory that a step of 1,000,000 blocks takes
	$(GO) run ./cluster-tests/memory/blocks

bench-scale: ## time jobs of up to 10,000 simulated ranks (SCALEFLAGS=-h lists the flags)
	$(GO) run ./cluster-tests/scale $(SCALEFLAGS)

chaos: ## inject thousands of faults, as root (SHEAF_SEED picks other ones)
	@scripts/install.sh build readers network
	@SHEAF_CHAOS=1 TESTFLAGS="$(TESTFLAGS)" scripts/chaos.sh

lint: ## install the linters and check the Go, shell and Python
	@scripts/install.sh build linters
	@scripts/lint.sh

generate: ## regenerate the assembly
	go generate ./...

clean: ## remove what build and demo made
	rm -rf bin lib dist demo-output
