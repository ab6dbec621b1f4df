# Fuzzing. Each test/fuzz/NAME.c is a libFuzzer target, with its seeds in test/fuzz/corpus/NAME.
#
#   make fuzz-NAME SECONDS=600   runs one under ASan and UBSan; `make fuzz` runs each in turn
#   make test-corpus             replays the seeds, with any compiler; `make test` does so too
#
# An input that finds a fault is left in build/fuzz/found. Once that is fixed, add it to the seeds.

SECONDS ?= 60
FUZZ_CC ?= clang-22
FUZZ_FLAGS ?=

FUZZ_NAMES := $(patsubst test/fuzz/%.c,%,$(wildcard test/fuzz/*.c))
FUZZ_BUILD := build/fuzz

.PHONY: fuzz fuzzers test-corpus $(FUZZ_NAMES:%=fuzz-%) $(FUZZ_NAMES:%=replay-%)

fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzzers:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CHECK_COMPILER= GCC_WARNINGS= CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
		$(FUZZ_NAMES:%=$(FUZZ_BUILD)/%_fuzzer)

# libFuzzer adds to the first directory that it is given, so that is not the one with the seeds.
$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzzers
	mkdir -p $(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/found
	G_SLICE=always-malloc $(TEST_ENV) $(FUZZ_BUILD)/$*_fuzzer -max_total_time=$(SECONDS) \
		-timeout=10 -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/found/$*- $(FUZZ_FLAGS) \
		$(FUZZ_BUILD)/corpus/$* $(wildcard test/fuzz/corpus/$*)

# This target has a guard of its own.
linked = $(filter-out $(if $(filter ghc_debug_replies,$*),%/watchdog.o),$^)

$(BUILD)/%_fuzzer: $(BUILD)/obj/test/fuzz/%.o $(LIB_OBJECTS) | $(BACKENDS)
	$(CC) -fsanitize=fuzzer $(HV_LDFLAGS) $(LDFLAGS) $(linked) $(HV_LIBS) -o $@

test-corpus: $(FUZZ_NAMES:%=replay-%)

$(FUZZ_NAMES:%=replay-%): replay-%: $(BUILD)/%_replay
	$(TEST_ENV) $< test/fuzz/corpus/$*

$(BUILD)/%_replay: $(call objects,test/fuzz/%.c test/fuzz/replay/main.c) $(LIB_OBJECTS) | $(BACKENDS)
	$(CC) $(HV_LDFLAGS) $(LDFLAGS) $(linked) $(HV_LIBS) -o $@
