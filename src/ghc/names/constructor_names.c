/* A constructor's info table refers to its description, "unit:Module.Name", which the runtime needs
 * and which stripping therefore keeps. GHC emits it as a C string in .rodata. */
#include "ghc/names/constructor_names.h"

#include "base/limits.h"
#include "ghc/names/mangling.h"
#include "target/elf/module.h"

static bool is_unit_character(char character)
{
    return g_ascii_isalnum(character) || (character && strchr("-._+", character));
}

/* `qualified` is "Module.Name", where the name is alphanumeric, an operator, a tuple or a list. */
static bool is_qualified_constructor(const char *qualified)
{
    const char *name =
        g_utf8_validate(qualified, -1, nullptr) ? hv_skip_module_prefix(qualified) : nullptr;
    return name && !strpbrk(name, " \t\n") &&
           (g_unichar_isupper(g_utf8_get_char(name)) || g_unichar_istitle(g_utf8_get_char(name)) ||
            strchr(":([", name[0]));
}

static void add_descriptions(struct hv_section rodata, GStringChunk *strings, GHashTable *names)
{
    const char *start = (const char *)rodata.bytes, *end = start + (rodata.end - rodata.start);
    for (const char *colon, *terminator; (colon = memchr(start, ':', end - start)) &&
                                         (terminator = memchr(colon, '\0', end - colon));
         start = terminator + 1) {
        const char *unit = colon;
        while (unit > start && is_unit_character(unit[-1]))
            unit--;
        if (unit < colon && terminator - unit <= HV_MAX_NAME_BYTES &&
            is_qualified_constructor(colon + 1))
            g_hash_table_add(names, g_string_chunk_insert_const(strings, unit));
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static GArray *read_names(struct hv_program *program)
{
    struct hv_source *source = program->source;
    g_autoptr(GHashTable) names = g_hash_table_new(nullptr, nullptr);
    for (size_t i = 0; source->methods->open_file && i < source->memory->regions->len; i++) {
        const struct hv_region *region = source->memory->regions->pdata[i];
        HV_AUTO(hv_module) module =
            hv_region_is_module(region) ? hv_module_open(source, region) : nullptr;
        struct hv_section rodata =
            module ? hv_module_get_section(module, ".rodata") : (struct hv_section){};
        if (rodata.bytes)
            add_descriptions(rodata, program->strings, names);
    }
    unsigned name_count;
    g_autofree void **keys = g_hash_table_get_keys_as_array(names, &name_count);
    GArray *sorted = g_array_new(false, false, sizeof(const char *));
    g_array_sort(g_array_append_vals(sorted, keys, name_count), compare_names);
    return sorted;
}

const GArray *hv_program_get_constructor_names(struct hv_program *program)
{
    if (program->source->constructor_names)
        return program->source->constructor_names;
    HV_LOCK(&program->lock);
    if (!program->constructor_names)
        program->constructor_names = read_names(program);
    return program->constructor_names;
}
