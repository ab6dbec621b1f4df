# `make test-aarch64` cross-compiles heapvis, and runs suites on an emulated AArch64 machine with
# Debian 13's arm64 GHC, once for each kernel. Its tools are unpacked under $(AARCH64).

AARCH64 ?= $(HOME)/.cache/heapvis-aarch64
# Each is a suite, or a suite and a pattern of its tests.
AARCH64_SUITES ?= arch live_bytes:*stripped?-N2* busy_process:test_parallel_capture* \
	blocking:test_calls_beside*
# Debian's have pages of 4 and 16 KiB.
AARCH64_KERNELS ?= $(AARCH64)/guest/boot/vmlinuz-*

AARCH64_BUILD := $(BUILD)/aarch64
AARCH64_MAKE = $(MAKE) BUILD=$(AARCH64_BUILD) PROGRAMS=$(AARCH64_BUILD)/programs \
	CC=$(AARCH64)/bin/cc PKG_CONFIG=$(AARCH64)/bin/pkg-config GHC=$(AARCH64)/bin/ghc
AARCH64_TESTS = $(foreach entry,$(AARCH64_SUITES), \
	$(AARCH64_BUILD)/$(firstword $(subst :, ,$(entry)))_test)

.PHONY: test-aarch64
test-aarch64: all $(PROGRAMS)/threaded/Quiet
	test/aarch64/setup.sh $(AARCH64)
	$(if $(call has_flag,n),,+)$(AARCH64_MAKE) all $(AARCH64_TESTS)
	$(if $(call has_flag,n),,+)BUILD=$(BUILD) PROGRAMS=$(PROGRAMS) SUITES='$(AARCH64_SUITES)' \
		GUEST_MAKE='$(AARCH64_MAKE)' \
		test/aarch64/run.sh $(AARCH64) $(AARCH64_KERNELS)
