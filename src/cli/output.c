/* The output path and the table format. */
#include "cli/cli.h"
#include "cli/options/view.h"

#include <errno.h>
#include <heapvis/snapshot.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    char *output;
    enum hv_table_format format;
    bool has_format, has_top;
    guint64 top;
} arguments;

static gboolean set_format(const char *option, const char *, void *, GError **error)
{
    enum hv_table_format format = strcmp(option, "--json") == 0 ? HV_TABLE_JSON : HV_TABLE_CSV;
    if (arguments.has_format && arguments.format != format) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "give --json or --csv, not both");
        return false;
    }
    arguments.format = format;
    return arguments.has_format = true;
}

static gboolean set_top(const char *option, const char *value, void *, GError **error)
{
    arguments.has_top = g_ascii_string_to_unsigned(value, 10, 0, SIZE_MAX, &arguments.top, nullptr);
    if (!arguments.has_top)
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "%s takes a number of rows, not '%s'", option, value);
    return arguments.has_top;
}

const GOptionEntry cli_output_options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output,
     "Write to this file, whose extension selects the format", "FILE"},
    {},
};

const GOptionEntry cli_table_options[] = {
    {"json", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, set_format, "Print JSON"},
    {"csv", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, set_format, "Print CSV"},
    {"top", 0, 0, G_OPTION_ARG_CALLBACK, set_top, "Show the first N rows; 0 shows all", "N"},
    {},
};

const char *cli_get_output(void)
{
    return arguments.output;
}

struct hv_error *cli_check_path_is_writable(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (access(path, F_OK) == 0 || access(directory, W_OK | X_OK) == 0)
        return nullptr;
    return hv_error_new(HV_SYSTEM, "cannot write %s: %s; choose a path in a writable directory",
                        path, g_strerror(errno));
}

struct hv_error *cli_output_check(void)
{
    const char *path = cli_get_output();
    return !path || g_str_equal(path, "-") ? nullptr : cli_check_path_is_writable(path);
}

struct hv_error *cli_check_output_is_not_input(const char *output, const char *input)
{
    struct stat output_status, input_status;
    if (output && input && stat(output, &output_status) == 0 && stat(input, &input_status) == 0 &&
        S_ISREG(input_status.st_mode) && output_status.st_dev == input_status.st_dev &&
        output_status.st_ino == input_status.st_ino)
        return hv_error_new(HV_USAGE, "%s is the file being read; give another name with -o",
                            output);
    return nullptr;
}

char *cli_make_numbered_path(const char *stem, unsigned *number)
{
    for (;;) {
        g_autofree char *path = g_strdup_printf("%s-%03u.hvs", stem, ++*number);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
}

enum hv_table_format cli_get_table_format(void)
{
    if (arguments.has_format || !arguments.output)
        return arguments.format;
    return g_str_has_suffix(arguments.output, ".json")  ? HV_TABLE_JSON
           : g_str_has_suffix(arguments.output, ".csv") ? HV_TABLE_CSV
                                                        : HV_TABLE_TEXT;
}

bool cli_has_table_format_option(void)
{
    return arguments.has_format;
}

size_t cli_get_max_rows(size_t text_rows, size_t data_rows)
{
    if (arguments.has_top)
        return arguments.top ? arguments.top : SIZE_MAX;
    return cli_get_table_format() == HV_TABLE_TEXT ? text_rows : data_rows;
}

static struct hv_error *write_table(FILE *out, void *table)
{
    hv_table_print(table, cli_get_table_format(), out == stdout && cli_use_colour(), out);
    return nullptr;
}

struct hv_error *cli_table_print(struct hv_table *table, size_t text_rows, const char *path)
{
    cli_clear_progress();
    hv_table_truncate(table, cli_get_max_rows(text_rows, SIZE_MAX));
    return hv_file_write(path, false, write_table, table);
}

struct hv_error *cli_snapshot_save(struct hv_heap *heap, const char *path)
{
    struct hv_view_options view = cli_get_view_options();
    HV_TRY(view.roots ? hv_snapshot_save_view(heap, &view, path)
                      : hv_snapshot_save(heap, nullptr, path));
    struct stat file_status;
    if (strcmp(path, "-") != 0 && stat(path, &file_status) == 0 && S_ISREG(file_status.st_mode)) {
        g_autofree char *size = g_format_size(file_status.st_size);
        cli_print_note("saved %s (%s)", path, size);
    }
    return nullptr;
}
