#include "profile/frame_name.h"

/* As flamegraph.pl reads them. */
constexpr size_t ANNOTATION_BYTES = sizeof "_[j]" - 1;
static const char ANNOTATIONS[HV_ROLE_COUNT][ANNOTATION_BYTES + 1] = {
    [HV_ROLE_USER] = "_[j]",
    [HV_ROLE_KERNEL] = "_[k]",
    [HV_ROLE_CAF] = "_[i]",
};

HV_INLINE bool is_in_module_tree(struct hv_string_view module, const char *parent)
{
    size_t size = strlen(parent);
    return hv_string_view_has_prefix(module, parent) &&
           (hv_string_view_get_size(module) == size || module.start[size] == '.');
}

/* The modules that stackcollapse-ghc annotates as kernel code. They include Text.Pandoc and
 * similar, so they are not used for colours. */
static bool is_kernel_module(struct hv_string_view module)
{
    return is_in_module_tree(module, "GHC") || is_in_module_tree(module, "Data.Tuple") ||
           is_in_module_tree(module, "Data.Bits") || is_in_module_tree(module, "Control.Monad") ||
           is_in_module_tree(module, "Data.HashTable") ||
           is_in_module_tree(module, "Data.Typeable") || is_in_module_tree(module, "Foreign") ||
           is_in_module_tree(module, "Numeric") || is_in_module_tree(module, "System") ||
           is_in_module_tree(module, "Text") || is_in_module_tree(module, "Type") ||
           is_in_module_tree(module, "Unsafe");
}

HV_INLINE bool is_user_module(struct hv_string_view module, const char *const *user_modules)
{
    for (; user_modules && *user_modules; user_modules++)
        if (is_in_module_tree(module, *user_modules))
            return true;
    return is_in_module_tree(module, "Main");
}

HV_INLINE bool is_caf(const struct hv_row *row)
{
    return hv_string_view_equals(row->label, "CAF") ||
           hv_string_view_has_prefix(row->label, "CAF:");
}

enum hv_role hv_role_from_name(struct hv_string_view name, const char *const *user_modules)
{
    if (hv_string_view_has_prefix(name, "[") || hv_string_view_has_prefix(name, "stg_") ||
        hv_string_view_equals(name, "MAIN"))
        return HV_ROLE_RUNTIME;
    name.start += hv_string_view_has_prefix(name, "near ") ? strlen("near ") : 0;
    return is_user_module(name, user_modules) ? HV_ROLE_USER
           : is_in_module_tree(name, "GHC")   ? HV_ROLE_KERNEL
                                              : HV_ROLE_LIBRARY;
}

/* Copies `text`, replacing semicolons and control characters, and returns the end of the copy. It
 * can write up to one block past that end. */
HV_INLINE char *copy_sanitized(char *destination, struct hv_string_view text)
{
    char *end = mempcpy(destination, text.start, hv_string_view_get_size(text));
    for (; destination < end; destination += HV_SCAN_BLOCK_BYTES) {
        hv_bytes16 block = hv_bytes16_load(destination);
        hv_bytes16 semicolons = (hv_bytes16)(block == ';'), controls = (hv_bytes16)(block < ' ');
        block = (block & ~(semicolons | controls)) | (semicolons & ':') | (controls & '?');
        memcpy(destination, &block, sizeof block);
    }
    return end;
}

HV_INLINE void append_frame_name(GString *out, struct hv_string_view module,
                                 struct hv_string_view label, struct hv_string_view source,
                                 enum hv_role annotation)
{
    size_t start = out->len;
    size_t max_length = start + hv_string_view_get_size(module) + hv_string_view_get_size(label) +
                        hv_string_view_get_size(source) + strlen(". []") + HV_SCAN_BLOCK_BYTES;
    if (max_length >= out->allocated_len)
        g_string_set_size(out, max_length);
    char *destination = out->str + start;
    if (!hv_string_view_is_empty(module)) {
        destination = copy_sanitized(destination, module);
        *destination++ = '.';
    }
    destination = copy_sanitized(destination, label);
    if (!hv_string_view_is_empty(source))
        destination = stpcpy(copy_sanitized(stpcpy(destination, " ["), source), "]");
    memcpy(destination, ANNOTATIONS[annotation], sizeof *ANNOTATIONS);
    out->len = destination - out->str + (*destination ? ANNOTATION_BYTES : 0);
}

HV_INLINE void append_cost_centre(const struct hv_row *row,
                                  const struct hv_profile_options *options, bool is_user,
                                  enum hv_role annotation, GString *out)
{
    bool is_built_in = hv_string_view_equals(row->module, "MAIN");
    bool is_qualified = options->qualified == HV_QUALIFY_ALL ||
                        (options->qualified == HV_QUALIFY_OTHERS && !is_user);
    bool show_source =
        options->sourced == HV_SOURCE_ALL || (options->sourced == HV_SOURCE_USER && is_user);
    /* No frame is left empty. */
    bool has_module = (is_qualified && !is_built_in) || hv_string_view_is_empty(row->label);
    bool has_source = show_source && !is_built_in && !is_caf(row);
    append_frame_name(out, has_module ? row->module : HV_STRING_VIEW(""), row->label,
                      has_source ? row->source : HV_STRING_VIEW(""), annotation);
}

void hv_row_append_annotated_name(const struct hv_row *row,
                                  const struct hv_profile_options *options, GString *out)
{
    bool is_user = is_user_module(row->module, options->user_modules);
    enum hv_role annotation = options->no_annotations         ? HV_ROLE_LIBRARY
                              : is_caf(row)                   ? HV_ROLE_CAF
                              : is_kernel_module(row->module) ? HV_ROLE_KERNEL
                              : is_user                       ? HV_ROLE_USER
                                                              : HV_ROLE_LIBRARY;
    append_cost_centre(row, options, is_user, annotation, out);
}

static enum hv_role strip_annotation(struct hv_string_view *name, const char *const *user_modules)
{
    for (enum hv_role role = HV_ROLE_USER; role <= HV_ROLE_CAF; role++) {
        if (hv_string_view_get_size(*name) > ANNOTATION_BYTES &&
            memcmp(name->end - ANNOTATION_BYTES, ANNOTATIONS[role], ANNOTATION_BYTES) == 0) {
            name->end -= ANNOTATION_BYTES;
            return role == HV_ROLE_KERNEL ? hv_role_from_name(*name, user_modules) : role;
        }
    }
    return hv_role_from_name(*name, user_modules);
}

enum hv_role hv_row_append_name(const struct hv_row *row, const struct hv_profile_options *options,
                                GString *out)
{
    if (hv_string_view_is_empty(row->module)) {
        struct hv_string_view name = row->label;
        enum hv_role role = strip_annotation(&name, options->user_modules);
        append_frame_name(out, HV_STRING_VIEW(""), name, HV_STRING_VIEW(""), HV_ROLE_LIBRARY);
        return role;
    }
    enum hv_role role = hv_role_from_name(row->module, options->user_modules);
    append_cost_centre(row, options, role == HV_ROLE_USER, HV_ROLE_LIBRARY, out);
    return is_caf(row)                                        ? HV_ROLE_CAF
           : hv_string_view_equals(row->source, "<built-in>") ? HV_ROLE_RUNTIME
                                                              : role;
}
