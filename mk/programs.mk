# Haskell programs: $(PROGRAMS)/WAY/Name is Name.hs built that way. Tests and benchmarks ask for one
# hundreds of times, so this file also works alone, which is much quicker: `make -f mk/programs.mk`.

GHC ?= ghc
PROGRAMS ?= build/programs

.DELETE_ON_ERROR:

HASKELL_DIRECTORIES := test/programs test/bench examples examples/leaks
vpath %.hs $(HASKELL_DIRECTORIES)

WAYS := plain threaded debug dynamic profiled profiled-threaded stripped dwarf ipe
WAY_threaded := -threaded
WAY_debug := -threaded -debug
WAY_dynamic := -threaded -dynamic
WAY_profiled := -prof -fprof-auto
WAY_profiled-threaded := -prof -fprof-auto -threaded
WAY_stripped := -threaded -optl-s
WAY_dwarf := -g
WAY_ipe := -finfo-table-map -fdistinct-constructor-tables

define haskell_way
$(PROGRAMS)/$(1)/%: %.hs
	$$(call say,compile $$<)
	mkdir -p $$@.o
	$(GHC) -v0 -O -rtsopts $(WAY_$(1)) -i$$(<D):test/programs:src/haskell -outputdir $$@.o \
		$$< $$(filter %.c,$$^) -o $$@
	touch $$@
endef
$(foreach way,$(WAYS),$(eval $(call haskell_way,$(way))))

$(WAYS:%=$(PROGRAMS)/%/Blocking): test/programs/blocking.c
$(PROGRAMS)/dwarf/Shop: test/programs/App.hs
$(PROGRAMS)/plain/Big $(PROGRAMS)/stripped/Big: test/bench/Varied.hs
$(patsubst examples/%.hs,$(PROGRAMS)/dwarf/%,$(wildcard examples/*.hs)): examples/Example.hs
