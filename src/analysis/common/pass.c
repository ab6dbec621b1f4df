#include "analysis/common/pass.h"

#include "base/parallel.h"
#include "heap/worker_readers.h"

/* The state of a batch of parallel jobs. */
struct batch {
    const struct hv_heap *heap;
    void *data;
    struct hv_worker_readers readers;

    const struct hv_scope *scope;
    hv_pass_fn *pass_fn;

    hv_format_row_fn *format_row;
    GPtrArray *texts;
};

static struct hv_error *run_jobs(struct batch *batch, size_t job_count, hv_job_fn *job,
                                 const char *stage)
{
    batch->readers.program = batch->heap->program;
    struct hv_error *error = hv_parallel_run(&(struct hv_jobs){
        job_count, job, batch, batch->heap->worker_count, &batch->heap->monitor, stage});
    hv_worker_readers_clear(&batch->readers);
    return error;
}

/* Can be true although the filter has only ids next to the slice. */
static bool has_closures(const struct hv_slice *slice, const uint64_t *filter)
{
    if (slice->next_id == slice->end_id)
        return false;
    for (size_t word = slice->next_id / 64; filter && word <= slice->end_id / 64; word++)
        if (__atomic_load_n(&filter[word], __ATOMIC_RELAXED))
            return true;
    return !filter;
}

static void run_slice(void *data, unsigned worker, size_t index)
{
    struct batch *batch = data;
    struct hv_slice slice = hv_live_get_slice(batch->scope->live, index);
    if (has_closures(&slice, batch->scope->filter))
        batch->pass_fn(batch->data,
                       (struct hv_pass){worker, hv_worker_readers_get(&batch->readers, worker),
                                        slice, batch->scope->filter});
}

struct hv_error *hv_pass_run(const struct hv_scope *scope, const char *stage, hv_pass_fn *pass_fn,
                             void *data)
{
    return run_jobs(&(struct batch){scope->heap, data, .scope = scope, .pass_fn = pass_fn},
                    hv_live_get_slice_count(scope->live, scope->statics), run_slice, stage);
}

static void run_format_row(void *data, unsigned worker, size_t row)
{
    struct batch *batch = data;
    batch->texts->pdata[row] =
        batch->format_row(batch->data, hv_worker_readers_get(&batch->readers, worker), row);
}

struct hv_error *hv_pass_format_rows(const struct hv_heap *heap, size_t row_count,
                                     hv_format_row_fn *format_row, void *data, GPtrArray **out)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_full(row_count, g_free);
    g_ptr_array_set_size(texts, (int)row_count);
    HV_TRY(run_jobs(&(struct batch){heap, data, .format_row = format_row, .texts = texts},
                    row_count, run_format_row, "describing"));
    *out = g_steal_pointer(&texts);
    return nullptr;
}
