# `make lint` checks all the code, and `make format` formats the C. Both take files or directories:
#
#   make -k -j2 lint FILES='src/heap render/formats/dot.c'

FILES ?= .ci docs examples include mk render src test eslint.config.mjs

# $(call files_like,PATTERNS) picks from FILES. The tests' inputs are data, whatever they look like.
files_like = $(filter $(1),$(sort $(shell find $(FILES) -type f ! -path 'test/fuzz/corpus/*' \
	! -path '*/node_modules/*')))

LINT_CPPFLAGS = $(HV_CPPFLAGS)
# Most of clang-tidy's time goes on the few functions that use up the analyzer's budget.
ANALYZER_NODES ?= 5000
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
NODE_TOOLS := node_modules/.bin

# $(call check,COMMAND,PATTERNS) runs a command on such files, if there are any.
check = $(if $(call files_like,$(2)),$(1) $(call files_like,$(2)))

LINTS := $(addprefix lint-,format includes c haskell javascript perl shell)

.PHONY: lint format $(LINTS)

lint: $(LINTS)

format:
	$(call check,clang-format-22 -i,%.c %.h)

lint-format:
	$(call check,clang-format-22 --dry-run -Werror,%.c %.h)

lint-includes:
	$(call check,awk -f mk/includes.awk,%.c %.h)

ifneq ($(filter lint%,$(MAKECMDGOALS)),)
lint-c: $(addprefix lint/,$(call files_like,%.c include/%.h))
lint-javascript: $(if $(call files_like,%.js %.mjs),node_modules/.package-lock.json)
endif

# clang-tidy reports clang's own warnings too. GCC's come from the build.
lint/%.c: %.c
	clang-tidy-22 --quiet $< -- $(TIDY_FLAGS) $(LINT_CPPFLAGS) $(HV_CFLAGS)

lint/src/ghc/layouts/main.c: LINT_CPPFLAGS += \
	-isystem $(shell $(GHC) --print-libdir)/include -imacros ghcversion.h

# A public header stands alone, in standard C and in C++.
lint/%.h: %.h
	$(CC) -fsyntax-only -Iinclude -std=c11 -pedantic $(WARNINGS) $(GCC_WARNINGS) -Werror -xc $<
	clang-22 -fsyntax-only -Iinclude -Wall -Wextra -Werror -xc++ $<

lint-haskell:
	$(call check,hlint --no-summary,%.hs)
	$(foreach file,$(call files_like,src/%.hs examples/%.hs), \
		$(GHC) -v0 -fno-code -Wall -Werror -package ghc \
			-i$(dir $(file)):examples:src/haskell $(file) &&) true

lint-javascript:
	$(call check,$(NODE_TOOLS)/eslint --max-warnings 0,%.js %.mjs)
	$(if $(call files_like,render/%.js),$(NODE_TOOLS)/tsc)

lint-perl:
	$(call check,perlcritic --quiet,%.pl)

lint-shell:
	$(call check,shellcheck --shell=bash,%.sh %.bash .ci/run)

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts
