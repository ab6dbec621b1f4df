# Pictures of the programs in examples/. They are built with -g, which names their thunks.

GALLERY := Sharing Ones Fibs Maps Ring Slices Waiting Partial Thunks Tour
GALLERY_DIRECTORY ?= docs/gallery
GALLERY_FORMAT ?= svg
GALLERY_OPTIONS ?=
GALLERY_OPTIONS_Maps := --compact
GALLERY_OPTIONS_Sharing := --compact
GALLERY_OPTIONS_Tour := --legend

draw_example = HEAPVIS=$(BUILD)/heapvis examples/draw.sh $(PROGRAMS)/dwarf/$(1)

.PHONY: demo gallery $(GALLERY:%=gallery-%)

demo: all $(PROGRAMS)/dwarf/Tour
	@$(call draw_example,Tour) $(BUILD)/demo.svg $(BUILD)/demo.png - -- --legend

gallery: $(GALLERY:%=gallery-%)

$(GALLERY:%=gallery-%): gallery-%: all $(PROGRAMS)/dwarf/%
	@mkdir -p $(GALLERY_DIRECTORY)
	@$(call draw_example,$*) $(GALLERY_DIRECTORY)/$(shell echo $* | tr A-Z a-z).$(GALLERY_FORMAT) \
		-- $(GALLERY_OPTIONS_$*) $(GALLERY_OPTIONS)
