/* The web server's authorization, and the limits on what a request can make GHCi do. */
#include "base/limits.h"
#include "test/support/ghci.h"

#define curl(...)           \
    get_output(run_program( \
        ARGS("curl", "-sS", "--noproxy", "*", "-w", "\n%{http_code}", __VA_ARGS__), nullptr))

static void assert_status(const char *response, const char *expected_status)
{
    assert_string_equal(strrchr(response, '\n') + 1, expected_status);
}

static const char *get_origin(const char *url)
{
    return format_text("%.*s", (int)(strchr(url + strlen("http://"), '/') - url), url);
}

static void test_only_local_requests_with_secret_are_served(void **)
{
    struct target *ghci = ghci_start();
    const char *url = ghci_open_page(ghci), *origin = get_origin(url);
    assert_matches(url, "/[0-9a-f]{32}/$");
    assert_string_not_equal(url + strlen(origin), strchr(ghci_open_page(ghci_start()) + 7, '/'));

    assert_status(curl(url), "200");
    assert_status(curl("-H", format_text("Origin: %s", origin), url), "200");
    assert_status(curl("-H", "Host: localhost:9000", url), "200"); /* As ssh -L forwards it. */
    assert_status(curl(format_text("%s/", origin)), "403");
    assert_status(curl(format_text("%s/%032d/state", origin, 0)), "403");
    assert_status(curl("-H", "Host: example.test", url), "403");
    assert_status(curl("-H", "Host: localhost.example.test", url), "403");
    assert_status(curl("-H", "Origin: http://example.test", url), "403");
    assert_status(curl("-H", "Origin: null", url), "403");
    assert_status(curl("--path-as-is", format_text("%s../Makefile", url)), "404");

    /* /proc/net/tcp lists each listening socket's address in host byte order. */
    unsigned long port = strtoul(strrchr(origin, ':') + 1, nullptr, 10);
    assert_contains(read_file("/proc/net/tcp", nullptr),
                    format_text(" 0100007F:%04lX 00000000:0000 0A", port));
}

static void test_browser_ticket_is_single_use(void **)
{
    ghci_require();
    const char *file = get_temp_path("ticket");
    struct target *ghci = ghci_launch(
        ARGS("env", format_text("BROWSER=sh -c 'echo $1 >$0.new && mv $0.new $0' %s", file),
             get_heapvis_path(), "ghci", "-v0", "-ignore-dot-ghci"));
    const char *url = ghci_open_page(ghci);
    WAIT_UNTIL(access(file, F_OK) == 0);
    const char *ticket = g_strchomp(read_file(file, nullptr));
    assert_string_not_equal(ticket, url);
    assert_contains(curl("-i", ticket), format_text("Location: %s", url));
    assert_status(curl(ticket), "403");
}

static const char *write_padded_request(size_t size)
{
    const char *request = "{\"action\": \"stop\"}";
    return format_text("@%s", write_temp_file("body", format_text("%-*s", (int)size, request), -1));
}

static void test_force_accepts_only_thunk_names(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let p = (not True, ())\n:view p");
    const char *url = ghci_open_page(ghci), *action_url = format_text("%sact", url);
#define FORCE(frame, target)                                                                  \
    curl("-d",                                                                                \
         format_text("{\"action\":\"force\",\"frame\":%d,\"target\":\"%s\"}", frame, target), \
         action_url)

    assert_contains(FORCE(1, "fst p"), "no thunk is shown as");
    assert_contains(FORCE(1, "t0\\nprint p"), "no thunk is shown as");
    assert_contains(FORCE(7, "t0"), "not the newest");
    assert_contains(curl("-d", "{\"action\":\"view\",\"target\":\"p\"}", action_url),
                    "unknown action");
    assert_contains(curl("-d", "{\"action\":\"draw\",\"target\":\"sp:1\"}", action_url),
                    "unknown action");
    assert_contains(curl("-d", "[[[", action_url), "malformed");
    assert_status(curl(action_url), "405");
    assert_status(curl("--data-binary", write_padded_request(HV_MAX_REQUEST_BYTES), action_url),
                  "200");
    assert_status(curl("--data-binary", write_padded_request(HV_MAX_REQUEST_BYTES + 1), action_url),
                  "413");
    assert_status(curl("-H", "Transfer-Encoding: chunked", "-d", "{}", action_url), "411");
    assert_ghci_output(ghci, ":sprint p", "p = (_,())");

    assert_status(FORCE(1, "t0"), "200");
    WAIT_UNTIL(strstr(curl(format_text("%sheap.txt", url)), "p = (False,())"));
    assert_ghci_output(ghci, ":sprint p", "p = (False,())");
}

static void test_snapshot_page_is_read_only(void **)
{
    const char *file = get_temp_path("heap.hvs");
    get_output(heapvis("snapshot", "--pid", target_start("dwarf/Shop")->pid, "--root", "App.cache",
                       "-o", file));
    struct target *server =
        target_launch(ARGS("sh", "-c", "echo ready; exec \"$0\" serve --no-open \"$1\" 2>&1",
                           get_heapvis_path(), file));
    const char *url = target_request(server, "");
    assert_contains(curl(format_text("%sheap.txt", url)), get_output(heapvis(file)));
    assert_status(curl("-d", "{\"action\":\"force\",\"frame\":1,\"target\":\"t0\"}",
                       format_text("%sact", url)),
                  "403");
    assert_run_fails(heapvis("serve", file, "--port", strrchr(get_origin(url), ':') + 1), 3,
                     "cannot listen");
    assert_run_fails(heapvis("serve", file, "--port", "70000"), 2, "65535");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_only_local_requests_with_secret_are_served),
        TEST(test_browser_ticket_is_single_use),
        TEST(test_force_accepts_only_thunk_names),
        TEST(test_snapshot_page_is_read_only),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
