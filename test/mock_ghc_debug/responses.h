/* The replies of ghc-debug's stub, for a heap that heapvis has captured. */
#ifndef HV_TEST_MOCK_GHC_DEBUG_RESPONSES_H
#define HV_TEST_MOCK_GHC_DEBUG_RESPONSES_H

#include "heap/live_set.h"
#include "target/ghc_debug/protocol.h"

struct served_heap {
    struct hv_live *live;
    struct hv_reader *reader;
    int version_bytes;
    bool is_file; /**< Encode replies as a snapshot does, not as the socket does. */
};

/** Exits, where the real stub would crash its program. */
[[noreturn]] HV_PRINTF(1) void abort_server(const char *format, ...);

/** Appends a big-endian number of `size_bytes`. */
void append_number(GString *out, uint64_t value, size_t size_bytes);

/** Appends the reply to a read-only request. Returns false if `command` is unsupported. */
bool append_response(const struct served_heap *heap, uint32_t command, struct hv_cursor arguments,
                     GString *out);

/** Returns the snapshot that ghc-debug would write if its traversal were complete. */
GString *export_snapshot(struct served_heap heap);

#endif
