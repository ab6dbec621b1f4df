/* The roots that a user can name, each with its text form. */
#include "analysis/common/kinds.h"
#include "analysis/common/pass.h"
#include "ghc/closure/thread.h"
#include "ghc/types/layouts.h"
#include "view/text/node_format.h"
#include "view/text/show_literal.h"

#include <stdatomic.h>

/* The node budget is divided among the roots, so more roots get shorter text forms. */
static constexpr size_t TOTAL_NODE_BUDGET = 300000;
static constexpr size_t MIN_NODE_COUNT = 4;
static constexpr size_t TERSE_ROOT_COUNT = 100;

struct entry {
    struct hv_root root;
    guint order;
    struct hv_closure closure;
    struct hv_map *map; /**< Freed once `text` has been formatted. */
    char *label;
    char *text; /**< Its text form. */
};

struct listing {
    const struct hv_heap *heap;
    GArray *entries;
    size_t max_characters;
    atomic_bool needs_layouts; /**< An entry was formatted while a layout was pending. */
};

static void clear_entry(void *data)
{
    struct entry *entry = data;
    hv_map_free(entry->map);
    g_free(entry->label);
    g_free(entry->text);
}

static bool is_nameable_root(const struct hv_source *source, enum hv_root_kind kind)
{
    return kind == HV_ROOT_STABLE || kind == HV_ROOT_THREAD || kind == HV_ROOT_SAVED ||
           kind == HV_ROOT_NAMED ||
           (kind == HV_ROOT_RUNTIME && !hv_source_has_capability(source, HV_CAP_ROOT_KINDS));
}

static void read_entry(struct hv_reader *reader, const struct listing *listing, struct entry *entry)
{
    size_t root_count = listing->entries->len;
    /* A thread is shown by its state, without its stack. */
    struct hv_map_options options = {
        .max_nodes = CLAMP(TOTAL_NODE_BUDGET / root_count, MIN_NODE_COUNT, HV_DEFAULT_MAX_NODES),
        .numeric_words = !listing->max_characters,
        .terse = root_count > TERSE_ROOT_COUNT,
        .omit_stacks = true};
    entry->map = hv_map_build_one(reader, entry->root.addr, &options);
    const struct hv_node *node = hv_map_get_node(entry->map, 0);
    entry->closure = node->closure;
    if (node->kind == HV_NODE_THREAD &&
        hv_source_has_capability(reader->program->source, HV_CAP_FULL_HEAP))
        entry->label = entry->label ?: hv_thread_read_label(reader, &node->closure);
}

/* Only a live process must be read here, while it is suspended. */
static struct hv_error *list_roots(void *data, struct hv_reader *reader, const GArray *,
                                   struct hv_inspection_status *status)
{
    const struct listing *listing = data;
    const struct hv_source *source = reader->program->source;
    GArray *entries = g_array_set_size(listing->entries, 0);
    HV_EACH (struct hv_root, root, reader->program->capture->roots)
        if (is_nameable_root(source, root->kind))
            g_array_append_vals(entries, &(struct entry){*root, entries->len}, 1);
    if (!hv_source_has_capability(source, HV_CAP_LIVE_TARGET) || listing->heap->live)
        return nullptr;
    HV_EACH (struct entry, entry, entries) {
        read_entry(reader, listing, entry);
        status->has_decode_error |= entry->map->has_decode_error;
        status->needs_layouts |= entry->map->needs_layouts;
    }
    return nullptr;
}

static char *format_entry(void *data, struct hv_reader *reader, size_t index)
{
    struct listing *listing = data;
    struct entry *entry = &g_array_index(listing->entries, struct entry, index);
    if (!entry->map) {
        read_entry(reader, listing, entry);
        if (entry->map->needs_layouts)
            listing->needs_layouts = true;
    }
    HV_AUTO(hv_map) map = g_steal_pointer(&entry->map);
    g_autofree char *line = hv_map_format_line(map, listing->max_characters, true);
    GString *text = g_string_new(line);
    if (entry->label)
        hv_show_string(g_string_append_c(text, ' '), entry->label, strlen(entry->label), true,
                       SIZE_MAX);
    return g_string_free(text, false);
}

/* The first pass finds the constructors whose layouts the second one uses. */
static struct hv_error *format_entries(struct listing *listing, GPtrArray **out)
{
    const struct hv_heap *heap = listing->heap;
    HV_TRY(hv_pass_format_rows(heap, listing->entries->len, format_entry, listing, out));
    if (!listing->needs_layouts)
        return nullptr;
    g_clear_pointer(out, g_ptr_array_unref);
    HV_TRY(hv_program_load_all_layouts(heap->program));
    return hv_pass_format_rows(heap, listing->entries->len, format_entry, listing, out);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    uint64_t a_words = a->closure.size_words, b_words = b->closure.size_words;
    if (a_words != b_words)
        return HV_COMPARE(b_words, a_words);
    if (a->root.kind != b->root.kind)
        return HV_COMPARE(a->root.kind, b->root.kind);
    if (a->root.kind != HV_ROOT_NAMED && a->root.number != b->root.number)
        return HV_COMPARE(a->root.number, b->root.number);
    return HV_COMPARE(a->order, b->order);
}

static char *format_root_spec(const struct hv_root *root)
{
    if (root->kind == HV_ROOT_NAMED)
        return g_strdup(root->name);
    if (root->kind == HV_ROOT_RUNTIME)
        return g_strdup_printf("0x%" PRIx64, root->addr);
    const char *prefix = root->kind == HV_ROOT_STABLE   ? "sp"
                         : root->kind == HV_ROOT_THREAD ? "thread"
                                                        : "saved";
    return g_strdup_printf("%s:%" PRIu64, prefix, root->number);
}

static void add_row(struct hv_table *table, struct hv_heap *heap, const struct entry *entry)
{
    const struct hv_closure *closure = &entry->closure;
    g_autofree char *root = format_root_spec(&entry->root);
    g_autofree char *address = hv_heap_format_address(heap, closure->addr);
    g_autofree char *key = closure->info ? hv_closure_format_key(heap->program, closure) : nullptr;
    HV_TABLE_ROW(table, {root}, {address}, {key}, {.number = (int64_t)closure->size_words * 8},
                 {entry->text});
}

/* At startup the runtime creates stable pointers to about twenty functions and exceptions of base.
 * They precede every stable pointer into the heap. */
static uint64_t find_first_user_stable_pointer(const struct hv_memory *memory,
                                               const GArray *entries)
{
    uint64_t first = UINT64_MAX;
    HV_EACH (struct entry, entry, entries)
        if (entry->root.kind == HV_ROOT_STABLE && hv_memory_is_in_heap(memory, entry->root.addr))
            first = MIN(first, entry->root.number);
    return first == UINT64_MAX ? 0 : first;
}

/* Returns a sorted array of `struct entry`. Unless `all` is set, it omits the runtime's own stable
 * pointers, and `*omitted_count` is their number. */
static struct hv_error *list_entries(struct hv_heap *heap, size_t max_characters, bool all,
                                     GArray **out, size_t *omitted_count)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
    g_array_set_clear_func(entries, clear_entry);
    struct listing listing = {heap, entries, max_characters};
    HV_TRY(hv_heap_inspect(heap, &(struct hv_inspection){.inspect = list_roots, .data = &listing}));
    g_autoptr(GPtrArray) texts = nullptr;
    HV_TRY(hv_heap_check_result(heap, format_entries(&listing, &texts)));
    g_assert(texts);

    uint64_t first =
        all ? 0 : find_first_user_stable_pointer(heap->program->source->memory, entries);
    for (guint i = entries->len; i-- > 0;) {
        struct entry *entry = &g_array_index(entries, struct entry, i);
        entry->text = g_steal_pointer(&texts->pdata[i]);
        if (entry->root.kind == HV_ROOT_STABLE && entry->root.number < first)
            g_array_remove_index_fast(entries, i);
    }
    g_array_sort(entries, compare_entries);
    *omitted_count = texts->len - entries->len;
    *out = g_steal_pointer(&entries);
    return nullptr;
}

struct hv_error *hv_heap_roots(struct hv_heap *heap, size_t max_characters, bool all,
                               struct hv_table **out)
{
    static const struct hv_column columns[] = {
        {"root", HV_VALUE_TEXT},   {"address", HV_VALUE_ADDRESS}, {"key", HV_VALUE_TEXT},
        {"bytes", HV_VALUE_BYTES}, {"text", HV_VALUE_TEXT},       {},
    };
    g_autoptr(GArray) entries = nullptr;
    size_t omitted_count;
    HV_TRY(list_entries(heap, max_characters, all, &entries, &omitted_count));
    *out = hv_table_new(columns);
    HV_EACH (struct entry, entry, entries)
        add_row(*out, heap, entry);
    if (omitted_count)
        hv_table_add_note(
            *out, "Not shown: the runtime's own first %zu stable pointers; --all lists them.",
            omitted_count);
    return nullptr;
}
