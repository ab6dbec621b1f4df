/* Opening a heap: a running process, a file, or ghc-debug's socket.
 *
 * A heap of a running process starts out live: each view of it stops the process briefly and
 * reads only what it shows. The first analysis, or hv_heap_capture(), copies the whole heap, and
 * from then on the handle represents that one capture. Use a handle from one thread at a time.
 *
 * Functions take roots as the command does, in a NULL-terminated array of strings: "0x42001f0030",
 * "sp:23", "App.cache", "thread:4", "con:Order", "saved:0", "NAME=ROOT". */
#ifndef HEAPVIS_HEAP_H
#define HEAPVIS_HEAP_H

#include <heapvis/base.h>
#include <heapvis/table.h>

struct hv_heap;

/** Give exactly one of `pid`, `path` and `socket`. */
struct hv_heap_options {
    size_t size;
    int pid;
    const char *path;   /**< A snapshot, a core or a ghc-debug snapshot; "-" is stdin. */
    const char *socket; /**< ghc-debug's: a Unix path or host:port. */
    const char *exe;    /**< For a core, the executable's current path. */
    bool fork;          /**< For a socket, have the stub fork, so that the program keeps running. */
    unsigned threads;   /**< For whole-heap passes. The default is one for each core. */
    struct hv_monitor monitor;
    /** Cache the pointer graph and the dominator tree until the heap is closed, at about 40 bytes
     *  per closure. By default each analysis builds what it needs, and frees it early. */
    bool keep_index;
    /** Where to look first for field names and types: directories with interface files, cabal or
     *  stack projects, and .hvtypes files. A NULL-terminated array, or NULL. */
    const char *const *type_paths;
    /** Use only a snapshot's layouts and the built-in table, so that no compiler is run. */
    bool no_types;
};

HV_API HV_MUST_USE struct hv_error *hv_heap_open(const struct hv_heap_options *options,
                                                 struct hv_heap **out);
HV_API void hv_heap_close(struct hv_heap *heap);

/** Copies the whole heap and finds what is alive in it, unless that has been done. */
HV_API HV_MUST_USE struct hv_error *hv_heap_capture(struct hv_heap *heap);

/** Captures the heap, and describes it in summary fields: "ghc", "ways", "closures",
 *  "live_bytes" (as the runtime counts them), "undecoded" and more. */
HV_API HV_MUST_USE struct hv_error *hv_heap_info(struct hv_heap *heap, struct hv_table **out);

/** Captures the heap, and gives the address of the closure that `root` names. That may be an
 *  indirection. Fails with HV_NOT_FOUND unless `root` names exactly one closure. */
HV_API HV_MUST_USE struct hv_error *hv_heap_resolve_address(struct hv_heap *heap, const char *root,
                                                            hv_addr *out);

/** Checks the syntax of `root` without a heap. Fails with HV_USAGE. */
HV_API HV_MUST_USE struct hv_error *hv_root_check(const char *root);

/** Lists the GHC programs that this user may read, and ghc-debug's sockets. Stops none of them. */
HV_API HV_MUST_USE struct hv_error *hv_programs_list(struct hv_table **out);

/** Saves the constructor layouts of the executable `exe` as a .hvtypes file, so that its heaps can
 *  be read with field names and types on a machine with no compiler. It does not run `exe`. */
struct hv_extract_types_options {
    size_t size;
    const char *exe;
    const char *output;            /**< The default is "EXE.hvtypes"; "-" is standard output. */
    const char *const *type_paths; /**< As in struct hv_heap_options. */
    struct hv_monitor monitor;     /**< Gets a note on what was saved, and on what was not. */
};

/** Fails with HV_NOT_FOUND if no layout is found, or if one of the program's own interface files
 *  cannot be used. */
HV_API HV_MUST_USE struct hv_error *
hv_types_extract(const struct hv_extract_types_options *options);

/** The GHCi that started this process, directly or through `sh -c`; 0 if none did. */
HV_API int hv_parent_ghci(void);

#endif
