/* A depth-first traversal with an explicit stack. */
#include "session/browser/value_indexer.h"

#include "analysis/common/buffers.h"
#include "analysis/common/children.h"
#include "analysis/selector/string_value.h"
#include "base/hash.h"
#include "ghc/closure/variable.h"
#include "ghc/types/boxed_field.h"
#include "ghc/types/layouts.h"
#include "ghc/types/vector_buffer.h"
#include "session/browser/document_builder.h"
#include "session/browser/value.h"
#include "view/text/node_format.h"
#include "view/text/show_literal.h"

static constexpr uint64_t STEPS_PER_CALL = 4096;
static constexpr uint32_t BYTES_PER_STEP = 16;
/** A larger container is indexed through its subtrees, so that the row can be suspended. */
static constexpr uint64_t MAX_ITERATED_CLOSURE_COUNT = 4096;
static constexpr uint32_t MAX_PRIVATE_REFERRER_COUNT = 8;
static constexpr size_t MAX_BIG_NUMBER_BYTES = 4096;

/* A long string is indexed in chunks, each followed by enough of the next for any filter. */
static constexpr size_t OVERLAP_BYTES = 4 * HV_MAX_FILTER_CHARACTERS;
/** A buffer is split at multiples of this, so that overlapping slices have common chunks. */
static constexpr size_t BUFFER_CHUNK_BYTES = 4096;
static constexpr size_t MAX_CHUNK_CELL_COUNT = 4096;
/** A String is split by the hash of a cell's address, so that Strings with a common tail also have
 *  common chunks. */
static constexpr size_t MEAN_CHUNK_CELL_COUNT = 256;

/* How far the traversal continues from a closure. Up to PREVIEW_RANGE, each cell of a list reduces
 * it by 1, and each level of nesting by LEVEL_COST. */
static constexpr uint8_t FULL_RANGE = UINT8_MAX;
static constexpr uint8_t CONTENTS_RANGE = UINT8_MAX - 1;  /* Inside a variable. */
static constexpr uint8_t IMMUTABLE_RANGE = UINT8_MAX - 2; /* A variable gets PREVIEW_RANGE. */
static constexpr uint8_t PREVIEW_RANGE = 12;
static constexpr uint8_t LEVEL_COST = 3;
static constexpr uint8_t PEER_RANGE = LEVEL_COST + 1; /* A closure and its fields. */
static constexpr uint64_t PREVIEW_ENTRY_COUNT = 4;
static constexpr size_t PREVIEW_BYTES = 256;

enum shape : uint8_t {
    UNCLASSIFIED,
    SCALAR,
    BUFFER,
    CONS,
    CONTAINER,
    CONSTRUCTOR,
    VARIABLE,
    ARRAY,
    CODE,
    OPAQUE,
};

/** What is derived from an info table. */
struct rule {
    enum shape shape;
    uint8_t builtin;
    uint32_t name_document;
};

/** The same for a constructor layout. */
struct layout_rule {
    uint32_t name_document, fields_document;
    bool is_container;
    struct hv_boxed_constructor box; /* Its `builtin` is HV_BUILTIN_NONE if it is unset. */
};

struct item {
    uint64_t pointer;
    const struct hv_type_term *type;
    uint8_t range; /* 0 marks the end of a subvalue. */
};

struct hv_value_indexer {
    const struct hv_browser_capture *capture;
    const struct hv_info *row_info;
    struct hv_document_builder *builder;
    struct rule *rules; /* By the index of an info table. */
    uint32_t rule_count;
    GHashTable *layout_rules;
    GHashTable *opaque_documents; /* By address. */

    uint32_t row;
    struct item *stack;
    size_t item_count, capacity;
    GArray *buffers; /* The rest of each long hv_buffer. They precede the stack. */
    uint64_t step_count;

    struct hv_char_cursor characters;
    struct hv_pointer_resolver resolver;
};

struct hv_value_indexer *hv_value_indexer_new(const struct hv_browser_capture *capture,
                                              const struct hv_info *row_info,
                                              struct hv_documents *documents)
{
    struct hv_program *program = capture->heap->program;
    struct hv_value_indexer *indexer = g_new0(struct hv_value_indexer, 1);
    indexer->capture = capture;
    indexer->row_info = row_info;
    indexer->builder = hv_document_builder_new(documents);
    indexer->rule_count = program->infos->len;
    indexer->rules = g_new0(struct rule, indexer->rule_count);
    indexer->layout_rules = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    indexer->opaque_documents = g_hash_table_new(nullptr, nullptr);
    indexer->buffers = g_array_new(false, false, sizeof(struct hv_buffer));
    indexer->resolver.reader = indexer->characters.reader = hv_reader_new(program);
    indexer->resolver.live = capture->scope->live;
    return indexer;
}

void hv_value_indexer_free(struct hv_value_indexer *indexer)
{
    if (!indexer)
        return;
    hv_document_builder_free(indexer->builder);
    g_free(indexer->rules);
    g_hash_table_unref(indexer->layout_rules);
    g_hash_table_unref(indexer->opaque_documents);
    g_free(indexer->stack);
    g_array_unref(indexer->buffers);
    g_free(indexer->resolver.reader);
    g_free(indexer);
}

struct hv_reader *hv_value_indexer_get_reader(const struct hv_value_indexer *indexer)
{
    return indexer->resolver.reader;
}

/* Names */

static void add_link(struct hv_value_indexer *indexer, uint32_t document)
{
    hv_document_builder_add_link(indexer->builder, document);
}

static void add_name(struct hv_value_indexer *indexer, const char *name)
{
    add_link(indexer, hv_document_builder_intern_name(indexer->builder, name));
}

static uint32_t intern_field_names(struct hv_value_indexer *indexer,
                                   const struct hv_constructor_layout *layout)
{
    g_autoptr(GString) names = g_string_new(nullptr);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct hv_field *field = &layout->fields[i];
        if (field->label)
            g_string_append_printf(names, "%s" HV_TOKEN_SEPARATOR, field->label);
        for (uint32_t j = 0; j < field->newtype_count; j++)
            g_string_append_printf(names, "%s" HV_TOKEN_SEPARATOR, field->newtypes[j]);
    }
    return hv_document_builder_intern_name(indexer->builder, names->len ? names->str : nullptr);
}

static const struct layout_rule *get_layout_rule(struct hv_value_indexer *indexer,
                                                 const struct hv_constructor_layout *layout)
{
    struct layout_rule *rule = g_hash_table_lookup(indexer->layout_rules, layout);
    if (G_LIKELY(rule))
        return rule;
    rule = g_new0(struct layout_rule, 1);
    g_hash_table_insert(indexer->layout_rules, (void *)layout, rule);
    if (hv_boxed_constructor_init(layout, &rule->box))
        rule->is_container = hv_info_is_container(&rule->box.info);
    else
        rule->box.builtin = HV_BUILTIN_NONE;
    rule->name_document = hv_document_builder_intern_name(indexer->builder, layout->name);
    rule->fields_document = intern_field_names(indexer, layout);
    return rule;
}

static enum shape get_shape(const struct hv_info *info, enum hv_builtin builtin)
{
    if (info->record.has_omitted_words || builtin == HV_BUILTIN_DICTIONARY)
        return OPAQUE;
    if (hv_builtin_is_scalar(builtin))
        return SCALAR;
    if (hv_builtin_has_buffer(builtin) || info->class == HV_CLASS_BYTES)
        return BUFFER;
    if (builtin == HV_BUILTIN_CONS)
        return CONS;
    if (info->class == HV_CLASS_CONSTRUCTOR)
        return builtin != HV_BUILTIN_NIL && hv_info_is_container(info) ? CONTAINER : CONSTRUCTOR;
    if (hv_info_is_variable(info))
        return VARIABLE;
    return info->class == HV_CLASS_ARRAY ? ARRAY : hv_info_is_code(info) ? CODE : OPAQUE;
}

/* Returns the names that the name column or the text form has for a closure, as a new string. */
static char *format_names(struct hv_reader *reader, const struct hv_closure *closure,
                          enum shape shape)
{
    const struct hv_info *info = closure->info;
    if (shape == CONSTRUCTOR)
        return g_strdup(hv_info_is_variable_box(info) && g_str_equal(info->name, "STRef")
                            ? "IORef STRef"
                            : info->name);
    if (info->class == HV_CLASS_CONSTRUCTOR && shape != OPAQUE)
        return nullptr;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    struct hv_label label = hv_label_make(reader, closure, strings);
    g_autofree char *name = hv_label_format_name(reader, &label);
    return g_strjoin(HV_TOKEN_SEPARATOR, name, hv_type_get_primitive_name(info->record.type),
                     nullptr);
}

static struct rule create_rule(struct hv_value_indexer *indexer, const struct hv_closure *closure)
{
    enum hv_builtin builtin = hv_builtin_classify(closure->info);
    enum shape shape = get_shape(closure->info, builtin);
    g_autofree char *names =
        shape == OPAQUE ? nullptr : format_names(indexer->resolver.reader, closure, shape);
    return (struct rule){shape, builtin, hv_document_builder_intern_name(indexer->builder, names)};
}

HV_INLINE struct rule get_rule(struct hv_value_indexer *indexer, const struct hv_closure *closure)
{
    uint32_t index = closure->info->index;
    if (G_UNLIKELY(index >= indexer->rule_count))
        return create_rule(indexer, closure);
    if (G_UNLIKELY(indexer->rules[index].shape == UNCLASSIFIED))
        indexer->rules[index] = create_rule(indexer, closure);
    return indexer->rules[index];
}

/* The contents of one closure */

HV_INLINE void push_item(struct hv_value_indexer *indexer, struct item item)
{
    if (G_UNLIKELY(indexer->item_count == indexer->capacity)) {
        indexer->capacity = MAX(2 * indexer->capacity, 256);
        indexer->stack = g_renew(struct item, indexer->stack, indexer->capacity);
    }
    indexer->stack[indexer->item_count++] = item;
}

HV_INLINE void push_pointer(struct hv_value_indexer *indexer, uint64_t pointer,
                            const struct hv_type_term *type, uint8_t range)
{
    const struct hv_reader *reader = indexer->resolver.reader;
    hv_reader_prefetch(reader, pointer);
    hv_live_prefetch_id(indexer->resolver.live, pointer);
    if (range && pointer)
        push_item(indexer, (struct item){pointer, type, range});
}

static uint8_t reduce_range(uint8_t range, uint8_t cost)
{
    return range > PREVIEW_RANGE ? range : range - MIN(range, cost);
}

/* Returns the range of the contents of a variable that has `range`. */
static uint8_t get_contents_range(uint8_t range)
{
    return range >= CONTENTS_RANGE    ? CONTENTS_RANGE
           : range == IMMUTABLE_RANGE ? PREVIEW_RANGE
                                      : reduce_range(range, 1);
}

static void add_scalar(struct hv_value_indexer *indexer, enum hv_builtin builtin, uint64_t word)
{
    if (!builtin)
        return;
    hv_show_scalar(hv_document_builder_begin_token(indexer->builder), builtin, word);
    hv_document_builder_end_token(indexer->builder);
}

static void add_big_number(struct hv_value_indexer *indexer, const struct hv_buffer *magnitude,
                           bool is_negative)
{
    g_autoptr(GString) bytes = g_string_new(nullptr);
    if (magnitude->size_bytes > MAX_BIG_NUMBER_BYTES ||
        !hv_buffer_append(indexer->resolver.reader, magnitude, SIZE_MAX, bytes)) {
        add_link(indexer, HV_OTHER_TEXT_DOCUMENT);
        return;
    }
    GString *token = hv_document_builder_begin_token(indexer->builder);
    hv_show_magnitude(g_string_append(token, is_negative ? "-" : ""), bytes->str,
                      bytes->len / sizeof(uint64_t));
    hv_document_builder_end_token(indexer->builder);
}

/* Adds the first `max_bytes` of `buffer`, followed by the start of the lazy string `tail` unless
 * that is nullptr. */
static void add_bytes(struct hv_value_indexer *indexer, const struct hv_buffer *buffer,
                      size_t max_bytes, const struct hv_closure *tail)
{
    GString *token = hv_document_builder_begin_token(indexer->builder);
    if (hv_buffer_append(indexer->resolver.reader, buffer, max_bytes, token) && tail) {
        g_autoptr(GString) overlap = g_string_new(nullptr);
        hv_string_value_read(&indexer->characters, *tail, get_rule(indexer, tail).builtin,
                             OVERLAP_BYTES, overlap);
        g_string_append_len(token, overlap->str, (gssize)overlap->len);
    }
    hv_document_builder_end_token(indexer->builder);
    indexer->step_count += MIN(buffer->size_bytes, max_bytes) / BYTES_PER_STEP;
}

static void drop_bytes(struct hv_buffer *buffer, size_t size_bytes)
{
    buffer->addr += size_bytes;
    buffer->size_bytes -= size_bytes;
}

/* The memo key has no range, so it differs from that of any closure. */
static void add_full_chunk(struct hv_value_indexer *indexer, const struct hv_buffer *buffer)
{
    uint64_t memo_key = buffer->addr + buffer->encoding;
    if (!hv_document_builder_visit_value(indexer->builder, memo_key))
        return;
    hv_document_builder_begin_value(indexer->builder, memo_key, true);
    add_bytes(indexer, buffer, BUFFER_CHUNK_BYTES + OVERLAP_BYTES, nullptr);
    hv_document_builder_end_value(indexer->builder);
}

static void continue_long_buffer(struct hv_value_indexer *indexer)
{
    GArray *buffers = indexer->buffers;
    struct hv_buffer *buffer = &g_array_index(buffers, struct hv_buffer, buffers->len - 1);
    size_t chunk_bytes = BUFFER_CHUNK_BYTES - buffer->addr % BUFFER_CHUNK_BYTES;
    bool is_last = buffer->size_bytes <= chunk_bytes + OVERLAP_BYTES;
    if (is_last || chunk_bytes < BUFFER_CHUNK_BYTES)
        add_bytes(indexer, buffer, chunk_bytes + OVERLAP_BYTES, nullptr);
    else
        add_full_chunk(indexer, buffer);
    if (is_last)
        g_array_set_size(buffers, buffers->len - 1);
    else
        drop_bytes(buffer, chunk_bytes);
}

static void add_buffer(struct hv_value_indexer *indexer, const struct hv_closure *closure,
                       enum hv_builtin builtin, uint8_t range)
{
    struct hv_buffer buffer;
    if (!hv_buffer_decode(indexer->resolver.reader, closure, builtin, &buffer))
        return;
    if (hv_builtin_is_big_number(builtin)) {
        add_big_number(indexer, &buffer, builtin == HV_BUILTIN_BIG_NEGATIVE);
        return;
    }
    if (!builtin)
        add_scalar(indexer, HV_BUILTIN_INT, buffer.length);
    if (range <= PREVIEW_RANGE && buffer.size_bytes > PREVIEW_BYTES) {
        add_bytes(indexer, &buffer, PREVIEW_BYTES, nullptr);
        return;
    }
    bool is_long = buffer.size_bytes > BUFFER_CHUNK_BYTES;
    if (is_long) {
        g_array_append_val(indexer->buffers, buffer);
        drop_bytes(&buffer, buffer.size_bytes - OVERLAP_BYTES);
    }
    struct hv_closure tail;
    bool has_tail = hv_builtin_is_chunk(builtin) &&
                    hv_child_load(&indexer->resolver, hv_closure_get_payload(closure)[1], &tail);
    if (has_tail)
        push_pointer(indexer, tail.addr, nullptr, range);
    if (has_tail || !is_long)
        add_bytes(indexer, &buffer, SIZE_MAX, has_tail ? &tail : nullptr);
}

/* Returns false unless `list` is a cell with an evaluated Char. Then it advances `list`. Unlike
 * hv_char_cursor_next(), this caches the static closures of characters. */
HV_INLINE bool read_character(struct hv_value_indexer *indexer, uint64_t *list, gunichar *out)
{
    struct hv_closure cell, head;
    if (!hv_child_load(&indexer->resolver, *list, &cell) ||
        get_rule(indexer, &cell).shape != CONS ||
        !hv_child_load(&indexer->resolver, hv_closure_get_payload(&cell)[0], &head) ||
        get_rule(indexer, &head).builtin != HV_BUILTIN_CHAR)
        return false;
    *out = (gunichar)hv_closure_get_payload(&head)[0];
    *list = hv_closure_get_payload(&cell)[1];
    return true;
}

/* Returns the rest of `list`. */
static uint64_t append_characters(struct hv_value_indexer *indexer, uint64_t list, bool is_overlap,
                                  GString *token)
{
    size_t max_count = is_overlap ? HV_MAX_FILTER_CHARACTERS : MAX_CHUNK_CELL_COUNT;
    gunichar character;
    for (size_t i = 0; i < max_count && read_character(indexer, &list, &character); i++) {
        if (G_LIKELY(character <= 127))
            g_string_append_c(token, (char)character);
        else
            g_string_append_unichar(token, character);
        indexer->step_count++;
        if (!is_overlap && hv_hash_combine(0, list) % MEAN_CHUNK_CELL_COUNT == 0)
            break;
    }
    return list;
}

static void add_cons(struct hv_value_indexer *indexer, const struct hv_closure *cell, uint8_t range)
{
    if (!read_character(indexer, &(uint64_t){cell->addr}, &(gunichar){})) {
        const uint64_t *fields = hv_closure_get_payload(cell);
        push_pointer(indexer, fields[1], nullptr, reduce_range(range, 1));
        push_pointer(indexer, fields[0], nullptr, reduce_range(range, 1));
        return;
    }
    GString *token = hv_document_builder_begin_token(indexer->builder);
    uint64_t rest = append_characters(indexer, cell->addr, false, token);
    append_characters(indexer, rest, true, token);
    hv_document_builder_end_token(indexer->builder);
    push_pointer(indexer, rest, nullptr, range);
}

/* A thread, a weak pointer or a dictionary has only the text that its own row would show. */
static void add_opaque(struct hv_value_indexer *indexer, const struct hv_closure *closure)
{
    constexpr uint64_t FORMATTING_STEP_COUNT = 200;
    struct hv_reader *reader = indexer->resolver.reader;
    void *document =
        g_hash_table_lookup(indexer->opaque_documents, GSIZE_TO_POINTER(closure->addr));
    if (!document) {
        g_autofree char *names = format_names(reader, closure, OPAQUE);
        g_autofree char *summary = hv_value_format_line(reader, &(struct hv_path_value){*closure});
        g_autofree char *text = g_strjoin(HV_TOKEN_SEPARATOR, names, summary, nullptr);
        document = GUINT_TO_POINTER(hv_document_builder_intern_name(indexer->builder, text));
        g_hash_table_insert(indexer->opaque_documents, GSIZE_TO_POINTER(closure->addr), document);
        indexer->step_count += FORMATTING_STEP_COUNT;
    }
    add_link(indexer, GPOINTER_TO_UINT(document));
}

struct visit {
    struct hv_value_indexer *indexer;
    uint8_t range;
    uint64_t remaining_count;
    enum hv_builtin element_type;
};

static struct visit start_visit(struct hv_value_indexer *indexer, uint8_t range)
{
    return (struct visit){indexer, reduce_range(range, LEVEL_COST),
                          range > PREVIEW_RANGE ? UINT64_MAX : PREVIEW_ENTRY_COUNT};
}

static void push_slots(void *data, enum hv_pointer_kind kind, const uint64_t *slots, size_t count,
                       const struct hv_info *)
{
    const struct visit *visit = data;
    for (size_t i = hv_pointer_is_data(kind) ? MIN(count, visit->remaining_count) : 0; i-- > 0;)
        push_pointer(visit->indexer, slots[i], nullptr, visit->range);
}

static void add_entry_item(const struct visit *visit, struct hv_item item)
{
    if (item.kind == HV_ITEM_POINTER)
        push_pointer(visit->indexer, item.word, nullptr, visit->range);
    else if (item.kind == HV_ITEM_BITS && !visit->element_type)
        add_name(visit->indexer, item.word ? "True" : "False");
    else if (item.kind != HV_ITEM_NONE)
        add_scalar(visit->indexer, item.kind == HV_ITEM_INT ? HV_BUILTIN_INT : visit->element_type,
                   item.word);
}

static bool add_entry(void *data, const struct hv_container_entry *entry)
{
    struct visit *visit = data;
    add_entry_item(visit, entry->key);
    add_entry_item(visit, entry->value);
    visit->indexer->step_count++;
    return --visit->remaining_count;
}

/* Returns false if the container is too large. */
static bool add_entries(struct hv_value_indexer *indexer, struct hv_container *container,
                        const struct hv_type_term *type, uint8_t range)
{
    add_name(indexer, container->name);
    add_name(indexer, container->from_list);
    struct visit visit = start_visit(indexer, range);
    if (container->is_unboxed && type) {
        struct hv_element_type element_type = hv_type_get_element_type(type);
        container->element_bits = element_type.bit_count;
        visit.element_type = element_type.builtin;
    }
    size_t item_count = indexer->item_count;
    for (size_t i = 0; container->has_slice && i < G_N_ELEMENTS(container->slice.bounds); i++)
        push_pointer(indexer, container->slice.bounds[i], nullptr, visit.range);
    struct hv_container_reader reader = {indexer->resolver.reader,
                                         container->has_slice ? 0 : MAX_ITERATED_CLOSURE_COUNT};
    if (hv_container_iterate(&reader, container, add_entry, &visit).status !=
            HV_CONTAINER_TRUNCATED ||
        !visit.remaining_count)
        return true;
    indexer->item_count = item_count;
    return false;
}

static void add_primitive(struct hv_value_indexer *indexer, const struct hv_field *field,
                          const uint64_t *payload)
{
    static const enum hv_builtin builtins[HV_PRIMITIVE_COUNT] = {
        [HV_PRIMITIVE_INT8... HV_PRIMITIVE_INT64] = HV_BUILTIN_INT64,
        [HV_PRIMITIVE_WORD8... HV_PRIMITIVE_WORD64] = HV_BUILTIN_WORD64,
        [HV_PRIMITIVE_FLOAT] = HV_BUILTIN_FLOAT,
        [HV_PRIMITIVE_DOUBLE] = HV_BUILTIN_DOUBLE,
        [HV_PRIMITIVE_CHAR] = HV_BUILTIN_CHAR,
        [HV_PRIMITIVE_ADDRESS] = HV_BUILTIN_WORD64,
    };
    add_scalar(indexer, builtins[field->primitive], hv_field_read_primitive(field, payload));
}

// NOLINTBEGIN(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the nesting of unpacked fields.
static void add_fields(struct hv_value_indexer *indexer, const struct hv_constructor_layout *layout,
                       const uint64_t *payload, uint8_t range);

static void add_field(struct hv_value_indexer *indexer, const struct hv_field *field,
                      const uint64_t *payload, uint8_t range)
{
    if (field->kind == HV_FIELD_POINTER)
        push_pointer(indexer, payload[field->pointer_index], &field->type, range);
    else if (field->kind == HV_FIELD_PRIMITIVE)
        add_primitive(indexer, field, payload);
    const struct hv_constructor_layout *layout = hv_field_get_constructor(field, payload);
    if (!layout)
        return;
    const struct layout_rule *rule = get_layout_rule(indexer, layout);
    uint64_t words[HV_MAX_BOXED_WORDS];
    struct hv_container container;
    if (hv_builtin_is_scalar(rule->box.builtin) && layout->field_count) {
        add_primitive(indexer, layout->fields, payload);
    } else if (hv_builtin_has_buffer(rule->box.builtin)) {
        struct hv_closure boxed = hv_boxed_constructor_load(&rule->box, payload, words);
        add_buffer(indexer, &boxed, rule->box.builtin, range);
    } else if (!rule->is_container ||
               !hv_field_match_container(&(struct hv_container_reader){indexer->resolver.reader},
                                         field, payload, words, &container) ||
               !add_entries(indexer, &container, &field->type, range)) {
        add_link(indexer, rule->name_document);
        add_fields(indexer, layout, payload, range);
    }
}

static void add_fields(struct hv_value_indexer *indexer, const struct hv_constructor_layout *layout,
                       const uint64_t *payload, uint8_t range)
{
    add_link(indexer, get_layout_rule(indexer, layout)->fields_document);
    for (uint32_t i = layout->field_count; i-- > 0;)
        add_field(indexer, &layout->fields[i], payload, range);
    for (uint32_t i = 0; i < layout->dictionary_count; i++)
        add_field(indexer, &layout->dictionaries[i], payload, range);
}
// NOLINTEND(misc-no-recursion)

static void push_children(struct hv_value_indexer *indexer, const struct hv_closure *closure,
                          uint8_t range)
{
    struct visit visit = start_visit(indexer, range);
    if (closure->info->class != HV_CLASS_ARRAY)
        visit.remaining_count = UINT64_MAX;
    hv_closure_visit_stored_pointers(indexer->resolver.reader, closure, push_slots, &visit);
}

static void add_words(struct hv_value_indexer *indexer, const struct hv_closure *closure)
{
    const struct hv_info_record *record = &closure->info->record;
    for (uint32_t i = 0; closure->info->size_words && !record->nullary && i < record->nptrs; i++)
        add_scalar(indexer, HV_BUILTIN_INT, hv_closure_get_payload(closure)[record->ptrs + i]);
}

static void add_constructor(struct hv_value_indexer *indexer, const struct hv_closure *closure,
                            uint8_t range)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(closure->info);
    if (layout) {
        add_fields(indexer, layout, hv_closure_get_payload(closure),
                   reduce_range(range, LEVEL_COST));
        return;
    }
    push_children(indexer, closure, range);
    add_words(indexer, closure);
}

static void add_closure(struct hv_value_indexer *indexer, const struct hv_closure *closure,
                        struct rule rule, const struct hv_type_term *type, uint8_t range)
{
    struct hv_container container;
    switch (rule.shape) {
    case BUFFER:
        add_buffer(indexer, closure, rule.builtin, range);
        break;
    case CONS:
        add_cons(indexer, closure, range);
        break;
    case CONTAINER:
        if (!hv_container_match(&(struct hv_container_reader){indexer->resolver.reader},
                                closure->addr, &container)) {
            add_name(indexer, closure->info->name);
            add_constructor(indexer, closure, range);
        } else if (!add_entries(indexer, &container, type, range)) {
            push_children(indexer, closure, range);
        }
        break;
    case CONSTRUCTOR:
        add_constructor(indexer, closure, range);
        break;
    case VARIABLE:
        push_pointer(indexer, hv_variable_get_contents(closure), nullptr,
                     get_contents_range(range));
        break;
    case ARRAY:
        add_scalar(indexer, HV_BUILTIN_INT, hv_closure_get_body(closure).count);
        push_children(indexer, closure, range);
        break;
    default:
        push_children(indexer, closure, MIN(range, PREVIEW_RANGE));
        add_words(indexer, closure);
    }
}

/* The traversal */

/* Identifies a subvalue. The elements of an unboxed vector depend on whether its type is known. */
static uint64_t make_memo_key(const struct hv_closure *closure, const struct item *item)
{
    return closure->addr | (uint64_t)item->range << 56 | (uint64_t)(item->type != nullptr) << 55;
}

/* Returns the range of a closure that has several referrers. */
static uint8_t get_shared_range(const struct hv_value_indexer *indexer, const struct hv_info *info,
                                uint32_t referrer_count, uint8_t range)
{
    if (range == CONTENTS_RANGE && hv_value_is_peer(info, referrer_count, indexer->row_info))
        return PEER_RANGE;
    return referrer_count > MAX_PRIVATE_REFERRER_COUNT ? MIN(range, IMMUTABLE_RANGE) : range;
}

static void visit_item(struct hv_value_indexer *indexer, struct item item)
{
    struct hv_closure closure;
    if (!hv_child_load(&indexer->resolver, item.pointer, &closure))
        return;
    struct rule rule = get_rule(indexer, &closure);
    if (rule.shape == SCALAR) {
        add_scalar(indexer, rule.builtin, hv_closure_get_payload(&closure)[0]);
        return;
    }
    if (rule.shape == OPAQUE) {
        add_opaque(indexer, &closure);
        return;
    }
    if (rule.builtin == HV_BUILTIN_NIL) {
        add_link(indexer, rule.name_document);
        return;
    }
    /* The referrers of other closures are of no consequence. */
    uint32_t referrer_count =
        rule.shape == CONSTRUCTOR || rule.shape == VARIABLE
            ? hv_browser_capture_count_referrers(indexer->capture, closure.addr)
            : 0;
    if (referrer_count > 1)
        item.range = get_shared_range(indexer, closure.info, referrer_count, item.range);
    uint64_t memo_key = make_memo_key(&closure, &item);
    if (!hv_document_builder_visit_value(indexer->builder, memo_key))
        return;
    /* The last child of a closure is part of its subvalue, so that a list has few. */
    bool is_last_child = indexer->item_count && !indexer->stack[indexer->item_count - 1].range;
    if (!is_last_child || referrer_count > 1 || rule.shape == BUFFER ||
        hv_document_builder_is_value_large(indexer->builder)) {
        hv_document_builder_begin_value(indexer->builder, memo_key, referrer_count > 1);
        push_item(indexer, (struct item){});
    }
    add_link(indexer, rule.name_document);
    add_closure(indexer, &closure, rule, item.type, item.range);
}

static void add_value(struct hv_value_indexer *indexer, const struct hv_path_value *value)
{
    if (value->field)
        add_field(indexer, value->field, hv_closure_get_payload(&value->closure), FULL_RANGE);
    else if (value->closure.info)
        push_pointer(indexer, value->closure.addr, value->type, FULL_RANGE);
}

void hv_value_indexer_start_row(struct hv_value_indexer *indexer, uint32_t row,
                                const struct hv_row_subject *subject)
{
    indexer->row = row;
    if (subject->label) {
        g_string_append(hv_document_builder_begin_token(indexer->builder), subject->label);
        hv_document_builder_end_token(indexer->builder);
    }
    if (subject->has_other_text)
        add_link(indexer, HV_OTHER_TEXT_DOCUMENT);
    add_value(indexer, &subject->value);
    add_value(indexer, &subject->key);
    add_scalar(indexer, subject->unboxed_key.builtin, subject->unboxed_key.word);
    add_scalar(indexer, subject->unboxed_value.builtin, subject->unboxed_value.word);
}

static void run_step(struct hv_value_indexer *indexer)
{
    if (G_UNLIKELY(indexer->buffers->len)) {
        continue_long_buffer(indexer);
        return;
    }
    struct item item = indexer->stack[--indexer->item_count];
    if (item.range)
        visit_item(indexer, item);
    else
        hv_document_builder_end_value(indexer->builder);
}

bool hv_value_indexer_continue_row(struct hv_value_indexer *indexer)
{
    for (indexer->step_count = 0; indexer->item_count || indexer->buffers->len;
         indexer->step_count++) {
        if (indexer->step_count >= STEPS_PER_CALL)
            return false;
        run_step(indexer);
    }
    hv_document_builder_end_row(indexer->builder, indexer->row);
    return true;
}
