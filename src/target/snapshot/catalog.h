/* The last frame of a .hvs file: all metadata, including the addresses of the memory frames. */
#ifndef HV_TARGET_SNAPSHOT_CATALOG_H
#define HV_TARGET_SNAPSHOT_CATALOG_H

#include "target/memory.h"
#include "target/records.h"

/** Fixed by the file format. */
constexpr size_t HV_SNAPSHOT_PAGE_BYTES = 4096;
static_assert(HV_SNAPSHOT_PAGE_BYTES == HV_PAGE_BYTES);

constexpr size_t HV_CHUNK_PAGES = 256;
constexpr size_t HV_CHUNK_BYTES = HV_CHUNK_PAGES * HV_SNAPSHOT_PAGE_BYTES;

/** The contents of one frame: a subset of the pages from `start`, in order, in one region. */
struct hv_chunk {
    hv_addr start;
    uint64_t pages[HV_CHUNK_PAGES / 64]; /**< One bit per stored page. */
};

/** Advances `run`, which starts zeroed, to the chunk's next run of pages. False at the end. */
bool hv_chunk_next_run(const struct hv_chunk *chunk, struct hv_extent *run);

struct hv_catalog_summary {
    struct hv_build build;
    uint64_t collection_count;
    bool is_partial;
    const char *missing_data_reason;
};

struct hv_catalog_program {
    const char *name;
    int64_t capture_time_us;
};

/** The origin of an info pointer, cost-centre stack or static closure. */
struct hv_catalog_origin {
    hv_addr addr;
    struct hv_origin origin;
};

/** An array of these is also an array of `const char *`. */
struct hv_catalog_name {
    const char *text;
};

/** An array of these is also an array of hv_addr. */
struct hv_catalog_span {
    hv_addr addr;
    uint32_t column, end_line, end_column;
};

struct hv_catalog_address {
    hv_addr addr;
};

/** An array of these is also text, without a terminator. */
struct hv_catalog_byte {
    char value;
};

/** Each array of records with addresses, but `roots` and `chunks`, is sorted by address. */
struct hv_catalog {
    GArray *summary;           /**< One struct hv_catalog_summary. */
    GArray *program;           /**< At most one struct hv_catalog_program. */
    GArray *regions;           /**< struct hv_region: only its range and flags. */
    GArray *chunks;            /**< struct hv_chunk, one for each frame but the last. */
    GArray *contents;          /**< struct hv_extent, as in `struct hv_memory`. */
    GArray *groups;            /**< struct hv_block_group */
    GArray *roots;             /**< struct hv_root */
    GArray *infos;             /**< struct hv_info_record */
    GArray *origins;           /**< struct hv_catalog_origin, of code and cost-centre stacks. */
    GArray *bindings;          /**< struct hv_catalog_origin, of static closures. */
    GArray *build_ids;         /**< struct hv_build_id */
    GArray *constructor_names; /**< struct hv_catalog_name, of all that the program defines. */
    GArray *constants;         /**< struct hv_catalog_address */
    GArray *layout_text;       /**< struct hv_catalog_byte: see ghc/types/snapshot_layouts.h. */
    /** struct hv_catalog_address: the encoding of `has_omitted_words` in `infos`. */
    GArray *omitted_word_infos;
    GArray *spans;         /**< struct hv_catalog_span: the encoding of the columns in `origins`. */
    GArray *memory_totals; /**< At most one struct hv_memory_totals. */
    GArray *megablocks;    /**< struct hv_megablock_usage */
    GArray *allocations;   /**< struct hv_foreign_allocation */
    char *strings;         /**< Storage that decoded records point into. */
    uint64_t *bits;
};

struct hv_catalog *hv_catalog_new(void);
void hv_catalog_free(struct hv_catalog *catalog);
HV_DEFINE_AUTO(hv_catalog, hv_catalog_free)

/** Adds to `origins` or `bindings`, unless `origin` is nullptr. Its strings are borrowed. */
void hv_catalog_add_origin(GArray *origins, hv_addr addr, const struct hv_origin *origin);

GBytes *hv_catalog_encode(const struct hv_catalog *catalog);

/** Validates the record sizes and the string and bitmap offsets, but not the values. The result
 *  does not point into `bytes`. */
[[nodiscard]] struct hv_error *hv_catalog_decode(const void *bytes, size_t size_bytes,
                                                 struct hv_catalog **out);

#endif
