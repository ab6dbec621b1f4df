/* Holders: a partition of the heap by what the program stores each closure in, such as the field
 * App.sessions. Each live closure belongs to exactly one holder; assignment.h has the rules.
 *
 * Holders form a tree. A holder is identified by the steps of its path, which contain no address,
 * so holders of different heaps can be matched. The result does not refer to the heap. */
#ifndef HV_ANALYSIS_HOLDERS_HOLDERS_H
#define HV_ANALYSIS_HOLDERS_HOLDERS_H

#include "analysis/common/scope.h"
#include "model/memory_usage.h"

#include <heapvis/holders.h>

enum hv_holder_kind : uint8_t {
    HV_HOLDER_FIELD,   /**< A field of all the records of one constructor in the parent. */
    HV_HOLDER_BINDING, /**< A CAF with a name, or a root that the user named. */
    HV_HOLDER_VALUE,   /**< One value that only code refers to. Siblings can have equal steps. */
    HV_HOLDER_THREADS, /**< The threads that wait at one site, and their private data. */
    HV_HOLDER_CAFS,    /**< The CAFs without a name. */
    HV_HOLDER_ROOTS,   /**< The other roots of one kind, such as stable pointers. */
};

constexpr unsigned HV_HOLDER_KIND_COUNT = 3;

struct hv_holder {
    enum hv_holder_kind kind;
    /** Interned: "App.sessions", "Main.cache", "TVar", "threads in Main.serve (Main.hs:12)". */
    const char *step;
    const char *constructor; /**< Interned. The record of a field, with its module; or nullptr. */
    const char *field;       /**< Interned. The label or position of a field; or nullptr. */
    const char *location;    /**< The code that refers to a value, or nullptr. */
    uint32_t parent;         /**< It precedes its children. */
    /** For a child of holder 0: the holder of the code that first referred to it, or 0. */
    uint32_t referrer;
    bool is_step_unique; /**< No other holder has the same step. */

    uint64_t instance_count; /**< The number of records, threads or roots. */
    uint64_t own_bytes;      /**< Of its own closures, and the C allocations that they own. */
    uint64_t bytes;          /**< `own_bytes` plus the `bytes` of its children. */
    const char *container;   /**< The type of its values, as in "HashMap"; or nullptr. */
    int64_t entry_count;     /**< The total of those containers, or HV_NO_NUMBER. */
    /** The largest kinds among its own closures. Unused elements have no key. */
    struct hv_holder_kind_size {
        const char *key;
        uint64_t bytes;
    } kinds[HV_HOLDER_KIND_COUNT];
    hv_addr example; /**< One of its closures, at its start; 0 if it has none. */
    hv_addr record;  /**< The record whose field refers to `example`, or 0. */
};

struct hv_holders {
    struct hv_holder *holders; /**< Holder 0 is the whole heap, and has no step. */
    uint32_t count;
    uint64_t closure_count, undecoded_count;
    int64_t capture_time_us;        /**< Since 1970; 0 if it is unknown. */
    struct hv_memory_totals memory; /**< Of the process. No row is known for a part of a heap. */
    GHashTable *bytes_by_key;       /**< The size of each kind in the whole heap. */
    GStringChunk *strings;
};

HV_DEFINE_AUTO(hv_holders, hv_holders_free)

/** Ignores the scope's `filter` and `statics`. If `holder_ids` is not nullptr, it receives the
 *  holder of each heap closure by id, as an array to free with hv_pages_free(). */
[[nodiscard]] struct hv_error *
hv_holders_from_scope(const struct hv_scope *scope, uint16_t **holder_ids, struct hv_holders **out);

/** Returns all the steps of a holder's path as a new string: "Env.app → App.sessions". */
char *hv_holder_format_path(const struct hv_holders *holders, uint32_t index);

/** Returns the shortest end of that path that identifies the holder: "App.sessions". */
char *hv_holder_format_name(const struct hv_holders *holders, uint32_t index);

/** Returns that name, followed by the holder's `location` if it has one: "TVar in Main.serve". */
char *hv_holder_format_located_name(const struct hv_holders *holders, uint32_t index);

/** Returns `entry_count`; for a group of threads or other roots, their number. */
static inline int64_t hv_holder_get_entries(const struct hv_holder *holder)
{
    return holder->kind == HV_HOLDER_THREADS || holder->kind == HV_HOLDER_ROOTS
               ? (int64_t)holder->instance_count
               : holder->entry_count;
}

/** A holder together with the holders inside its entries. */
struct hv_holder_row {
    char *name; /**< From hv_holder_format_name(). It is unique among the rows. */
    uint64_t bytes;
    int64_t entry_count; /**< Or HV_NO_NUMBER. */
    /* Of the holder that it is named after. */
    enum hv_holder_kind kind;
    const char *step;
    GHashTable *bytes_by_key; /**< The sums of its holders' `kinds`. The keys are interned. */
};

/** Returns a new array of `struct hv_holder_row` by descending size, which does not refer to
 *  `holders`. The rows are disjoint, and their sum is the size of holder 0. */
GArray *hv_holders_make_rows(const struct hv_holders *holders);

#endif
