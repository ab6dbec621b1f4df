#include "view/text/node_format.h"

#include "base/source_text.h"
#include "ghc/names/names.h"
#include "target/origin.h"
#include "view/text/code_text.h"
#include "view/text/show_literal.h"

struct hv_formatter *hv_formatter_new(const struct hv_map *map)
{
    struct hv_formatter *formatter = g_new0(struct hv_formatter, 1);
    formatter->map = map;
    formatter->contents = true;
    formatter->numeric_words = map->options.numeric_words || map->options.raw;
    formatter->numbers = g_new0(uint32_t, map->nodes->len);
    formatter->buffer_numbers = g_new0(uint32_t, map->nodes->len);
    formatter->was_named = g_new0(bool, map->nodes->len);
    formatter->named = g_array_new(false, false, sizeof(uint32_t));
    formatter->code_texts =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)hv_code_text_unref);
    formatter->source_texts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)hv_source_text_free);
    formatter->root_names = g_hash_table_new(g_str_hash, g_str_equal);
    HV_EACH (struct hv_map_root, root, map->roots) {
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(formatter->root_names, root->name));
        g_hash_table_insert(formatter->root_names, (void *)root->name, GSIZE_TO_POINTER(count + 1));
    }
    return formatter;
}

void hv_formatter_free(struct hv_formatter *formatter)
{
    if (!formatter)
        return;
    g_free(formatter->numbers);
    g_free(formatter->buffer_numbers);
    g_free(formatter->was_named);
    g_free(formatter->expr_names);
    g_array_unref(formatter->named);
    g_hash_table_unref(formatter->root_names);
    g_hash_table_unref(formatter->code_texts);
    g_hash_table_unref(formatter->source_texts);
    g_free(formatter);
}

/* Names come from the target or the user, and nearly all are plain ASCII. */
void hv_append_printable(GString *out, const char *text)
{
    size_t ascii_length = 0;
    while (g_ascii_isprint(text[ascii_length]))
        ascii_length++;
    g_autofree char *rest =
        text[ascii_length] ? hv_text_make_printable(text + ascii_length, false) : nullptr;
    g_string_append_len(out, text, (gssize)ascii_length);
    if (rest)
        g_string_append(out, rest);
}

enum hv_name_prefix hv_node_get_name_prefix(const struct hv_node *node)
{
    if (node->kind == HV_NODE_THUNK || node->kind == HV_NODE_RUNNING)
        return HV_NAME_PREFIX_THUNK;
    return node->kind == HV_NODE_FUNCTION ? HV_NAME_PREFIX_FUNCTION : HV_NAME_PREFIX_DATA;
}

static const char *get_root_name(const struct hv_map *map, const struct hv_node *node)
{
    return g_array_index(map->roots, struct hv_map_root, node->root - 1).name;
}

bool hv_node_has_root_name(const struct hv_formatter *formatter, const struct hv_node *node)
{
    if (!node->root || hv_node_get_name_prefix(node) != HV_NAME_PREFIX_DATA)
        return false;
    const char *name = get_root_name(formatter->map, node);
    return *name && GPOINTER_TO_SIZE(g_hash_table_lookup(formatter->root_names, name)) == 1;
}

/* Appends the name for `*number`. Assigns the next number if it is 0, or if the name would collide
 * with a root's. */
static void append_name(struct hv_formatter *formatter, enum hv_name_prefix prefix,
                        uint32_t *number, GString *out)
{
    size_t start = out->len;
    if (!*number)
        *number = ++formatter->counts[prefix];
    for (;; *number = ++formatter->counts[prefix]) {
        g_string_append_c(g_string_truncate(out, start), "btf"[prefix]);
        hv_show_unsigned(out, *number - 1);
        if (!g_hash_table_contains(formatter->root_names, out->str + start))
            return;
    }
}

void hv_append_node_name(struct hv_formatter *formatter, uint32_t id, GString *out)
{
    const struct hv_node *node = hv_map_get_node(formatter->map, id);
    if (hv_node_has_root_name(formatter, node)) {
        const char *name = get_root_name(formatter->map, node);
        bool has_spaces = strchr(name, ' ');
        g_string_append(out, has_spaces ? "(" : "");
        hv_append_printable(out, name);
        g_string_append(out, has_spaces ? ")" : "");
    } else {
        append_name(formatter, hv_node_get_name_prefix(node), &formatter->numbers[id], out);
    }
    if (!formatter->was_named[id])
        g_array_append_val(formatter->named, id);
    formatter->was_named[id] = true;
}

void hv_append_buffer_name(struct hv_formatter *formatter, uint32_t id, GString *out)
{
    append_name(formatter, HV_NAME_PREFIX_DATA, &formatter->buffer_numbers[id], out);
}

static const struct hv_origin *find_interpreted_binding(const struct hv_map *map, hv_addr addr)
{
    return g_hash_table_lookup(map->bindings, GSIZE_TO_POINTER(addr));
}

const struct hv_closure *hv_node_get_name_source(const struct hv_map *map, struct hv_node *node)
{
    if (node->kind == HV_NODE_DICTIONARY)
        return &node->closure;
    if (node->kind != HV_NODE_THUNK && node->kind != HV_NODE_FUNCTION)
        return nullptr;
    /* The code of the other closure types belongs to the runtime, so its name is not
     * informative. */
    const struct hv_closure *code = hv_map_get_code(map, node);
    enum hv_type type = code->info->record.type;
    bool is_compiled = type >= HV_FUN && type <= HV_THUNK_STATIC;
    return is_compiled || find_interpreted_binding(map, code->addr) ? code : nullptr;
}

const struct hv_origin *hv_map_find_origin(const struct hv_map *map,
                                           const struct hv_closure *closure, bool *is_static)
{
    struct hv_names *names = map->program->names;
    const struct hv_origin *origin = hv_map_is_in_heap(map, closure->addr)
                                         ? find_interpreted_binding(map, closure->addr)
                                         : hv_names_find_static(names, closure->addr);
    *is_static = origin;
    if (origin || closure->info->class == HV_CLASS_CONSTRUCTOR)
        return origin;
    return hv_names_find_origin(names, closure->info->record.addr,
                                hv_closure_get_cost_centres(map->program, closure));
}

static bool append_origin(const struct hv_map *map, struct hv_node *node, bool allow_approximate,
                          GString *out)
{
    const struct hv_closure *name_source = hv_node_get_name_source(map, node);
    bool is_static;
    const struct hv_origin *origin =
        name_source ? hv_map_find_origin(map, name_source, &is_static) : nullptr;
    if (!origin || (!allow_approximate && origin->source == HV_ORIGIN_NEAR_SYMBOL))
        return false;
    g_autofree char *short_name = hv_origin_format_short(origin);
    if (!short_name || g_str_has_prefix(short_name, "stg_"))
        return false;
    hv_append_printable(out, short_name);
    return true;
}

bool hv_append_node_label(const struct hv_formatter *formatter, struct hv_node *node,
                          bool allow_approximate, GString *out)
{
    const struct hv_map *map = formatter->map;
    if (node->kind == HV_NODE_RUNNING && formatter->omits_thread_ids)
        g_string_append(out, "running");
    else if (node->kind == HV_NODE_RUNNING)
        g_string_append_printf(out, "running in thread %" PRIu64, hv_map_get_word(map, node, 0));
    else if (node->kind == HV_NODE_THREAD && node->root)
        g_string_append(out, map->thread_states->pdata[hv_map_get_word(map, node, 1)]);
    else
        return node->kind != HV_NODE_DICTIONARY && append_origin(map, node, allow_approximate, out);
    return true;
}

const char *hv_type_get_primitive_name(enum hv_type type)
{
    switch (type) {
    case HV_MVAR_CLEAN ... HV_MVAR_DIRTY:
        return "MVar#";
    case HV_MUT_VAR_CLEAN ... HV_MUT_VAR_DIRTY:
        return "MutVar#";
    case HV_TVAR:
        return "TVar#";
    case HV_MUT_ARR_PTRS_CLEAN ... HV_MUT_ARR_PTRS_FROZEN_CLEAN:
    case HV_SMALL_MUT_ARR_PTRS_CLEAN ... HV_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
        return "Array#";
    case HV_ARR_WORDS:
        return "ByteArray#";
    case HV_WEAK:
        return "Weak#";
    case HV_STACK:
        return "Stack#";
    case HV_COMPACT_NFDATA:
        return "Compact#";
    case HV_THUNK ... HV_THUNK_0_2:
        return "Thunk";
    case HV_THUNK_STATIC:
        return "CAF";
    case HV_THUNK_SELECTOR:
        return "Selector";
    case HV_FUN ... HV_FUN_STATIC:
        return "Function";
    default:
        return hv_type_get_name(type);
    }
}

static void append_buffer_head(const struct hv_node_buffer *node_buffer, GString *out)
{
    if (node_buffer->builtin == HV_BUILTIN_NONE) {
        g_string_append(out, "ByteArray#[");
    } else {
        g_string_append(out, node_buffer->builtin == HV_BUILTIN_BYTESTRING ? "ByteString["
                             : node_buffer->builtin == HV_BUILTIN_TEXT     ? "Text["
                                                                           : "Chunk[");
        hv_show_unsigned(out, node_buffer->buffer.offset);
        g_string_append_c(out, ',');
    }
    hv_show_unsigned(out, node_buffer->buffer.length);
    g_string_append_c(out, ']');
}

/* How a thunk or function is represented matters only in a raw view. */
static bool has_hidden_representation(const struct hv_map *map, const struct hv_node *node)
{
    enum hv_type type = node->closure.info->record.type;
    return !map->options.raw &&
           (type == HV_AP || type == HV_AP_STACK || type == HV_BCO || type == HV_BLACKHOLE);
}

/* No other primitive object is a single word: see rts/StgMiscClosures.cmm. */
static bool is_stable_name(const struct hv_info_record *record)
{
    return record->type == HV_PRIM && record->ptrs == 0 && record->nptrs == 1;
}

void hv_append_node_head(const struct hv_formatter *formatter, struct hv_node *node, GString *out)
{
    const struct hv_info *info = node->closure.info;
    if (node->kind == HV_NODE_UNREADABLE) {
        g_string_append(out,
                        node->decode_status == HV_DECODE_MISSING ? "<missing>" : "<undecodable>");
    } else if (node->kind == HV_NODE_BUFFER) {
        append_buffer_head(hv_map_get_buffer(formatter->map, node), out);
    } else if (node->term) {
        hv_append_term_head(formatter->map, hv_map_get_term(formatter->map, node), out);
    } else if (node->kind == HV_NODE_THREAD) {
        g_string_append_printf(out, "thread %" PRIu64, hv_map_get_word(formatter->map, node, 0));
    } else if (has_hidden_representation(formatter->map, node)) {
        g_string_append(
            out, hv_type_get_primitive_name(node->kind == HV_NODE_FUNCTION ? HV_FUN : HV_THUNK));
    } else if (is_stable_name(&info->record)) {
        g_string_append(out, "StableName#");
    } else if (info->class != HV_CLASS_CONSTRUCTOR) {
        g_string_append(out, hv_type_get_primitive_name(info->record.type));
        if (node->kind == HV_NODE_ARRAY)
            g_string_append_printf(out, "[%" PRIu64 "]", hv_closure_get_body(&node->closure).count);
    } else if (node->kind != HV_NODE_DICTIONARY ||
               !append_origin(formatter->map, node, false, out)) {
        hv_append_printable(out, info->name ? info->name : hv_type_get_name(info->record.type));
    }
}

/* A non-PIE executable is mapped at 4 MB, where addresses cannot be told from common integers. */
bool hv_map_word_is_address(const struct hv_map *map, uint64_t word)
{
    return word > UINT32_MAX && hv_memory_find_region(map->program->source->memory, word);
}

bool hv_map_is_address_term(const struct hv_map *map, const struct hv_term *term)
{
    return term->kind == HV_TERM_ADDRESS &&
           hv_memory_find_region(map->program->source->memory, term->word);
}

void hv_append_node_words(const struct hv_map *map, const struct hv_node *node, bool numeric,
                          GString *out)
{
    for (uint32_t i = 0; i < node->word_count; i++) {
        uint64_t word = hv_map_get_word(map, node, i);
        g_string_append_c(out, i ? ',' : '[');
        if (node->closure.info->record.has_omitted_words)
            g_string_append_c(out, '?');
        else if (!numeric && hv_map_word_is_address(map, word))
            g_string_append(out, "addr");
        else
            hv_show_signed(out, (int64_t)word);
    }
    if (node->word_count)
        g_string_append_c(out, ']');
}

static bool append_hexadecimal(GString *out, const char *bytes, size_t size, size_t max_characters)
{
    size_t shown_bytes = MIN(size, max_characters / 2);
    g_string_append(out, "0x");
    for (size_t i = 0; i < shown_bytes; i++) {
        g_string_append_c(out, "0123456789abcdef"[(uint8_t)bytes[i] >> 4]);
        g_string_append_c(out, "0123456789abcdef"[bytes[i] & 15]);
    }
    return shown_bytes == size;
}

/* A truncated buffer can end inside a UTF-8 sequence. */
static size_t trim_partial_character(const char *text, size_t size)
{
    const char *last = g_utf8_find_prev_char(text, text + size);
    return last && g_utf8_next_char(last) > text + size ? (size_t)(last - text) : size;
}

void hv_append_buffer_contents(const struct hv_formatter *formatter,
                               const struct hv_node_buffer *node_buffer, const char *bytes,
                               size_t max_characters, GString *out)
{
    bool is_complete = node_buffer->read_bytes == node_buffer->buffer.size_bytes;
    bool utf8 = node_buffer->buffer.encoding != HV_ENCODING_BYTES;
    if (!node_buffer->buffer.size_bytes) {
        g_string_append(out, hv_buffer_is_literal(formatter->map, node_buffer) ? "\"\"" : "");
        return;
    }
    if (node_buffer->missing)
        g_string_append(out, "<missing>");
    else if (!formatter->contents || node_buffer->redacted)
        is_complete = false;
    else if (node_buffer->builtin == HV_BUILTIN_NONE)
        is_complete &= append_hexadecimal(out, bytes, node_buffer->size, max_characters);
    else
        is_complete &=
            hv_show_string(out, bytes,
                           utf8 && !is_complete ? trim_partial_character(bytes, node_buffer->size)
                                                : node_buffer->size,
                           utf8, max_characters);
    if (!is_complete && !node_buffer->missing)
        g_string_append(out, HV_ELLIPSIS);
}

static void append_contents(const struct hv_formatter *formatter,
                            const struct hv_node_buffer *node_buffer, size_t max_characters,
                            GString *out)
{
    hv_append_buffer_contents(formatter, node_buffer,
                              formatter->map->contents->str + node_buffer->start, max_characters,
                              out);
}

static void append_big_number(const struct hv_map *map, const struct hv_node_buffer *node_buffer,
                              size_t max_characters, GString *out)
{
    size_t start = out->len;
    g_string_append(out, node_buffer->builtin == HV_BUILTIN_BIG_NEGATIVE ? "-" : "");
    hv_show_magnitude(out, map->contents->str + node_buffer->start, node_buffer->size / 8);
    if (out->len - start > max_characters)
        g_string_append(g_string_truncate(out, start + max_characters), HV_ELLIPSIS);
}

void hv_append_buffer(const struct hv_formatter *formatter,
                      const struct hv_node_buffer *node_buffer, size_t max_characters, GString *out)
{
    if (hv_builtin_is_big_number(node_buffer->builtin)) {
        append_big_number(formatter->map, node_buffer, max_characters, out);
    } else if (hv_buffer_is_literal(formatter->map, node_buffer)) {
        append_contents(formatter, node_buffer, max_characters, out);
    } else {
        append_buffer_head(node_buffer, out);
        append_contents(formatter, node_buffer, max_characters, g_string_append_c(out, '('));
        g_string_append_c(out, ')');
    }
}

void hv_append_scalar(const struct hv_formatter *formatter, enum hv_builtin builtin, uint64_t word,
                      GString *out)
{
    if (builtin == HV_BUILTIN_CHAR && !formatter->contents)
        g_string_append(out, "'" HV_ELLIPSIS "'");
    else
        hv_show_scalar(out, builtin, word);
}

void hv_append_node_value(const struct hv_formatter *formatter, const struct hv_node *node,
                          size_t max_characters, GString *out)
{
    const struct hv_map *map = formatter->map;
    if (node->kind == HV_NODE_BUFFER)
        append_contents(formatter, hv_map_get_buffer(map, node), max_characters, out);
    else if (node->kind == HV_NODE_BIG_NUMBER)
        append_big_number(map, hv_map_get_buffer(map, node), max_characters, out);
    else
        hv_append_scalar(formatter, node->builtin, hv_map_get_word(map, node, 0), out);
}

void hv_append_node_string(const struct hv_formatter *formatter, const struct hv_node *cell,
                           uint32_t head_slot, size_t count, size_t max_characters, GString *out)
{
    const struct hv_map *map = formatter->map;
    if (!formatter->contents) {
        g_string_append(out, "\"" HV_ELLIPSIS "\"");
        return;
    }
    g_string_append_c(out, '"');
    gunichar previous = ' ';
    for (size_t i = 0; i < MIN(count, max_characters); i++, head_slot = 0) {
        const struct hv_node *head =
            hv_map_get_node(map, hv_map_get_slot(map, cell, head_slot)->node);
        gunichar character = (gunichar)hv_map_get_word(map, head, 0);
        hv_show_in_string(out, previous, character);
        previous = character;
        cell = hv_map_get_node(map, hv_map_get_slot(map, cell, head_slot + 1)->node);
    }
    g_string_append(out, count > max_characters ? "\"" HV_ELLIPSIS : "\"");
}
