# A thin front to CMake. PETSC_DIR and PETSC_ARCH choose the PETSc; OPTIONS go to CMake.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory
# ccache needs this for precompiled headers.
export CCACHE_SLOPPINESS ?= pch_defines,time_macros,include_file_mtime,include_file_ctime

ccache = $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_C_COMPILER_LAUNCHER=ccache)
build = cmake -S . -B $(1) $(ccache) $(2) $(OPTIONS) && cmake --build $(1) -j $(JOBS)
# PoCL's thread then runs many launches at a time, where it would take the core from the host after each.
batch = $(shell chrt --batch 0 echo chrt --batch 0)
ctest = $(batch) ctest --test-dir $(1) -j $(JOBS) --output-on-failure --no-tests=error $(TESTS)

.PHONY: all demo check test test-all test-sanitized test-long lint install deb clean build-packages test-packages

all:
	$(call build,$(BUILD))

demo: build-packages
	$(call build,$(BUILD))
	$(BUILD)/gpupc-bench -problem elasticity -size 24 -methods "ilu;gpuilu;gpuisai;gpuamg"
	$(BUILD)/gpupc-bench -problem reservoir -size 32 -methods "ilu;gpuisai;gpucpr"

check: test-packages
	$(call build,$(BUILD),-DGPUPC_TESTS=ON)
	$(call ctest,$(BUILD)) -L quick

test: test-packages
	$(call build,$(BUILD),-DGPUPC_TESTS=ON)
	$(call ctest,$(BUILD))

test-all:
	scripts/test-builds

test-sanitized: test-packages
	$(call build,build-sanitized,-DGPUPC_TESTS=ON -DGPUPC_SANITIZE=ON -DGPUPC_PEERS=OFF -DCMAKE_CXX_FLAGS_RELEASE="-O1 -g1")
	$(call ctest,build-sanitized)

test-long: test-packages
	$(call build,$(BUILD),-DGPUPC_TESTS=ON)
	GPUPC_CASES=10000 $(BUILD)/tests/gpupc_tests --gtest_filter='Property.*:Policy/*:Accuracy/*'

lint:
	scripts/lint

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

# Without the peers, so that the package does not need CUDA.
deb:
	$(call build,build-deb,-DGPUPC_PEERS=OFF)
	cd build-deb && cpack

clean:
	rm -rf build build-*

build-packages:
	@scripts/install-packages build

test-packages:
	@scripts/install-packages build test
