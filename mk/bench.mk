# Benchmarks. Each test/bench/NAME.sh prints its own rows; `make bench BENCH=NAME` runs one.

BENCH ?= $(basename $(notdir $(wildcard test/bench/*.sh)))

.PHONY: bench

bench: all $(BUILD)/bench-api $(BUILD)/bench-page $(BUILD)/bench-terminal
	for name in $(BENCH); do $(TEST_ENV) bash test/bench/$$name.sh || exit; done

$(BUILD)/bench-api: $(call objects,test/bench/api.c) $(BUILD)/$(SONAME)
	$(CC) $(HV_LDFLAGS) $(LDFLAGS) -Xlinker -rpath='$$ORIGIN' $^ $(HV_LIBS) -o $@

$(BUILD)/bench-page $(BUILD)/bench-terminal: $(BUILD)/bench-%: $(call objects,test/bench/%.c) \
		$(TEST_SUPPORT) $(LIB_OBJECTS)
	$(CC) $(HV_LDFLAGS) $(LDFLAGS) $^ $(HV_LIBS) $(TEST_LIBS) -o $@
