/* The reader of GHC's JSON report (+RTS -pj), as rts/ProfilerReportJson.c writes it.
 *
 * It does not use jansson, for three reasons: GHC 9.0 leaves quotes unescaped, trees nest deeper
 * than jansson allows, and building a document takes many times longer than folding it. Members can
 * come in any order, so the tree is collected first and its rows are emitted afterwards. */
#include "profile/readers/reader.h"

#include "base/limits.h"

struct cost_centre {
    struct hv_string_view label, module, source;
};

struct node {
    const char *text; /* For errors. */
    uint64_t id, local[HV_MEASURE_COUNT];
    uint32_t depth, parent;
};

struct report {
    const struct hv_row_reader *rows;
    struct hv_string_view text; /* The rest of the file. A NUL follows it. */
    const char *cursor;

    uint64_t totals[HV_MEASURE_COUNT];
    GHashTable *cost_centres; /* By id. */
    GArray *nodes;            /* Parents first. */
    GStringChunk *strings;
    GString *scratch;
    uint64_t tick_microseconds;
};

static const char *skip_space(const char *cursor)
{
    while (*cursor == ' ' || *cursor == '\n' || *cursor == '\r' || *cursor == '\t')
        cursor++;
    return cursor;
}

/* If the member `name` starts at `cursor`, returns the text after its colon; otherwise nullptr. */
HV_INLINE const char *skip_key(const char *cursor, const char *name)
{
    size_t size = strlen(name);
    if (*cursor != '"' || strncmp(cursor + 1, name, size) != 0 || cursor[size + 1] != '"')
        return nullptr;
    cursor = skip_space(cursor + size + 2);
    return *cursor == ':' ? cursor + 1 : nullptr;
}

bool hv_json_report_starts(struct hv_string_view text)
{
    static const char *const keys[] = {"program",     "arguments",   "cost_centres", "profile",
                                       "total_ticks", "total_alloc", "total_time"};
    hv_string_view_trim_start(&text);
    if (!hv_string_view_has_prefix(text, "{"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (skip_key(skip_space(text.start + 1), keys[i]))
            return true;
    return false;
}

/* Sets the line number of errors to the line that contains `position`. Call it only once. */
static struct hv_line_reader *set_error_line(const struct report *report, const char *position)
{
    struct hv_line_reader *input = report->rows->input;
    input->line_number++;
    for (const char *cursor = report->text.start;
         cursor < position && cursor + 1 < report->text.end; cursor++)
        input->line_number += *cursor == '\n';
    return input;
}

static struct hv_error *make_syntax_error(const struct report *report, const char *expected)
{
    return hv_line_reader_make_error(
        set_error_line(report, report->cursor), HV_BAD_DATA,
        "expected %s, so the report is %s; " HV_REPORT_ADVICE, expected,
        report->cursor == report->text.end ? "truncated" : "truncated or damaged");
}

HV_INLINE bool accept_byte(struct report *report, char byte)
{
    report->cursor = skip_space(report->cursor);
    if (*report->cursor != byte)
        return false;
    report->cursor++;
    return true;
}

HV_INLINE bool accept_key(struct report *report, const char *name)
{
    const char *value = skip_key(report->cursor = skip_space(report->cursor), name);
    report->cursor = value ? value : report->cursor;
    return value;
}

static struct hv_error *read_count(struct report *report, uint64_t *out)
{
    const char *start = skip_space(report->cursor), *cursor = start;
    uint64_t count = 0;
    for (; (uint8_t)(*cursor - '0') < 10; cursor++)
        count = count * 10 + (*cursor - '0');
    report->cursor = cursor;
    if (cursor == start || cursor - start > 19 || *cursor == '.' || *cursor == 'e')
        return make_syntax_error(report, "a whole number of at most 19 digits");
    *out = count;
    return nullptr;
}

/* Strings. */

/* A quote ends a member's value only if the object, or the member, ends there too. */
static bool is_value_end(const char *after_quote)
{
    const char *next = skip_space(after_quote);
    if (*next == ',')
        return *skip_space(next + 1) == '"';
    if (*next != '}')
        return false;
    next = skip_space(next + 1);
    return *next == ',' || *next == ']';
}

/* Consumes a "\uXXXX" other than NUL, and returns its value; otherwise returns 0. */
static gunichar2 parse_code_unit(const char **cursor)
{
    if (strncmp(*cursor, "\\u", 2) != 0)
        return 0;
    gunichar2 unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit((*cursor)[i]))
            return 0;
        unit = unit * 16 + g_ascii_xdigit_value((*cursor)[i]);
    }
    *cursor += unit ? 6 : 0;
    return unit;
}

/* A backslash that starts no escape is literal: GHC 9.0 does not escape those in paths. */
static const char *parse_escape(const char *cursor, GString *out)
{
    static const char letters[] = "\"\\/bfnrt", values[] = "\"\\/\b\f\n\r\t";
    gunichar2 units[2] = {parse_code_unit(&cursor)};
    if (units[0]) {
        if (g_unichar_type(units[0]) == G_UNICODE_SURROGATE)
            units[1] = parse_code_unit(&cursor);
        g_autofree char *character = g_utf16_to_utf8(units, 2, nullptr, nullptr, nullptr);
        g_string_append(out, character ? character : "\uFFFD");
        return cursor;
    }
    const char *letter = cursor[1] ? strchr(letters, cursor[1]) : nullptr;
    g_string_append_c(out, letter ? values[letter - letters] : '\\');
    return cursor + (letter ? 2 : 1);
}

static struct hv_error *read_string(struct report *report, struct hv_string_view *out)
{
    if (!accept_byte(report, '"'))
        return make_syntax_error(report, "a string");
    GString *text = g_string_truncate(report->scratch, 0);
    for (;;) {
        size_t plain_length = strcspn(report->cursor, "\"\\\n");
        g_string_append_len(text, report->cursor, plain_length);
        report->cursor += plain_length;
        if (*report->cursor == '\\')
            report->cursor = parse_escape(report->cursor, text);
        else if (*report->cursor != '"')
            return make_syntax_error(report, "the end of a string");
        else if (is_value_end(++report->cursor))
            break;
        else
            g_string_append_c(text, '"');
    }
    *out = hv_string_view_make(g_string_chunk_insert_len(report->strings, text->str, text->len));
    return nullptr;
}

/* Skips an unused member, including nested values. */
static struct hv_error *skip_member(struct report *report)
{
    if (*(report->cursor = skip_space(report->cursor)) != '"')
        return make_syntax_error(report, "the name of a member");
    bool is_in_string = false;
    for (size_t depth = 0; *report->cursor; report->cursor++) {
        char byte = *report->cursor;
        if (is_in_string && byte == '\\' && report->cursor[1])
            report->cursor++;
        else if (byte == '"')
            is_in_string = !is_in_string;
        else if (is_in_string)
            continue;
        else if (byte == '[' || byte == '{')
            depth++;
        else if (depth == 0 && (byte == ',' || byte == '}' || byte == ']'))
            return nullptr;
        else if (byte == ']' || byte == '}')
            depth--;
    }
    return make_syntax_error(report, "the end of a member");
}

/* The "cost_centres" and "profile" members. */

static struct hv_error *read_cost_centre(struct report *report)
{
    if (!accept_byte(report, '{'))
        return make_syntax_error(report, "a cost centre");
    uint64_t id = UINT64_MAX;
    struct cost_centre centre = {};
    do {
        HV_TRY(accept_key(report, "id")        ? read_count(report, &id)
               : accept_key(report, "label")   ? read_string(report, &centre.label)
               : accept_key(report, "module")  ? read_string(report, &centre.module)
               : accept_key(report, "src_loc") ? read_string(report, &centre.source)
                                               : skip_member(report));
    } while (accept_byte(report, ','));
    if (!accept_byte(report, '}'))
        return make_syntax_error(report, "the end of a cost centre");
    if (id == UINT64_MAX || !centre.label.start || !centre.module.start)
        return make_syntax_error(report, "an id, a label and a module in each cost centre");
    if (!g_hash_table_insert(report->cost_centres, GSIZE_TO_POINTER(id),
                             g_memdup2(&centre, sizeof centre)))
        return make_syntax_error(report, "each cost centre to have an id of its own");
    return nullptr;
}

static struct hv_error *read_cost_centres(struct report *report)
{
    if (!accept_byte(report, '['))
        return make_syntax_error(report, "a list of cost centres");
    do {
        HV_TRY(read_cost_centre(report));
    } while (accept_byte(report, ','));
    return accept_byte(report, ']') ? nullptr
                                    : make_syntax_error(report, "the end of the cost centres");
}

static struct node *get_node(const struct report *report, uint32_t index)
{
    return &g_array_index(report->nodes, struct node, index);
}

/* Starts a child of `*current`, or the root if there is no node yet, and makes it current. */
static struct hv_error *open_node(struct report *report, uint32_t *current)
{
    if (!accept_byte(report, '{'))
        return make_syntax_error(report, "a node of the tree");
    struct node node = {report->cursor, UINT64_MAX, .parent = *current};
    node.depth = report->nodes->len ? get_node(report, *current)->depth + 1 : 0;
    if (node.depth >= HV_MAX_PROFILE_DEPTH) {
        set_error_line(report, report->cursor);
        return hv_row_reader_check_depth(report->rows, node.depth);
    }
    *current = report->nodes->len;
    g_array_append_val(report->nodes, node);
    return nullptr;
}

/* After a member: closes every node that ends here, up to where the next member starts. */
static struct hv_error *close_nodes(struct report *report, uint32_t *current, bool *finished)
{
    while (!accept_byte(report, ',')) {
        if (!accept_byte(report, '}'))
            return make_syntax_error(report, "the end of a node");
        if ((*finished = *current == 0))
            break;
        *current = get_node(report, *current)->parent;
        if (accept_byte(report, ','))
            return open_node(report, current);
        if (!accept_byte(report, ']'))
            return make_syntax_error(report, "the end of a node's children");
    }
    return nullptr;
}

static struct hv_error *read_tree(struct report *report)
{
    uint32_t current = 0;
    HV_TRY(open_node(report, &current));
    for (bool finished = false; !finished;) {
        struct node *node = get_node(report, current);
        if (!accept_key(report, "children")) {
            HV_TRY(
                accept_key(report, "id")      ? read_count(report, &node->id)
                : accept_key(report, "ticks") ? read_count(report, &node->local[HV_MEASURE_TICKS])
                : accept_key(report, "alloc") ? read_count(report, &node->local[HV_MEASURE_BYTES])
                                              : skip_member(report));
        } else if (!accept_byte(report, '[')) {
            return make_syntax_error(report, "a list of children");
        } else if (!accept_byte(report, ']')) {
            HV_TRY(open_node(report, &current));
            continue;
        }
        HV_TRY(close_nodes(report, &current, &finished));
    }
    return nullptr;
}

/* The top-level object. */

static struct hv_error *read_total_ticks(struct report *report)
{
    return read_count(report, &report->totals[HV_MEASURE_TICKS]);
}

static struct hv_error *read_total_alloc(struct report *report)
{
    return read_count(report, &report->totals[HV_MEASURE_BYTES]);
}

static struct hv_error *read_tick_interval(struct report *report)
{
    return read_count(report, &report->tick_microseconds);
}

static const struct {
    const char *key;
    struct hv_error *(*read)(struct report *report);
    bool is_optional;
} MEMBERS[] = {
    {"total_ticks", read_total_ticks},
    {"tick_interval", read_tick_interval, .is_optional = true},
    {"total_alloc", read_total_alloc},
    {"cost_centres", read_cost_centres},
    {"profile", read_tree},
};

/* The other members are scanned and not parsed, since they contain the program's arguments, in
 * which GHC 9.0 escapes nothing. */
static struct hv_error *read_members(struct report *report)
{
    bool seen[G_N_ELEMENTS(MEMBERS)] = {false};
    const char *rest = report->cursor;
    while (*(report->cursor = strchrnul(report->cursor, '"'))) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(MEMBERS) && !accept_key(report, MEMBERS[i].key))
            i++;
        if (i == G_N_ELEMENTS(MEMBERS)) {
            report->cursor++;
            continue;
        }
        if (seen[i])
            return hv_line_reader_make_error(
                set_error_line(report, report->cursor), HV_BAD_DATA,
                "a second report starts here; put each in a file of its own");
        seen[i] = true;
        HV_TRY(MEMBERS[i].read(report));
        rest = report->cursor;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++)
        if (!seen[i] && !MEMBERS[i].is_optional)
            return make_syntax_error(report, MEMBERS[i].key);
    return strchr(rest, '}') ? nullptr : make_syntax_error(report, "a closing brace");
}

static const struct cost_centre *find_cost_centre(const struct report *report,
                                                  const struct node *node)
{
    return g_hash_table_lookup(report->cost_centres, GSIZE_TO_POINTER(node->id));
}

static struct hv_error *check_nodes(struct report *report)
{
    HV_EACH (struct node, node, report->nodes) {
        report->cursor = node->text;
        if (!find_cost_centre(report, node))
            return make_syntax_error(report, "this node to have the id of a cost centre");
    }
    set_error_line(report, report->text.end);
    uint64_t sums[HV_MEASURE_COUNT] = {};
    HV_EACH (struct node, node, report->nodes)
        for (int i = 0; i < HV_MEASURE_COUNT; i++)
            HV_TRY(hv_row_reader_add_count(report->rows, &sums[i], node->local[i]));
    return hv_row_reader_check_sums(report->rows, sums, report->totals);
}

struct hv_error *hv_json_report_read(const struct hv_row_reader *rows)
{
    g_autoptr(GHashTable) cost_centres = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(struct node));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
    g_autoptr(GString) scratch = g_string_new(nullptr);
    struct hv_string_view text = hv_line_reader_peek(rows->input, SIZE_MAX);
    struct report report = {rows, text, text.start, {}, cost_centres, nodes, strings, scratch};
    HV_TRY(read_members(&report));
    HV_TRY(check_nodes(&report));
    hv_row_reader_record_header(rows, report.totals, report.tick_microseconds);

    HV_EACH (struct node, node, nodes) {
        const struct cost_centre *centre = find_cost_centre(&report, node);
        struct hv_row row = {node->depth, centre->label, centre->module, centre->source,
                             node->local[rows->measure]};
        HV_TRY(rows->on_row(rows->data, &row));
    }
    return nullptr;
}
