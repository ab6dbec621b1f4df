/* SQL queries, against the values in test/programs/Ledger.hs, the other analyses, and SQLite's own
 * results on an exported database. */
#include "test/support/analysis_fixture.h"

#include "model/table.h"

#include <heapvis/closures.h>
#include <heapvis/query.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/stat.h>

#define LEDGER "root_id('con:Ledger')"
#define ITEMS " from closures where key = 'Main.Item'"
#define INFINITE_QUERY \
    "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"

/* One snapshot serves all tests. It has the layouts, which take most of the time to load. */
static const char *write_ledger_snapshot(void)
{
    static char *contents;
    static size_t size_bytes;
    if (!contents) {
        const char *path = save_snapshot(target_start("plain/Ledger"), "original.hvs");
        assert_true(g_file_get_contents(path, &contents, &size_bytes, nullptr));
    }
    return write_temp_file("ledger.hvs", contents, (gssize)size_bytes);
}

static struct hv_heap *open_monitored_ledger(struct hv_monitor monitor)
{
    struct hv_heap *heap = nullptr;
    assert_ok(hv_heap_open(
        &HV_OPTIONS(hv_heap_options, .path = write_ledger_snapshot(), .monitor = monitor), &heap));
    return add_cleanup((GDestroyNotify)hv_heap_close, heap);
}

static struct hv_heap *open_ledger(void)
{
    return open_monitored_ledger((struct hv_monitor){});
}

static struct hv_table *run_query(struct hv_heap *heap, const char *sql,
                                  const struct hv_query_options *options)
{
    struct hv_table *table = nullptr;
    assert_ok(hv_error_prefix(hv_query(heap, sql, options, &table), "%s", sql));
    return free_table_at_teardown(table);
}

/* Joins cells with "|" and rows with ";". NULL is empty. */
static const char *format_rows(const struct hv_table *table)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t row = 0; row < hv_table_row_count(table); row++)
        for (size_t i = 0; i < hv_table_column_count(table); i++) {
            g_autofree char *cell =
                hv_value_format(hv_table_column(table, i), hv_table_get_row(table, row)[i]);
            g_string_append_printf(text, "%s%s", i ? "|" : row ? ";" : "", cell);
        }
    return format_text("%s", text->str);
}

static void assert_rows(struct hv_heap *heap, const char *sql, const char *expected)
{
    const char *rows = format_rows(run_query(heap, sql, nullptr));
    if (!g_str_equal(rows, expected))
        fail_msg("%s returned \"%.500s\", expected \"%.500s\"", sql, rows, expected);
}

static void assert_query_fails(struct hv_heap *heap, const char *sql, enum hv_code code,
                               const char *message)
{
    struct hv_table *table = nullptr;
    struct hv_error *error = hv_query(heap, sql, nullptr, &table);
    add_cleanup((GDestroyNotify)hv_error_free, error);
    assert_null(table);
    assert_int_equal(hv_error_code(error), code);
    assert_contains(hv_error_message(error), message);
}

static void test_fields_match_source(void **)
{
    struct hv_heap *heap = open_ledger();
    assert_rows(heap, "select count(*), sum(field(id, 'quantity')), sum(field(id, 'price'))" ITEMS,
                "20|210|52.5");
    assert_rows(heap,
                "select field(id, 'sku'), field(id, 2), field(id, 'initial'), field(id, 'note'), "
                "field(id, 'owner/ownerName'), field(id, 'position/shelf'), text(id, 'grade')" ITEMS
                " and field(id, 'weight') = 0.4",
                "sku-4|4|δ|nnn|Ada|-4|Regular");
    assert_rows(heap, "select count(*)" ITEMS " and text(field(id, 'grade')) = 'Premium'", "4");
    assert_rows(heap,
                "select field(id, 'counter'), field(id, 'binary'), field(id, 'huge') = pow(2, 100),"
                " typeof(field(id, 'hash')), text(id, 'hash') from closures where id = " LEDGER,
                "20000|x'00ff'|1|real|18446744073709551595");
    /* An empty String is text, and any other empty list is a closure. */
    assert_rows(heap,
                "select quote(field(id, 'note')), entry_count(field(id, 'tags'))" ITEMS
                " and field(id, 'quantity') = 1",
                "''|0");
    assert_rows(heap,
                "select text(field(id, 'position')), field(field(id, 'position'), 'aisle'), "
                "field_id(id, 'position')" ITEMS " and field(id, 'quantity') = 7",
                "Position {aisle = 7, shelf = -7}|7|");
    assert_rows(heap,
                "select field(-1, 'sku'), field(1e12, 'sku'), field(null, 'sku'), text('x'), "
                "field(" LEDGER ", 'sku'), field(" LEDGER ", null), entry_count(" LEDGER ")",
                "||||||");
}

static void test_numbers_and_ids_are_not_confused(void **)
{
    struct hv_heap *heap = open_ledger();
    assert_rows(heap, "select count(field(id, 'estimate')), sum(field(id, 'estimate'))" ITEMS,
                "3|6");
    assert_rows(heap,
                "select count(*) from closures item join closures estimate "
                "on estimate.id = field_id(item.id, 'estimate') "
                "where item.key = 'Main.Item' and estimate.type like 'THUNK%'",
                "17");
    assert_rows(heap,
                "select text(field(id, 'quantity')), entry_count(field(id, 'quantity'))" ITEMS
                " and field(id, 'sku') = 'sku-9'",
                "9|");
    assert_rows(heap, "select quote(key), value from entries(field(" LEDGER ", 'lazyTotals'))",
                "''|0;'k'|;'kk'|2");
}

static void test_entries_match_source(void **)
{
    struct hv_heap *heap = open_ledger();
    assert_rows(heap,
                "select count(*), sum(key = field(value, 'quantity') and key = position) "
                "from entries(" LEDGER ", 'items')",
                "20|20");
    assert_rows(heap, "select * from entries(" LEDGER ", 'names')", "-2|sku-2;-1|sku-1");
    assert_rows(heap, "select field(value, 'quantity') from entries(field(" LEDGER ", 'samples'))",
                "1;2;3;1;2;3");
    assert_rows(heap, "select value from entries(" LEDGER ", 'readings')", "2.5;2.625;2.75");
    assert_rows(heap,
                "select count(*), sum(value) from closures, entries(id, 'tags') "
                "where closures.key = 'Main.Item'",
                "190|1330");
    assert_rows(heap, "select count(*) from roots where entry_count(closure_id) = 20", "1");
    assert_rows(heap, "select entry_count(" LEDGER ", 'partial'), entry_count(" LEDGER ", 'ring')",
                "|");
    const struct hv_table *partial =
        run_query(heap, "select value from entries(" LEDGER ", 'partial')", nullptr);
    assert_string_equal(format_rows(partial), "1;2");
    assert_contains(format_table_as_json(partial), "only part of a container");
    assert_query_fails(heap, "select * from entries(field_id(" LEDGER ", 'readings'))", HV_USAGE,
                       "use entries(id, 'field')");
    assert_query_fails(heap, "select * from entries", HV_USAGE, "the id of a container");
}

static void test_tables_match_other_commands(void **)
{
    struct target *ledger = target_start("plain/Ledger");
    json_t *census = run_analysis(ledger, "census", "--top=0");
    json_t *groups = run_analysis(
        ledger, "query", "select key, count(*) count, sum(bytes) bytes from closures group by key");
    assert_int_equal(get_row_count(groups), get_row_count(census));
    for (size_t i = 0; i < get_row_count(groups); i++) {
        json_t *group = get_row(groups, i);
        json_t *expected = find_row_by_key(census, get_json_text(group, "key"));
        assert_int_equal(get_json_number(group, "count"), get_json_number(expected, "count"));
        assert_int_equal(get_json_number(group, "bytes"), get_json_number(expected, "bytes"));
    }
    struct hv_heap *heap = open_heap(ledger, 2);
    assert_rows(heap,
                "select count(*) from roots join all_closures c on c.id = closure_id "
                "and c.address = roots.address",
                format_text("%zu", get_row_count(run_analysis(ledger, "roots"))));
    assert_rows(heap,
                "select key from threads join closures on closures.id = closure_id "
                "where state like '%MVar' and frames like '%STOP_FRAME'",
                "TSO");
    assert_string_equal(
        format_rows(run_query(heap, "select count(*)" ITEMS,
                              &HV_OPTIONS(hv_query_options, .roots = ARGS("con:Ledger/samples")))),
        "3");
}

static void test_edges_and_retained_sizes_match_closure_api(void **)
{
    struct hv_heap *heap = open_ledger();
    const struct hv_table *table =
        run_query(heap,
                  "select address, retained, (select count(distinct source_id) from edges "
                  "where target_id = c.id and source_id != c.id) referrers, "
                  "(select address from all_closures where id = c.dominator) dominator "
                  "from all_closures c",
                  nullptr);
    assert_true(hv_table_row_count(table) > 500);
    for (size_t row = 0; row < hv_table_row_count(table); row++) {
        const union hv_value *cells = hv_table_get_row(table, row);
        hv_addr addr = g_ascii_strtoull(cells[0].text, nullptr, 16), dominator;
        uint64_t retained_bytes;
        g_autofree hv_addr *referrers = nullptr;
        size_t referrer_count;
        assert_ok(hv_heap_get_retained_size(heap, addr, &retained_bytes, &dominator));
        assert_ok(hv_heap_list_referrers(heap, addr, &referrers, &referrer_count));
        assert_int_equal(cells[1].number, retained_bytes);
        assert_int_equal(cells[2].number, referrer_count);
        assert_int_equal(g_ascii_strtoull(cells[3].text ?: "0", nullptr, 16), dominator);
    }
    assert_rows(heap,
                "select field, count(*) from closures join edges on target_id = id "
                "where key = 'Main.Owner' group by id",
                "owner|10;owner|10");
    /* The edges that are found by source and by target are the same. */
    assert_rows(heap,
                "select count(*) from (select rowid, * from edges "
                "except select rowid, * from edges where target_id >= 0)",
                "0");
    assert_rows(heap,
                "select count(*) = (select count(*) from edges) from edges where target_id >= 0",
                "1");
}

static int append_row(void *data, int column_count, char **cells, char **)
{
    GString *text = data;
    for (int i = 0; i < column_count; i++)
        g_string_append_printf(text, "%s%s", i ? "|" : text->len ? ";" : "", cells[i] ?: "");
    return SQLITE_OK;
}

#define PICK(random, ...) \
    ARGS(__VA_ARGS__)[g_rand_int_range(random, 0, G_N_ELEMENTS(ARGS(__VA_ARGS__)) - 1)]

static const char *generate_test(GRand *random, bool is_edges)
{
    const char *operator = PICK(random, "=", "=", "<", "<=", ">", ">=", "!=", "is");
    if (!is_edges && g_rand_int_range(random, 0, 5) == 0)
        return format_text("type %s %s", operator,
                           PICK(random, "'CONSTR_2_0'", "'MVAR_CLEAN'", "'MVAR_DIRTY'", "'TSO'",
                                "'tso' collate nocase", "null"));
    if (!is_edges && g_rand_boolean(random)) {
        const char *operand =
            PICK(random, "'Main.Item'", "'main.item'", "'Main.item' collate nocase", "'Main.J'",
                 "'TSO'", "''", "null", "5", "x'41'");
        return PICK(random, format_text("key %s %s", operator, operand), "key like '%main._tem'",
                    "key glob 'GHC.*'", "key in ('TSO', 'Main.Owner', 'ARR_WORDS')");
    }
    const char *column = is_edges ? PICK(random, "source_id", "target_id") : "id";
    int id = g_rand_int_range(random, -20, 1800);
    return format_text("%s %s %s", column, operator,
                       PICK(random, format_text("%d", id), format_text("%d", id),
                            format_text("%d.5", id), format_text("'%d'", id), "'text'", "null",
                            "1e30", "4294967296"));
}

static const char *generate_query(GRand *random)
{
    bool is_edges = g_rand_boolean(random);
    const char *condition = generate_test(random, is_edges);
    for (int i = g_rand_int_range(random, 0, 3); i > 0; i--)
        condition = format_text("%s %s %s", condition, PICK(random, "and", "and", "or"),
                                generate_test(random, is_edges));
    if (is_edges)
        return format_text("select count(*), sum(source_id * 3 + target_id), count(field) "
                           "from edges where %s",
                           condition);
    return format_text(
        "select %s, count(*), sum(id), sum(bytes) from %s where %s group by 1 order by 1 %s",
        PICK(random, "key", "type"),
        PICK(random, "closures", "closures", "all_closures", "static_closures"), condition,
        PICK(random, "asc", "desc"));
}

static void close_connection(void *connection)
{
    sqlite3_close(connection);
}

static void test_constraints_match_exported_database(void **)
{
    struct hv_heap *heap = open_ledger();
    const char *path = write_temp_file("heap.sqlite", "replaced", -1);
    assert_ok(hv_query_export(heap, nullptr, path));
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    sqlite3 *connection;
    assert_int_equal(sqlite3_open(path, &connection), SQLITE_OK);
    add_cleanup(close_connection, connection);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = get_repeat_count(300); i > 0; i--) {
        const char *sql = generate_query(random);
        g_autoptr(GString) expected = g_string_new(nullptr);
        assert_int_equal(sqlite3_exec(connection, sql, append_row, expected, nullptr), SQLITE_OK);
        assert_rows(heap, sql, expected->str);
    }
}

static bool count_progress_report(void *data, const char *stage, double)
{
    int *remaining_count = data;
    return !g_str_equal(stage, "running the query") || --*remaining_count > 0;
}

/* Progress is reported after a fixed number of SQLite's instructions, which a full scan exceeds. */
static void test_indexed_constraints_avoid_full_scans(void **)
{
    static int remaining_report_count;
    struct hv_heap *heap = open_monitored_ledger(
        (struct hv_monitor){count_progress_report, .data = &remaining_report_count});
    for (const char *const *sql =
             ARGS("closures where id = 5", "closures where id between 5 and 9",
                  "closures where key = 'Main.Owner'", "closures where key like '%.owner'",
                  "edges where source_id = 5", "edges where target_id = 5");
         *sql; sql++) {
        remaining_report_count = 1;
        run_query(heap, format_text("select count(*) from %s", *sql), nullptr);
    }
    assert_query_fails(heap, "select count(*) from closures where +id = 5", HV_CANCELLED, "");
    /* SQLite gives GROUP BY the direction of ORDER BY. */
    for (const char *const *order = ARGS("key", "key order by 2 desc", "type"); *order; order++) {
        const char *sql =
            format_text("explain query plan select 1, count(*) from closures group by %s", *order);
        assert_not_contains(format_rows(run_query(heap, sql, nullptr)), "B-TREE FOR GROUP BY");
    }
}

static void test_monitor_cancels_query(void **)
{
    static int remaining_report_count = 100;
    struct hv_heap *heap = open_monitored_ledger(
        (struct hv_monitor){count_progress_report, .data = &remaining_report_count});
    assert_query_fails(heap, INFINITE_QUERY, HV_CANCELLED, "");
    assert_rows(heap, "select 1", "1");
}

static void test_sigint_ends_query(void **)
{
    struct target *ledger = target_start("plain/Ledger");
    struct job job =
        job_start(ARGS(get_heapvis_path(), "query", "--pid", ledger->pid, INFINITE_QUERY), nullptr);
    WAIT_UNTIL(strstr(read_file(format_text("/proc/%d/maps", job.id), nullptr), "libsqlite3"));
    kill(job.id, SIGINT);
    assert_int_equal(job_finish(job).status, 128 + SIGINT);
    assert_int_equal(target_finish(ledger), 0);
}

static void test_statements_with_effects_are_rejected(void **)
{
    struct hv_heap *heap = open_ledger();
    const char *path = get_temp_path("written.db");
    for (const char *const *sql =
             ARGS(format_text("attach '%s' as other", path), format_text("vacuum into '%s'", path),
                  "create table t(a)", "create temp table t(a)", "delete from closures", "begin",
                  "pragma temp_store_directory = '/'");
         *sql; sql++)
        assert_query_fails(heap, *sql, HV_USAGE, "read-only");
    assert_query_fails(heap, format_text("select load_extension('%s')", path), HV_USAGE,
                       "not authorized");
    assert_query_fails(heap, "select 1; select 2", HV_USAGE, "column 11: a query has only one");
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
    assert_rows(heap, "select 1; -- comment", "1");
    assert_contains(format_rows(run_query(heap, "pragma table_info(edges)", nullptr)), "target_id");
}

static void test_errors_show_their_position(void **)
{
    struct hv_heap *heap = open_ledger();
    assert_query_fails(heap, "select id\nfrom closures where 'é' = kye\nlimit 1", HV_USAGE,
                       "line 2, column 27: no such column: kye\n"
                       "    from closures where 'é' = kye\n"
                       "                              ^");
    assert_query_fails(heap, "select 1 from from", HV_USAGE, "column 15: near \"from\"");
    assert_query_fails(heap, "select 1 +", HV_USAGE, "column 11: incomplete input");
    assert_query_fails(heap, "select * from edges, edge", HV_USAGE, "column 22: no such table");
    assert_query_fails(heap, " -- comment", HV_USAGE, "empty");
    assert_query_fails(heap, "select '\xff'", HV_USAGE, "UTF-8");
    assert_query_fails(heap, "select field(id, 'pirce')" ITEMS, HV_USAGE, "fields are price");
    assert_query_fails(heap, "select field(0, 'a//b')", HV_USAGE, "empty step");
    assert_query_fails(heap, "select root_id('sp:9999')", HV_NOT_FOUND, "9999");
}

static void test_rows_are_paged(void **)
{
    struct hv_heap *heap = open_ledger();
    static const char sql[] = "select key from entries(" LEDGER ", 'items')";
    const struct hv_table *page =
        run_query(heap, sql, &HV_OPTIONS(hv_query_options, .first_row = 16, .max_rows = 2));
    assert_string_equal(format_rows(page), "17;18");
    assert_int_equal(hv_table_field(page, "has_more")->number, 1);
    page = run_query(heap, sql, &HV_OPTIONS(hv_query_options, .first_row = 18, .max_rows = 2));
    assert_string_equal(format_rows(page), "19;20");
    assert_int_equal(hv_table_field(page, "has_more")->number, 0);
}

static void test_command_prints_and_exports(void **)
{
    const char *snapshot = write_ledger_snapshot();
    static const char sql[] = "select field(id, 'ownerName'), -0.5 as 'a\"b', 1, 1, null as none, "
                              "-9223372036854775808 as minimum from closures "
                              "where key = 'Main.Owner' and field(id, 'ownerAge') = 21";
    assert_string_equal(get_output(heapvis("query", snapshot, sql, "--csv")),
                        "\"field(id, 'ownerName')\",\"a\"\"b\",1,1:1,none,minimum\n"
                        "\"'=Bob, \"\"jr\"\"\\27\",-0.5,1,1,,-9223372036854775808\n");
    json_t *row = get_row(parse_json_output(heapvis("query", snapshot, sql, "--json")), 0);
    assert_string_equal(get_json_text(row, "field(id, 'ownerName')"), "=Bob, \"jr\"\033");
    assert_true(json_real_value(json_object_get(row, "a\"b")) == -0.5);
    assert_true(json_is_null(json_object_get(row, "none")));
    assert_not_contains(get_output(heapvis("query", snapshot, sql)), "\033");
    assert_string_equal(get_output(heapvis("query", snapshot, "select null a, 1 b")),
                        "a  b\n   1\n");
    assert_contains(heapvis("query", snapshot, "select id from closures").err,
                    "more than 100 rows");

    const char *path = get_temp_path("ledger.sqlite");
    assert_run_fails(heapvis("query", snapshot), 2, "give a query");
    assert_run_fails(heapvis("query", snapshot, "select 1", "-o", path), 2, "takes no query");
    get_output(heapvis("query", snapshot, "-o", path));
    assert_string_equal(read_file(path, nullptr), "SQLite format 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_fields_match_source),
        TEST(test_numbers_and_ids_are_not_confused),
        TEST(test_entries_match_source),
        TEST(test_tables_match_other_commands),
        TEST(test_edges_and_retained_sizes_match_closure_api),
        TEST(test_constraints_match_exported_database),
        TEST(test_indexed_constraints_avoid_full_scans),
        TEST(test_monitor_cancels_query),
        TEST(test_sigint_ends_query),
        TEST(test_statements_with_effects_are_rejected),
        TEST(test_errors_show_their_position),
        TEST(test_rows_are_paged),
        TEST(test_command_prints_and_exports),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
