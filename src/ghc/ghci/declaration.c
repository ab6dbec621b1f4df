/* The interpreter lays out a payload as compiled code does (mkVirtHeapOffsets): dictionaries and
 * pointers first, then each primitive at its own alignment, all in source order. From GHC 10.0,
 * larger primitives come first.
 *
 * A field is a pointer unless its type is one of GHC.Prim's primitives. A synonym or a newtype can
 * hide one, but then the pointer count differs from the info table's, and there is no layout. */
#include "ghc/ghci/declaration.h"

#include "ghc/ghci/compiler_heap.h"
#include "ghc/ghci/fixity.h"
#include "ghc/ghci/type_term.h"

/* Pointer indices in each record, which its pointer count identifies from GHC 8.10.1 to 10.0.1. The
 * constructor's Name is always first. */
static const struct record_format {
    const char *name;
    uint32_t pointer_count;
    uint32_t context, types, labels, is_infix;
    uint32_t bangs;     /* A list of HsImplBang or IfaceBang. */
    bool bangs_are_rep; /* `bangs` is a DataConRep, which has that list last, if it has one. */
} FORMATS[] = {
    {"MkData", 22, 8, 10, 13, 20, 15, true},
    {"MkData", 23, 9, 11, 14, 21, 16, true}, /* From 9.10. */
    {"MkData", 25, 9, 11, 16, 23, 13},       /* From 9.14. */
    {"IfCon", 11, 6, 7, 8, 2, 9},
};

static const struct primitive_type {
    const char *name;
    enum hv_primitive primitive; /* HV_PRIMITIVE_NONE if it has no run-time representation. */
} PRIMITIVE_TYPES[] = {
    {"Int#", HV_PRIMITIVE_INT64},    {"Word#", HV_PRIMITIVE_WORD64},
    {"Int8#", HV_PRIMITIVE_INT8},    {"Word8#", HV_PRIMITIVE_WORD8},
    {"Int16#", HV_PRIMITIVE_INT16},  {"Word16#", HV_PRIMITIVE_WORD16},
    {"Int32#", HV_PRIMITIVE_INT32},  {"Word32#", HV_PRIMITIVE_WORD32},
    {"Int64#", HV_PRIMITIVE_INT64},  {"Word64#", HV_PRIMITIVE_WORD64},
    {"Float#", HV_PRIMITIVE_FLOAT},  {"Double#", HV_PRIMITIVE_DOUBLE},
    {"Addr#", HV_PRIMITIVE_ADDRESS}, {"StablePtr#", HV_PRIMITIVE_ADDRESS},
    {"Char#", HV_PRIMITIVE_CHAR},    {"State#", HV_PRIMITIVE_NONE},
    {"Proxy#", HV_PRIMITIVE_NONE},   {"Void#", HV_PRIMITIVE_NONE},
};

struct unpacked_box {
    struct hv_constructor_layout layout;
    struct hv_field contents;
};

static const struct record_format *find_format(const struct hv_closure *declaration)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++)
        if (hv_closure_is_named(declaration, FORMATS[i].name) &&
            declaration->info->record.ptrs == FORMATS[i].pointer_count)
            return &FORMATS[i];
    return nullptr;
}

/* The strictness of each field, as a new array of `struct hv_closure`, or nullptr. It is empty if
 * the constructor has no wrapper, and so no strict field. */
static GArray *load_bangs(struct hv_reader *reader, const struct hv_closure *declaration,
                          const struct record_format *format)
{
    struct hv_closure rep;
    if (!format->bangs_are_rep)
        return hv_closure_load_list_field(reader, declaration, format->bangs);
    if (!hv_closure_load_field(reader, declaration, format->bangs, &rep))
        return nullptr;
    if (hv_closure_is_named(&rep, "NoDataConRep"))
        return g_array_new(false, false, sizeof(struct hv_closure));
    return hv_closure_is_named(&rep, "DCR")
               ? hv_closure_load_list_field(reader, &rep, rep.info->record.ptrs - 1)
               : nullptr;
}

/* GHCi unpacks fields only with flags such as -fobject-code -O. This describes an unpacked `field`
 * of one of the basic boxed types, and is false for any other type. */
static bool unpack_field(struct hv_field *field, GPtrArray *allocations)
{
    static const struct {
        const char *type, *constructor;
        enum hv_primitive primitive;
    } boxes[] = {
        {"GHC.Types.Int", "I#", HV_PRIMITIVE_INT64},
        {"GHC.Types.Word", "W#", HV_PRIMITIVE_WORD64},
        {"GHC.Types.Float", "F#", HV_PRIMITIVE_FLOAT},
        {"GHC.Types.Double", "D#", HV_PRIMITIVE_DOUBLE},
        {"GHC.Types.Char", "C#", HV_PRIMITIVE_CHAR},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(boxes); i++) {
        if (g_strcmp0(field->type.name, boxes[i].type) != 0)
            continue;
        struct unpacked_box *box = g_new(struct unpacked_box, 1);
        g_ptr_array_add(allocations, box);
        *box = (struct unpacked_box){
            {"ghc-prim", "GHC.Types", boxes[i].constructor, .word_count = 1, .field_count = 1,
             .fields = &box->contents},
            {.kind = HV_FIELD_PRIMITIVE, .primitive = boxes[i].primitive},
        };
        field->kind = HV_FIELD_UNPACKED;
        field->constructor_count = 1;
        field->constructors = &box->layout;
        return true;
    }
    return false;
}

static bool apply_bang(struct hv_field *field, const struct hv_closure *bang,
                       GPtrArray *allocations)
{
    static const char *const boxed[] = {"HsLazy", "HsStrict", "IfNoBang", "IfStrict", nullptr};
    static const char *const unpacked[] = {"HsUnpack", "IfUnpack", nullptr};
    return hv_closure_is_one_of(bang, boxed) ||
           (hv_closure_is_one_of(bang, unpacked) && unpack_field(field, allocations));
}

/* A FieldLabel starts with its text until GHC 9.8, which keeps only the selector's Name. */
static const char *read_label(struct hv_reader *reader, const struct hv_closure *label)
{
    struct hv_closure part;
    if (reader->program->source->build.version >= 908)
        return hv_closure_load_last_field(reader, label, &part)
                   ? hv_compiler_read_name(reader, &part)
                   : nullptr;
    return hv_closure_load_field(reader, label, 0, &part)
               ? hv_compiler_read_fast_string(reader, &part)
               : nullptr;
}

/* Sets `kind` and `primitive` from `type`. GHC 9.14 moved the primitives to ghc-internal. */
static void classify_field(struct hv_field *field)
{
    const char *qualified = field->type.name ?: "";
    field->kind = HV_FIELD_POINTER;
    if (!g_str_has_prefix(qualified, "GHC.Prim.") &&
        !g_str_has_prefix(qualified, "GHC.Internal.Prim."))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(PRIMITIVE_TYPES); i++) {
        if (g_str_equal(strrchr(qualified, '.') + 1, PRIMITIVE_TYPES[i].name)) {
            field->primitive = PRIMITIVE_TYPES[i].primitive;
            field->kind = field->primitive ? HV_FIELD_PRIMITIVE : HV_FIELD_VOID;
        }
    }
}

/* Appends the primitives of `selected_bytes` each, or all of them if that is 0, to a payload of
 * `end_byte` bytes. Returns its new size. */
static uint32_t append_primitives(struct hv_field *fields, size_t field_count,
                                  uint32_t selected_bytes, uint32_t end_byte)
{
    for (struct hv_field *field = fields; field < fields + field_count; field++) {
        struct hv_field *leaf =
            field->constructors ? &((struct unpacked_box *)field->constructors)->contents : field;
        if (leaf->kind != HV_FIELD_PRIMITIVE)
            continue;
        uint32_t size_bytes =
            leaf->primitive == HV_PRIMITIVE_CHAR ? 8 : hv_primitive_get_size_bytes(leaf->primitive);
        if (selected_bytes && size_bytes != selected_bytes)
            continue;
        leaf->byte_offset = (end_byte + size_bytes - 1) / size_bytes * size_bytes;
        end_byte = leaf->byte_offset + size_bytes;
    }
    return end_byte;
}

/* Sets the locations of `fields`, and the counts of `layout`. */
static void locate_fields(const struct hv_build *build, struct hv_constructor_layout *layout,
                          struct hv_field *fields, size_t field_count)
{
    for (struct hv_field *field = fields; field < fields + field_count; field++)
        if (field->kind == HV_FIELD_POINTER)
            field->pointer_index = layout->pointer_count++;
    uint32_t end_byte = 8 * layout->pointer_count;
    if (build->version >= 1000) {
        for (uint32_t size_bytes = 8; size_bytes; size_bytes /= 2)
            end_byte = append_primitives(fields, field_count, size_bytes, end_byte);
    } else {
        end_byte = append_primitives(fields, field_count, 0, end_byte);
    }
    layout->word_count = (end_byte + 7) / 8 - layout->pointer_count;
}

const struct hv_constructor_layout *hv_declaration_read_layout(struct hv_reader *reader,
                                                               const struct hv_closure *declaration,
                                                               const struct hv_info *info,
                                                               int precedence,
                                                               struct hv_layout_table *table)
{
    const struct record_format *format = find_format(declaration);
    if (!format)
        return nullptr;
    g_autoptr(GArray) context = hv_closure_load_list_field(reader, declaration, format->context);
    g_autoptr(GArray) types = hv_closure_load_list_field(reader, declaration, format->types);
    g_autoptr(GArray) labels = hv_closure_load_list_field(reader, declaration, format->labels);
    g_autoptr(GArray) bangs = load_bangs(reader, declaration, format);
    if (!context || !types || !labels || !bangs || (labels->len && labels->len != types->len) ||
        (bangs->len && bangs->len != types->len))
        return nullptr;

    g_autoptr(GPtrArray) allocations = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct hv_field *slots = g_new0(struct hv_field, context->len + types->len + 1);
    struct hv_field *fields = slots + context->len;
    for (unsigned i = 0; i < types->len; i++) {
        if (!hv_compiler_read_field_type(reader, &g_array_index(types, struct hv_closure, i),
                                         allocations, &fields[i].type))
            return nullptr;
        classify_field(&fields[i]);
        if (bangs->len &&
            !apply_bang(&fields[i], &g_array_index(bangs, struct hv_closure, i), allocations))
            return nullptr;
        if (labels->len &&
            !(fields[i].label = read_label(reader, &g_array_index(labels, struct hv_closure, i))))
            return nullptr;
    }

    struct hv_closure is_infix;
    struct hv_constructor_layout layout = {
        .package = info->package,
        .module = info->module,
        .name = info->name,
        .tag = info->record.tag,
        .is_infix = precedence != HV_UNKNOWN_PRECEDENCE &&
                    hv_closure_load_field(reader, declaration, format->is_infix, &is_infix) &&
                    hv_closure_is_named(&is_infix, "True"),
        .field_count = types->len,
        .fields = fields,
        .dictionary_count = context->len,
        .dictionaries = slots,
    };
    layout.precedence = layout.is_infix ? precedence : 0;
    locate_fields(&reader->program->source->build, &layout, slots, context->len + types->len);
    const struct hv_constructor_layout *added = nullptr;
    hv_error_free(hv_layout_table_add(table, &layout, &added));
    return added && hv_constructor_layout_matches(added, info->record.ptrs, info->record.nptrs,
                                                  info->record.tag)
               ? added
               : nullptr;
}
