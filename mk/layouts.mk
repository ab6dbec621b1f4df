# `make layouts` remakes src/ghc/layouts/VERSION.inc from the headers installed with $(GHC).

.PHONY: layouts
layouts:
	@mkdir -p $(BUILD)/layouts
	$(GHC) -v0 -no-hs-main -optc-w -c src/ghc/layouts/main.c -o $(BUILD)/layouts/main.o
	$(CC) -no-pie $(BUILD)/layouts/main.o -o $(BUILD)/layouts/main
	$(BUILD)/layouts/main > src/ghc/layouts/$$($(GHC) --numeric-version).inc
