/* The table of duplicates: a row for each group of equal copies. */
#include "analysis/common/buffers.h"
#include "analysis/common/top_k.h"
#include "analysis/duplicates/copies.h"
#include "analysis/selector/parser.h"
#include "analysis/selector/row_selection.h"
#include "base/limits.h"
#include "base/text_format.h"
#include "view/text/show_literal.h"

#include <heapvis/dups.h>

constexpr size_t DEFAULT_MAX_ROWS = 1000;

static const struct {
    enum hv_dup_kind kind;
    const char *name;
} value_classes[HV_VALUE_CLASS_COUNT] = {
    [HV_VALUE_CLASS_STRUCTURE] = {HV_DUP_STRUCTURE, "structure"},
    [HV_VALUE_CLASS_STRING] = {HV_DUP_STRING, "String"},
    [HV_VALUE_CLASS_TEXT] = {HV_DUP_TEXT, "Text"},
    [HV_VALUE_CLASS_BYTESTRING] = {HV_DUP_BYTESTRING, "ByteString"},
    [HV_VALUE_CLASS_BYTE_ARRAY] = {HV_DUP_BYTE_ARRAY, "ByteArray"},
};

struct ranking {
    struct hv_top_k tops[HV_MAX_WORKERS];
    struct totals {
        alignas(64) uint64_t group_count; /* Each worker has its own cache lines. */
        uint64_t wasted_words[HV_VALUE_CLASS_COUNT];
    } totals[HV_MAX_WORKERS];
};

static enum hv_value_class get_reported_class(uint64_t fingerprint)
{
    return hv_fingerprint_is_structure(fingerprint) ? HV_VALUE_CLASS_STRUCTURE
                                                    : hv_fingerprint_get_class(fingerprint);
}

/* `kinds` is a set of `enum hv_dup_kind`, or 0 for all. */
static unsigned get_classes(unsigned kinds)
{
    unsigned classes = 0;
    for (enum hv_value_class value_class = 0; value_class < HV_VALUE_CLASS_COUNT; value_class++)
        if (value_classes[get_reported_class(value_class)].kind & (kinds ?: ~0U))
            classes |= 1 << value_class;
    return classes;
}

static void rank_group(void *data, unsigned worker, const struct hv_duplicate_group *group)
{
    struct ranking *ranking = data;
    uint64_t wasted = group->weight - group->max_weight;
    ranking->totals[worker].group_count++;
    ranking->totals[worker].wasted_words[get_reported_class(group->fingerprint)] += wasted;
    hv_top_k_offer(&ranking->tops[worker],
                   (struct hv_top_k_item){wasted, group->first_id, group->count});
}

static void add_totals(const struct ranking *ranking, const struct hv_live *live,
                       struct hv_table *table)
{
    uint64_t group_count = 0, wasted = 0;
    g_autoptr(GString) breakdown = g_string_new(nullptr);
    for (unsigned i = 0; i < HV_MAX_WORKERS; i++)
        group_count += ranking->totals[i].group_count;
    for (enum hv_value_class value_class = 0; value_class < HV_VALUE_CLASS_COUNT; value_class++) {
        uint64_t bytes = 0;
        for (unsigned i = 0; i < HV_MAX_WORKERS; i++)
            bytes += 8 * ranking->totals[i].wasted_words[value_class];
        g_autofree char *size = hv_format_bytes((int64_t)bytes);
        if (bytes)
            g_string_append_printf(breakdown, "%s%s in %ss", wasted ? ", " : "", size,
                                   value_classes[value_class].name);
        wasted += bytes;
    }
    table->omitted_row_count = group_count - hv_table_row_count(table);
    hv_table_add_number(table, "wasted", HV_VALUE_BYTES, (int64_t)wasted);
    hv_live_report_undecoded(live, table);
    hv_table_add_note(table, group_count ? "That is %s." : "Nothing is duplicated.%s",
                      breakdown->str);
}

struct listing {
    const struct hv_copies *copies;
    const struct hv_top_k_item *groups;
    bool show_contents;
    GHashTable *records; /**< From an example's id to the record whose leaf it represents, or 0. */
};

static GHashTable *find_example_records(const struct hv_copies *copies, const GArray *groups)
{
    GHashTable *records = g_hash_table_new(nullptr, nullptr);
    g_autofree uint64_t *examples = hv_set_new(copies->values.live);
    HV_EACH (struct hv_top_k_item, group, groups)
        hv_set_add(examples, group->tie_breaker);
    HV_EACH (struct hv_buffer_leaf, leaf, copies->buffer_leaves) {
        if (!hv_set_has(examples, leaf->owner_id))
            continue;
        /* Several records can share a boxed vector. The lowest address makes the result stable. */
        void *key = GUINT_TO_POINTER(leaf->owner_id);
        hv_addr previous = GPOINTER_TO_SIZE(g_hash_table_lookup(records, key)) ?: UINT64_MAX;
        g_hash_table_insert(records, key,
                            GSIZE_TO_POINTER(MIN(
                                previous, hv_live_get_addr(copies->values.live, leaf->record_id))));
    }
    return records;
}

/* `Text[0,5]("sku-2") in Main.Item`, for the leaf of `record_addr` that `owner` represents. */
static char *format_leaf_text(const struct listing *listing, struct hv_reader *reader,
                              hv_addr record_addr, hv_addr owner)
{
    constexpr size_t MAX_CHARACTERS = 56;
    struct hv_closure record;
    if (hv_closure_load(reader, record_addr, &record))
        return nullptr;
    struct hv_leaf_cursor cursor =
        hv_leaf_cursor_make(hv_leaf_table_get(listing->copies->leaves, record.info), &record);
    const struct hv_leaf *leaf;
    struct hv_buffer buffer;
    do {
        if (!(leaf = hv_leaf_cursor_next(&cursor)))
            return nullptr;
    } while (!hv_leaf_decode_buffer(reader, leaf, cursor.payload, &buffer) ||
             hv_untag(buffer.owner_pointer) != owner);

    bool is_string = leaf->kind == HV_LEAF_STRING, is_text = buffer.encoding != HV_ENCODING_BYTES;
    GString *text = g_string_new(is_text ? "Text" : is_string ? "ByteString" : "Vector");
    g_string_append_printf(text, "[%" PRIu64 ",%" PRIu64 "]", buffer.offset, buffer.length);
    g_autoptr(GString) bytes = g_string_new(nullptr);
    if (is_string && listing->show_contents &&
        hv_buffer_append(reader, &buffer, 4 * (MAX_CHARACTERS + 2), bytes)) {
        bool is_complete = hv_show_string(g_string_append_c(text, '('), bytes->str, bytes->len,
                                          is_text, MAX_CHARACTERS);
        g_string_append(text, is_complete ? ")" : "…)");
    }
    g_string_append_printf(text, " in %s", record.info->key);
    return g_string_free(text, false);
}

/* The numbers in a structure can be contents too, as in a list of bytes or a large Integer. Without
 * contents it is therefore described by its key and those of its first children. */
static char *format_row_text(void *data, struct hv_reader *reader, size_t row)
{
    const struct listing *listing = data;
    const struct hv_copies *copies = listing->copies;
    uint32_t id = listing->groups[row].tie_breaker;
    hv_addr addr = hv_live_get_addr(copies->values.live, id);
    hv_addr record = GPOINTER_TO_SIZE(g_hash_table_lookup(listing->records, GUINT_TO_POINTER(id)));
    if (record)
        return format_leaf_text(listing, reader, record, addr);
    struct hv_closure closure;
    if (listing->show_contents ||
        get_reported_class(copies->values.fingerprints[id]) != HV_VALUE_CLASS_STRUCTURE)
        return hv_value_format_summary(reader, addr, listing->show_contents);
    if (hv_closure_load(reader, addr, &closure) != HV_DECODE_OK)
        return nullptr;
    g_autofree char *key = hv_closure_format_key(reader->program, &closure);
    g_autofree char *children = hv_children_format_summary(
        &(struct hv_pointer_resolver){reader, copies->values.live}, &closure);
    return *children ? g_strdup_printf("%s[%s]", key, children) : g_steal_pointer(&key);
}

static struct hv_error *build_table(const struct hv_heap *heap, const struct hv_copies *copies,
                                    const GArray *top_groups, bool show_contents,
                                    struct hv_table **out)
{
    g_autoptr(GHashTable) records = find_example_records(copies, top_groups);
    struct listing listing = {copies, (const void *)top_groups->data, show_contents, records};
    g_autoptr(GPtrArray) texts = nullptr;
    HV_TRY(hv_pass_format_rows(heap, top_groups->len, format_row_text, &listing, &texts));
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"count", HV_VALUE_COUNT},
        {"wasted", HV_VALUE_BYTES},
        {"kind", HV_VALUE_TEXT},
        {"address", HV_VALUE_ADDRESS},
        {"text", HV_VALUE_TEXT},
        {},
    });
    for (unsigned row = 0; row < top_groups->len; row++) {
        const struct hv_top_k_item *group = &listing.groups[row];
        g_autofree char *address =
            hv_heap_format_address(heap, hv_live_get_addr(copies->values.live, group->tie_breaker));
        enum hv_value_class value_class =
            get_reported_class(copies->values.fingerprints[group->tie_breaker]);
        HV_TABLE_ROW(table, {.number = group->payload}, {.number = 8 * group->weight},
                     {value_classes[value_class].name}, {address}, {texts->pdata[row]});
    }
    *out = table;
    return nullptr;
}

struct hv_error *hv_dups(struct hv_heap *heap, const struct hv_dups_options *options,
                         struct hv_table **out)
{
    struct hv_dups_options arguments = HV_OPTIONS_READ(hv_dups_options, options);
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, arguments.roots, arguments.where, false, &scope));
    HV_AUTO(hv_copies) copies = nullptr;
    HV_TRY(hv_copies_new(scope, get_classes(arguments.kinds), &copies));
    struct ranking ranking = {};
    for (unsigned i = 0; i < heap->worker_count; i++)
        ranking.tops[i].limit = arguments.max_rows ?: DEFAULT_MAX_ROWS;
    struct hv_error *error = hv_partitions_visit_groups(copies->partitions, rank_group, &ranking);
    g_autoptr(GArray) top_groups = hv_top_k_finish(ranking.tops, heap->worker_count);
    HV_TRY(error);
    HV_TRY(build_table(heap, copies, top_groups, !arguments.hide_contents, out));
    add_totals(&ranking, scope->live, *out);
    return nullptr;
}

struct hv_error *hv_select_dups_row(const struct hv_scope *scope, uint32_t example_id,
                                    uint64_t *selected)
{
    HV_AUTO(hv_copies) copies = nullptr;
    HV_TRY(hv_copies_new(scope, get_classes(0), &copies));
    const struct hv_values *values = &copies->values;
    uint32_t heap_count = scope->live->heap_count;
    for (uint32_t id = 0; example_id < heap_count && id < heap_count; id++)
        if (values->fingerprints[id] == values->fingerprints[example_id] &&
            hv_values_is_candidate(values, id))
            hv_set_add(selected, id);
    return nullptr;
}
