/* The responses of ghc-debug's stub. The input is all that the stub sends, whatever the
 * requests. */
#include "target/ghc_debug/watchdog.h"
#include "test/fuzz/heap_file.h"

#include <sys/socket.h>
#include <sys/un.h>

/* These replace the watchdog, since fork() under a sanitizer would take most of a run's time. */

struct hv_error *hv_watchdog_start(int connection, int *out)
{
    *out = dup(connection);
    return nullptr;
}

bool hv_watchdog_set_action(int, enum hv_watchdog_action)
{
    return true;
}

struct script {
    int listener;
    const uint8_t *data;
    size_t size;
};

static void *drain_requests(void *client)
{
    char ignored[4096];
    while (recv(GPOINTER_TO_INT(client), ignored, sizeof ignored, 0) > 0)
        ;
    return nullptr;
}

static void *send_script(void *data)
{
    const struct script *script = data;
    HV_AUTO_FD client = accept(script->listener, nullptr, nullptr);
    GThread *drain_thread = g_thread_new(nullptr, drain_requests, GINT_TO_POINTER(client));
    send(client, script->data, script->size, MSG_NOSIGNAL);
    shutdown(client, SHUT_WR);
    return g_thread_join(drain_thread);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *directory = g_dir_make_tmp("heapvis-fuzz-XXXXXX", nullptr);
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", directory);
    HV_AUTO_FD listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1))
        g_error("cannot listen at %s", address.sun_path);

    struct script script = {listener, data, size};
    GThread *stub = g_thread_new(nullptr, send_script, &script);
    read_heap(HV_OPTIONS(hv_heap_options, .socket = address.sun_path));
    g_thread_join(stub);
    unlink(address.sun_path);
    rmdir(directory);
    return 0;
}
