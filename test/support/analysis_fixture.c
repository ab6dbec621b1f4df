#include "test/support/analysis_fixture.h"

const char *make_root_option(const struct target *target, const char *name)
{
    return format_text("--root=%s", get_startup_value(target, name));
}

int64_t get_startup_number(const struct target *target, const char *name)
{
    return g_ascii_strtoll(get_startup_value(target, name), nullptr, 10);
}

const char *get_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    if (!text)
        fail_msg("no string under \"%s\"", key);
    return text;
}

size_t get_row_count(const json_t *table)
{
    return json_array_size(json_object_get(table, "rows"));
}

json_t *get_row(const json_t *table, size_t index)
{
    assert_true(index < get_row_count(table));
    return json_array_get(json_object_get(table, "rows"), index);
}

json_t *find_row(const json_t *table, const char *column, const char *part)
{
    for (size_t i = 0; i < get_row_count(table); i++) {
        const char *text = json_string_value(json_object_get(get_row(table, i), column));
        if (text && strstr(text, part))
            return get_row(table, i);
    }
    fail_msg("no %s holds \"%s\" in:\n%s", column, part,
             (char *)add_cleanup(free, json_dumps(table, JSON_INDENT(1))));
    return nullptr;
}

const char *save_snapshot(const struct target *target, const char *name)
{
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", get_temp_path(name)));
    return get_temp_path(name);
}

struct hv_table *free_table_at_teardown(struct hv_table *table)
{
    return add_cleanup((GDestroyNotify)hv_table_free, table);
}

const char *format_table_as_json(const struct hv_table *table)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    hv_table_print(table, HV_TABLE_JSON, false, out);
    fclose(out);
    return add_cleanup(free, text);
}

json_t *find_thread(const json_t *threads, const struct target *target, const char *name)
{
    for (size_t i = 0;; i++)
        if (get_json_number(get_row(threads, i), "id") == get_startup_number(target, name))
            return get_row(threads, i);
}

const char *find_marked_line(const char *path, const char *comment)
{
    const char *text = read_file(path, nullptr),
               *marker = strstr(text, format_text(" -- %s\n", comment));
    assert_non_null(marker);
    int line = 1;
    for (; text < marker; text++)
        line += *text == '\n';
    return format_text("%s:%d)", strrchr(path, '/') + 1, line);
}
