# `make builtin-layouts` regenerates the built-in table from the interface files of $(GHC) and of the
# compilers under $(MATRIX), and from the Git clones under $(REPOSITORIES). See docs/development.md.

REPOSITORIES ?= $(MATRIX)/repositories

.PHONY: builtin-layouts
builtin-layouts:
	mkdir -p $(BUILD)
	src/ghc/types/builtin/generate_table.pl $(REPOSITORIES) $(GHC) $(wildcard $(MATRIX)/bin/ghc-*) \
		> $(BUILD)/builtin_layouts.txt
	mv $(BUILD)/builtin_layouts.txt src/ghc/types/builtin/layouts.txt
