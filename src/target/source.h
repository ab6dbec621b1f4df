/* A source provides the bytes of a heap: a process, a core, a snapshot or ghc-debug.
 *
 * Each declares its capabilities, and code outside src/target tests those, never the kind of
 * source. An implementation embeds `struct hv_source` as its first member. */
#ifndef HV_TARGET_SOURCE_H
#define HV_TARGET_SOURCE_H

#include "arch/cpu.h"
#include "target/capture.h"
#include "target/memory.h"

#include <heapvis/heap.h>

struct hv_source;

enum hv_source_capability : unsigned {
    /** It has the program's code, data, registers and files, from which src/ghc reads the build,
     *  the info tables and the capture. It implements the "raw" methods. A source without this
     *  supplies those as records, through the "described" methods. */
    HV_CAP_RUNTIME = 1 << 0,
    /** The target is running, so each read may see a later epoch. `process` controls it. */
    HV_CAP_LIVE_TARGET = 1 << 1,
    /** Memory is readable only while the source keeps the target paused, from one thread. */
    HV_CAP_PAUSES_TARGET = 1 << 2,
    /** It covers the whole heap. A snapshot of selected roots has zeros for what no view shows. */
    HV_CAP_FULL_HEAP = 1 << 3,
    /** It has the collection count, and each block group's generation and fill pointer. */
    HV_CAP_GC_STATE = 1 << 4,
    /** Roots have their kind and number. Otherwise the runtime's are all HV_ROOT_RUNTIME. */
    HV_CAP_ROOT_KINDS = 1 << 5,
};

/** The capabilities of any source that is an image of a process's memory. */
constexpr unsigned HV_PROCESS_IMAGE_CAPABILITIES =
    HV_CAP_RUNTIME | HV_CAP_FULL_HEAP | HV_CAP_GC_STATE | HV_CAP_ROOT_KINDS;

/** Only `close` is required. Calls to `get_info_record`, `get_argument_bitmap` and `find_origin`
 *  are serialized. */
struct hv_source_methods {
    /** Frees what the implementation added, but not the source itself. */
    void (*close)(struct hv_source *source);

    /** Raw: copies current bytes, bypassing the local copy; thread-safe. Returns the number of
     *  bytes before the first missing one. */
    size_t (*read)(struct hv_source *source, hv_addr addr, void *buffer, size_t size_bytes);
    /** Raw: opens the file behind a region, or returns -1. */
    int (*open_file)(struct hv_source *source, const struct hv_region *region);
    /** Raw, optional: the descriptor of a file that has all of `region` at `*offset`, or -1. The
     *  source keeps it open. */
    int (*find_region_file)(struct hv_source *source, const struct hv_region *region,
                            uint64_t *offset);

    /** Described: sets `capture` to the roots and block groups that the source has loaded. */
    void (*read_capture)(struct hv_source *source, struct hv_capture *capture);
    /** Described: the record of `info`, which is the first word of the closure or frame at
     *  `referrer`. For a frame, `stack` is its STACK's stack pointer; otherwise 0. */
    bool (*get_info_record)(struct hv_source *source, hv_addr info, hv_addr referrer, hv_addr stack,
                            struct hv_info_record *out);
    /** Described: the bitmap of the first `word_count` arguments of the closure at `function`, if
     *  its record has none. */
    bool (*get_argument_bitmap)(struct hv_source *source, hv_addr function, uint32_t word_count,
                                struct hv_bitmap *out);
    /** Described: the origin of an info pointer, a cost-centre stack or a static closure. */
    const struct hv_origin *(*find_origin)(struct hv_source *source, hv_addr addr);
    /** Described: the static closure of a top-level binding, or 0. */
    hv_addr (*find_binding)(struct hv_source *source, const char *module, const char *name);
    /** Described: fetches the static closure at `addr`. It is called before each one is read, from
     *  any thread. */
    void (*fetch_static)(struct hv_source *source, hv_addr addr);
    /** Described: loads the entire heap, before a full traversal. */
    struct hv_error *(*load_heap)(struct hv_source *source, unsigned worker_count);
    /** Described: resumes a paused target, once the traversal has fetched all that it needs. */
    struct hv_error *(*resume_target)(struct hv_source *source);
    /** Returns an error from a method or fetch that could not report it, or nullptr. It is checked
     *  after every traversal, and overrides the result. */
    struct hv_error *(*get_deferred_error)(struct hv_source *source);
};

struct hv_source {
    const struct hv_source_methods *methods;
    unsigned capabilities; /**< enum hv_source_capability */
    char *name;            /**< For messages: "process 123", or the path. */
    struct hv_memory *memory;
    struct hv_process *process; /**< nullptr without HV_CAP_LIVE_TARGET. */
    GArray *cpus;               /**< struct hv_cpu */

    struct hv_build build;
    /** The base name of the executable, which is untrusted text; nullptr if it is not known. */
    char *program_name;
    /** When the heap was captured, in microseconds since 1970; 0 if that is not known, or before a
     *  running target's first capture. For a core or ghc-debug file it is the file's mtime. */
    int64_t capture_time_us;
    /** A process's resident pages after its last capture, once they are read; or nullptr. */
    struct hv_residency *residency;
    /** A snapshot's struct hv_memory_totals (at most one), hv_megablock_usage and
     *  hv_foreign_allocation (model/memory_usage.h); otherwise nullptr. */
    const GArray *saved_memory_totals, *saved_megablocks, *saved_allocations;
    const GArray *build_ids;         /**< A snapshot's struct hv_build_id, or nullptr. */
    const GArray *constructor_names; /**< A snapshot's `const char *`, or nullptr. */
    const GArray *constants;         /**< A snapshot's hv_addr, or nullptr. */
    const GArray *layout_text;       /**< A snapshot's encoded constructor layouts, or nullptr. */
    GArray *saved_roots; /**< A snapshot's struct hv_root, whose `type` is in `layout_text`. */
    /** For messages: why a closure or info table can be missing. nullptr if none should be. */
    const char *missing_data_reason;
};

void hv_source_close(struct hv_source *source);
HV_DEFINE_AUTO(hv_source, hv_source_close)

/** For implementations: a zeroed struct of `size_bytes` that starts with a source, whose arrays
 *  are empty, and whose memory passes the source to `fetch`. */
void *hv_source_new(size_t size_bytes, const struct hv_source_methods *methods, const char *name,
                    hv_fetch_fn *fetch);

/** For implementations: the base name of a mapped file's `path` as the kernel reports it, without
 *  the suffix of a deleted file. The caller frees it. */
char *hv_mapped_path_get_name(const char *path);

static inline bool hv_source_has_capability(const struct hv_source *source,
                                            enum hv_source_capability capability)
{
    return source->capabilities & capability;
}

#endif
