#include "test/support/views.h"

struct hv_view *open_view(struct hv_heap *heap, struct hv_view_options options)
{
    struct hv_view *view;
    options.size = sizeof options;
    assert_ok(hv_view_open(heap, &options, &view));
    return add_cleanup((GDestroyNotify)hv_view_close, view);
}

const char *get_target_root(const struct target *target, const char *name)
{
    return format_text("%s=%s", name, get_startup_value(target, name));
}

unsigned count_occurrences(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}
