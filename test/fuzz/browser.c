/* The explorer's requests and locations, on one saved heap. An input that starts with a brace is a
 * request to the page's server. Any other is a location, and then on further lines a filter and a
 * sort column, which need not be UTF-8. */
#include "session/web/served_heap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static constexpr size_t PAGE_ROW_COUNT = 20;
/** A query can run forever. */
static constexpr int64_t TIMEOUT_US = G_USEC_PER_SEC;

static struct hv_served_heap *open_served_heap(void)
{
    struct hv_heap_options heap =
        HV_OPTIONS(hv_heap_options, .path = "test/data/snapshots/whole.hvs", .threads = 1);
    struct hv_served_heap *served;
    HV_AUTO(hv_error) error = hv_served_heap_open(&HV_OPTIONS(hv_server_options, &heap), &served);
    if (error)
        g_error("%s", hv_error_message(error));
    hv_browser_wait(served->browser);
    return served;
}

static void send_request(struct hv_served_heap *served, const GString *request)
{
    FILE *out = fopen("/dev/null", "w");
    hv_error_free(hv_served_heap_write_page(served, request, out));
    fclose(out);
}

static void check_page(const struct hv_browser_page *page)
{
    g_assert_true(g_utf8_validate(page->title, -1, nullptr));
    g_assert_cmpuint(page->match_count, <=, page->total_count);
    HV_EACH (const struct hv_browser_row, row, page->rows)
        for (unsigned i = 0; i < page->columns->len; i++)
            g_assert_true(g_utf8_validate(row->cells[i], -1, nullptr));
}

static void read_location(struct hv_browser *browser, const char *input)
{
    g_auto(GStrv) lines = g_strsplit(input, "\n", 3);
    if (!*lines)
        return;
    struct hv_browser_state state = {lines[0], lines[1], lines[1] ? lines[2] : nullptr};
    HV_AUTO(hv_browser_page) page = nullptr;
    HV_AUTO(hv_error) error = hv_browser_read_page(browser, &state, PAGE_ROW_COUNT, &page);
    if (error || page->is_pending)
        return;
    check_page(page);
    HV_AUTO(hv_browser_picture) picture = nullptr;
    hv_error_free(hv_browser_get_picture(browser, state.location, &picture));
}

static void send_input(struct hv_served_heap *served, const GString *input)
{
    if (*input->str == '{')
        send_request(served, input);
    else
        read_location(served->browser, input->str);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct hv_served_heap *served;
    if (!served)
        served = open_served_heap();
    g_autoptr(GString) input = g_string_new_len((const char *)data, (gssize)size);
    send_input(served, input);
    int64_t deadline_us = g_get_monotonic_time() + TIMEOUT_US;
    while (hv_browser_poll_status(served->browser).stage) {
        if (g_get_monotonic_time() > deadline_us)
            hv_browser_cancel(served->browser);
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return 0;
}
