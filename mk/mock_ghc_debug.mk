# A mock of ghc-debug's stub, which tests and benchmarks find beside the command.

$(BUILD)/mock-stub: $(call objects,$(call sources,test/mock_ghc_debug)) $(LIB_OBJECTS)
	$(CC) $(HV_LDFLAGS) $(LDFLAGS) $^ $(HV_LIBS) -o $@

test-docs test-ghc_debug_file test-ghc_debug_socket test-max_memory bench: $(BUILD)/mock-stub
