/* Roots and selectors, parsed and then run on ghc-debug's sample heap. The first line of an input
 * is a selector, and each further one is a root. */
#include "model/table.h"
#include "test/fuzz/heap_file.h"

#include <heapvis/census.h>
#include <heapvis/find.h>
#include <heapvis/picture.h>
#include <heapvis/view.h>
#include <sys/wait.h>

static struct hv_heap *open_sample(void)
{
    FILE *file = new_heap_file();
    const char *const unpack[] = {"xz", "-dc", "test/data/ghc-debug/shapes.snapshot.xz", nullptr};
    GPid child = 0;
    if (g_spawn_async_with_fds(nullptr, (char **)unpack, nullptr,
                               G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, nullptr, nullptr,
                               &child, -1, fileno(file), -1, nullptr))
        waitpid(child, nullptr, 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file));
    struct hv_heap *heap = nullptr;
    struct hv_error *error =
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = path, .threads = 1), &heap);
    if (error)
        g_error("%s", hv_error_message(error));
    fclose(file);
    return heap;
}

/* A picture has its own paths, and its own evaluation of selectors. */
static void apply_to_picture(struct hv_heap *heap, const char *selector)
{
    static struct hv_view *view;
    static const char *const roots[] = {"a=saved:0", "saved:1", nullptr};
    if (!view)
        g_assert_null(hv_view_open(heap, &HV_OPTIONS(hv_view_options, .roots = roots), &view));
    const char *const selectors[] = {selector, nullptr};
    const struct hv_style styles[] = {
        HV_OPTIONS(hv_style, .hide = selectors, .compact = true),
        HV_OPTIONS(hv_style, .collapse = selectors, .highlight = selectors),
    };
    FILE *out = fopen("/dev/null", "w");
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++)
        hv_error_free(hv_diagram_write(hv_view_diagram(view), &styles[i], HV_FORMAT_JSON, out));
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct hv_heap *heap;
    if (!heap)
        heap = open_sample();
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 4);
    if (!lines || !*lines)
        return 0;
    const char *where = *lines[0] ? lines[0] : nullptr, *const *roots =
                                                            (const char *const *)lines + 1;

    apply_to_picture(heap, lines[0]);

    HV_AUTO(hv_table) found = nullptr;
    HV_AUTO(hv_table) census = nullptr;
    struct hv_find_options find =
        HV_OPTIONS(hv_find_options, .roots = roots, .where = where, .max_rows = 2);
    hv_error_free(hv_find(heap, &find, &found));
    if (!found)
        return 0;
    hv_error_free(hv_find_dump(heap, &find, "/dev/null"));
    hv_error_free(
        hv_census(heap, &HV_OPTIONS(hv_census_options, .roots = roots, .where = where), &census));
    g_assert_true(hv_table_field(found, "bytes")->number ==
                  hv_table_field(census, "bytes")->number);
    return 0;
}
