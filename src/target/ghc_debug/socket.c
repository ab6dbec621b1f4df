/* A program that links ghc-debug's stub. load_heap() pauses it and fetches its blocks and roots.
 * The traversal then requests the info tables and static closures that it reaches, and
 * resume_target() resumes the program.
 *
 * Nothing is sent after that, so a user's roots are only ever looked up in the local copy. */
#include "base/limits.h"
#include "target/ghc_debug/fetch.h"
#include "target/ghc_debug/fork.h"
#include "target/ghc_debug/ghc_debug.h"
#include "target/job_control.h"

#include <sys/stat.h>

struct remote {
    struct hv_debug_store store;
    struct hv_stub *stub;             /* nullptr once the program has resumed. */
    struct hv_error *error;           /* The connection's error, from then on. */
    struct hv_debug_fetcher *fetcher; /* Exists while the program is paused. */
    bool fork, must_resume;
};

static struct remote *get_remote(struct hv_source *source)
{
    return (struct remote *)source;
}

static struct hv_error *get_deferred_error(struct hv_source *source)
{
    const struct remote *remote = get_remote(source);
    const struct hv_error *error = remote->stub ? hv_stub_get_error(remote->stub) : remote->error;
    return error
               ? hv_error_new(hv_error_code(error), "%s: %s", source->name, hv_error_message(error))
               : nullptr;
}

/* Pausing and loading. */

/* A pause request would also report this, but changes how the stub ends the current pause. */
static bool is_paused(struct remote *remote)
{
    enum hv_debug_status status;
    hv_stub_queue_request(remote->stub, HV_DEBUG_CLOSURES, 0, 0);
    hv_stub_read_reply(remote->stub, HV_DEBUG_CLOSURES, 0, &status);
    return status == HV_DEBUG_DONE;
}

static void pause_program(struct remote *remote)
{
    if (is_paused(remote))
        return;
    enum hv_debug_status status;
    hv_stub_set_watchdog_action(remote->stub, HV_WATCHDOG_RESUME);
    if (remote->fork)
        hv_debug_request_fork(remote->stub);
    else
        hv_stub_queue_request(remote->stub, HV_DEBUG_PAUSE, 0, false);
    hv_stub_read_reply(remote->stub, HV_DEBUG_PAUSE, 0, &status);
    remote->must_resume = status != HV_DEBUG_ALREADY_PAUSED;
    if (!remote->must_resume)
        hv_stub_set_watchdog_action(remote->stub, HV_WATCHDOG_DRAIN);
    hv_stub_check_reply(remote->stub, status == HV_DEBUG_DONE || status == HV_DEBUG_ALREADY_PAUSED);
}

/* After an error this does nothing, and the watchdog ends the pause. */
static void resume_program(struct remote *remote)
{
    enum hv_debug_status status;
    hv_stub_queue_request(remote->stub, HV_DEBUG_RESUME, 0, 0);
    /* A fork exits without a reply, and the original process sends the next one. */
    if (remote->fork)
        hv_stub_queue_request(remote->stub, HV_DEBUG_VERSION, 0, 0);
    hv_stub_read_reply(remote->stub, HV_DEBUG_RESUME, HV_DEBUG_VERSION_BYTES_0_6, &status);
    if (status == HV_DEBUG_NO_RESUME)
        hv_stub_fail(remote->stub,
                     hv_error_new(HV_SYSTEM, "the stub refuses to resume the program, because some "
                                             "client once waited for it to pause; restart it"));
}

static struct hv_error *load_heap(struct hv_source *source, unsigned worker_count)
{
    struct remote *remote = get_remote(source);
    if (!remote->stub || remote->fetcher)
        return get_deferred_error(source);
    hv_job_control_defer();
    remote->fetcher = hv_debug_fetcher_new(&remote->store, remote->stub);
    pause_program(remote);
    hv_debug_fetch_heap(remote->fetcher, worker_count);
    return get_deferred_error(source);
}

/* On-demand fetching. */

static bool can_fetch(const struct remote *remote)
{
    return remote->fetcher && !hv_stub_get_error(remote->stub);
}

static void fetch_static(struct hv_source *source, hv_addr addr)
{
    if (can_fetch(get_remote(source)))
        hv_debug_fetch_static(get_remote(source)->fetcher, addr);
}

static bool get_info_record(struct hv_source *source, hv_addr info, hv_addr referrer, hv_addr stack,
                            struct hv_info_record *out)
{
    if (can_fetch(get_remote(source)))
        hv_debug_fetch_code(get_remote(source)->fetcher, info, referrer, stack);
    return hv_debug_get_info_record(source, info, referrer, stack, out);
}

static bool get_argument_bitmap(struct hv_source *source, hv_addr function, uint32_t word_count,
                                struct hv_bitmap *out)
{
    struct remote *remote = get_remote(source);
    const struct hv_debug_code *code = hv_debug_code_find_by_closure(&remote->store, function);
    if (!code || hv_type_get_class(code->record.type) != HV_CLASS_FUNCTION ||
        word_count > UINT16_MAX)
        return false;
    if (can_fetch(remote))
        hv_debug_fetch_arguments(remote->fetcher, code, function, word_count);
    *out = code->bitmap;
    return out->bits && out->size_words >= word_count;
}

/* Resuming. */

static void close_connection(struct remote *remote)
{
    if (!remote->stub)
        return;
    if (remote->must_resume)
        resume_program(remote);
    const struct hv_error *error = hv_stub_get_error(remote->stub);
    if (error)
        remote->error = hv_error_new(hv_error_code(error), "%s", hv_error_message(error));
    g_clear_pointer(&remote->stub, hv_stub_close);
    if (remote->fetcher)
        hv_job_control_restore();
    g_clear_pointer(&remote->fetcher, hv_debug_fetcher_free);
}

static struct hv_error *resume_target(struct hv_source *source)
{
    struct remote *remote = get_remote(source);
    bool was_loaded = remote->fetcher;
    close_connection(remote);
    if (was_loaded && !remote->error)
        remote->error = hv_debug_map_statics(&remote->store);
    return get_deferred_error(source);
}

static void close_remote(struct hv_source *source)
{
    struct remote *remote = get_remote(source);
    close_connection(remote);
    hv_error_free(remote->error);
    hv_debug_store_close(&remote->store);
}

static const struct hv_source_methods methods = {
    .close = close_remote,
    .read_capture = hv_debug_read_capture,
    .get_info_record = get_info_record,
    .get_argument_bitmap = get_argument_bitmap,
    .find_origin = hv_debug_find_origin,
    .fetch_static = fetch_static,
    .load_heap = load_heap,
    .resume_target = resume_target,
    .get_deferred_error = get_deferred_error,
};

struct hv_error *hv_ghc_debug_connect(const char *address, bool fork, struct hv_source **out)
{
    struct hv_stub *stub;
    HV_TRY(hv_error_prefix(hv_stub_connect(address, &stub), "%s", address));
    struct remote *remote = hv_debug_store_new(sizeof *remote, &methods, address, nullptr);
    HV_AUTO(hv_source) source = &remote->store.source;
    remote->stub = stub;
    remote->fork = fork;
    source->capabilities |= HV_CAP_PAUSES_TARGET;
    source->missing_data_reason =
        "ghc-debug's stub sends only the blocks that the runtime lists; use --pid";

    hv_stub_queue_request(stub, HV_DEBUG_VERSION, 0, 0);
    struct hv_cursor version =
        hv_stub_read_reply(stub, HV_DEBUG_VERSION, HV_DEBUG_VERSION_BYTES_0_6, nullptr);
    hv_stub_check_reply(stub, hv_debug_parse_version(&remote->store, version));
    HV_TRY(get_deferred_error(source));
    remote->store.is_way_known = true; /* Layouts are selected before any table is fetched. */
    hv_stub_set_timeout(stub, HV_MAX_SOCKET_SECONDS);
    *out = g_steal_pointer(&source);
    return nullptr;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv hv_ghc_debug_list_sockets(void)
{
    g_autofree char *directory =
        g_build_filename(g_get_user_data_dir(), "ghc-debug", "debuggee", "sockets", nullptr);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
    GPtrArray *paths = g_ptr_array_new();
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, nullptr);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISSOCK(status.st_mode))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    g_ptr_array_sort(paths, compare_paths);
    g_ptr_array_add(paths, nullptr);
    return (GStrv)g_ptr_array_free(paths, false);
}
