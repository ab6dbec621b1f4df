# `make deps` installs the Debian packages that the other goals of the same command need: few for
# `make deps demo`, more for `make deps test`. On its own, it installs those to build and to test.

# A GHC from elsewhere, such as ghcup's, takes precedence over Debian's.
debian_ghc = $(if $(filter-out /usr/bin/% /bin/%,$(shell command -v $(GHC))),,$(1))

TEST_LIBRARIES := libcmocka-dev libvterm-dev

DEPS_build = binutils libc6-dev pkg-config libglib2.0-dev libgraphviz-dev libpango1.0-dev libpng-dev \
	libdw-dev libelf-dev libzstd-dev libxxhash-dev libgmp-dev libjansson-dev libmicrohttpd-dev \
	libsqlite3-dev libncurses-dev fonts-dejavu-core fonts-wqy-microhei $(call debian_ghc,ghc)
DEPS_test = $(TEST_LIBRARIES) graphviz jq perl libxml2-utils poppler-utils man-db zsh fish procps curl \
	xz-utils zstd gdb libjemalloc2 chromium dpkg-dev haskell-stack pandoc $(call debian_ghc,ghc-prof cabal-install \
	$(foreach library,primitive unordered-containers vector,libghc-$(library)-dev libghc-$(library)-prof))
DEPS_lint = $(TEST_LIBRARIES) clang-22 clang-format-22 clang-tidy-22 libperl-critic-perl hlint shellcheck
DEPS_fuzz = clang-22 libclang-rt-22-dev
DEPS_bench = $(TEST_LIBRARIES) graphviz jq mawk perl time curl pandoc shellcheck \
	$(call debian_ghc,ghc-prof libghc-aeson-dev libghc-warp-dev)
DEPS_matrix = debootstrap patchelf
DEPS_aarch64 = cpio gdb jq patchelf qemu-system-arm qemu-user xz-utils
DEPS_pandoc = pandoc
DEPS_deb = dpkg-dev

# The sets to install. A goal such as test-sanitized asks for the set that its name starts with.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
DEPS ?= build $(if $(OTHER_GOALS),$(subst -, ,$(OTHER_GOALS)),test)

is_installed = $(filter installed,$(shell dpkg-query -Wf '$${db:Status-Status} ' $(1) 2>/dev/null))
MISSING = $(strip $(foreach package,$(sort $(foreach set,$(DEPS),$(DEPS_$(set)))), \
	$(if $(call is_installed,$(package)),,$(package))))
APT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive \
	apt-get -q -o DPkg::Lock::Timeout=300

APT_INSTALL = $(APT) install -y --no-install-recommends

install_packages = \
	command -v apt-get >/dev/null || { echo 'No apt-get here: see docs/install.md' >&2; exit 1; }; \
	echo 'Installing $(1)'; \
	$(APT) update && $(APT_INSTALL) $(1)

# Not every Debian release has this GCC. Its absence is an error only for a goal that compiles.
GCC_PACKAGE := gcc-$(GCC_MAJOR)
install_gcc = \
	$(APT) update && if apt-cache show $(GCC_PACKAGE) 2>/dev/null | grep -q .; then \
		$(APT_INSTALL) $(GCC_PACKAGE); \
	else \
		echo 'apt has no package $(GCC_PACKAGE), and' $(call quote,$(GCC_ERROR)) >&2; \
	fi

# The + keeps make from holding back apt's output until it ends.
.PHONY: deps
deps:
	$(if $(call has_flag,n),,+)$(if $(MISSING),$(call install_packages,$(MISSING)),true)
	$(if $(call has_flag,n),,+)$(if $(has_gcc),true,$(install_gcc))

# make brings its makefiles up to date before any goal, so even with -j nothing starts too early.
# It does that under -n too, which is why a dry run is left out.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
ifeq ($(call has_flag,n),)
mk/deps.mk: | deps
endif
endif
