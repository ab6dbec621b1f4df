# A second build of the command, for test/cli/limits_test.c, in which limits can be lowered. Only the
# sources that use one of those are compiled again.

LOWERED := $(BUILD)/lowered
LOWERED_SOURCES := $(shell sed -n 's/^.undef //p' test/support/limit_overrides.h | grep -lwf - $(LIB_SOURCES))

test-limits: $(LOWERED)/heapvis $(LOWERED)/heapvis.d/heapvis-layout $(BUILD)/mock-stub
test-limits: $(BACKENDS:$(BUILD)/%=$(LOWERED)/%)

$(BUILD)/obj/lowered/%.o: HV_CPPFLAGS += -include test/support/limit_overrides.h
$(BUILD)/obj/lowered/%.o: %.c
	$(compile)

$(LOWERED)/heapvis: $(CLI_OBJECTS) $(call objects,$(LOWERED_SOURCES:%=lowered/%) \
		$(filter-out $(LOWERED_SOURCES),$(LIB_SOURCES)))
	mkdir -p $(@D)
	$(CC) $(HV_LDFLAGS) $(LDFLAGS) $^ $(HV_LIBS) -o $@

$(LOWERED)/heapvis.d/heapvis-layout: $(call objects,lowered/render/layout/main.c $(DOT_SOURCES))
	$(link_layout)

$(LOWERED)/%_backend.so: $(BUILD)/%_backend.so
	install -D $< $@
