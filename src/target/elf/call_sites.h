/* Finds call targets and unwind information, which even a stripped module has. */
#ifndef HV_TARGET_ELF_CALL_SITES_H
#define HV_TARGET_ELF_CALL_SITES_H

#include "target/elf/symbols.h"

struct hv_call_sites;

/** Reads nothing yet. `memory` and `symbols` must outlive the result. Not thread-safe. */
struct hv_call_sites *hv_call_sites_new(struct hv_memory *memory, struct hv_symbols *symbols);
void hv_call_sites_free(struct hv_call_sites *call_sites);

/** Whether .eh_frame covers `addr`. It covers C code, and no code that GHC generated. */
bool hv_call_sites_has_unwind_info(struct hv_call_sites *call_sites, hv_addr addr);

/** Sets `out` to the `size_bytes` at `addr`. False if they are missing or not executable. */
bool hv_call_sites_get_code(struct hv_memory *memory, hv_addr addr, size_t size_bytes,
                            struct hv_machine_code *out);

/** Whether `addr` directly follows a call instruction. */
bool hv_is_return_address(struct hv_memory *memory, hv_addr addr);
/** Returns the target of that call; 0 if there is none, or if it is indirect. */
hv_addr hv_find_call_target(struct hv_memory *memory, hv_addr addr);

/** Returns the name of that target, resolving a PLT entry, or nullptr. The name lives as long as
 *  the symbols. */
const char *hv_call_sites_find_callee(const struct hv_call_sites *call_sites, hv_addr addr);

/** The same for the function or PLT entry at `function`. */
const char *hv_find_function_name(struct hv_memory *memory, struct hv_symbols *symbols,
                                  hv_addr function);

#endif
