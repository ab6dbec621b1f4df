/* Listing the closures that a selector matches, largest first. */
#include "analysis/common/buffers.h"
#include "analysis/common/kinds.h"
#include "analysis/common/top_k.h"
#include "analysis/selector/parser.h"
#include "base/limits.h"
#include "ghc/types/layouts.h"

#include <heapvis/find.h>

constexpr size_t DEFAULT_MAX_ROWS = 1000;

struct listing {
    struct hv_top_k tops[HV_MAX_WORKERS];
    _Atomic uint64_t count, bytes;
};

static void list_slice(void *data, struct hv_pass pass)
{
    struct listing *listing = data;
    uint64_t count = 0, size_words = 0;
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure); count++) {
        size_words += closure.size_words;
        hv_top_k_offer(&listing->tops[pass.worker],
                       (struct hv_top_k_item){closure.size_words, closure.addr});
    }
    listing->count += count;
    listing->bytes += 8 * size_words;
}

static hv_addr get_row_addr(const GArray *largest, size_t row)
{
    return g_array_index(largest, struct hv_top_k_item, row).tie_breaker;
}

static char *format_summary(void *largest, struct hv_reader *reader, size_t row)
{
    return hv_value_format_summary(reader, get_row_addr(largest, row), true);
}

static char *format_full_text(void *largest, struct hv_reader *reader, size_t row)
{
    return hv_value_format_text(reader, get_row_addr(largest, row));
}

static struct hv_error *add_rows(const struct hv_scope *scope, GArray *largest, bool full_text,
                                 struct hv_table *table)
{
    HV_TRY(hv_program_load_all_layouts(scope->live->program));
    g_autoptr(GPtrArray) texts = nullptr;
    HV_TRY(hv_pass_format_rows(scope->heap, largest->len,
                               full_text ? format_full_text : format_summary, largest, &texts));
    HV_AUTO(hv_reader) reader = hv_reader_new(scope->live->program);
    for (unsigned row = 0; row < largest->len; row++) {
        struct hv_closure closure;
        if (hv_closure_load(reader, get_row_addr(largest, row), &closure))
            continue;
        g_autofree char *address = hv_heap_format_address(scope->heap, closure.addr);
        g_autofree char *key = hv_closure_format_key(reader->program, &closure);
        HV_TABLE_ROW(table, {address}, {.number = 8 * closure.size_words}, {key},
                     {texts->pdata[row]});
    }
    return nullptr;
}

struct hv_error *hv_find(struct hv_heap *heap, const struct hv_find_options *options,
                         struct hv_table **out)
{
    struct hv_find_options resolved_options = HV_OPTIONS_READ(hv_find_options, options);
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, resolved_options.roots, resolved_options.where,
                         resolved_options.statics, &scope));
    struct listing listing = {};
    for (unsigned i = 0; i < heap->worker_count; i++)
        listing.tops[i].limit =
            resolved_options.max_rows ? resolved_options.max_rows : DEFAULT_MAX_ROWS;
    struct hv_error *error = hv_pass_run(scope, "listing", list_slice, &listing);
    g_autoptr(GArray) largest = hv_top_k_finish(listing.tops, heap->worker_count);
    if (error)
        return error;

    HV_AUTO(hv_table)
    table = hv_table_new((const struct hv_column[]){
        {"address", HV_VALUE_ADDRESS},
        {"bytes", HV_VALUE_BYTES},
        {"key", HV_VALUE_TEXT},
        {"text", HV_VALUE_TEXT},
        {},
    });
    HV_TRY(add_rows(scope, largest, resolved_options.full_text, table));
    table->omitted_row_count = listing.count - hv_table_row_count(table);
    hv_table_add_number(table, "closures", HV_VALUE_COUNT, (int64_t)listing.count);
    hv_table_add_number(table, "bytes", HV_VALUE_BYTES, (int64_t)listing.bytes);
    hv_live_report_undecoded(scope->live, table);
    if (!listing.count)
        hv_scope_report_empty(scope, table);
    *out = g_steal_pointer(&table);
    return nullptr;
}
