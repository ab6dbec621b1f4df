/* ELF symbols and DWARF for the addresses of a source with HV_CAP_RUNTIME.
 *
 * A module is read on first use, and only from its own file. Strings live as long as `symbols`.
 * Thread-safe. */
#ifndef HV_TARGET_ELF_SYMBOLS_H
#define HV_TARGET_ELF_SYMBOLS_H

#include "target/elf/dwarf.h"
#include "target/elf/module.h"

/** Reads nothing yet. */
struct hv_symbols *hv_symbols_new(struct hv_source *source);
void hv_symbols_free(struct hv_symbols *symbols);

struct hv_symbol {
    const char *name; /**< nullptr if there is no such symbol. */
    hv_addr addr;
    uint64_t size_bytes;
};

/** Returns the module whose code or initialised data contains `addr`, or nullptr. */
const struct hv_module *hv_symbols_find_module(struct hv_symbols *symbols, hv_addr addr);

/** The symbol that starts at `addr` or whose size covers it. */
struct hv_symbol hv_symbols_find_at(struct hv_symbols *symbols, hv_addr addr);
/** The first symbol after `addr` in the same module. */
struct hv_symbol hv_symbols_find_next(struct hv_symbols *symbols, hv_addr addr);

/** Each `struct hv_symbol` whose name ends with `suffix`, with the executable's first. */
GArray *hv_symbols_find_by_suffix(struct hv_symbols *symbols, const char *suffix);

/** Looks up the code at `addr` in DWARF. Returns false if it has no entry. */
bool hv_symbols_find_location(struct hv_symbols *symbols, hv_addr addr,
                              struct hv_code_location *out);

#endif
