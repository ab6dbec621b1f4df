#include "ghc/types/layout_search.h"

#include "ghc/types/interfaces/cache.h"
#include "ghc/types/interfaces/interface_set.h"
#include "ghc/types/types_file.h"

/* A .hvtypes file, or a directory from which interface files are discovered. */
struct location {
    char *path;
    bool is_directory, is_open;
    struct hv_interface_set *interfaces;
    struct hv_layout_table *table;
    struct hv_error *error; /* Why the file gave no table. */
};

struct hv_layout_search {
    struct hv_source *source;
    struct hv_monitor monitor;
    /* The type paths; then EXE.hvtypes if it exists, and the executable's directory. */
    GArray *locations;
    unsigned type_path_count;
    bool is_executable_open;
    struct hv_executable *executable;
    /* The executable's modification time. A snapshot has no executable, but was written after it.
     */
    int64_t link_time;
};

static void clear_location(void *data)
{
    struct location *location = data;
    g_free(location->path);
    hv_interface_set_free(location->interfaces);
    hv_layout_table_free(location->table);
    hv_error_free(location->error);
}

static void add_location(struct hv_layout_search *search, const char *path)
{
    struct location location = {g_canonicalize_filename(path, nullptr),
                                g_file_test(path, G_FILE_TEST_IS_DIR)};
    g_array_append_val(search->locations, location);
}

struct hv_error *hv_layout_search_new(struct hv_source *source, const char *const *type_paths,
                                      const char *snapshot_path, const struct hv_monitor *monitor,
                                      struct hv_layout_search **out)
{
    HV_AUTO(hv_layout_search) search = g_new0(struct hv_layout_search, 1);
    search->source = source;
    search->monitor = *monitor;
    search->link_time =
        snapshot_path ? hv_file_stamp_read(snapshot_path).modification_time : INT64_MAX;
    search->locations = g_array_new(false, false, sizeof(struct location));
    g_array_set_clear_func(search->locations, clear_location);
    for (const char *const *path = type_paths; path && *path; path++) {
        if (access(*path, R_OK) != 0)
            return hv_error_errno("cannot read types from %s", *path);
        add_location(search, *path);
    }
    search->type_path_count = search->locations->len;
    *out = g_steal_pointer(&search);
    return nullptr;
}

void hv_layout_search_free(struct hv_layout_search *search)
{
    if (!search)
        return;
    g_array_unref(search->locations);
    hv_executable_close(search->executable);
    g_free(search);
}

static void clear_query(void *query)
{
    g_free(((struct hv_layout_query *)query)->failure);
}

GArray *hv_layout_queries_new(void)
{
    GArray *queries = g_array_new(false, false, sizeof(struct hv_layout_query));
    g_array_set_clear_func(queries, clear_query);
    return queries;
}

static void open_executable(struct hv_layout_search *search)
{
    search->is_executable_open = true;
    search->executable = hv_executable_open(search->source);
    if (!search->executable)
        return;
    search->link_time = search->executable->modification_time;
    g_autofree char *types_path =
        g_strconcat(search->executable->path, HV_TYPES_FILE_EXTENSION, nullptr);
    if (g_file_test(types_path, G_FILE_TEST_IS_REGULAR))
        add_location(search, types_path);
    g_autofree char *directory = g_path_get_dirname(search->executable->path);
    add_location(search, directory);
}

static void open_location(struct hv_layout_search *search, struct location *location)
{
    const struct hv_build *build = &search->source->build;
    location->is_open = true;
    if (location->is_directory) {
        location->interfaces =
            hv_interface_set_new(hv_search_path_discover(location->path, search->executable, build),
                                 build, &search->monitor);
    } else {
        g_autofree char *identity = hv_executable_make_identity(search->executable, search->source);
        location->error = hv_types_file_read(location->path, build, identity, &location->table);
    }
}

HV_PRINTF(2) static void record_failure(struct hv_layout_query *query, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!query->failure)
        query->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static void answer_from_table(struct hv_layout_query *query, const struct hv_layout_table *table,
                              const char *path)
{
    const struct hv_constructor_layout *layout =
        hv_layout_table_find(table, query->package, query->module, query->name);
    const struct hv_info_record *record = query->record;
    if (layout && record &&
        !hv_constructor_layout_matches(layout, record->ptrs, record->nptrs, record->tag))
        record_failure(query, "%s declares it differently from the program", path);
    else
        query->layout = layout;
}

/* A shared library may have been rebuilt without relinking the executable. */
static bool is_newer_than_code(const struct hv_layout_search *search,
                               const struct hv_layout_query *query, int64_t modification_time)
{
    return modification_time > search->link_time &&
           (!query->record || modification_time > hv_source_get_modification_time(
                                                      search->source, query->record->addr));
}

static void answer_from_interface(const struct hv_layout_search *search,
                                  struct hv_layout_query *query,
                                  const struct hv_module_interface *interface)
{
    if (interface->newest_path &&
        is_newer_than_code(search, query, interface->newest_modification_time)) {
        record_failure(query, "%s is newer than the %s", interface->newest_path,
                       search->executable ? "executable" : "snapshot");
        return;
    }
    if (interface->newest_path)
        answer_from_table(query, interface->layouts, interface->newest_path);
    if (!query->layout && interface->failure) {
        record_failure(query, "%s", interface->failure);
    } else if (!query->layout && interface->newest_path) {
        query->is_undeclared = true;
        record_failure(query, "the interface of %s does not declare it", query->module);
    }
}

static struct hv_error *search_location(struct hv_layout_search *search, struct location *location,
                                        GArray *queries)
{
    HV_EACH (struct hv_layout_query, query, queries) {
        if (!query->layout && !location->is_open)
            open_location(search, location);
        if (!query->layout && location->interfaces)
            hv_interface_set_request(location->interfaces, query->package, query->module);
    }
    if (location->interfaces)
        HV_TRY(hv_interface_set_load(location->interfaces));
    HV_EACH (struct hv_layout_query, query, queries) {
        if (query->layout)
            continue;
        if (location->interfaces)
            answer_from_interface(
                search, query,
                hv_interface_set_request(location->interfaces, query->package, query->module));
        else if (location->table)
            answer_from_table(query, location->table, location->path);
        else
            record_failure(query, "%s", hv_error_message(location->error));
    }
    return nullptr;
}

struct hv_error *hv_layout_search_run(struct hv_layout_search *search, enum hv_search_scope scope,
                                      GArray *queries)
{
    if (!search->is_executable_open)
        open_executable(search);
    unsigned supplied_count = search->locations->len - (search->executable ? 1 : 0);
    unsigned start = scope == HV_SEARCH_DISCOVERED ? supplied_count : 0;
    unsigned end = scope == HV_SEARCH_DISCOVERED ? search->locations->len
                   : scope == HV_SEARCH_SUPPLIED ? supplied_count
                                                 : search->type_path_count;
    for (unsigned i = start; i < end; i++)
        HV_TRY(search_location(search, &g_array_index(search->locations, struct location, i),
                               queries));
    return nullptr;
}
