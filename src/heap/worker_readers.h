/* A reader for each worker of a parallel loop, created on first use. */
#ifndef HV_HEAP_WORKER_READERS_H
#define HV_HEAP_WORKER_READERS_H

#include "base/limits.h"
#include "ghc/closure/closure.h"

/** Zero-initialize it, except for `program`. */
struct hv_worker_readers {
    struct hv_program *program;
    struct hv_reader *readers[HV_MAX_WORKERS];
};

static inline struct hv_reader *hv_worker_readers_get(struct hv_worker_readers *readers,
                                                      unsigned worker)
{
    if (!readers->readers[worker])
        readers->readers[worker] = hv_reader_new(readers->program);
    return readers->readers[worker];
}

static inline void hv_worker_readers_clear(struct hv_worker_readers *readers)
{
    for (unsigned worker = 0; worker < HV_MAX_WORKERS; worker++)
        g_clear_pointer(&readers->readers[worker], g_free);
}

#endif
