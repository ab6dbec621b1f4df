#include "analysis/common/label.h"

#include "analysis/common/plain_terms.h"
#include "ghc/closure/thread.h"
#include "ghc/names/mangling.h"

const char *hv_strings_move_into(GStringChunk *strings, char *text)
{
    g_autofree char *owned = text;
    return owned ? g_string_chunk_insert_const(strings, owned) : nullptr;
}

char *hv_referring_field_format(struct hv_referring_field field)
{
    return field.is_significant
               ? g_strconcat(g_ascii_isdigit(*field.name) ? "#" : "", field.name, nullptr)
               : nullptr;
}

char *hv_referring_field_prefix_key(struct hv_referring_field field, const char *key)
{
    g_autofree char *name = hv_referring_field_format(field);
    return name ? g_strconcat(name, ": ", key, nullptr) : g_strdup(key);
}

bool hv_module_is_library(const char *name)
{
    static const char *const prefixes[] = {"GHC.", "Data.", "Control.", "System.", "Foreign."};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

bool hv_origin_is_user_code(const struct hv_origin *origin)
{
    return origin && origin->module &&
           (!hv_module_is_library(origin->module) || g_strcmp0(origin->package, "main") == 0);
}

/* Symbols and DWARF locate the code of an info table. That is the allocation site of a thunk or
 * function, but only the declaration of a constructor. */
static const struct hv_origin *find_allocation_site(struct hv_reader *reader,
                                                    const struct hv_closure *closure)
{
    if (!hv_reader_is_in_heap(reader, closure->addr))
        return hv_names_find_static(reader->program->names, closure->addr);
    const struct hv_origin *origin = hv_closure_find_origin(reader->program, closure);
    bool is_recorded =
        origin && (origin->source == HV_ORIGIN_IPE || origin->source == HV_ORIGIN_COST_CENTRE);
    return is_recorded || hv_info_is_compiled(closure->info) ? origin : nullptr;
}

static char *format_thread_name(struct hv_reader *reader, const struct hv_closure *closure)
{
    if (closure->info->record.type != HV_TSO)
        return nullptr;
    uint64_t id = hv_thread_decode(reader, closure).id;
    g_autofree char *label = hv_thread_read_label(reader, closure);
    return label ? g_strdup_printf("thread %" PRIu64 " (%s)", id, label)
                 : g_strdup_printf("thread %" PRIu64, id);
}

struct hv_label hv_label_make(struct hv_reader *reader, const struct hv_closure *closure,
                              GStringChunk *strings)
{
    const struct hv_origin *origin = find_allocation_site(reader, closure);
    return (struct hv_label){
        .addr = closure->addr,
        .info = closure->info,
        .key = hv_strings_move_into(strings, hv_closure_format_key(reader->program, closure)),
        .thread = hv_strings_move_into(strings, format_thread_name(reader, closure)),
        .origin = origin,
        .source = hv_strings_move_into(strings, hv_origin_format_location(origin)),
    };
}

const char *hv_label_get_short_key(const struct hv_label *label)
{
    const char *name =
        label->info->class == HV_CLASS_CONSTRUCTOR ? hv_skip_module_prefix(label->key) : nullptr;
    return !name ? label->key : g_str_equal(name, ":") ? "(:)" : name;
}

bool hv_key_set_add(struct hv_key_set *set, const char *key)
{
    for (unsigned i = 0; i < set->count; i++)
        if (hv_keys_have_same_term(set->keys[i], key))
            return true;
    if (!set->excluded_key || !hv_keys_have_same_term(set->excluded_key, key))
        set->keys[set->count++] = key;
    return set->count < HV_MAX_KEY_SET_SIZE;
}

const char *hv_key_set_format(const struct hv_key_set *set, GStringChunk *strings)
{
    return set->count ? hv_strings_move_into(strings, g_strjoinv(", ", (char **)set->keys))
                      : nullptr;
}

void hv_annotation_append(GString *annotation, const char *format, ...)
{
    if (annotation->len)
        g_string_append(annotation, "; ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(annotation, format, arguments);
    va_end(arguments);
}

void hv_label_append_annotation(const struct hv_label *label, GString *annotation)
{
    if (label->thread)
        hv_annotation_append(annotation, "%s", label->thread);
    if (label->other_kinds)
        hv_annotation_append(annotation, "with %s", label->other_kinds);
    if (label->source && !strstr(label->key, label->source))
        hv_annotation_append(annotation, "made at %s", label->source);
}

enum hv_box_kind hv_info_get_box_kind(const struct hv_info *info)
{
    static const enum hv_box_kind by_class[] = {
        [HV_CLASS_CONSTRUCTOR] = HV_BOX_DATA, [HV_CLASS_FUNCTION] = HV_BOX_FUNCTION,
        [HV_CLASS_THUNK] = HV_BOX_THUNK,      [HV_CLASS_INDIRECTION] = HV_BOX_RUNTIME,
        [HV_CLASS_MUTABLE] = HV_BOX_MUTABLE,  [HV_CLASS_ARRAY] = HV_BOX_MUTABLE,
        [HV_CLASS_BYTES] = HV_BOX_BYTES,      [HV_CLASS_RUNTIME] = HV_BOX_RUNTIME,
        [HV_CLASS_FRAME] = HV_BOX_RUNTIME,
    };
    return hv_info_is_frozen_array(info) ? HV_BOX_DATA : by_class[info->class];
}

uint32_t hv_label_add_box(const struct hv_label *label, const struct hv_heap *heap, uint64_t bytes,
                          struct hv_diagram *diagram)
{
    g_autofree char *address = hv_heap_format_address(heap, label->addr);
    struct hv_box box = {hv_info_get_box_kind(label->info),
                         .address = address,
                         .source = label->source,
                         .bytes = bytes,
                         .constructor =
                             label->info->key ? label->info->record.constructor : nullptr,
                         .module = label->info->module
                                       ?: label->origin ? label->origin->module
                                                        : nullptr};
    uint32_t index = hv_diagram_add_box(diagram, box);
    g_autoptr(GString) annotation = g_string_new(nullptr);
    hv_label_append_annotation(label, annotation);
    /* Move the key's source location to the annotation, which keeps the box narrow. */
    g_autofree char *head = g_strdup(label->key);
    g_autofree char *location_suffix = g_strconcat(" (", label->source, ")", nullptr);
    if (label->source && g_str_has_suffix(head, location_suffix)) {
        head[strlen(head) - strlen(location_suffix)] = '\0';
        hv_annotation_append(annotation, "%s", label->source);
    }
    hv_diagram_add_cell(
        diagram, (struct hv_cell){HV_CELL_HEAD, head, annotation->len ? annotation->str : nullptr});
    return index;
}
