/* The first screen: the memory table, the suspects and the dominator tree, as one tree. */
#include "analysis/common/plain_terms.h"
#include "session/browser/value.h"
#include "session/browser/views/views.h"

/** The overview shows the rows of the memory table that have at least 1/n of its total. */
static constexpr int64_t MIN_MEMORY_ROW_DIVISOR = 20;
static constexpr size_t PREVIEW_SUSPECT_COUNT = 4;

enum section : uint8_t { MEMORY, SUSPECTS, DOMINATORS, SECTION_COUNT };

static int64_t sum_bytes(const struct hv_table *memory_table)
{
    return hv_table_field(memory_table, "total_bytes")->number;
}

static const char *describe_suspects(const struct hv_browser_capture *capture)
{
    return !hv_browser_capture_has_parts(capture, HV_PART_SUSPECTS) ? nullptr
           : capture->diagnosis->has_suspects ? "data with the shape of a known leak"
                                              : "none: no data has the shape of a known leak";
}

static void read_section(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    static const struct {
        const char *name, *children, *view;
    } sections[] = {
        [MEMORY] = {"Memory", "memory-summary", "memory"},
        [SUSPECTS] = {"Suspects", "suspects", "suspects"},
        [DOMINATORS] = {"Dominators", "dominators", "dominators"},
    };
    const struct hv_browser_capture *capture = listing->capture;
    row->is_heading = row->is_expanded_by_default = true;
    row->cells[HV_COLUMN_NAME].text = sections[index].name;
    row->children = sections[index].children;
    hv_links_add(&row->links, row->strings, sections[index].name, sections[index].view, nullptr);
    if (index == MEMORY && hv_browser_capture_has_parts(capture, HV_PART_MEMORY)) {
        bool is_resident =
            hv_table_field(capture->memory_table, "resident_bytes")->number != HV_NO_NUMBER;
        row->cells[HV_COLUMN_RETAINED].number = sum_bytes(capture->memory_table);
        row->cells[HV_COLUMN_VALUE].text =
            is_resident ? "the resident set; shares are of this total" : "shares are of this total";
        if (capture->baseline)
            row->cells[HV_COLUMN_GROWTH].number =
                sum_bytes(capture->memory_table) - sum_bytes(capture->baseline->memory_table);
    } else if (index == SUSPECTS) {
        row->cells[HV_COLUMN_VALUE].text = describe_suspects(capture);
    } else if (index == DOMINATORS && hv_browser_capture_has_parts(capture, HV_PART_TREE)) {
        row->cells[HV_COLUMN_RETAINED].number = (int64_t)capture->dominators->weights[0];
        row->cells[HV_COLUMN_VALUE].text = "what each structure alone keeps alive";
        row->picture = "dominators";
    }
}

static void draw_overview(struct hv_listing *listing, struct hv_browser_picture *picture)
{
    if (listing->capture->has_named_roots)
        picture->roots = g_strdupv((char **)listing->capture->roots);
    else
        hv_browser_draw_dominators(listing, picture);
}

struct hv_error *hv_open_overview(struct hv_browser_capture *capture, const char *,
                                  struct hv_listing **out)
{
    static const struct hv_listing_methods methods = {read_section, draw_overview};
    struct hv_listing *listing = hv_listing_new(sizeof *listing, &methods, capture, "Overview");
    listing->row_count = SECTION_COUNT;
    listing->has_fixed_order = true;
    listing->flat_location = "descendants";
    listing->picture = "overview";
    *out = listing;
    return nullptr;
}

/* Memory */

struct memory_listing {
    struct hv_listing listing;
    size_t table_rows[HV_MEMORY_ROW_COUNT]; /* By descending size. */
};

static int64_t get_row_bytes(const struct hv_table *memory_table, size_t table_row)
{
    return hv_table_cell(memory_table, table_row, "bytes")->number;
}

static void read_memory_row(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    const struct hv_browser_capture *capture = listing->capture;
    const struct hv_table *table = capture->memory_table;
    size_t table_row = ((struct memory_listing *)listing)->table_rows[index];
    int64_t bytes = get_row_bytes(table, table_row);
    row->key = row->cells[HV_COLUMN_NAME].text = hv_table_cell(table, table_row, "key")->text;
    row->cells[HV_COLUMN_VALUE].text = hv_table_cell(table, table_row, "description")->text;
    hv_listing_row_set_size(row, capture, bytes);
    const struct hv_table *before = capture->baseline ? capture->baseline->memory_table : nullptr;
    if (before && hv_table_row_count(before) == hv_table_row_count(table))
        row->cells[HV_COLUMN_GROWTH].number = bytes - get_row_bytes(before, table_row);
    if (g_str_equal(row->key, hv_memory_row_get_key(HV_MEMORY_LIVE)))
        hv_links_add(&row->links, row->strings, "Census", "census", nullptr);
    hv_links_add(&row->links, row->strings, "Memory", "memory", nullptr);
}

static int compare_memory_rows(const void *left, const void *right, void *table)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = HV_COMPARE(get_row_bytes(table, b), get_row_bytes(table, a));
    return order ? order : HV_COMPARE(a, b);
}

struct hv_error *hv_open_memory_summary(struct hv_browser_capture *capture, const char *,
                                        struct hv_listing **out)
{
    static const struct hv_listing_methods methods = {read_memory_row};
    struct memory_listing *memory = hv_listing_new(sizeof *memory, &methods, capture, "Memory");
    struct hv_table *table = capture->memory_table;
    size_t count = memory->listing.row_count = hv_table_row_count(table);
    memory->listing.preview_count = 0;
    memory->listing.total_bytes = sum_bytes(table);
    for (size_t i = 0; i < count; i++) {
        memory->table_rows[i] = i;
        memory->listing.preview_count +=
            get_row_bytes(table, i) >= sum_bytes(table) / MIN_MEMORY_ROW_DIVISOR;
    }
    qsort_r(memory->table_rows, count, sizeof(size_t), compare_memory_rows, table);
    *out = &memory->listing;
    return nullptr;
}

/* Suspects */

static const struct hv_finding *get_finding(const struct hv_browser_capture *capture, size_t index)
{
    return &g_array_index(capture->diagnosis->findings, struct hv_finding, index);
}

const char *hv_browser_format_finding_key(const struct hv_browser_capture *capture, size_t index,
                                          GStringChunk *strings)
{
    const char *kind = get_finding(capture, index)->suspect->kind;
    unsigned ordinal = 1;
    for (size_t i = 0; i < index; i++)
        ordinal += g_str_equal(get_finding(capture, i)->suspect->kind, kind);
    return hv_strings_format(strings, "%s-%u", kind, ordinal);
}

const char *hv_finding_format_name(const struct hv_browser_capture *capture,
                                   const struct hv_finding *finding, GStringChunk *strings)
{
    const struct hv_suspect *suspect = finding->suspect;
    g_autofree char *kind = g_strdelimit(g_strdup(suspect->kind), "_", ' ');
    g_autofree char *field = nullptr;
    for (unsigned i = finding->path ? finding->path->steps->len : 0; !field && i-- > 0;) {
        const struct hv_path_step *step =
            &g_array_index(finding->path->steps, struct hv_path_step, i);
        if (step->field.is_significant)
            field = hv_closure_format_holding_field(
                capture->scope->live, capture->reader, capture->reverse_graph,
                hv_live_get_id(capture->scope->live, step->label.addr), step->field.name);
    }
    return hv_strings_format(strings, "%s%s%s", kind, field ? " in " : "", field ? field : "");
}

static void read_suspect(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    const struct hv_browser_capture *capture = listing->capture;
    const struct hv_finding *finding = get_finding(capture, index);
    const struct hv_suspect *suspect = finding->suspect;
    row->key = hv_browser_format_finding_key(capture, index, row->strings);
    row->cells[HV_COLUMN_NAME].text = hv_finding_format_name(capture, finding, row->strings);
    row->cells[HV_COLUMN_ENTRIES].number = suspect->entry_count;
    row->cells[HV_COLUMN_COUNT].number =
        suspect->count > 1 ? (int64_t)suspect->count : HV_NO_NUMBER;
    row->cells[HV_COLUMN_VALUE].text =
        hv_strings_move_into(row->strings, hv_text_use_plain_terms(suspect->summary));
    hv_listing_row_set_size(row, capture, (int64_t)suspect->bytes);
    hv_links_add(&row->links, row->strings, "Explanation", "suspect", row->key);
    if (!finding->path)
        return;
    row->picture = row->links.items[0].location;
    hv_links_add_value(&row->links, row->strings,
                       hv_browser_format_path(capture, suspect->example, row->strings));
}

struct hv_error *hv_open_suspects(struct hv_browser_capture *capture, const char *,
                                  struct hv_listing **out)
{
    static const struct hv_listing_methods methods = {read_suspect};
    const struct hv_diagnosis *diagnosis = capture->diagnosis;
    struct hv_listing *listing = hv_listing_new(sizeof *listing, &methods, capture, "Suspects");
    listing->row_count = diagnosis->has_suspects ? diagnosis->findings->len : 0;
    listing->preview_count = PREVIEW_SUSPECT_COUNT;
    if (!diagnosis->has_suspects)
        hv_listing_add_note(listing, "No data has the shape of a known leak.");
    if (diagnosis->build_advice)
        hv_listing_add_note(listing, "%s", diagnosis->build_advice);
    *out = listing;
    return nullptr;
}
