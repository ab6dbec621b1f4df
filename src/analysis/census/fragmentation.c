/* Fragmentation: the utilization of each block and each megablock. */
#include "analysis/selector/parser.h"
#include "base/counter_table.h"
#include "base/text_format.h"
#include "ghc/rts/segments.h"

#include <heapvis/census.h>

/* LARGE_OBJECT_THRESHOLD in rts/storage/Block.h: a closure of this size has its own blocks. */
static constexpr uint64_t LARGE_OBJECT_BYTES = HV_BLOCK_BYTES * 8 / 10;

/* A segment with a live closure has the unit of its size class. */
enum unit : unsigned {
    ORDINARY,
    PINNED,
    LARGE,
    COMPACT,
    MEGABLOCK,
    EMPTY_SEGMENT,
    FIRST_SIZE_CLASS,
    UNIT_COUNT = FIRST_SIZE_CLASS + HV_SIZE_CLASS_COUNT
};
static const char *const unit_names[] = {
    "blocks",     "pinned blocks",     "blocks of large objects", "blocks of compact regions",
    "megablocks", "blocks of segments"};

enum bucket { BUCKET_EMPTY, BUCKET_FIRST_QUARTER, BUCKET_COUNT = BUCKET_FIRST_QUARTER + 4 };
static const char *const bucket_names[] = {"none", "under 25%", "25% to 50%", "50% to 75%",
                                           "over 75%"};

struct row {
    enum unit unit;
    enum bucket bucket;
    uint64_t count, bytes, live_bytes;
    hv_addr example;
    double min_utilization; /**< The live fraction of the unit that contains `example`. */
};

struct scan {
    const struct hv_capture *capture;
    struct hv_counter *groups; /**< Parallel to the capture's `groups`. */
    GMutex lock;               /**< A block group can span several slices. */
    struct row rows[UNIT_COUNT * BUCKET_COUNT];
};

static void add_to_block_group(struct scan *scan, const struct hv_block_group *group,
                               struct hv_counter counter)
{
    if (!group)
        return;
    HV_LOCK(&scan->lock);
    hv_counter_merge(&scan->groups[group - (struct hv_block_group *)scan->capture->groups->data],
                     counter);
}

static void scan_slice(void *data, struct hv_pass pass)
{
    struct scan *scan = data;
    const struct hv_block_group *group = nullptr;
    struct hv_counter counter = {};
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);) {
        if (!group || closure.addr >= hv_block_group_get_end(group)) {
            add_to_block_group(scan, group, counter);
            group = hv_block_groups_find(scan->capture->groups, closure.addr);
            counter = (struct hv_counter){};
        }
        hv_counter_add(&counter, closure.addr, 8 * closure.size_words);
    }
    add_to_block_group(scan, group, counter);
}

static enum unit classify_block_group(const struct hv_block_group *group,
                                      const struct hv_counter *live)
{
    if (hv_block_group_is_segment(group))
        return live->bytes ? FIRST_SIZE_CLASS + hv_segment_get_size_class(group) : EMPTY_SEGMENT;
    if (group->flags & HV_BLOCK_COMPACT)
        return COMPACT;
    if (group->flags & HV_BLOCK_PINNED && group->block_count == 1 && live->max < LARGE_OBJECT_BYTES)
        return PINNED;
    return group->flags & HV_BLOCK_LARGE ? LARGE : ORDINARY;
}

static void add_to_row(struct scan *scan, enum unit unit, uint64_t count, struct hv_counter live)
{
    uint64_t bytes = count * (unit == MEGABLOCK ? HV_MEGABLOCK_BYTES : HV_BLOCK_BYTES);
    if (!bytes)
        return;
    enum bucket bucket =
        live.bytes ? BUCKET_FIRST_QUARTER + MIN(3, 4 * live.bytes / bytes) : BUCKET_EMPTY;
    struct row *row = &scan->rows[unit * BUCKET_COUNT + bucket];
    double utilization = (double)live.bytes / (double)bytes;
    if (!row->count || utilization < row->min_utilization) {
        row->example = live.example;
        row->min_utilization = utilization;
    }
    row->unit = unit;
    row->bucket = bucket;
    row->count += count;
    row->bytes += bytes;
    row->live_bytes += MIN(live.bytes, bytes);
}

/* A block group larger than a megablock starts at its own megablock, and is counted with it. */
static void fill_rows(struct scan *scan)
{
    struct hv_counter megablock = {};
    uint64_t first = 0, end = 0; /* The megablocks that `megablock` covers. */
    const struct hv_counter *live = scan->groups;
    HV_EACH (struct hv_block_group, group, scan->capture->groups) {
        add_to_row(scan, classify_block_group(group, live), group->block_count, *live);
        if (group->start / HV_MEGABLOCK_BYTES >= end) {
            add_to_row(scan, MEGABLOCK, end - first, megablock);
            first = group->start / HV_MEGABLOCK_BYTES;
            megablock = (struct hv_counter){};
        }
        end = (hv_block_group_get_end(group) - 1) / HV_MEGABLOCK_BYTES + 1;
        hv_counter_merge(&megablock, *live++);
    }
    add_to_row(scan, MEGABLOCK, end - first, megablock);
}

/* Block rows precede megablock rows, which count the same bytes again. */
static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if ((a->unit == MEGABLOCK) != (b->unit == MEGABLOCK))
        return a->unit == MEGABLOCK ? 1 : -1;
    if (a->bytes != b->bytes)
        return HV_COMPARE(b->bytes, a->bytes);
    return HV_COMPARE(a->unit * BUCKET_COUNT + a->bucket, b->unit * BUCKET_COUNT + b->bucket);
}

static void add_pinned_note(const struct hv_heap *heap, const struct row *row,
                            struct hv_table *table)
{
    if (row->bytes < HV_MEGABLOCK_BYTES)
        return;
    g_autofree char *live = hv_format_bytes((int64_t)row->live_bytes);
    g_autofree char *bytes = hv_format_bytes((int64_t)row->bytes);
    g_autofree char *example = hv_heap_format_address(heap, row->example);
    hv_table_add_note(table,
                      "Only %s keeps %s of pinned blocks alive. Small ByteStrings that live long "
                      "do this;\nShortByteStrings do not. 'heapvis retainers --to %s' shows who "
                      "holds one.",
                      live, bytes, example);
}

static char *format_key(const struct row *row, const struct hv_size_classes *classes)
{
    const char *bucket_name = bucket_names[row->bucket];
    if (row->unit < FIRST_SIZE_CLASS)
        return g_strdup_printf("%s, %s alive", unit_names[row->unit], bucket_name);
    return g_strdup_printf("blocks of segments with %u-byte slots, %s alive",
                           classes->slot_bytes[row->unit - FIRST_SIZE_CLASS], bucket_name);
}

static struct hv_table *make_table(const struct hv_scope *scope, struct scan *scan)
{
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"count", HV_VALUE_COUNT},
        {"bytes", HV_VALUE_BYTES},
        {"live", HV_VALUE_BYTES},
        {"wasted", HV_VALUE_BYTES},
        {"example", HV_VALUE_ADDRESS},
        {"key", HV_VALUE_TEXT},
        {},
    });
    add_pinned_note(scope->heap, &scan->rows[PINNED * BUCKET_COUNT + BUCKET_FIRST_QUARTER], table);
    if (scan->rows[ORDINARY * BUCKET_COUNT + BUCKET_EMPTY].count && scope->live->is_full_heap &&
        !scope->filter)
        hv_table_add_note(table, "Blocks with none alive are the allocation area (+RTS -A), or "
                                 "await collection.");
    qsort(scan->rows, G_N_ELEMENTS(scan->rows), sizeof *scan->rows, compare_rows);
    struct hv_size_classes classes = hv_segments_compute_size_classes(scope->heap->program);
    struct row blocks = {};
    int64_t megablock_count = 0;
    for (const struct row *row = scan->rows; row < scan->rows + G_N_ELEMENTS(scan->rows); row++) {
        if (!row->count)
            continue;
        g_autofree char *example =
            row->live_bytes ? hv_heap_format_address(scope->heap, row->example) : nullptr;
        g_autofree char *key = format_key(row, &classes);
        HV_TABLE_ROW(table, {.number = row->count}, {.number = row->bytes},
                     {.number = row->live_bytes}, {.number = row->bytes - row->live_bytes},
                     {example}, {key});
        if (row->unit == MEGABLOCK) {
            megablock_count += (int64_t)row->count;
        } else {
            blocks.count += row->count;
            blocks.bytes += row->bytes;
            blocks.live_bytes += row->live_bytes;
        }
    }
    hv_table_add_number(table, "megablocks", HV_VALUE_COUNT, megablock_count);
    hv_table_add_number(table, "blocks", HV_VALUE_COUNT, (int64_t)blocks.count);
    hv_table_add_number(table, "bytes", HV_VALUE_BYTES, (int64_t)blocks.bytes);
    hv_table_add_number(table, "live", HV_VALUE_BYTES, (int64_t)blocks.live_bytes);
    hv_live_report_undecoded(scope->live, table);
    return table;
}

struct hv_error *hv_census_blocks(struct hv_heap *heap, const struct hv_census_options *options,
                                  struct hv_table **out)
{
    struct hv_census_options arguments = HV_OPTIONS_READ(hv_census_options, options);
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, arguments.roots, arguments.where, false, &scope));
    const struct hv_source *source = heap->program->source;
    const struct hv_capture *capture = heap->program->capture;
    if (!capture->groups->len || !hv_source_has_capability(source, HV_CAP_FULL_HEAP))
        return hv_error_new(HV_UNSUPPORTED,
                            "%s does not record the heap's blocks; read the process, a core or a "
                            "snapshot of the whole heap",
                            source->name);

    g_autofree struct hv_counter *groups = g_new0(struct hv_counter, capture->groups->len);
    struct scan scan = {capture, groups};
    g_mutex_init(&scan.lock);
    struct hv_error *error = hv_pass_run(scope, "measuring blocks", scan_slice, &scan);
    g_mutex_clear(&scan.lock);
    if (error)
        return error;
    fill_rows(&scan);
    *out = make_table(scope, &scan);
    return nullptr;
}
