/* Writes a .hvtypes file with the layout of each constructor that an executable has a name for. */
#include "base/text_format.h"
#include "ghc/detect_version.h"
#include "ghc/names/constructor_names.h"
#include "ghc/names/mangling.h"
#include "ghc/types/executable.h"
#include "ghc/types/layout_search.h"
#include "ghc/types/types_file.h"
#include "target/elf/libdw_backend.h"
#include "target/elf/program_files.h"

static struct hv_error *open_program(const char *path, struct hv_program **out)
{
    HV_TRY(hv_libdw_load_backend());
    HV_AUTO(hv_source) source = nullptr;
    HV_TRY(hv_program_files_open(path, &source));
    HV_TRY(hv_detect_build(source, &source->build, &(struct hv_extent){}));
    return hv_program_open(g_steal_pointer(&source), out);
}

static GArray *make_queries(struct hv_program *program)
{
    GArray *queries = hv_layout_queries_new();
    const GArray *descriptions = hv_program_get_constructor_names(program);
    for (unsigned i = 0; i < descriptions->len; i++) {
        const char *description = g_array_index(descriptions, const char *, i);
        const char *module = strchr(description, ':') + 1, *name = hv_skip_module_prefix(module);
        struct hv_layout_query query = {
            g_string_chunk_insert_len(program->strings, description, module - 1 - description),
            g_string_chunk_insert_len(program->strings, module, name - 1 - module), name};
        if (!g_str_has_prefix(name, "C:")) /* A class's dictionary has no fields to name. */
            g_array_append_val(queries, query);
    }
    return queries;
}

/* Cabal gives an executable a unit of its own, but only an executable has a module Main. */
static bool is_own_module(const struct hv_layout_query *query)
{
    return strcmp(query->package, "main") == 0 || strcmp(query->module, "Main") == 0;
}

static struct hv_error *make_missing_error(const struct hv_layout_query *query)
{
    return hv_error_new(HV_NOT_FOUND, "no layout for %s.%s: %s", query->module, query->name,
                        query->failure
                            ? query->failure
                            : "no interface file was found; give its directory with --types");
}

struct hv_error *hv_types_extract(const struct hv_extract_types_options *caller_options)
{
    struct hv_extract_types_options options =
        HV_OPTIONS_READ(hv_extract_types_options, caller_options);
    if (!options.exe)
        return hv_error_new(HV_USAGE, "the option `exe` is required");
    HV_AUTO(hv_program) program = nullptr;
    HV_TRY(open_program(options.exe, &program));
    struct hv_source *source = program->source;
    HV_AUTO(hv_layout_search) search = nullptr;
    HV_TRY(hv_layout_search_new(source, options.type_paths, nullptr, &options.monitor, &search));
    g_autoptr(GArray) queries = make_queries(program);
    HV_TRY(hv_layout_search_run(search, HV_SEARCH_TYPE_PATHS, queries));
    HV_TRY(hv_layout_search_run(search, HV_SEARCH_DISCOVERED, queries));

    g_autoptr(GPtrArray) layouts = g_ptr_array_new();
    const struct hv_layout_query *missing = nullptr;
    size_t missing_count = 0;
    HV_EACH (const struct hv_layout_query, query, queries) {
        if (query->layout)
            g_ptr_array_add(layouts, (void *)query->layout);
        else if (query->is_undeclared) /* It is another string that looks like a name. */
            continue;
        else if (is_own_module(query))
            return make_missing_error(query);
        else if (missing_count++ == 0)
            missing = query;
    }
    if (layouts->len == 0 && missing)
        return make_missing_error(missing);

    HV_AUTO(hv_executable) executable = hv_executable_open(source);
    if (!executable)
        return hv_error_new(HV_NOT_FOUND, "%s was removed while it was being read", options.exe);
    g_autofree char *identity = hv_executable_make_identity(executable, source);
    g_autofree char *path = options.output
                                ? g_strdup(options.output)
                                : g_strconcat(executable->path, HV_TYPES_FILE_EXTENSION, nullptr);
    HV_TRY(hv_types_file_write(path, &source->build, identity, layouts));
    g_autofree char *saved = hv_format_quantity(layouts->len, "constructor");
    if (strcmp(path, "-") != 0)
        hv_monitor_report_note(&options.monitor, "saved the layouts of %s to %s", saved, path);
    if (missing) {
        g_autofree char *left_out = hv_format_quantity(missing_count, "constructor");
        HV_AUTO(hv_error) cause = make_missing_error(missing);
        hv_monitor_report_note(&options.monitor, "left out %s; %s", left_out,
                               hv_error_message(cause));
    }
    return nullptr;
}
