/* The running GHC programs and ghc-debug sockets, for the `ps` command. */
#include "ghc/build_ways.h"
#include "ghc/rts/heap_reservation.h"
#include "heap/heap.h"
#include "model/table.h"
#include "target/ghc_debug/ghc_debug.h"
#include "target/process/procfs.h"

/* Returns whether a row was added for `pid`. */
static bool add_program(struct hv_table *table, int pid, const char *socket)
{
    HV_AUTO(hv_heap) heap = nullptr;
    HV_AUTO(hv_error) error = hv_has_heap_reservation(pid)
                                  ? hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = pid), &heap)
                                  : nullptr;
    g_auto(GStrv) arguments = heap || socket ? hv_proc_read_arguments(pid) : nullptr;
    if (!arguments)
        return false;
    const struct hv_build *build = heap ? &heap->program->source->build : nullptr;
    g_autofree char *version = build ? hv_build_format_version(build) : nullptr;
    g_autofree char *ways = build ? hv_build_format_ways(build) : nullptr;
    g_autofree char *command = g_strjoinv(" ", arguments);
    HV_TABLE_ROW(table, {.number = pid}, {version}, {ways},
                 {.number = (int64_t)hv_proc_read_resident_bytes(pid)}, {socket}, {command});
    return true;
}

/* ghc-debug names a socket after the process's id. */
static const char *find_socket(GStrv sockets, int pid)
{
    for (; *sockets; sockets++) {
        g_autofree char *name = g_path_get_basename(*sockets);
        if (g_ascii_strtoll(name, nullptr, 10) == pid)
            return *sockets;
    }
    return nullptr;
}

struct hv_error *hv_programs_list(struct hv_table **out)
{
    static const struct hv_column columns[] = {
        {"pid", HV_VALUE_ID},
        {"ghc", HV_VALUE_TEXT},
        {"ways", HV_VALUE_WORDS},
        {"bytes", HV_VALUE_BYTES},
        {"socket", HV_VALUE_TEXT},
        {"command", HV_VALUE_TEXT},
        {},
    };
    g_autoptr(GArray) pids = hv_proc_list_ids("/proc");
    g_auto(GStrv) sockets = hv_ghc_debug_list_sockets();
    if (!pids->len)
        return hv_error_new(HV_SYSTEM, "cannot list processes; mount /proc");
    struct hv_table *table = hv_table_new(columns);
    g_autoptr(GHashTable) listed_sockets = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const int, pid, pids) {
        const char *socket = find_socket(sockets, *pid);
        if (add_program(table, *pid, socket) && socket)
            g_hash_table_add(listed_sockets, (void *)socket);
    }
    /* The program of any other socket has exited, or is in a container. */
    for (char **socket = sockets; *socket; socket++)
        if (!g_hash_table_contains(listed_sockets, *socket))
            HV_TABLE_ROW(table, {}, {}, {}, {}, {*socket}, {"(no such process here)"});
    if (!hv_table_row_count(table))
        hv_table_add_note(table, "No GHC program that this user may read is running.");
    *out = table;
    return nullptr;
}
