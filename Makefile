# A thin front for CMake, and the set-up around it.
#
#   make            build $(BUILD)/tracemill
#   make deps       install the missing Debian or Ubuntu packages that the build needs (deps-python: for pip too)
#   make demo       deps, build, then run the main commands on the bundled trace
#   make test       install the judges, build, and run the C and Python tests (PYTEST_FLAGS="-k csv" picks some)
#   make sanitize   the same under ASan and UBSan, in $(BUILD)-sanitize
#   make lint       check the format and run the static checks
#   make bench      measure the speed and memory targets (ONLY=tables or ONLY=tables.memory picks some)
#   make fuzz       fuzz each parser for FUZZ_SECONDS of CPU under ASan and UBSan (ONLY=otf2 picks some)
#   make install    install under $(PREFIX); DESTDIR stages it
#   make deb        make the Debian packages, in $(BUILD)
#   make test-aarch64   cross-build, and compare the outputs under qemu-user with the native ones (on TRACES)
#   make clean      remove the build folders

BUILD ?= build
BUILD_TYPE ?= Release
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
BENCH_TRACES ?= $(BUILD)/bench
TRACES ?= examples/imbalance/trace
FUZZ_SECONDS ?= 300

# The distribution's Python, which sees the distribution's python3-* packages.
SYSTEM_PYTHON ?= /usr/bin/python3
VENV := $(or $(TRACEMILL_VENV),.venv)

# The Debian and Ubuntu packages that each job needs. `make deps-JOB` installs them with those of the build.
PACKAGES_build := build-essential cmake pkg-config libzstd-dev zlib1g-dev libjansson-dev libunistring-dev libzfp-dev \
	libsqlite3-dev libcsv-dev libsimdjson-dev libmicrohttpd-dev libdw-dev libiberty-dev libarchive-dev lowdown
# With their headers, the packages can record programs of both MPIs.
PACKAGES_deb := file libopenmpi-dev libmpich-dev
PACKAGES_python := python3-dev python3-venv
PACKAGES_test := libotf2-trace-dev otf2-tools graphviz eztrace openmpi-bin libopenmpi-dev otf-trace \
	sqlite3 git chromium firefox-esr fonts-liberation man-db zsh $(PACKAGES_deb) $(PACKAGES_python)
# The launchers. Open MPI has the higher priority among the alternatives, so it stays the default.
PACKAGES_test += mpich slurmctld slurmd slurm-client iproute2
# The programs that the tracer is tested on.
PACKAGES_test += libmpich-dev clang libomp-dev gfortran python3-mpi4py
PACKAGES_lint := $(PACKAGES_test) clang-format clang-tidy libeztrace-dev
# A Node.js from elsewhere brings its own npm, with which Debian's conflicts.
PACKAGES_lint += $(if $(shell command -v npm),,nodejs npm)
PACKAGES_fuzz := $(PACKAGES_test) clang libclang-rt-dev llvm
PACKAGES_bench := libotf2-trace-dev otf2-tools python3-otf2 time util-linux-extra otf-trace sqlite3 $(PACKAGES_python)
PACKAGES_bench += eztrace openmpi-bin libopenmpi-dev lammps lammps-examples
PACKAGES_aarch64 := g++-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap qemu-user
PACKAGES_dev := $(PACKAGES_lint) $(PACKAGES_bench) $(PACKAGES_fuzz)

SANITIZER_FLAGS := -DCMAKE_C_FLAGS='-O1 -g1' -DCMAKE_CXX_FLAGS='-O1 -g1' -DTRACEMILL_SANITIZE=address,undefined
# The sanitizers exit with 1 by default, which a test would take for a refused input.
SANITIZER_ENV := TRACEMILL_SANITIZED=1 ASAN_OPTIONS=exitcode=99 \
	UBSAN_OPTIONS=exitcode=99:halt_on_error=1:print_stacktrace=1

DEPS := $(addprefix deps-,test lint bench fuzz deb python aarch64 dev)

MAKEFLAGS += --no-print-directory
.PHONY: all configure deps venv demo test sanitize lint bench fuzz install deb test-aarch64 clean
.PHONY: $(DEPS)

# Prerequisites run in order, so packages come before the build. CMake's own build is parallel.
.NOTPARALLEL:

all: configure
	cmake --build "$(BUILD)" --parallel $(JOBS)

configure:
	cmake -S . -B "$(BUILD)" -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) -DCMAKE_INSTALL_PREFIX="$(PREFIX)" \
		-DCMAKE_EXPORT_COMPILE_COMMANDS=ON $(CMAKE_FLAGS)

deps:
	@scripts/install-packages $(PACKAGES_build)

$(DEPS): deps-%:
	@scripts/install-packages $(PACKAGES_build) $(PACKAGES_$*)

# It goes by content and not by time, so that a read-only environment serves any clone.
$(VENV)/installed: tests/requirements.txt
	@cmp -s $< $@ || { echo "Installing the Python packages of $< in $(VENV)."; $(SYSTEM_PYTHON) -m venv $(VENV) && \
		$(VENV)/bin/python -m pip install --quiet --requirement $< && cp $< $@; }

venv: $(VENV)/installed

node_modules/installed: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

demo: deps all
	@scripts/demo "$(BUILD)/tracemill" "$(BUILD)/demo"

test: deps-test $(VENV)/installed all
	cd "$(BUILD)" && ctest --output-on-failure --no-tests=error
	TRACEMILL_BUILD="$(abspath $(BUILD))" $(VENV)/bin/python -m pytest -n auto -rs $(PYTEST_FLAGS)

sanitize:
	$(SANITIZER_ENV) $(MAKE) test BUILD="$(BUILD)-sanitize" BUILD_TYPE=None \
		CMAKE_FLAGS="$(CMAKE_FLAGS) $(SANITIZER_FLAGS)"

lint: deps-lint $(VENV)/installed node_modules/installed configure
	git ls-files -z '*.c' '*.h' '*.cpp' | xargs -0 clang-format --dry-run -Werror
	$(VENV)/bin/python -m ruff check
	$(VENV)/bin/python -m ruff format --check
	$(VENV)/bin/python -m mypy
	npm run --silent lint
	$(VENV)/bin/python scripts/tidy.py "$(BUILD)" --jobs $(JOBS)

$(BUILD)/make-%: bench/make-%.c
	$(CC) -O2 $< -o $@ -lotf2

$(BUILD)/otf2-read: bench/otf2-read.c
	$(CC) -O2 -fopenmp $< -o $@ -lotf2 -lpthread

$(BUILD)/write-events: bench/write-events.c include/tracemill/writer.h | all
	$(CC) -O2 -Iinclude $< -o $@ -L"$(BUILD)" -Wl,-rpath,'$$ORIGIN' -ltracemill -lotf2 -lpthread

bench: deps-bench $(VENV)/installed all $(BUILD)/make-trace $(BUILD)/make-messages $(BUILD)/otf2-read $(BUILD)/write-events
	$(SYSTEM_PYTHON) -m bench --build "$(BUILD)" --traces "$(BENCH_TRACES)" $(BENCH_FLAGS) $(ONLY)

fuzz: deps-fuzz $(VENV)/installed
	$(MAKE) all BUILD="$(BUILD)-fuzz" BUILD_TYPE=None CMAKE_FLAGS="$(CMAKE_FLAGS) -DCMAKE_C_COMPILER=clang \
		-DCMAKE_CXX_COMPILER=clang++ -DTRACEMILL_FUZZ=ON -DTRACEMILL_MPI=OFF $(SANITIZER_FLAGS)"
	fuzz/run "$(BUILD)-fuzz" $(FUZZ_SECONDS) $(ONLY)

install: all
	cmake --install "$(BUILD)"

deb: override PREFIX = /usr
deb: deps-deb all
	cd "$(BUILD)" && cpack

test-aarch64: deps-aarch64 all
	LIBRARIES="$(filter %-dev,$(PACKAGES_build))" scripts/test-aarch64 "$(BUILD)/tracemill" "$(BUILD)-aarch64" $(TRACES)

clean:
	rm -rf "$(BUILD)" "$(BUILD)-lint" "$(BUILD)-sanitize" "$(BUILD)-fuzz" "$(BUILD)-aarch64"
