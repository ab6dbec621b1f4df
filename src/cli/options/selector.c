#include "cli/options/selector.h"

#include <heapvis/find.h>

static struct {
    char **where, **constructors, **infos, **sources, **strings, **min_bytes;
    gboolean statics;
    char *selector;
} arguments;

const GOptionEntry cli_selector_options[] = {
    {"where", 'w', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.where,
     "Only closures that match, as in 'con:Order or bytes>4k'; 'heapvis find --help' has the rest",
     "SELECTOR"},
    {"con", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.constructors,
     "Only values of this constructor", "NAME"},
    {"info", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.infos,
     "Only closures with this info table", "ADDRESS"},
    {"source", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.sources,
     "Only closures allocated in this file, or on one line of it", "PATH[:LINE]"},
    {"string", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.strings,
     "Only strings and buffers that contain this text", "TEXT"},
    {"min-bytes", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.min_bytes,
     "Only byte arrays at least this long", "SIZE"},
    {},
};

const GOptionEntry cli_static_options[] = {
    {"static", 0, 0, G_OPTION_ARG_NONE, &arguments.statics, "Count static closures too"},
    {},
};

bool cli_include_statics(void)
{
    return arguments.statics;
}

/* Each part is checked separately, so that an error position refers to the text that the user
 * typed. */
static struct hv_error *append_conjunct(GPtrArray *conjunction, const char *part)
{
    HV_TRY(hv_selector_check(part));
    g_ptr_array_add(conjunction, g_strdup(part));
    return nullptr;
}

/* An option that is repeated matches any of its values. */
static struct hv_error *append_disjunction(GPtrArray *conjunction, const char *predicate,
                                           char **values, bool quoted)
{
    g_autoptr(GString) disjunction = g_string_new(nullptr);
    for (; values && *values; values++) {
        g_autofree char *escaped = g_strescape(*values, nullptr);
        g_string_append_printf(disjunction, quoted ? "%s%s\"%s\"" : "%s%s%s",
                               disjunction->len ? " or " : "", predicate, escaped);
    }
    return disjunction->len ? append_conjunct(conjunction, disjunction->str) : nullptr;
}

struct hv_error *cli_build_selector(const char *extra, const char **out)
{
    g_autoptr(GPtrArray) conjunction = g_ptr_array_new_null_terminated(1, g_free, true);
    if (extra)
        HV_TRY(append_conjunct(conjunction, extra));
    for (char **where = arguments.where; where && *where; where++)
        HV_TRY(append_conjunct(conjunction, *where));
    HV_TRY(append_disjunction(conjunction, "con:", arguments.constructors, true));
    HV_TRY(append_disjunction(conjunction, "info:", arguments.infos, true));
    HV_TRY(append_disjunction(conjunction, "source:", arguments.sources, true));
    HV_TRY(append_disjunction(conjunction, "string:", arguments.strings, true));
    HV_TRY(append_disjunction(conjunction, "bytes>=", arguments.min_bytes, false));
    g_free(arguments.selector);
    g_autofree char *joined = g_strjoinv(" ) and ( ", (char **)conjunction->pdata);
    *out = arguments.selector = conjunction->len > 1 ? g_strdup_printf("( %s )", joined)
                                : conjunction->len   ? g_steal_pointer(&joined)
                                                     : nullptr;
    return nullptr;
}
