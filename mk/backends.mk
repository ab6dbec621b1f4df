# Each header named NAME_backend.h is compiled to a shared object that libheapvis loads on first
# use. src/base/backend.h describes the mechanism. --as-needed selects the libraries of each.

BACKEND_HEADERS := $(sort $(shell find $(SOURCE_DIRECTORIES) -name '*_backend.h'))
BACKENDS := $(patsubst %.h,$(PRIVATE)/%.so,$(notdir $(BACKEND_HEADERS)))

vpath %_backend.h $(dir $(BACKEND_HEADERS))

all: $(BACKENDS)

# A back end has no code to sanitize.
$(BACKENDS): override SANITIZE :=

$(BUILD)/obj/%_backend.o: HV_CPPFLAGS += -DHV_COMPILING_BACKEND -xc
$(BUILD)/obj/%_backend.o: %_backend.h
	$(compile)

# Its startup code refers to libc only weakly, so --as-needed would drop that dependency.
$(BACKENDS): $(PRIVATE)/%.so: $(BUILD)/obj/%.o
	mkdir -p $(@D)
	$(CC) -shared -Wl,-z,defs $(HV_LDFLAGS) $(LDFLAGS) $< $(HV_LIBS) -Wl,--no-as-needed -lc -o $@
