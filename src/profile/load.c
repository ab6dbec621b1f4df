/* Fills a trie from a file's rows. */
#include "profile/trie.h"

#include <sys/stat.h>

struct loader {
    const struct hv_profile_options *options;
    struct hv_profile *profile;
    enum hv_count count;
    GArray *path; /* uint32_t: by depth, the nodes of the last row and its ancestors. */
    GString *name;
};

static struct hv_error *load_row(void *data, const struct hv_row *row)
{
    struct loader *loader = data;
    struct hv_profile *profile = loader->profile;
    enum hv_role role =
        hv_row_append_name(row, loader->options, g_string_truncate(loader->name, 0));
    if (row->depth == loader->path->len)
        g_array_set_size(loader->path, row->depth + 1);
    uint32_t *node = &g_array_index(loader->path, uint32_t, row->depth);
    *node = hv_trie_ensure_child(profile, row->depth ? node[-1] : HV_TRIE_ROOT,
                                 hv_trie_intern(profile, loader->name->str, role));
    hv_trie_add_count(profile, *node, loader->count, row->count);
    return nullptr;
}

static void start_report(void *data)
{
    struct loader *loader = data;
    HV_AUTO(hv_profile) discarded = loader->profile;
    loader->profile = hv_profile_new(discarded->title,
                                     loader->options->alloc ? HV_UNIT_ALLOCATED : HV_UNIT_TICKS);
}

static struct hv_error *load_file(struct loader *loader, const char *path)
{
    HV_AUTO(hv_line_reader) input = nullptr;
    HV_TRY(hv_line_reader_open(path, &loader->options->monitor, &input));
    if (!loader->profile) {
        g_autofree char *title = g_path_get_basename(input->name);
        loader->profile = hv_profile_new(title, HV_UNIT_SAMPLES);
    }
    enum hv_measure measure = loader->options->alloc ? HV_MEASURE_BYTES : HV_MEASURE_TICKS;
    uint64_t tick_microseconds = 0;
    HV_TRY(hv_row_reader_read(&(struct hv_row_reader){input, measure, load_row, start_report,
                                                      loader, &tick_microseconds}));
    loader->profile->tick_microseconds = tick_microseconds;
    return nullptr;
}

static struct hv_error *load_wakeups(struct loader *loader)
{
    if (!loader->options->path || loader->profile->unit != HV_UNIT_SAMPLES)
        return nullptr;
    g_autofree char *path = g_strconcat(loader->options->path, ".wakeup", nullptr);
    struct stat status;
    loader->profile->has_wakeups = stat(path, &status) == 0;
    loader->count = HV_COUNT_WAKEUPS;
    if (loader->profile->has_wakeups && status.st_size > 0)
        HV_TRY(load_file(loader, path));
    HV_EACH (const struct hv_trie_node, node, loader->profile->nodes)
        if (node->local[HV_COUNT_WAKEUPS] > node->local[HV_COUNT_ALL])
            return hv_error_new(
                HV_BAD_DATA,
                "%s has wakeups that are not among the samples of its profile, so it is "
                "from another run; remove it",
                path);
    return nullptr;
}

struct hv_error *hv_profile_read(const struct hv_profile_options *user_options,
                                 struct hv_profile **out)
{
    struct hv_profile_options options = HV_OPTIONS_READ(hv_profile_options, user_options);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GString) name = g_string_new(nullptr);
    struct loader loader = {&options, nullptr, HV_COUNT_ALL, path, name};
    struct hv_error *error = load_file(&loader, options.path);
    if (!error)
        error = load_wakeups(&loader);
    if (error) {
        hv_profile_free(loader.profile);
        return error;
    }
    /* Folded stacks do not say what they count. */
    if (options.alloc)
        loader.profile->unit = HV_UNIT_ALLOCATED;
    *out = loader.profile;
    return nullptr;
}

/* The bytes are pushed back for whichever reader follows. Every heap format has a NUL among the
 * first 8, and both glibc and musl can push back that many. */
static bool is_standard_input_heap(void)
{
    char head[8];
    size_t size_bytes = isatty(STDIN_FILENO) ? 0 : fread(head, 1, sizeof head, stdin);
    for (size_t i = size_bytes; i-- > 0;)
        ungetc((unsigned char)head[i], stdin);
    return hv_row_reader_is_unknown_binary((struct hv_string_view){head, head + size_bytes});
}

bool hv_profile_path_is_heap(const char *path)
{
    if (g_strcmp0(path, "-") == 0)
        return is_standard_input_heap();
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) /* A pipe can be read only once. */
        return false;
    HV_AUTO(hv_line_reader) input = nullptr;
    HV_AUTO(hv_error) error = hv_line_reader_open(path, nullptr, &input);
    return !error && hv_row_reader_is_unknown_binary(hv_line_reader_peek(input, 1));
}
