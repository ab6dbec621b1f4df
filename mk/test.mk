# Tests. Each test/LAYER/NAME_test.c is a cmocka program; `make test-NAME` runs one.

# A suite that hangs is ended.
TEST_RUNNER ?= timeout --foreground --verbose --kill-after=10 600

TEST_SOURCES := $(wildcard test/*/*_test.c)
TEST_NAMES := $(patsubst %_test.c,%,$(notdir $(TEST_SOURCES)))
# A sanitized library is of no use to a program that is built without a sanitizer, and the docs'
# commands run only code that the other suites cover.
TEST_NAMES := $(filter-out $(if $(SANITIZE),install docs),$(TEST_NAMES))
TEST_SUPPORT := $(call objects,$(call sources,test/support))
TEST_LIBS = $(call package_libs,cmocka vterm)
# GCC 12's LeakSanitizer can crash on the thread-local data of a library that is loaded late.
TEST_ENV = HEAPVIS=$(call quote,$(abspath $(BUILD))/heapvis) PROGRAMS=$(PROGRAMS) GHC=$(GHC) \
	HEAPVIS_GHC=$(GHC) XDG_CACHE_HOME=$(call quote,$(CURDIR)/build/cache) \
	ASAN_OPTIONS=intercept_tls_get_addr=0 \
	LSAN_OPTIONS=$(call quote,suppressions="$(CURDIR)/test/leaks.supp":print_suppressions=0)

.PHONY: test test-sanitized $(TEST_NAMES:%=test-%)

TESTS ?= $(TEST_NAMES) corpus

test: $(TESTS:%=test-%)

# It measures shares of time, which contended cores distort.
ifneq ($(filter test,$(MAKECMDGOALS)),)
test-sample: | $(filter-out test-sample,$(TESTS:%=test-%))
endif

test-sanitized:
	$(MAKE) BUILD=build/sanitized CFLAGS='-Og -g1' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all' test

$(TEST_NAMES:%=test-%): test-%: $(BUILD)/%_test all
	echo '$<'
	$(TEST_ENV) $(TEST_RUNNER) $<

$(foreach source,$(TEST_SOURCES), \
	$(eval $(BUILD)/$(notdir $(source:.c=)): $(call objects,$(source))))

$(BUILD)/%_test: $(TEST_SUPPORT) $(LIB_OBJECTS)
	$(CC) $(HV_LDFLAGS) $(LDFLAGS) $^ $(HV_LIBS) $(TEST_LIBS) -o $@
