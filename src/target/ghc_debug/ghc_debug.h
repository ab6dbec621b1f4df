/* ghc-debug as a source: one of its snapshots, or the socket of a program that links its stub. */
#ifndef HV_TARGET_GHC_DEBUG_GHC_DEBUG_H
#define HV_TARGET_GHC_DEBUG_GHC_DEBUG_H

#include "target/source.h"

/** Whether `header` is plausibly the start of a ghc-debug snapshot. */
bool hv_ghc_debug_has_magic(const void *header, size_t size_bytes);

[[nodiscard]] struct hv_error *hv_ghc_debug_open_file(const char *path, struct hv_source **out);

/** `address` is a Unix path or host:port. The program is paused from the source's `load_heap` to
 *  its `resume_target`. With `fork`, a forked child is read instead. */
[[nodiscard]] struct hv_error *hv_ghc_debug_connect(const char *address, bool fork,
                                                    struct hv_source **out);

/** Returns the sorted socket paths in ghc-debug's default directory, without connecting. */
GStrv hv_ghc_debug_list_sockets(void);

#endif
