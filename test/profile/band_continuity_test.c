/* The names of holders' bands across samples. The rows are like those of a ShellCheck run. */
#include "profile/recorder/band_continuity.h"
#include "test/support/support.h"

struct row {
    enum hv_holder_kind kind;
    const char *name;
    uint64_t bytes;
    const char *closure_key; /* Of all its bytes. */
};

#define ROWS(...) make_rows((const struct row[]){__VA_ARGS__, {}})

static void clear_row(void *data)
{
    struct hv_holder_row *row = data;
    g_free(row->name);
    g_hash_table_unref(row->bytes_by_key);
}

static GArray *make_rows(const struct row *descriptions)
{
    GArray *rows = g_array_new(false, false, sizeof(struct hv_holder_row));
    g_array_set_clear_func(rows, clear_row);
    for (const struct row *description = descriptions; description->name; description++) {
        const char *space = strrchr(description->name, ' ');
        struct hv_holder_row row = {g_strdup(description->name), description->bytes,
                                    .kind = description->kind,
                                    hv_string_intern(space ? space + 1 : description->name),
                                    g_hash_table_new(nullptr, nullptr)};
        g_hash_table_insert(row.bytes_by_key, (char *)hv_string_intern(description->closure_key),
                            GSIZE_TO_POINTER(description->bytes));
        g_array_append_val(rows, row);
    }
    return add_cleanup((GDestroyNotify)g_array_unref, rows);
}

static const char *list_band_names(const GArray *previous_rows, GArray *rows)
{
    hv_holder_rows_continue_bands(rows, previous_rows, nullptr);
    const char *names = "";
    HV_EACH (const struct hv_holder_row, row, rows)
        names = format_text("%s%s;", names, row->name);
    return names;
}

static void test_field_keeps_its_band_when_its_path_changes(void **)
{
    GArray *previous = ROWS({HV_HOLDER_FIELD, "Env.cfg → Cfg.nodes", 900, "Bin"},
                            {HV_HOLDER_FIELD, "Env.tokens", 500, "Bin"});
    assert_string_equal(
        list_band_names(previous, ROWS({HV_HOLDER_FIELD, "thunk → Env.cfg → Cfg.nodes", 950, "Bin"},
                                       {HV_HOLDER_FIELD, "Spec.tokens", 200, "Bin"})),
        "Env.cfg → Cfg.nodes;Spec.tokens;");
}

static void test_shared_value_stays_in_the_band_of_its_first_holder(void **)
{
    GArray *previous = ROWS({HV_HOLDER_FIELD, "Env.positions", 900, "Position"},
                            {HV_HOLDER_FIELD, "Env.tokens", 500, "Token"});
    assert_string_equal(
        list_band_names(previous, ROWS({HV_HOLDER_FIELD, "Spec.positions", 910, "Position"},
                                       {HV_HOLDER_FIELD, "Spec.text", 500, "Char"})),
        "Env.positions;Spec.text;");
}

static void test_band_is_named_after_its_holder_at_the_peak(void **)
{
    HV_AUTO(hv_timeline) timeline = hv_timeline_new(nullptr);
    hv_timeline_add_bytes(timeline, "Env.tokens", 900);
    hv_timeline_end_sample(timeline, 0, 0);
    GArray *rows = ROWS({HV_HOLDER_FIELD, "Spec.tokens", 950, "Token"});
    hv_holder_rows_continue_bands(rows, ROWS({HV_HOLDER_FIELD, "Env.tokens", 900, "Token"}),
                                  timeline);
    const char *name = g_array_index(rows, struct hv_holder_row, 0).name;
    assert_string_equal(name, "Spec.tokens");
    assert_int_equal(hv_timeline_intern_band(timeline, name, strlen(name)), 0);
}

static void test_band_that_keeps_its_bytes_is_not_continued_by_another_row(void **)
{
    GArray *previous = ROWS({HV_HOLDER_FIELD, "Env.old → Cfg.nodes", 900, "Bin"});
    assert_string_equal(
        list_band_names(previous, ROWS({HV_HOLDER_FIELD, "Env.new → Cfg.nodes", 950, "Bin"},
                                       {HV_HOLDER_FIELD, "Env.old → Cfg.nodes", 800, "Bin"})),
        "Env.new → Cfg.nodes;Env.old → Cfg.nodes;");
}

static void test_value_is_matched_by_its_closures(void **)
{
    GArray *previous = ROWS({HV_HOLDER_VALUE, "State", 900, "Token"},
                            {HV_HOLDER_THREADS, "running threads", 800, "Position"},
                            {HV_HOLDER_VALUE, "list", 10, "Char"});
    assert_string_equal(
        list_band_names(previous, ROWS({HV_HOLDER_VALUE, "Map", 990, "Char"},
                                       {HV_HOLDER_VALUE, "thunk", 980, "Position"},
                                       {HV_HOLDER_VALUE, "UserState", 970, "Token"},
                                       {HV_HOLDER_THREADS, "running threads", 30, "STACK"})),
        "Map;running threads;State;running threads;");
}

static void test_evaluated_value_is_not_named_thunk(void **)
{
    assert_string_equal(list_band_names(ROWS({HV_HOLDER_VALUE, "thunk", 900, "Bin"}),
                                        ROWS({HV_HOLDER_VALUE, "Map", 900, "Bin"})),
                        "Map;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_field_keeps_its_band_when_its_path_changes),
        TEST(test_shared_value_stays_in_the_band_of_its_first_holder),
        TEST(test_band_is_named_after_its_holder_at_the_peak),
        TEST(test_band_that_keeps_its_bytes_is_not_continued_by_another_row),
        TEST(test_value_is_matched_by_its_closures),
        TEST(test_evaluated_value_is_not_named_thunk),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
