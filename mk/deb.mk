# `make deb` builds a Debian package of all that `make install` installs, and the manual. It needs
# no root.
# Its libraries are those that dpkg-shlibdeps finds in the programs, back ends included.

# The default address is a placeholder, in a domain that is reserved for examples.
DEB_MAINTAINER ?= The heapvis contributors <heapvis@example.org>
DEB_DIRECTORY ?= $(BUILD)
DEB := $(DEB_DIRECTORY)/deb
DEB_ROOT := $(DEB)/debian/heapvis
DEB_LIBDIR = /usr/lib/$(shell dpkg-architecture -qDEB_HOST_MULTIARCH)
DEB_BINARIES = $$(find $(abspath $(DEB_ROOT))/usr/bin $(abspath $(DEB_ROOT))/usr/lib -type f \
	\( -perm -u+x -o -name '*.so*' \))

define DEB_CONTROL
Source: heapvis
Section: devel
Priority: optional
Maintainer: $(DEB_MAINTAINER)

Package: heapvis
Architecture: any
Depends: $${shlibs:Depends}, fonts-dejavu-core, fonts-wqy-microhei
Suggests: ghc, pandoc
Description: show what a Haskell program holds in memory
 heapvis reads the heap of a GHC program from outside, with nothing linked in.
 It draws values with their sharing and thunks, finds leaks, and makes flame
 graphs and timelines. This package has the command, the C library, the GHCi
 commands and the manual. GHC is needed only to evaluate expressions, and to
 read field names from a program's interface files.
endef

define DEB_OVERRIDES
# One package has the command, the library and its headers, so that one file installs heapvis.
# The library cannot run without the programs and back ends of the same build.
heapvis: package-name-doesnt-match-sonames $(subst .so.,,$(SONAME))
heapvis: link-to-shared-library-in-wrong-package *
# The layout program links Graphviz's dot plugin, which is in Graphviz's private directory.
heapvis: custom-library-search-path * /usr/lib/*/graphviz *
endef

define DEB_CHANGELOG
heapvis ($(VERSION)) unstable; urgency=medium

  * Version $(VERSION).

 -- $(DEB_MAINTAINER)  $(shell date -Ru $(if $(SOURCE_DATE_EPOCH),-d @$(SOURCE_DATE_EPOCH)))
endef

.PHONY: deb

deb: export CONTROL = $(DEB_CONTROL)
deb: export CHANGELOG = $(DEB_CHANGELOG)
deb: export OVERRIDES = $(DEB_OVERRIDES)
deb: all
	rm -rf $(DEB)
	umask 022 && $(MAKE) install DESTDIR=$(abspath $(DEB_ROOT)) PREFIX=/usr LIBDIR=$(DEB_LIBDIR) \
		ZSHDIR=/usr/share/zsh/vendor-completions RPATH=
	strip --strip-unneeded -R .comment $(DEB_BINARIES)
	echo "$$CONTROL" > $(DEB)/debian/control
	echo "$$CHANGELOG" > $(DEB)/debian/changelog
	echo "$$OVERRIDES" > $(DEB)/debian/overrides
	install -Dm 644 $(DEB)/debian/overrides $(DEB_ROOT)/usr/share/lintian/overrides/heapvis
	install -Dm 644 LICENSE $(DEB_ROOT)/usr/share/doc/heapvis/copyright
	install -m 644 $(DEB)/debian/changelog $(DEB_ROOT)/usr/share/doc/heapvis
	umask 022 && cp -r README.md CHANGELOG.md docs examples $(DEB_ROOT)/usr/share/doc/heapvis
	chmod -R u=rwX,go=rX $(DEB_ROOT)/usr/share/doc/heapvis
	gzip -9n $(DEB_ROOT)/usr/share/doc/heapvis/changelog
	cd $(DEB_ROOT)/usr/share/man/man1 && gzip -9n heapvis.1 && rm heapvis-pandoc.1 && \
		ln -s heapvis.1.gz heapvis-pandoc.1.gz
	install -d $(DEB_ROOT)/DEBIAN
	umask 022 && cd $(DEB_ROOT) && echo 'activate-noawait ldconfig' > DEBIAN/triggers && \
		echo '$(subst .so., ,$(SONAME)) heapvis (>= $(VERSION))' > DEBIAN/shlibs && \
		find usr -type f -exec md5sum {} + | sort -k 2 > DEBIAN/md5sums
	cd $(DEB) && dpkg-shlibdeps --warnings=0 -xheapvis $(DEB_BINARIES) && \
		dpkg-gencontrol -Pdebian/heapvis
	dpkg-deb --root-owner-group --build $(DEB_ROOT) $(DEB_DIRECTORY)
