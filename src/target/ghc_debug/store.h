/* The heap data received from ghc-debug, as a source. A snapshot fills the store at once, and the
 * socket on demand. Functions that parse a reply return false if it is malformed. */
#ifndef HV_TARGET_GHC_DEBUG_STORE_H
#define HV_TARGET_GHC_DEBUG_STORE_H

#include "target/ghc_debug/protocol.h"
#include "target/source.h"

/** The data for one info pointer. */
struct hv_debug_code {
    struct hv_info_record record; /**< Its `addr` is the key. */
    bool has_table;
    uint64_t small_bits;
    const char *constructor;
    struct hv_bitmap bitmap; /**< The longest received. */
    struct hv_origin origin; /**< Its `source` is 0 if there is none. */
};

/** A range of target memory: a block group, or a static closure. */
struct hv_debug_segment {
    struct hv_extent extent;
    const uint8_t *bytes;
    uint32_t flags;
};

struct hv_debug_store {
    struct hv_source source;
    bool is_way_known; /**< Whether profiling is known. Before 0.6, only table sizes show it. */
    GHashTable *codes; /**< struct hv_debug_code, by info pointer. */
    GArray *blocks;    /**< struct hv_debug_segment; the bytes are borrowed. */
    GArray *statics;   /**< Likewise. */
    GArray *roots;     /**< struct hv_root */
    GArray *groups;    /**< struct hv_block_group: one for each element of `blocks`. */
    GStringChunk *strings;
    GPtrArray *allocations;
};

static inline struct hv_debug_store *hv_debug_store_from_source(struct hv_source *source)
{
    return (struct hv_debug_store *)source;
}

static inline size_t hv_debug_get_header_words(const struct hv_source *source)
{
    return source->build.ways & HV_WAY_PROFILED ? 3 : 1;
}

/** Like hv_source_new(), for a struct that starts with a store. */
void *hv_debug_store_new(size_t size_bytes, const struct hv_source_methods *methods,
                         const char *name, hv_fetch_fn *fetch);
void hv_debug_store_close(struct hv_debug_store *store);

/** The entry for an info pointer, or nullptr. */
struct hv_debug_code *hv_debug_code_find(const struct hv_debug_store *store, hv_addr info);
/** The same for the closure or frame at an address, which can be tagged. */
struct hv_debug_code *hv_debug_code_find_by_closure(const struct hv_debug_store *store,
                                                    hv_addr closure);
/** Returns the entry for an info pointer, creating an empty one if there is none. */
struct hv_debug_code *hv_debug_code_get(struct hv_debug_store *store, hv_addr info);

bool hv_debug_parse_version(struct hv_debug_store *store, struct hv_cursor reply);
bool hv_debug_parse_roots(struct hv_debug_store *store, enum hv_root_kind kind,
                          struct hv_cursor addresses);
bool hv_debug_parse_table(struct hv_debug_store *store, hv_addr info, struct hv_cursor table);
void hv_debug_parse_constructor(struct hv_debug_store *store, hv_addr info, struct hv_cursor name);
bool hv_debug_parse_bitmap(struct hv_debug_store *store, hv_addr info, struct hv_cursor bitmap);
/** Advances `reply`. */
bool hv_debug_parse_location(struct hv_debug_store *store, hv_addr info, struct hv_cursor *reply);
bool hv_debug_parse_static(struct hv_debug_store *store, hv_addr addr, struct hv_cursor closure);
/** Reads a block's header. */
bool hv_debug_parse_block(struct hv_cursor *reply, struct hv_debug_segment *out);

/** Call it once all roots and blocks are received. Removes duplicates, and creates the heap region,
 *  with no pages present, and the block groups. */
[[nodiscard]] struct hv_error *hv_debug_map_heap(struct hv_debug_store *store);
/** Copies `segment` into `region`. Returns false if out of memory. */
bool hv_debug_copy_segment(struct hv_region *region, const struct hv_debug_segment *segment);
/** Copies all the blocks into the heap's region. */
[[nodiscard]] struct hv_error *hv_debug_copy_blocks(struct hv_debug_store *store,
                                                    unsigned worker_count);
/** Creates and fills regions for the static closures, and sets the memory's `contents`. */
[[nodiscard]] struct hv_error *hv_debug_map_statics(struct hv_debug_store *store);

/* The source's methods. */
void hv_debug_read_capture(struct hv_source *source, struct hv_capture *capture);
bool hv_debug_get_info_record(struct hv_source *source, hv_addr info, hv_addr referrer,
                              hv_addr stack, struct hv_info_record *out);
const struct hv_origin *hv_debug_find_origin(struct hv_source *source, hv_addr addr);

#endif
