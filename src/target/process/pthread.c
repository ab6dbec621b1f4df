/* In glibc and musl a pthread_t points to a private struct that contains the thread's id at an
 * offset divisible by 8. The offset is found by comparing with the ids that the kernel lists. The
 * id is the one in the target's own PID namespace. */
#include "target/process/pthread.h"

#include "target/memory_copy.h"
#include "target/process/procfs.h"

constexpr size_t SEARCHED_WORD_COUNT = 96;

/* The last id of the NSpid field; 0 if the thread has exited. */
static int read_inner_tid(int tid)
{
    g_autofree char *ids = hv_proc_read_status_text(tid, "NSpid");
    if (!ids)
        return 0;
    const char *separator = strrchr(ids, '\t');
    return (int)g_ascii_strtoll(separator ? separator : ids, nullptr, 10);
}

static void refresh_tid_table(struct hv_process *process)
{
    g_hash_table_remove_all(process->tids_by_inner_tid);
    bool is_nested = read_inner_tid(process->pid) != process->pid;
    g_autoptr(GArray) tids = hv_proc_list_threads(process->pid);
    HV_EACH (const int, tid, tids)
        g_hash_table_insert(process->tids_by_inner_tid,
                            GINT_TO_POINTER(is_nested ? read_inner_tid(*tid) : *tid),
                            GINT_TO_POINTER(*tid));
}

static int look_up_tid(const struct hv_process *process, int inner_tid)
{
    return GPOINTER_TO_INT(
        g_hash_table_lookup(process->tids_by_inner_tid, GINT_TO_POINTER(inner_tid)));
}

/* A flag can equal the id 1 of a container's first process, so the largest match is taken, and its
 * offset is kept only if it is another id. Returns the inner id, or 0. */
static int search_descriptor(struct hv_process *process, hv_addr descriptor)
{
    uint64_t words[SEARCHED_WORD_COUNT];
    struct hv_source *source = &process->source;
    size_t count = source->methods->read(source, descriptor, words, sizeof words) / sizeof *words;
    refresh_tid_table(process);
    int inner_tid = 0;
    for (size_t i = 0; i < count; i++) {
        int value = (int)words[i];
        if (value > inner_tid && look_up_tid(process, value)) {
            inner_tid = value;
            process->pthread_tid_offset = value == 1 ? 0 : i * sizeof *words;
        }
    }
    return inner_tid;
}

int hv_pthread_get_tid(struct hv_process *process, hv_addr descriptor)
{
    int inner_tid = 0;
    if (process->pthread_tid_offset)
        hv_source_read(&process->source, descriptor + process->pthread_tid_offset, &inner_tid,
                       sizeof inner_tid);
    else
        inner_tid = search_descriptor(process, descriptor);
    if (inner_tid <= 0)
        return 0;
    int tid = look_up_tid(process, inner_tid);
    /* The namespaces reuse their ids independently. */
    if (tid == inner_tid || (tid && read_inner_tid(tid) == inner_tid))
        return tid;
    refresh_tid_table(process);
    return look_up_tid(process, inner_tid);
}
