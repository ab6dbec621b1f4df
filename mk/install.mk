# `make install` and `make uninstall`. Any of these directories may be set, and DESTDIR goes before each.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d

# The command and heapvis.pc say where the library is, so nobody needs ldconfig or LD_LIBRARY_PATH.
# A packager who installs where the loader looks anyway sets this to nothing.
RPATH ?= yes

# A directory may be relative, or have spaces in it, so only the shell ever takes one apart.
absolute = $(shell realpath -ms -- $(call quote,$(patsubst ~/%,$(HOME)/%,$(1))))
staged = $(call quote,$(DESTDIR)$(call absolute,$(1)))
pc_path = $(subst $() ,\ ,$(call absolute,$(1)))

# $(call generate,COMMAND,FILE) installs what a command prints.
generate = umask 022 && mkdir -p "$$(dirname $(call staged,$(2)))" && \
	$(1) > $(call staged,$(2)) && chmod 644 $(call staged,$(2))

PC_LINES = $(call quote,prefix=$(call pc_path,$(PREFIX))) \
	$(call quote,libdir=$(call pc_path,$(LIBDIR))) \
	$(call quote,includedir=$(call pc_path,$(INCLUDEDIR))) '' \
	'Name: heapvis' 'Description: Reads the heap of a Haskell program from outside' \
	'Version: $(VERSION)' 'Cflags: -I$${includedir}' \
	'Libs: -L$${libdir} $(if $(RPATH),$(PC_RPATH) )-lheapvis'
PC_RPATH = -Wl,-rpath,$${libdir}
COMMAND_RPATH = \
	$$ORIGIN/$(shell realpath -m --relative-to=$(call staged,$(BINDIR)) $(call staged,$(LIBDIR)))
GHCI_SCRIPT = $(call write_ghci_script,$(call absolute,$(LIBDIR))/heapvis.d)
# Not every file in the directory, which can have some from the build of an earlier release.
PRIVATE_FILES = $(BACKENDS) $(GHCI_FILES) $(PRIVATE)/heapvis-layout

.PHONY: install uninstall

install: all
	umask 022 && mkdir -p $(call staged,$(BINDIR)) $(call staged,$(LIBDIR)/heapvis.d) \
		$(call staged,$(INCLUDEDIR)/heapvis)
	install -m 644 $(BUILD)/$(SONAME) $(call staged,$(LIBDIR)/libheapvis.so.$(VERSION))
	ln -sf libheapvis.so.$(VERSION) $(call staged,$(LIBDIR)/$(SONAME))
	ln -sf $(SONAME) $(call staged,$(LIBDIR)/libheapvis.so)
	for file in $(PRIVATE_FILES); do \
		case $${file##*/} in *.*) mode=644 ;; *) mode=755 ;; esac; \
		install -m $$mode $$file $(call staged,$(LIBDIR)/heapvis.d) || exit; done
	$(call generate,$(GHCI_SCRIPT),$(LIBDIR)/heapvis.d/heapvis.ghci)
	$(call link_command,$(if $(RPATH),$(COMMAND_RPATH))) -o $(call staged,$(BINDIR)/heapvis)
	chmod 755 $(call staged,$(BINDIR)/heapvis)
	ln -sf heapvis $(call staged,$(BINDIR)/heapvis-pandoc)
	install -m 644 include/heapvis/*.h $(call staged,$(INCLUDEDIR)/heapvis)
	$(call generate,printf '%s\n' $(PC_LINES),$(LIBDIR)/pkgconfig/heapvis.pc)
	$(call generate,$(BUILD)/heapvis describe man,$(MANDIR)/man1/heapvis.1)
	ln -sf heapvis.1 $(call staged,$(MANDIR)/man1/heapvis-pandoc.1)
	$(call generate,$(BUILD)/heapvis describe bash,$(BASHDIR)/heapvis)
	$(call generate,$(BUILD)/heapvis describe zsh,$(ZSHDIR)/_heapvis)
	$(call generate,$(BUILD)/heapvis describe fish,$(FISHDIR)/heapvis.fish)
	$(if $(DESTDIR),,echo Installed $(call staged,$(BINDIR)/heapvis))

uninstall:
	rm -rf $(call staged,$(LIBDIR)/heapvis.d) $(call staged,$(INCLUDEDIR)/heapvis)
	rm -f $(call staged,$(BINDIR)/heapvis) $(call staged,$(BINDIR)/heapvis-pandoc) \
		$(call staged,$(LIBDIR)/libheapvis.so.$(VERSION)) \
		$(call staged,$(LIBDIR)/$(SONAME)) $(call staged,$(LIBDIR)/libheapvis.so) \
		$(call staged,$(LIBDIR)/pkgconfig/heapvis.pc) $(call staged,$(MANDIR)/man1/heapvis.1) \
		$(call staged,$(MANDIR)/man1/heapvis-pandoc.1) \
		$(call staged,$(BASHDIR)/heapvis) $(call staged,$(ZSHDIR)/_heapvis) \
		$(call staged,$(FISHDIR)/heapvis.fish)
