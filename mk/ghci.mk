# What GHCi and compiled programs need at run time: the script, the bridge that it loads, the
# companion process that the bridge starts, and the Haskell module.

GHCI_FILES := $(addprefix $(PRIVATE)/,heapvis.ghci safe.ghci libheapvis-ghci.so companion Heapvis.hs)

all: $(GHCI_FILES)

# The command runs as the pandoc filter under this name.
all: $(BUILD)/heapvis-pandoc

$(BUILD)/heapvis-pandoc: | $(BUILD)/heapvis
	ln -sf heapvis $@

# $(call write_ghci_script,DIRECTORY) prints the script, for a bridge that will lie in DIRECTORY.
write_ghci_script = sed 's|@PRIVATE@|$(subst &,\&,$(1))|' src/haskell/heapvis.ghci.in

$(PRIVATE)/heapvis.ghci: src/haskell/heapvis.ghci.in
	@mkdir -p $(@D)
	$(call write_ghci_script,$(abspath $(PRIVATE))) > $@

# GHCi has no sanitizer's runtime, so the bridge is never built with one.
$(PRIVATE)/libheapvis-ghci.so: src/session/ghci/bridge/main.c src/session/ghci/protocol.h src/base/limits.h
	@mkdir -p $(@D)
	$(CC) -shared $(HV_CPPFLAGS) $(CPPFLAGS) $(filter-out $(SANITIZE),$(HV_CFLAGS)) $(CFLAGS) \
		$(LDFLAGS) -Wl,-z,undefs $< -o $@

$(PRIVATE)/companion: $(call objects,src/session/ghci/companion/main.c) $(BUILD)/$(SONAME)
	@mkdir -p $(@D)
	$(CC) $(HV_LDFLAGS) $(LDFLAGS) -Xlinker -rpath='$$ORIGIN/..' $^ -o $@

$(PRIVATE)/Heapvis.hs $(PRIVATE)/safe.ghci: $(PRIVATE)/%: src/haskell/%
	@mkdir -p $(@D)
	cp $< $@

# The figures of the tutorial and of the example project.
.PHONY: figures check-figures

figures: all
	$(BUILD)/heapvis doc docs/tutorial.md
	$(MAKE) -C examples/figures -B HEAPVIS=$(abspath $(BUILD))/heapvis

# The page as its test sees it.
docs/figures/page.png: $(wildcard render/page/*)
	mkdir -p $(BUILD)/screenshots
	SCREENSHOTS=$(BUILD)/screenshots $(MAKE) test-page
	cp $(BUILD)/screenshots/ghci.png $@

check-figures: all
	$(BUILD)/heapvis doc --check docs/tutorial.md
	$(MAKE) -C examples/figures check HEAPVIS=$(abspath $(BUILD))/heapvis
