# `make test-matrix` runs the tests with other releases of GHC, and reads programs that they built.
# They are set up under $(MATRIX), which takes root the first time. SUITES picks the tests.

MATRIX ?= $(HOME)/.cache/heapvis-matrix
# The others either run no Haskell, or are written for Debian's GHC.
SUITES ?= analyses blocking builtin_layouts busy_process census census_api closures_api \
	collection constructors containers core detectors diagram diff eval eventlog expressions find frames ghci \
	ghci_layouts growth interface_reader layout_search live_bytes memory names nonmoving process \
	reachability recorder releases report resolve retention root_path sample snapshot text_output \
	trace typed_forms typed_search watch

.PHONY: test-matrix
test-matrix: all $(BUILD)/live_bytes_test $(BUILD)/builtin_layouts_test \
		$(BUILD)/packaged_programs_test
	test/matrix/setup.sh $(MATRIX)
	$(TEST_ENV) BUILD=$(BUILD) MAKE=$(MAKE) test/matrix/run.sh $(MATRIX) $(SUITES)

$(BUILD)/packaged_programs_test: $(call objects,test/matrix/packaged_programs.c)
