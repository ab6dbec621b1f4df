/* hv_document_build(). Figures stay in memory until every block has run, so that a failure changes
 * no file. */
#include "session/document/runner.h"

struct output {
    char *path, *location;
    GString *contents; /* nullptr when checking. */
    bool is_current;
};

struct build {
    struct hv_document_options options;
    const char *path;
    GArray *outputs;       /* struct output */
    GHashTable *locations; /* From the canonical path of each output to its location. */
    size_t total_bytes;
};

static void clear_output(void *data)
{
    struct output *output = data;
    g_free(output->path);
    g_free(output->location);
    if (output->contents)
        g_string_free(output->contents, true);
}

static char *resolve_path(const char *document_path, const char *path)
{
    g_autofree char *directory = g_path_get_dirname(document_path);
    if (g_path_is_absolute(path) || strcmp(directory, ".") == 0)
        return g_strdup(path);
    return g_build_filename(directory, path, nullptr);
}

static struct hv_error *add_output(void *data, struct hv_export *export, const char *location)
{
    struct build *build = data;
    if (!export->path || strcmp(export->path, "-") == 0)
        return hv_error_new(HV_USAGE, "missing file name, as in ':export heap.svg'");
    g_array_append_vals(
        build->outputs,
        &(struct output){resolve_path(build->path, export->path), g_strdup(location)}, 1);
    struct output *output = &g_array_index(build->outputs, struct output, build->outputs->len - 1);

    g_autofree char *canonical_path = g_canonicalize_filename(output->path, nullptr);
    g_autofree char *document_path = g_canonicalize_filename(build->path, nullptr);
    if (strcmp(canonical_path, document_path) == 0)
        return hv_error_new(HV_USAGE, "%s is the document itself", export->path);
    const char *earlier_location = g_hash_table_lookup(build->locations, canonical_path);
    if (earlier_location)
        return hv_error_new(HV_USAGE, "%s is already exported at %s", export->path,
                            earlier_location);
    g_hash_table_insert(build->locations, g_steal_pointer(&canonical_path), output->location);

    struct hv_figure figure = hv_export_get_figure(export);
    if (build->options.check)
        return hv_figure_check(&figure, output->path, &output->is_current);
    HV_TRY(hv_figure_render(&figure, &output->contents));
    build->total_bytes += output->contents->len;
    if (build->total_bytes > HV_MAX_DOCUMENT_FIGURE_BYTES)
        return hv_error_new(HV_LIMIT, "a document's figures can have at most %u bytes; split it",
                            HV_MAX_DOCUMENT_FIGURE_BYTES);
    return nullptr;
}

static struct hv_error *read_document(const char *path, GString *text)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return hv_error_errno("cannot open %s", path);
    char buffer[BUFSIZ];
    while (text->len <= HV_MAX_DOCUMENT_BYTES && !feof(in) && !ferror(in))
        g_string_append_len(text, buffer, (gssize)fread(buffer, 1, sizeof buffer, in));
    struct hv_error *error = ferror(in) ? hv_error_errno("cannot read %s", path) : nullptr;
    fclose(in);
    if (!error && text->len > HV_MAX_DOCUMENT_BYTES)
        return hv_error_new(HV_LIMIT, "%s has more than %u bytes; split it", path,
                            HV_MAX_DOCUMENT_BYTES);
    return error;
}

/* Returns the name in the header of a Haskell module, or "Main" if it has none. */
static char *get_module_name(const char *source)
{
    /* Skips a BOM, white space, nested comments, pragmas and preprocessor lines. */
    g_autoptr(GRegex) header = g_regex_new("\\A(?:\\xef\\xbb\\xbf|\\s|--.*|#.*|(?<comment>\\{-(?:[^"
                                           "-{]++|(?&comment)|(?!-\\})[-{])*+-\\}))*+"
                                           "module\\s+(?<name>[^\\s(]+)",
                                           G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    return g_regex_match(header, source, 0, &match) ? g_match_info_fetch_named(match, "name")
                                                    : g_strdup("Main");
}

/* Returns the directory in which GHC finds `module_name` as the file `path`. */
static char *get_source_root(const char *path, const char *module_name)
{
    char *root = g_path_get_dirname(path);
    for (const char *dot = module_name; (dot = strchr(dot, '.')); dot++) {
        g_autofree char *child = root;
        root = g_path_get_dirname(child);
    }
    return root;
}

static struct hv_error *run_statements(struct build *build, const char *module_name,
                                       const GArray *statements)
{
    g_autofree char *path = g_canonicalize_filename(build->path, nullptr);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *source_root = module_name ? get_source_root(path, module_name) : nullptr;
    struct hv_launch_options launch = {};
    /* A project loads its own modules, in its own directory. */
    if (!build->options.project)
        launch = (struct hv_launch_options){.directory = directory,
                                            .interpreted_file = module_name ? path : nullptr,
                                            .source_root = source_root};
    HV_EACH (const struct hv_statement, statement, statements)
        launch.keep_update_frames |= hv_text_mentions_trace(statement->text);
    HV_AUTO(hv_runner) runner = nullptr;
    HV_TRY(hv_error_prefix(hv_runner_open(&build->options, launch, add_output, build, &runner),
                           "%s", build->path));
    if (module_name) {
        g_autofree char *command = g_strconcat(":module *", module_name, nullptr);
        HV_TRY(hv_runner_execute(runner, build->path, &(struct hv_statement){command, 1}));
    }
    HV_EACH (const struct hv_statement, statement, statements)
        HV_TRY(hv_runner_execute(runner, build->path, statement));
    return nullptr;
}

static struct hv_error *save_outputs(const struct build *build)
{
    HV_EACH (const struct output, output, build->outputs) {
        g_autofree char *directory = g_path_get_dirname(output->path);
        if (g_mkdir_with_parents(directory, 0777) != 0 || access(directory, W_OK) != 0)
            return hv_error_errno("%s: cannot write to the directory %s", output->location,
                                  directory);
    }
    HV_EACH (const struct output, output, build->outputs)
        HV_TRY(hv_error_prefix(hv_figure_save(output->contents, output->path), "%s",
                               output->location));
    return nullptr;
}

static size_t report_stale_outputs(const struct build *build)
{
    size_t stale_count = 0;
    HV_EACH (const struct output, output, build->outputs) {
        if (output->is_current)
            continue;
        hv_monitor_report_note(&build->options.monitor, "%s: %s %s", output->location, output->path,
                               access(output->path, R_OK) == 0 ? "is out of date"
                                                               : "cannot be read");
        stale_count++;
    }
    return stale_count;
}

struct hv_error *hv_document_build(const char *path, const struct hv_document_options *options,
                                   size_t *stale_count)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    HV_TRY(read_document(path, text));
    bool is_haskell = g_str_has_suffix(path, ".hs");
    g_autoptr(GArray) statements = nullptr;
    HV_TRY(hv_document_parse(path, text->str, text->len,
                             is_haskell ? HV_DOCUMENT_HASKELL : HV_DOCUMENT_MARKDOWN, &statements));

    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(struct output));
    g_array_set_clear_func(outputs, clear_output);
    g_autoptr(GHashTable) locations =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    struct build build = {HV_OPTIONS_READ(hv_document_options, options), path, outputs, locations};
    g_autofree char *module_name = is_haskell ? get_module_name(text->str) : nullptr;
    if (statements->len)
        HV_TRY(run_statements(&build, module_name, statements));
    if (statements->len && !outputs->len)
        hv_monitor_report_note(&build.options.monitor,
                               "%s has no figure; end a block with ':export FILE.svg'", path);
    if (!build.options.check)
        HV_TRY(save_outputs(&build));
    size_t count = build.options.check ? report_stale_outputs(&build) : 0;
    if (stale_count)
        *stale_count = count;
    return nullptr;
}
