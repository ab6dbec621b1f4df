/* A cache entry is the reader's response for one module, with a checksum, in which each `file` or
 * `absent` property has the file's stamp before its path. An entry holds while every stamp does.
 * The package databases are among those files, so "not found" can be cached too. */
#include "ghc/types/interfaces/interface_set.h"

#include "ghc/layout.h"
#include "ghc/types/interfaces/cache.h"
#include "ghc/types/interfaces/compiler.h"
#include "ghc/types/interfaces/subprocess.h"

/* A damaged interface can crash the reader, which is then run again for the remaining modules. */
constexpr unsigned MAX_READER_RUN_COUNT = 4;

struct module_entry {
    struct hv_module_interface interface;
    char *request;  /* "UNIT MODULE" */
    char *own_path; /* Its interface among the program's own, or nullptr. */
    char *cache_path;
};

struct hv_interface_set {
    struct hv_search_path *search_path;
    struct hv_build build;
    const struct hv_monitor *monitor;
    struct hv_compiler *compiler;
    GHashTable *entries; /* By request. */
    GQueue queue;        /* Of the entries that are not loaded. */
    GHashTable *stamps;  /* struct hv_file_stamp by path, for one load. */
};

static void free_entry(void *data)
{
    struct module_entry *entry = data;
    hv_layout_table_free(entry->interface.layouts);
    g_free(entry->interface.failure);
    g_free(entry->request);
    g_free(entry->own_path);
    g_free(entry->cache_path);
    g_free(entry);
}

struct hv_interface_set *hv_interface_set_new(struct hv_search_path *search_path,
                                              const struct hv_build *build,
                                              const struct hv_monitor *monitor)
{
    struct hv_interface_set set = {
        .search_path = search_path,
        .build = *build,
        .monitor = monitor,
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_entry),
        .stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return g_memdup2(&set, sizeof set);
}

void hv_interface_set_free(struct hv_interface_set *set)
{
    if (!set)
        return;
    hv_search_path_free(set->search_path);
    hv_compiler_free(set->compiler);
    g_queue_clear(&set->queue);
    g_hash_table_unref(set->entries);
    g_hash_table_unref(set->stamps);
    g_free(set);
}

/* The names come from the target, and go into paths and into the reader's arguments. */
static bool are_valid_names(const char *unit, const char *module)
{
    for (const char *next = module; *next; next++)
        if (!g_ascii_isalnum(*next) && !strchr("._'", *next) && !(*next & 0x80))
            return false;
    return g_ascii_isalnum(unit[0]) &&
           !unit[strspn(unit, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._+")] &&
           g_unichar_isalpha(g_utf8_get_char(module)) && !strstr(module, "..");
}

static const char *get_module_name(const struct module_entry *entry)
{
    return strchr(entry->request, ' ') + 1;
}

const struct hv_module_interface *hv_interface_set_request(struct hv_interface_set *set,
                                                           const char *unit, const char *module)
{
    g_autofree char *request = g_strconcat(unit, " ", module, nullptr);
    struct module_entry *entry = g_hash_table_lookup(set->entries, request);
    if (entry)
        return &entry->interface;
    entry = g_new0(struct module_entry, 1);
    entry->request = g_steal_pointer(&request);
    g_hash_table_insert(set->entries, entry->request, entry);
    if (!are_valid_names(unit, module) || strcmp(unit, "interactive") == 0)
        return &entry->interface;
    entry->own_path = hv_search_path_find_interface(set->search_path, module);
    /* No package database has a program's own modules, so their absence needs no compiler. */
    if (entry->own_path || (strcmp(unit, "main") != 0 && strcmp(module, "Main") != 0))
        g_queue_push_tail(&set->queue, entry);
    else if (strcmp(module, "Main") == 0 && set->search_path->foreign_main_interface)
        entry->interface.failure = g_strdup_printf("%s belongs to another program or build",
                                                   set->search_path->foreign_main_interface);
    return &entry->interface;
}

static struct hv_file_stamp get_stamp(struct hv_interface_set *set, const char *path)
{
    const struct hv_file_stamp *known = g_hash_table_lookup(set->stamps, path);
    struct hv_file_stamp stamp = known ? *known : hv_file_stamp_read(path);
    if (!known)
        g_hash_table_insert(set->stamps, g_strdup(path), g_memdup2(&stamp, sizeof stamp));
    return stamp;
}

static void add_reader_flags(const struct hv_interface_set *set, bool with_directories,
                             GStrvBuilder *flags)
{
    const struct hv_search_path *search_path = set->search_path;
    g_strv_builder_add_many(flags, "-package-env", "-", "-no-user-package-db", nullptr);
    if (set->build.ways & HV_WAY_PROFILED)
        g_strv_builder_add(flags, "-prof");
    if (set->build.ways & HV_WAY_DYNAMIC)
        g_strv_builder_add(flags, "-dynamic");
    for (unsigned i = 0; i < search_path->databases->len; i++)
        g_strv_builder_add_many(flags, "-package-db", search_path->databases->pdata[i], nullptr);
    if (!with_directories)
        return;
    /* The working directory has a link to Main's interface, under the name that GHC expects. */
    g_strv_builder_add_many(flags, "-hisuf", search_path->suffix, "-i", "-i.", nullptr);
    for (unsigned i = 0; i < search_path->directories->len; i++) {
        g_autofree char *flag = g_strconcat("-i", search_path->directories->pdata[i], nullptr);
        g_strv_builder_add(flags, flag);
    }
}

static char *hash_configuration(const struct hv_interface_set *set, bool with_directories)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, set->compiler->cache_key);
    add_reader_flags(set, with_directories, builder);
    g_auto(GStrv) parts = g_strv_builder_end(builder);
    g_autofree char *text = g_strjoinv("\n", parts);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static bool is_file_property(const struct hv_layout_property *property)
{
    return strcmp(property->name, "file") == 0 || strcmp(property->name, "absent") == 0 ||
           strcmp(property->name, "database") == 0;
}

/* Takes the text of a cache entry, unless it is damaged or a file has changed. */
static bool accept_cache_entry(struct hv_interface_set *set, struct module_entry *entry,
                               const char *text, size_t size_bytes)
{
    HV_AUTO(hv_layout_table) table = nullptr;
    HV_AUTO(hv_error) error = hv_layout_table_parse(text, size_bytes, &table);
    if (error || !hv_layout_table_has_checksum(table))
        return false;
    struct hv_module_interface interface = {};
    g_autoptr(GString) current = g_string_new(nullptr);
    HV_EACH (const struct hv_layout_property, property, hv_layout_table_get_properties(table)) {
        const char *path = hv_file_stamp_get_path(property->value);
        if (!is_file_property(property) || !path)
            continue;
        struct hv_file_stamp stamp = get_stamp(set, path);
        hv_file_stamp_append(stamp, path, g_string_truncate(current, 0));
        if (strcmp(current->str, property->value) != 0)
            return false;
        if (strcmp(property->name, "file") != 0)
            continue;
        int64_t time =
            hv_search_path_get_compile_time(set->search_path, path, stamp.modification_time);
        if (time >= interface.newest_modification_time) {
            interface.newest_path = path;
            interface.newest_modification_time = time;
        }
    }
    const char *failure = hv_layout_table_find_property(table, "error");
    if (failure)
        interface.failure = g_strdup_printf("cannot read %s: %s", interface.newest_path, failure);
    else
        interface.failure = g_strdup(hv_layout_table_find_property(table, "incomplete"));
    interface.layouts = g_steal_pointer(&table);
    entry->interface = interface;
    return true;
}

/* The entries of packages do not depend on the directories, so programs share them. */
static void load_from_cache(struct hv_interface_set *set)
{
    g_autofree char *package_hash = hash_configuration(set, false);
    g_autofree char *own_hash = hash_configuration(set, true);
    for (unsigned count = set->queue.length; count > 0; count--) {
        struct module_entry *entry = g_queue_pop_head(&set->queue);
        g_autofree char *key = g_strjoin("\n", entry->own_path ? own_hash : package_hash,
                                         entry->request, entry->own_path, nullptr);
        if (!entry->cache_path)
            entry->cache_path = hv_cache_make_path(set->compiler->cache_directory, "layouts", key);
        g_autofree char *text = nullptr;
        size_t size_bytes;
        if (!g_file_get_contents(entry->cache_path, &text, &size_bytes, nullptr) ||
            !accept_cache_entry(set, entry, text, size_bytes))
            g_queue_push_tail(&set->queue, entry);
    }
}

struct entry_builder {
    struct hv_interface_set *set;
    GArray *properties;
    GStringChunk *strings;
    int64_t last_change_time;
};

static void add_file_property(struct entry_builder *builder, const char *name, const char *path)
{
    struct hv_file_stamp stamp = get_stamp(builder->set, path);
    g_autoptr(GString) value = g_string_new(nullptr);
    hv_file_stamp_append(stamp, path, value);
    struct hv_layout_property property = {name,
                                          g_string_chunk_insert(builder->strings, value->str)};
    g_array_append_val(builder->properties, property);
    builder->last_change_time = MAX(builder->last_change_time, stamp.change_time);
}

static void add_database_property(struct entry_builder *builder, const char *database)
{
    g_autofree char *path = g_build_filename(database, "package.cache", nullptr);
    add_file_property(builder, "database", path);
}

static void accept_response(struct hv_interface_set *set, struct module_entry *entry,
                            const struct hv_layout_table *response, int64_t start_time)
{
    g_autoptr(GArray) properties = g_array_new(false, false, sizeof(struct hv_layout_property));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    struct entry_builder builder = {set, properties, strings};
    const struct hv_search_path *search_path = set->search_path;
    HV_EACH (const struct hv_layout_property, property, hv_layout_table_get_properties(response)) {
        if (!is_file_property(property))
            g_array_append_val(properties, *property);
        else if (g_path_is_absolute(property->value))
            add_file_property(&builder, property->name, property->value);
        else if (strcmp(property->name, "file") == 0 && search_path->main_interface)
            add_file_property(&builder, "file", search_path->main_interface);
    }
    add_database_property(&builder, set->compiler->global_database);
    for (unsigned i = 0; i < search_path->databases->len; i++)
        add_database_property(&builder, search_path->databases->pdata[i]);

    size_t layout_count = hv_layout_table_get_count(response);
    g_autofree const struct hv_constructor_layout **layouts =
        g_new(const struct hv_constructor_layout *, layout_count);
    for (size_t i = 0; i < layout_count; i++)
        layouts[i] = hv_layout_table_get(response, i);
    g_autoptr(GString) text = g_string_new(nullptr);
    hv_layouts_encode_file(layouts, layout_count, (void *)properties->data, properties->len, text);
    /* A file that changed during the run may have been read before that. An incomplete response may
     * depend on files that it does not name. */
    if (accept_cache_entry(set, entry, text->str, text->len) &&
        builder.last_change_time < start_time &&
        !hv_layout_table_find_property(response, "incomplete"))
        hv_cache_write(entry->cache_path, text);
}

/* A response names its module on its second line. Returns the entry, which leaves the queue. */
static struct module_entry *dequeue_responded_entry(struct hv_interface_set *set,
                                                    const char *response)
{
    static const char PREFIX[] = "\nproperty module ";
    const char *line = strchr(response, '\n');
    if (!line || !g_str_has_prefix(line, PREFIX))
        return nullptr;
    g_autofree char *request =
        g_strndup(line + strlen(PREFIX), strcspn(line + strlen(PREFIX), "\n"));
    struct module_entry *entry = g_hash_table_lookup(set->entries, request);
    return entry && g_queue_remove(&set->queue, entry) ? entry : nullptr;
}

static void accept_responses(struct hv_interface_set *set, const char *output, int64_t start_time)
{
    static const char TERMINATOR[] = "\nend\n";
    for (struct module_entry *entry; (entry = dequeue_responded_entry(set, output));) {
        const char *end = strstr(output, TERMINATOR);
        size_t size_bytes = end ? (size_t)(end - output) + strlen(TERMINATOR) : strlen(output);
        HV_AUTO(hv_layout_table) response = nullptr;
        HV_AUTO(hv_error) error = hv_layout_table_parse(output, size_bytes, &response);
        if (error)
            entry->interface.failure = g_strdup_printf(
                "the interface of %s, or one that it uses, is damaged", get_module_name(entry));
        else
            accept_response(set, entry, response, start_time);
        output += size_bytes;
    }
}

static struct hv_error *run_reader(struct hv_interface_set *set, const char *reader)
{
    HV_AUTO_TEMPORARY_DIRECTORY directory = nullptr;
    HV_TRY(hv_temporary_directory_create(&directory));
    const struct hv_search_path *search_path = set->search_path;
    g_autofree char *main_link = g_strdup_printf("%s/Main.%s", directory, search_path->suffix);
    if (search_path->main_interface && symlink(search_path->main_interface, main_link) != 0)
        return hv_error_errno("cannot create %s", main_link);

    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, reader, set->compiler->library_directory, nullptr);
    add_reader_flags(set, true, arguments);
    g_auto(GStrv) argv = g_strv_builder_end(arguments);
    g_autoptr(GString) input = g_string_new(nullptr);
    for (const GList *link = set->queue.head; link; link = link->next)
        g_string_append_printf(input, "%s\n", ((const struct module_entry *)link->data)->request);

    struct timespec now; /* From the clock that stamps files. */
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    int64_t start_time = hv_file_stamp_from_status(&(struct stat){.st_ctim = now}).change_time;
    g_hash_table_remove_all(set->stamps);
    g_autoptr(GString) output = g_string_new(nullptr);
    struct hv_error *error =
        hv_tool_run(&(struct hv_tool_call){(const char *const *)argv, directory, input->str,
                                           set->monitor, "reading interface files"},
                    output);
    if (hv_error_code(error) != HV_CANCELLED)
        accept_responses(set, output->str, start_time);
    return error;
}

static struct hv_error *load_queue(struct hv_interface_set *set)
{
    g_autofree char *version = hv_build_format_version(&set->build);
    if (!set->compiler)
        HV_TRY(hv_compiler_find(version, set->monitor, &set->compiler));
    g_hash_table_remove_all(set->stamps);
    load_from_cache(set);
    if (g_queue_is_empty(&set->queue))
        return nullptr;
    hv_cache_remove_unused(set->compiler->cache_directory);
    g_autofree char *reader = nullptr;
    HV_TRY(hv_compiler_build_reader(set->compiler, set->monitor, &reader));
    for (unsigned run_count = 1;; run_count++) {
        unsigned queued_count = set->queue.length;
        HV_AUTO(hv_error) error = run_reader(set, reader);
        if (hv_error_code(error) != HV_SYSTEM || run_count == MAX_READER_RUN_COUNT ||
            set->queue.length == queued_count || set->queue.length == 0)
            return g_steal_pointer(&error);
    }
}

struct hv_error *hv_interface_set_load(struct hv_interface_set *set)
{
    HV_AUTO(hv_error) error = g_queue_is_empty(&set->queue) ? nullptr : load_queue(set);
    if (hv_error_code(error) == HV_CANCELLED)
        return g_steal_pointer(&error);
    for (struct module_entry *entry; (entry = g_queue_pop_head(&set->queue));)
        entry->interface.failure = error ? g_strdup(hv_error_message(error)) : nullptr;
    return nullptr;
}
