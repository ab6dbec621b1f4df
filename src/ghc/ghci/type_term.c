#include "ghc/ghci/type_term.h"

#include "ghc/ghci/compiler_heap.h"

constexpr unsigned MAX_TERM_DEPTH = 4;
constexpr unsigned MAX_ARGUMENT_COUNT = 8;

/* Any other type constructor can be a synonym or a newtype that rearranges its arguments, or can
 * have invisible ones, so only these keep their arguments. */
static bool is_container_type(const char *module, const char *name)
{
    static const char *const module_prefixes[] = {
        "GHC.",      "Data.Array.", "Data.Either",    "Data.HashMap.",   "Data.IntMap.",
        "Data.Map.", "Data.Vector", "Data.Sequence.", "Data.Primitive.",
    };
    static const char *const names[] = {
        "[]",     "List",    "Maybe",  "Either",   "(,)",     "(,,)",      "Tuple2", "Tuple3",
        "IORef",  "MVar",    "TVar",   "Map",      "IntMap",  "HashMap",   "Seq",    "Array",
        "UArray", "IOArray", "Vector", "IOUArray", "MVector", "PrimArray", nullptr,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(module_prefixes); i++)
        if (g_str_has_prefix(module, module_prefixes[i]))
            return g_strv_contains(names, name);
    return false;
}

/* `TyConApp tycon arguments`, or `IfaceTyConApp (IfaceTyCon name _) arguments`. Every TyCon starts
 * with its Unique, which is a pointer before GHC 9.6, and its Name. */
static bool load_constructor_name(struct hv_reader *reader, const struct hv_closure *type,
                                  struct hv_closure *out)
{
    bool is_core = hv_closure_is_named(type, "TyConApp");
    return (is_core || hv_closure_is_named(type, "IfaceTyConApp")) &&
           hv_closure_load_field(reader, type, 0, out) &&
           hv_closure_load_field(reader, out,
                                 is_core && reader->program->source->build.version < 906, out);
}

/* A new array of `struct hv_closure`, or nullptr. An interface has `IA_Arg type flag rest`. */
static GArray *load_arguments(struct hv_reader *reader, const struct hv_closure *type)
{
    if (hv_closure_is_named(type, "TyConApp"))
        return hv_closure_load_list_field(reader, type, 1);
    g_autoptr(GArray) arguments = g_array_new(false, false, sizeof(struct hv_closure));
    struct hv_closure rest, argument;
    if (!hv_closure_load_field(reader, type, 1, &rest))
        return nullptr;
    while (arguments->len < MAX_ARGUMENT_COUNT && hv_closure_is_named(&rest, "IA_Arg")) {
        if (!hv_closure_load_field(reader, &rest, 0, &argument) ||
            !hv_closure_load_field(reader, &rest, 2, &rest))
            return nullptr;
        g_array_append_val(arguments, argument);
    }
    return hv_closure_is_named(&rest, "IA_Nil") ? g_steal_pointer(&arguments) : nullptr;
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` is at most MAX_TERM_DEPTH.
static struct hv_type_term read_term(struct hv_reader *reader, const struct hv_closure *type,
                                     unsigned depth, GPtrArray *allocations)
{
    struct hv_closure constructor;
    if (!load_constructor_name(reader, type, &constructor))
        return (struct hv_type_term){};
    const char *module = hv_compiler_read_module(reader, &constructor);
    const char *name = hv_compiler_read_name(reader, &constructor);
    if (!module || !name)
        return (struct hv_type_term){};

    g_autofree char *qualified = g_strconcat(module, ".", name, nullptr);
    struct hv_type_term term = {HV_TYPE_TERM_CONSTRUCTOR, .name = hv_string_intern(qualified)};
    g_autoptr(GArray) arguments =
        is_container_type(module, name) ? load_arguments(reader, type) : nullptr;
    if (!arguments || arguments->len > MAX_ARGUMENT_COUNT)
        return term;
    struct hv_type_term *terms = g_new0(struct hv_type_term, arguments->len);
    g_ptr_array_add(allocations, terms);
    for (unsigned i = 0; i < arguments->len && depth < MAX_TERM_DEPTH; i++)
        terms[i] = read_term(reader, &g_array_index(arguments, struct hv_closure, i), depth + 1,
                             allocations);
    term.argument_count = arguments->len;
    term.arguments = terms;
    return term;
}

struct hv_type_term hv_compiler_read_type(struct hv_reader *reader, const struct hv_closure *type,
                                          GPtrArray *allocations)
{
    return read_term(reader, type, 1, allocations);
}

/* The type constructors are "(#,#)" and "(#|#)", or from GHC 9.10 "Tuple2#" and "Sum2#". */
static bool is_unboxed_aggregate(struct hv_reader *reader, const struct hv_closure *type,
                                 const char *name)
{
    struct hv_closure sort;
    if (hv_closure_is_named(type, "IfaceTupleTy"))
        return hv_closure_load_field(reader, type, 0, &sort) &&
               hv_closure_is_named(&sort, "UnboxedTuple");
    return name &&
           (strstr(name, ".(#") ||
            g_regex_match_simple("^GHC\\..*\\.(Tuple|Sum|Solo|Unit)\\d*#$", name, G_REGEX_RAW, 0));
}

bool hv_compiler_read_field_type(struct hv_reader *reader, const struct hv_closure *argument,
                                 GPtrArray *allocations, struct hv_type_term *out)
{
    struct hv_closure type = *argument;
    if (reader->program->source->build.version >= 900 &&
        argument->info->class == HV_CLASS_CONSTRUCTOR &&
        !hv_closure_load_field(reader, argument, 1, &type))
        return false;
    *out = read_term(reader, &type, 1, allocations);
    return !is_unboxed_aggregate(reader, &type, out->name);
}
