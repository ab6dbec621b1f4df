# The layout program. It alone links Graphviz's layout engine, and has dot's plugin linked in.

GRAPHVIZ_PLUGINS = $(shell $(PKG_CONFIG) --variable=libdir libgvc)/graphviz
GRAPHVIZ_MAJOR = $(call memoize,GRAPHVIZ_MAJOR,$(shell \
	$(PKG_CONFIG) --modversion libcgraph | cut -d. -f1))

all: $(PRIVATE)/heapvis-layout

HV_CPPFLAGS += -DGRAPHVIZ_MAJOR=$(GRAPHVIZ_MAJOR)

define link_layout
mkdir -p $(@D)
$(CC) $(HV_LDFLAGS) $(LDFLAGS) $^ -L$(GRAPHVIZ_PLUGINS) -Wl,-rpath,$(GRAPHVIZ_PLUGINS) \
	-lgvplugin_dot_layout $(call package_libs,libgvc glib-2.0) -lm -o $@
endef

$(PRIVATE)/heapvis-layout: $(call objects,render/layout/main.c $(DOT_SOURCES))
	$(link_layout)
