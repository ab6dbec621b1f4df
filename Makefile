# Builds build/heapvis and libheapvis. The other targets are in mk/, one topic a file.

VERSION := $(shell grep -oP 'HV_VERSION "\K[^"]+' src/base/version.h)
# It changes only if a program that was built with an earlier release would stop working.
SONAME := libheapvis.so.0

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# The minimum major version of GCC. Debian installs it as gcc-16 while cc is an older one.
GCC_MAJOR := 16
ifeq ($(origin CC),default)
CC = $(shell command -v gcc-$(GCC_MAJOR) || echo cc)
endif

# $(call memoize,NAME,VALUE) defines NAME on first use, so that one make can install the compiler
# and the packages and then build with them.
memoize = $(eval $(1) := $$(2))$(2)

# Clang defines __GNUC__ as 4. Only a goal that compiles runs this check.
has_gcc = $(shell [ "$$(echo __GNUC__ | $(CC) -E -P - 2>/dev/null)" -ge $(GCC_MAJOR) ] \
	2>/dev/null && echo yes)
GCC_ERROR = CC=$(CC) is not GCC $(GCC_MAJOR) or later. docs/install.md says how to install it
CHECK_COMPILER = $(call memoize,CHECK_COMPILER,$(if $(has_gcc),,$(error $(GCC_ERROR))))

# libheapvis links the first set, and calls the second through back ends (src/base/backend.h).
LINKED_PACKAGES := glib-2.0 libelf libzstd libxxhash gmp jansson
BACKEND_PACKAGES := pangocairo libpng libcgraph libmicrohttpd libdw ncursesw sqlite3
PACKAGES := $(LINKED_PACKAGES) $(BACKEND_PACKAGES)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wundef -Wpointer-arith -Wwrite-strings -Wno-missing-field-initializers
# Clang, which lints and builds the fuzzers, lacks these or gives them a wider meaning.
GCC_WARNINGS := -Wcast-align -Wimplicit-fallthrough -Wnested-externs -Wold-style-definition \
	-Wredundant-decls -Wduplicated-cond

# Other people's headers are system headers, so that our warnings judge our code alone.
# _GNU_SOURCE implies the feature test macros that ncurses asks for.
package_cflags = $(patsubst -I%,-isystem %,$(filter-out -D_DEFAULT_SOURCE -D_XOPEN_SOURCE%, \
	$(shell $(PKG_CONFIG) --cflags $(1))))
package_libs = $(shell $(PKG_CONFIG) --libs $(1))

PACKAGE_CFLAGS = $(call memoize,PACKAGE_CFLAGS,$(call package_cflags,$(PACKAGES)))
# AArch64 gets x86-64's `char` and unfused arithmetic, so that the output is the same on both.
ARCH_CFLAGS_x86_64 := -mpopcnt
ARCH_CFLAGS_aarch64 := -fsigned-char -ffp-contract=off
TARGET_CPU = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ARCH_CFLAGS = $(call memoize,ARCH_CFLAGS,$(ARCH_CFLAGS_$(TARGET_CPU)))
HV_CPPFLAGS = -D_GNU_SOURCE -Iinclude -iquote src -iquote . --embed-dir=. $(PACKAGE_CFLAGS)
HV_CFLAGS = -std=gnu23 -fPIC -fvisibility=hidden $(ARCH_CFLAGS) -pthread $(WARNINGS) $(SANITIZE)
HV_LDFLAGS = -pthread -Wl,--as-needed $(SANITIZE)
HV_LIBS = $(call package_libs,$(PACKAGES)) -lm

sources = $(sort $(shell find $(1) -name '*.c'))
quote = '$(subst ','\'',$(1))'
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

SOURCE_DIRECTORIES := src render

# A file named main.c is a program of its own, and no part of the library.
CLI_SOURCES := $(call sources,src/cli)
DOT_SOURCES := $(call sources,render/layout/dot)
LIB_SOURCES := $(filter-out $(CLI_SOURCES) $(DOT_SOURCES) %/main.c, \
	$(call sources,$(SOURCE_DIRECTORIES)))
CLI_OBJECTS := $(call objects,$(CLI_SOURCES))
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))

# The programs that the library runs lie in this directory beside it, here and once installed.
PRIVATE := $(BUILD)/heapvis.d

# Each step says what it makes, and V=1 shows the commands too.
has_flag = $(findstring $(1),$(firstword -$(MAKEFLAGS)))
say = $(if $(call has_flag,s),,@echo '  $(1)')
ifndef V
.SILENT:
endif

# Use every core, but not for goals whose order matters, or that want the machine to themselves.
ifeq ($(MAKELEVEL)$(filter clean uninstall format bench fuzz%,$(MAKECMDGOALS)),0)
MAKEFLAGS += --jobs=$(shell nproc) --output-sync=target --no-print-directory
endif

# A search of the built-in rules for every header would take most of a short make's time.
MAKEFLAGS += --no-builtin-rules

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/heapvis $(BUILD)/libheapvis.so

define compile
$(CHECK_COMPILER)$(call say,compile $<)
mkdir -p $(@D)
$(CC) $(HV_CPPFLAGS) $(CPPFLAGS) $(HV_CFLAGS) $(GCC_WARNINGS) $(CFLAGS) -MMD -MP -c $< -o $@
endef

$(BUILD)/obj/%.o: %.c
	$(compile)

$(BUILD)/$(SONAME): $(LIB_OBJECTS)
	$(call say,link $@)
	$(CC) -shared -Wl,-soname,$(SONAME),-z,defs,--version-script=mk/exports.map \
		$(HV_LDFLAGS) $(LDFLAGS) $^ $(call package_libs,$(LINKED_PACKAGES)) -lm -o $@

$(BUILD)/libheapvis.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# $(call link_command,DIRECTORY) links the command to find the library in DIRECTORY.
link_command = $(CC) $(HV_LDFLAGS) $(LDFLAGS) $(if $(1),-Xlinker -rpath=$(call quote,$(1))) \
	$(CLI_OBJECTS) $(BUILD)/$(SONAME) $(HV_LIBS)

$(BUILD)/heapvis: $(CLI_OBJECTS) $(BUILD)/$(SONAME)
	$(call say,link $@)
	$(call link_command,$$ORIGIN) -o $@

clean:
	rm -rf $(BUILD)

# The others use the variables of these.
FIRST_MAKEFILES := mk/programs.mk mk/test.mk
include $(FIRST_MAKEFILES) $(filter-out $(FIRST_MAKEFILES),$(sort $(wildcard mk/*.mk)))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
