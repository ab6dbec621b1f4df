/* The input is an executable. The target detects its GHC build, and looks up symbols and lines. */
#include "ghc/detect_version.h"
#include "target/elf/libdw_backend.h"
#include "target/elf/symbols.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct file_source {
    struct hv_source source;
    int fd;
};

static int open_file(struct hv_source *source, const struct hv_region *)
{
    return dup(((struct file_source *)source)->fd);
}

static void close_file(struct hv_source *source)
{
    close(((struct file_source *)source)->fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { START = 0x400000, END = 0x401000 };
    static const struct hv_source_methods methods = {.close = close_file, .open_file = open_file};
    struct file_source *file = hv_source_new(sizeof *file, &methods, "input", nullptr);
    HV_AUTO(hv_source) source = &file->source;
    file->fd = memfd_create("input", 0);
    struct hv_region code = {START, END, HV_REGION_READ | HV_REGION_EXECUTE, (char[]){"/input"}};
    HV_AUTO(hv_error) error = hv_memory_add(source->memory, &code, &(struct hv_region *){nullptr});
    if (error || hv_libdw_load_backend() || write(file->fd, data, size) < 0)
        g_assert_not_reached();

    hv_error_free(hv_detect_build(source, &(struct hv_build){}, &(struct hv_extent){}));
    struct hv_symbols *symbols = hv_symbols_new(source);
    for (hv_addr addr = START; addr < END; addr += 0x20) {
        hv_symbols_find_at(symbols, addr);
        hv_symbols_find_next(symbols, addr);
        hv_symbols_find_location(symbols, addr, &(struct hv_code_location){});
    }
    g_array_unref(hv_symbols_find_by_suffix(symbols, "_closure"));
    hv_symbols_free(symbols);
    return 0;
}
