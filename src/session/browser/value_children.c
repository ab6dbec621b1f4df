#include "session/browser/value_children.h"

#include "analysis/common/plain_terms.h"
#include "base/text_format.h"
#include "ghc/types/vector_buffer.h"
#include "session/browser/container_nodes.h"
#include "session/browser/entries.h"
#include "view/text/show_literal.h"

static constexpr size_t MAX_KEY_CHARACTERS = 60;
static constexpr size_t MIN_READ_ENTRY_COUNT = 4096;
static constexpr size_t DUMP_LINE_BYTES = 16;

struct pointer {
    uint64_t word;
    const struct hv_info *frame; /* The stack frame that has it, or nullptr. */
    bool is_srt;
};

static void init_entries(struct hv_value_children *children)
{
    struct hv_container *container = &children->container;
    const struct hv_type_term *type = children->parent.value.type;
    children->kind = HV_CHILDREN_ENTRIES;
    if (container->is_unboxed && type) {
        struct hv_element_type element_type = hv_type_get_element_type(type);
        container->element_bits = element_type.bit_count;
        children->element_type = element_type.builtin;
    }
    GArray *preloaded =
        g_hash_table_lookup(children->capture->entries, GSIZE_TO_POINTER(container->addr));
    if (preloaded) {
        children->entries = g_array_ref(preloaded);
        children->count = preloaded->len;
        return;
    }
    children->entries = g_array_new(false, false, sizeof(struct hv_packed_entry));
    struct hv_container_result result = hv_browser_count_entries(children->capture, container, 0);
    children->count = result.entry_count;
    if (result.status != HV_CONTAINER_COMPLETE ||
        (container->is_unboxed && !container->element_bits)) {
        children->status =
            hv_entries_read(children->capture->reader, container, SIZE_MAX, children->entries);
        children->count = children->entries->len;
    }
}

static void add_pointers(void *data, enum hv_pointer_kind kind, const uint64_t *slots, size_t count,
                         const struct hv_info *frame)
{
    for (size_t i = 0; i < count; i++) {
        struct pointer pointer = {slots[i], frame, kind == HV_POINTER_SRT};
        if (slots[i])
            g_array_append_val((GArray *)data, pointer);
    }
}

void hv_value_children_init(struct hv_value_children *children,
                            const struct hv_browser_capture *capture, struct hv_named_value parent)
{
    struct hv_path_value contents = hv_value_get_contents(capture->reader, parent.value);
    if (!contents.field)
        parent.field_steps = "";
    parent.value = contents;
    *children =
        (struct hv_value_children){capture, parent, .layout = hv_value_get_layout(&contents)};
    if (hv_value_match_container(capture->reader, &contents, children->container_words,
                                 &children->container)) {
        init_entries(children);
    } else if (children->layout) {
        children->count = children->layout->field_count;
    } else if (!contents.field && contents.closure.info->class == HV_CLASS_BYTES) {
        children->kind = HV_CHILDREN_BYTES;
        children->count =
            (hv_byte_array_get_length(&contents.closure) + DUMP_LINE_BYTES - 1) / DUMP_LINE_BYTES;
    } else if (!contents.field) {
        children->kind = HV_CHILDREN_POINTERS;
        if (contents.closure.info->class == HV_CLASS_ARRAY) {
            children->count = hv_closure_get_body(&contents.closure).count;
            return;
        }
        children->pointers = g_array_new(false, false, sizeof(struct pointer));
        hv_closure_visit_stored_pointers(capture->reader, &contents.closure, add_pointers,
                                         children->pointers);
        children->count = children->pointers->len;
    }
}

void hv_value_children_clear(struct hv_value_children *children)
{
    g_clear_pointer(&children->entries, g_array_unref);
    g_clear_pointer(&children->pointers, g_array_unref);
}

/* Entries are read in geometrically growing prefixes, so the first page of any container is fast.
 * A malformed container can have fewer entries than it counts. */
void hv_value_children_load(struct hv_value_children *children, size_t count)
{
    if (children->kind != HV_CHILDREN_ENTRIES || count <= children->entries->len)
        return;
    if (!children->status)
        hv_entries_read(children->capture->reader, &children->container,
                        MAX(4 * count, MIN_READ_ENTRY_COUNT), children->entries);
    if (count > children->entries->len)
        children->status = HV_CONTAINER_MALFORMED;
}

static struct hv_packed_entry get_entry(const struct hv_value_children *children, size_t index)
{
    return index < children->entries->len
               ? g_array_index(children->entries, struct hv_packed_entry, index)
               : (struct hv_packed_entry){};
}

static struct hv_packed_entry read_entry(struct hv_value_children *children, size_t index)
{
    hv_value_children_load(children, index + 1);
    return get_entry(children, index);
}

static struct pointer read_pointer(const struct hv_value_children *children, size_t index)
{
    return children->pointers
               ? g_array_index(children->pointers, struct pointer, index)
               : (struct pointer){
                     hv_closure_get_body(&children->parent.value.closure).words[index]};
}

static struct hv_path_value load_pointer(struct hv_reader *reader, uint64_t pointer,
                                         const struct hv_type_term *type)
{
    struct hv_closure closure;
    return hv_closure_load_value(reader, hv_untag(pointer), &closure)
               ? (struct hv_path_value){}
               : hv_value_get_contents(reader, (struct hv_path_value){closure, .type = type});
}

static struct hv_path_value load_child(const struct hv_value_children *children,
                                       struct hv_reader *reader, size_t index)
{
    const struct hv_path_value *parent = &children->parent.value;
    switch (children->kind) {
    case HV_CHILDREN_FIELDS:
        const struct hv_field *field = &children->layout->fields[index];
        const uint64_t *payload = hv_closure_get_payload(&parent->closure);
        return field->kind == HV_FIELD_POINTER
                   ? load_pointer(reader, payload[field->pointer_index], &field->type)
                   : hv_value_get_contents(
                         reader, (struct hv_path_value){parent->closure, field, &field->type});
    case HV_CHILDREN_ENTRIES:
        struct hv_packed_entry entry = get_entry(children, index);
        uint32_t argument_count = parent->type ? parent->type->argument_count : 0;
        return entry.value_kind == HV_ITEM_POINTER
                   ? load_pointer(reader, entry.value,
                                  argument_count ? &parent->type->arguments[argument_count - 1]
                                                 : nullptr)
                   : (struct hv_path_value){};
    case HV_CHILDREN_POINTERS:
        return load_pointer(reader, read_pointer(children, index).word, nullptr);
    default:
        return (struct hv_path_value){};
    }
}

struct hv_path_value hv_value_children_get_value(struct hv_value_children *children, size_t index)
{
    hv_value_children_load(children, index + 1);
    return load_child(children, children->capture->reader, index);
}

struct hv_row_subject hv_value_children_get_subject(const struct hv_value_children *children,
                                                    struct hv_reader *reader, size_t index)
{
    struct hv_row_subject subject = {.value = load_child(children, reader, index)};
    bool is_array = children->kind == HV_CHILDREN_POINTERS && !children->pointers;
    if (children->kind != HV_CHILDREN_ENTRIES && !is_array) {
        subject.has_other_text = true;
        return subject;
    }
    struct hv_packed_entry entry =
        is_array ? (struct hv_packed_entry){} : get_entry(children, index);
    subject.has_other_text = entry.is_gap;
    if (entry.key_kind == HV_ITEM_POINTER)
        subject.key = load_pointer(reader, entry.key, nullptr);
    else
        subject.unboxed_key =
            (struct hv_scalar){HV_BUILTIN_INT, entry.key_kind ? entry.key : index};
    if (entry.value_kind == HV_ITEM_INT)
        subject.unboxed_value = (struct hv_scalar){HV_BUILTIN_INT, entry.value};
    else if (entry.value_kind == HV_ITEM_BITS && children->element_type)
        subject.unboxed_value = (struct hv_scalar){children->element_type, entry.value};
    else if (entry.value_kind == HV_ITEM_BITS)
        subject.label = entry.value ? "True" : "False";
    return subject;
}

/* Names */

static void name_field(const struct hv_value_children *children, size_t index,
                       GStringChunk *strings, struct hv_value_child *child)
{
    const struct hv_named_value *parent = &children->parent;
    const struct hv_field *field = &children->layout->fields[index];
    const char *position = hv_strings_format(strings, "%zu", index + 1);
    bool is_label_a_step = field->label && g_unichar_isalpha(g_utf8_get_char(field->label));
    child->key = is_label_a_step ? field->label : position;
    child->label = field->label ? field->label : hv_strings_format(strings, "#%s", position);
    child->value.name =
        field->label ? hv_strings_format(strings, "%s.%s", children->layout->name, field->label)
                     : hv_strings_format(strings, "%s#%s", parent->name, position);
    child->value.path = hv_strings_format(strings, "%s/%s", parent->path, child->key);
    child->value.field_steps = hv_strings_format(strings, "%s/%s", parent->field_steps, position);
}

static const char *format_item(const struct hv_value_children *children, enum hv_item_kind kind,
                               uint64_t word, GStringChunk *strings)
{
    enum hv_builtin builtin = children->element_type;
    if (kind == HV_ITEM_POINTER) {
        struct hv_path_value value = load_pointer(children->capture->reader, word, nullptr);
        if (!value.closure.info)
            return "?";
        /* A search by key formats many keys, and most are numbers. */
        builtin = value.field ? HV_BUILTIN_NONE : hv_builtin_classify(value.closure.info);
        if (!hv_builtin_is_scalar(builtin) || value.closure.info->record.has_omitted_words)
            return hv_value_summarize(children->capture, &value, strings);
        word = hv_closure_get_payload(&value.closure)[0];
    }
    g_autoptr(GString) text = g_string_new(nullptr);
    if (kind == HV_ITEM_INT)
        hv_show_signed(text, (int64_t)word);
    else if (builtin == HV_BUILTIN_NONE)
        g_string_append(text, word ? "True" : "False");
    else
        hv_show_scalar(text, builtin, word);
    return g_string_chunk_insert(strings, text->str);
}

static void name_entry(struct hv_value_children *children, size_t index, GStringChunk *strings,
                       struct hv_value_child *child)
{
    const struct hv_named_value *parent = &children->parent;
    struct hv_packed_entry item = read_entry(children, index);
    if (item.value_kind != HV_ITEM_POINTER && item.value_kind != HV_ITEM_NONE)
        child->text = format_item(children, item.value_kind, item.value, strings);

    const char *step = child->key = hv_strings_format(strings, "%zu", index);
    child->label = item.is_gap ? "unevaluated part" : hv_strings_format(strings, "[%zu]", index);
    child->value.name = hv_strings_format(strings, "%s[%zu]", parent->name, index);
    if (item.key_kind != HV_ITEM_NONE) {
        const char *key_text = format_item(children, item.key_kind, item.key, strings);
        child->label =
            hv_strings_move_into(strings, hv_text_truncate(key_text, MAX_KEY_CHARACTERS));
        child->value.name = hv_strings_format(strings, "%s[%s]", parent->name, child->label);
        step = hv_strings_format(strings, "%zu=%x", index, g_str_hash(key_text));
        /* A text that omits part of its key can be that of several entries. */
        if (!strstr(key_text, HV_ELLIPSIS))
            child->key = key_text;
        if (item.key_kind == HV_ITEM_POINTER)
            child->key_path = hv_strings_format(strings, "%s/{%s}", parent->path, step);
    }
    child->value.path = hv_strings_format(strings, "%s/[%s]", parent->path, step);
}

static void name_pointer(const struct hv_value_children *children, size_t index,
                         GStringChunk *strings, struct hv_value_child *child)
{
    const struct hv_named_value *parent = &children->parent;
    struct hv_reader *reader = children->capture->reader;
    bool is_array = !children->pointers;
    struct pointer item = read_pointer(children, index);
    child->key = hv_strings_format(strings, "<%zu>", index);
    child->label = is_array ? hv_strings_format(strings, "[%zu]", index)
                            : hv_strings_format(strings, "#%zu", index + 1);
    child->value.name = hv_strings_format(strings, "%s%s", parent->name, child->label);
    child->value.path = hv_strings_format(strings, "%s/%s", parent->path, child->key);
    if (item.is_srt) {
        child->label = "constants of the code";
    } else if (parent->value.closure.info->record.type == HV_TSO &&
               child->value.value.closure.info) {
        child->label =
            hv_browser_format_name(children->capture, &child->value.value.closure, strings);
    } else if (item.frame) {
        g_autofree char *frame = hv_frame_format_name(reader->program, item.frame);
        child->label = hv_strings_move_into(strings, hv_text_use_plain_terms(frame));
    }
}

static void format_dump_line(const struct hv_closure *array, size_t index, GStringChunk *strings,
                             struct hv_value_child *child)
{
    size_t offset = index * DUMP_LINE_BYTES;
    size_t count = MIN(DUMP_LINE_BYTES, hv_byte_array_get_length(array) - offset);
    const uint8_t *bytes = (const uint8_t *)hv_closure_get_body(array).words + offset;
    char digits[3 * DUMP_LINE_BYTES + 1] = "", characters[DUMP_LINE_BYTES + 1] = "";
    for (size_t i = 0; i < count; i++) {
        g_snprintf(digits + 3 * i, sizeof " ff", " %02x", bytes[i]);
        characters[i] = g_ascii_isprint(bytes[i]) ? (char)bytes[i] : '.';
    }
    child->key = child->label = hv_strings_format(strings, "%08zx", offset);
    child->text = hv_strings_format(strings, "%-*s %s", (int)DUMP_LINE_BYTES, characters, digits);
}

struct hv_value_child hv_value_children_get(struct hv_value_children *children, size_t index,
                                            GStringChunk *strings)
{
    struct hv_value_child child = {
        {hv_value_children_get_value(children, index), .field_steps = ""}};
    if (children->kind == HV_CHILDREN_FIELDS)
        name_field(children, index, strings, &child);
    else if (children->kind == HV_CHILDREN_ENTRIES)
        name_entry(children, index, strings, &child);
    else if (children->kind == HV_CHILDREN_BYTES)
        format_dump_line(&children->parent.value.closure, index, strings, &child);
    else
        name_pointer(children, index, strings, &child);
    if (!child.value.value.closure.info && !child.text)
        child.text = "missing from the source";
    return child;
}

/* Steps */

static bool has_key_hash(struct hv_value_children *children, size_t index, unsigned hash)
{
    struct hv_packed_entry item = read_entry(children, index);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    return item.key_kind &&
           g_str_hash(format_item(children, item.key_kind, item.key, strings)) == hash;
}

/* Searches outwards from `index`, since an update usually moves an entry by few positions. */
static size_t find_entry(struct hv_value_children *children, size_t index, unsigned hash)
{
    index = MIN(index, children->count);
    for (size_t distance = 0; distance <= children->count; distance++) {
        if (index + distance < children->count && has_key_hash(children, index + distance, hash))
            return index + distance;
        if (distance && distance <= index && has_key_hash(children, index - distance, hash))
            return index - distance;
    }
    return SIZE_MAX;
}

/* Returns SIZE_MAX if `step` names no child. */
static size_t find_child(struct hv_value_children *children, const char *step)
{
    if (children->kind == HV_CHILDREN_FIELDS) {
        const struct hv_field *field =
            children->layout ? hv_constructor_layout_find_field(children->layout, step) : nullptr;
        return field ? (size_t)(field - children->layout->fields) : SIZE_MAX;
    }
    if (!strchr(children->kind == HV_CHILDREN_ENTRIES ? "[{" : "<", *step))
        return SIZE_MAX;
    char *end;
    size_t index = g_ascii_strtoull(step + 1, &end, 10);
    if (*end == '=' && children->kind == HV_CHILDREN_ENTRIES)
        return find_entry(children, index, g_ascii_strtoull(end + 1, nullptr, 16));
    return index < children->count ? index : SIZE_MAX;
}

const struct hv_container *hv_value_children_get_container(const struct hv_value_children *children)
{
    return children->kind == HV_CHILDREN_ENTRIES ? &children->container : nullptr;
}

static struct hv_path_value load_node(const struct hv_value_children *children,
                                      struct hv_container_node_position position)
{
    struct hv_reader *reader = children->capture->reader;
    hv_addr node = hv_container_find_node(reader, &children->container, position);
    return load_pointer(reader, node, children->parent.value.type);
}

struct hv_error *hv_value_children_find(struct hv_value_children *children, const char *step,
                                        GStringChunk *strings, struct hv_named_value *out)
{
    size_t index = find_child(children, step);
    struct hv_named_value child = index == SIZE_MAX
                                      ? (struct hv_named_value){}
                                      : hv_value_children_get(children, index, strings).value;
    if (index != SIZE_MAX && *step == '{') {
        struct hv_packed_entry item = read_entry(children, index);
        child.value = load_pointer(children->capture->reader,
                                   item.key_kind == HV_ITEM_POINTER ? item.key : 0, nullptr);
        child.name = hv_strings_format(strings, "key of %s", child.name);
    }
    const char *height = strchr(step, '^');
    if (index != SIZE_MAX && height && hv_value_children_get_container(children)) {
        child.value = load_node(children, (struct hv_container_node_position){
                                              index, g_ascii_strtoull(height + 1, nullptr, 10)});
        child.name = hv_strings_format(strings, "node of %s", child.name);
    }
    if (!child.value.closure.info)
        return hv_error_new(HV_NOT_FOUND, "%s has no %s %s in this capture", children->parent.name,
                            strchr("[{<", *step) ? "entry" : "field", step);
    *out = child;
    return nullptr;
}
