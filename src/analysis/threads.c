/* The threads table. A stack is read as a sequence of frame names, which is run-length encoded. */
#include "analysis/common/build_advice.h"
#include "analysis/common/kinds.h"
#include "analysis/selector/parser.h"
#include "analysis/selector/row_selection.h"
#include "analysis/waits/wait_graph.h"
#include "base/text_format.h"
#include "ghc/closure/stack.h"

#include <heapvis/threads.h>

static constexpr size_t DEFAULT_MAX_FRAMES = 1000;
static constexpr size_t MAX_REPEAT_LENGTH = 8;
static constexpr unsigned MAX_DEADLOCK_NOTE_COUNT = 5;

struct row {
    const struct hv_thread_wait *wait;
    char *label;
    uint64_t group_hash; /**< Equal for threads that can share a row. */
    uint64_t count, bytes, stack_used_bytes, depth;
    uint32_t chunk_count;
};

struct listing {
    struct hv_threads_options options;
    const struct hv_scope *scope;
    struct hv_reader *reader;
    struct hv_wait_graph *graph;
    GArray *rows;

    uint64_t
        *visited_chunks; /**< A set of ids, so that a corrupt, cyclic chain of chunks terminates. */
    GStringChunk *strings;
    GHashTable *names;    /**< By `struct hv_info`. The strings are interned. */
    GPtrArray *frames;    /**< The names in the stack that was read last. */
    size_t unnamed_count; /**< The number of `names` without a known origin. */
};

static const char *get_frame_name(struct listing *listing, const struct hv_info *frame)
{
    char *name = g_hash_table_lookup(listing->names, frame);
    if (!name) {
        g_autofree char *formatted = hv_frame_format_name(listing->reader->program, frame);
        name = g_string_chunk_insert_const(listing->strings, formatted);
        g_hash_table_insert(listing->names, (void *)frame, name);
        listing->unnamed_count +=
            !hv_names_find_origin(listing->reader->program->names, frame->record.addr, 0);
    }
    return name;
}

/* Adds a chunk's frames to `frames`, and returns the next chunk. */
static hv_addr read_chunk(struct listing *listing, const struct hv_closure *chunk)
{
    struct hv_frame_cursor frames = hv_frame_cursor_from_closure(listing->reader, chunk);
    hv_addr next = 0;
    for (struct hv_frame frame; !next && hv_frame_cursor_next(&frames, &frame);)
        if (!(next = hv_frame_get_next_chunk(&frame)))
            g_ptr_array_add(listing->frames, (char *)get_frame_name(listing, frame.info));
    if (frames.status)
        g_ptr_array_add(listing->frames, (char *)"(frames that could not be decoded)");
    return next;
}

static bool load_chunk(struct listing *listing, hv_addr addr, struct hv_closure *out)
{
    return addr && hv_closure_load(listing->reader, addr, out) == HV_DECODE_OK &&
           out->info->record.type == HV_STACK;
}

static void measure_thread(struct listing *listing, struct row *row)
{
    g_ptr_array_set_size(listing->frames, 0);
    struct hv_closure chunk;
    for (hv_addr addr = row->wait->thread.stack; load_chunk(listing, addr, &chunk);
         row->chunk_count++) {
        uint32_t id = hv_live_get_id(listing->scope->live, addr);
        if (id == HV_NO_ID || !hv_set_try_add(listing->visited_chunks, id))
            break;
        row->bytes += 8 * chunk.size_words;
        row->stack_used_bytes += 8 * hv_closure_get_body(&chunk).count;
        addr = read_chunk(listing, &chunk);
    }
    row->depth = listing->frames->len;
    if (hv_closure_load(listing->reader, row->wait->addr, &chunk) == HV_DECODE_OK) {
        row->bytes += 8 * chunk.size_words;
        row->label = hv_thread_read_label(listing->reader, &chunk);
    }

    /* Digits are ignored, so that "worker 1" and "worker 2" share a row. */
    row->group_hash = hv_hash_combine(row->wait->deadlock_number != 0,
                                      (uintptr_t)hv_thread_describe_state(&row->wait->thread));
    for (const char *cursor = row->label; cursor && *cursor; cursor++)
        row->group_hash =
            g_ascii_isdigit(*cursor) ? row->group_hash : hv_hash_combine(row->group_hash, *cursor);
    for (unsigned i = 0; i < listing->frames->len; i++)
        row->group_hash = hv_hash_combine(row->group_hash, (uintptr_t)listing->frames->pdata[i]);
}

static bool matches_filter(const struct listing *listing, const struct row *row)
{
    const char *match = listing->options.match;
    if (!match || strstr(hv_thread_describe_state(&row->wait->thread), match) ||
        (row->label && strstr(row->label, match)))
        return true;
    for (unsigned i = 0; i < listing->frames->len; i++)
        if (strstr(listing->frames->pdata[i], match))
            return true;
    return false;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->bytes != b->bytes)
        return HV_COMPARE(b->bytes, a->bytes);
    return a->wait->thread.id != b->wait->thread.id
               ? HV_COMPARE(a->wait->thread.id, b->wait->thread.id)
               : HV_COMPARE(a->wait->addr, b->wait->addr);
}

/* Sets `count` to 0 in the rows that do not match, or that are merged into an earlier row. */
static struct hv_error *measure_threads(struct listing *listing)
{
    g_autoptr(GHashTable) representatives = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_array_sort(listing->rows, compare_rows);
    size_t done_count = 0;
    HV_EACH (struct row, row, listing->rows) {
        HV_TRY(hv_monitor_report_progress(&listing->scope->heap->monitor, "reading stacks",
                                          (double)done_count++ / listing->rows->len));
        measure_thread(listing, row);
        struct row *representative = g_hash_table_lookup(representatives, &row->group_hash);
        bool is_selected = matches_filter(listing, row);
        if (is_selected && representative) {
            representative->count++;
            representative->bytes += row->bytes;
        } else if (is_selected && listing->options.group) {
            g_hash_table_insert(representatives, &row->group_hash, row);
        }
        if (!is_selected || representative)
            row->count = row->bytes = 0;
    }
    g_array_sort(listing->rows, compare_rows);
    return nullptr;
}

struct repeat {
    size_t length, count;
};

/* Returns the repeated sequence that covers the longest prefix of `frames`. */
static struct repeat find_longest_repeat(void *const *frames, size_t count)
{
    struct repeat best = {1, 1};
    for (size_t length = 1; length <= MAX_REPEAT_LENGTH && 2 * length <= count; length++) {
        size_t end = length;
        while (end < count && frames[end] == frames[end - length])
            end++;
        if (end >= 2 * length && end - end % length >= best.length * best.count + best.length)
            best = (struct repeat){length, end / length};
    }
    return best;
}

static struct hv_table *make_frames_table(struct listing *listing, const struct row *row)
{
    g_ptr_array_set_size(listing->frames, 0);
    hv_addr addr = row->wait->thread.stack;
    struct hv_closure chunk;
    for (uint32_t i = 0; i < row->chunk_count && load_chunk(listing, addr, &chunk); i++)
        addr = read_chunk(listing, &chunk);

    struct hv_table *table = hv_table_new(
        (const struct hv_column[]){{"times", HV_VALUE_COUNT}, {"frame", HV_VALUE_TEXT}, {}});
    void *const *frames = listing->frames->pdata;
    size_t position = 0, depth = listing->frames->len;
    while (position < depth && hv_table_row_count(table) < listing->options.max_frames) {
        struct repeat repeat = find_longest_repeat(frames + position, depth - position);
        for (size_t i = 0; i < repeat.length; i++)
            HV_TABLE_ROW(table, {.number = repeat.count}, {frames[position + i]});
        position += repeat.length * repeat.count;
    }
    table->omitted_row_count = depth - position;
    return table;
}

static void add_row(struct listing *listing, const struct row *row, struct hv_table *table)
{
    const struct hv_heap *heap = listing->scope->heap;
    const struct hv_thread_wait *wait = row->wait;
    g_autofree char *address = hv_heap_format_address(heap, wait->addr);
    g_autofree char *blocked_on =
        wait->blocker ? hv_heap_format_address(heap, wait->blocker) : nullptr;
    g_autofree char *waits_for =
        wait->waits_for ? g_strdup_printf("thread:%" PRIu64, wait->waits_for->thread.id) : nullptr;
    int32_t descriptor = wait->thread.descriptor;
    HV_TABLE_ROW(table, {.number = wait->thread.id}, {.number = row->count}, {.number = row->bytes},
                 {.number = row->stack_used_bytes}, {.number = row->depth}, {address},
                 {hv_thread_describe_state(&wait->thread)},
                 {.number = descriptor == HV_NO_DESCRIPTOR ? HV_NO_NUMBER : descriptor},
                 {blocked_on}, {waits_for},
                 {.number = wait->deadlock_number ? wait->deadlock_number : HV_NO_NUMBER},
                 {row->label}, {.table = make_frames_table(listing, row)});
}

static void add_deadlock_notes(const struct hv_wait_graph *graph, struct hv_table *table)
{
    for (unsigned i = 0; i < MIN(graph->deadlocks->len, MAX_DEADLOCK_NOTE_COUNT); i++) {
        g_autofree char *text =
            hv_deadlock_format(&g_array_index(graph->deadlocks, struct hv_deadlock, i));
        hv_table_add_note(table, "Deadlock %u: %s.", i + 1, text);
    }
}

static struct hv_table *make_table(struct listing *listing)
{
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"id", HV_VALUE_ID},
        {"count", HV_VALUE_COUNT, .detail = !listing->options.group},
        {"bytes", HV_VALUE_BYTES},
        {"stack_used", HV_VALUE_BYTES},
        {"depth", HV_VALUE_COUNT},
        {"address", HV_VALUE_ADDRESS, .detail = true},
        {"state", HV_VALUE_TEXT},
        {"descriptor", HV_VALUE_ID},
        {"blocked_on", HV_VALUE_ADDRESS},
        {"waits_for", HV_VALUE_ADDRESS},
        {"deadlock", HV_VALUE_ID},
        {"label", HV_VALUE_TEXT},
        {"frames", HV_VALUE_TABLE},
        {},
    });
    uint64_t thread_count = 0, bytes = 0;
    HV_EACH (struct row, row, listing->rows) {
        thread_count += row->count;
        bytes += row->bytes;
        if (row->count && hv_table_row_count(table) < listing->options.max_rows)
            add_row(listing, row, table);
        else
            table->omitted_row_count += row->count != 0;
    }
    hv_table_add_number(table, "threads", HV_VALUE_COUNT, (int64_t)thread_count);
    hv_table_add_number(table, "bytes", HV_VALUE_BYTES, (int64_t)bytes);
    hv_live_report_undecoded(listing->scope->live, table);
    add_deadlock_notes(listing->graph, table);
    if (!thread_count)
        hv_table_add_note(table, "No thread matches.");
    else if (thread_count > hv_table_row_count(table) + table->omitted_row_count)
        hv_table_add_note(table, "Threads that are alike share a row, which describes the first.");
    if (thread_count && listing->unnamed_count > g_hash_table_size(listing->names) / 4 * 3)
        hv_table_add_note(table, "Most frames have no name. %s",
                          hv_get_build_advice_for_code(listing->reader->program));
    return table;
}

static void clear_row(void *row)
{
    g_free(((struct row *)row)->label);
}

static void free_listing(struct listing *listing)
{
    if (!listing)
        return;
    g_free(listing->reader);
    g_array_unref(listing->rows);
    hv_wait_graph_free(listing->graph);
    g_free(listing->visited_chunks);
    g_string_chunk_free(listing->strings);
    g_hash_table_unref(listing->names);
    g_ptr_array_unref(listing->frames);
    g_free(listing);
}
HV_DEFINE_AUTO(listing, free_listing)

static struct hv_error *list_threads(const struct hv_scope *scope,
                                     struct hv_threads_options options, struct listing **out)
{
    HV_AUTO(listing) listing = g_new(struct listing, 1);
    *listing = (struct listing){
        .options = options,
        .scope = scope,
        .reader = hv_reader_new(scope->live->program),
        .rows = g_array_new(false, false, sizeof(struct row)),
        .visited_chunks = hv_set_new(scope->live),
        .strings = g_string_chunk_new(4096),
        .names = g_hash_table_new(nullptr, nullptr),
        .frames = g_ptr_array_new(),
    };
    g_array_set_clear_func(listing->rows, clear_row);
    HV_TRY(hv_wait_graph_new(scope, &listing->graph));
    HV_EACH (const struct hv_thread_wait, wait, listing->graph->threads)
        g_array_append_vals(listing->rows, &(struct row){wait, .count = 1}, 1);
    HV_TRY(measure_threads(listing));
    *out = g_steal_pointer(&listing);
    return nullptr;
}

struct hv_error *hv_threads(struct hv_heap *heap, const struct hv_threads_options *options,
                            struct hv_table **out)
{
    struct hv_threads_options arguments = HV_OPTIONS_READ(hv_threads_options, options);
    arguments.max_rows = arguments.max_rows ? arguments.max_rows : SIZE_MAX;
    arguments.max_frames = arguments.max_frames ? arguments.max_frames : DEFAULT_MAX_FRAMES;
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, arguments.roots, nullptr, false, &scope));
    HV_AUTO(listing) listing = nullptr;
    HV_TRY(list_threads(scope, arguments, &listing));
    *out = make_table(listing);
    return nullptr;
}

struct hv_error *hv_select_threads_row(const struct hv_scope *scope, uint32_t example_id,
                                       uint64_t *selected)
{
    HV_AUTO(listing) listing = nullptr;
    HV_TRY(list_threads(scope, (struct hv_threads_options){}, &listing));
    hv_addr example_addr = hv_live_get_addr(scope->live, example_id);
    const struct row *example = nullptr;
    HV_EACH (struct row, row, listing->rows)
        if (row->wait->addr == example_addr)
            example = row;
    HV_EACH (struct row, row, listing->rows)
        if (example && row->group_hash == example->group_hash)
            hv_set_add(selected, hv_live_get_id(scope->live, row->wait->addr));
    return nullptr;
}
