/* Tests the browser model against the contents that test/programs/Club.hs is known to have. */
#include "session/browser/browser.h"
#include "test/support/support.h"

static constexpr size_t PAGE_ROW_COUNT = 50;

static void close_browser(void *browser)
{
    hv_browser_close(browser);
}

static void free_page(void *page)
{
    hv_browser_page_free(page);
}

static struct hv_browser *open_source(struct hv_heap_options source)
{
    struct hv_browser *browser;
    assert_ok(hv_browser_open(&source, nullptr, &browser));
    return add_cleanup(close_browser, browser);
}

static struct hv_browser *open_indexed(const struct target *target)
{
    struct hv_browser *browser = open_source(HV_OPTIONS(hv_heap_options, .pid = target->id));
    hv_browser_wait(browser);
    return browser;
}

/* Repeats the read until the view, the filter and the sort are complete. */
static const struct hv_browser_page *read_state(struct hv_browser *browser,
                                                const struct hv_browser_state *state)
{
    for (;;) {
        struct hv_browser_page *page;
        assert_ok(hv_browser_read_page(browser, state, PAGE_ROW_COUNT, &page));
        if (page->progress >= 1 && !page->is_pending)
            return add_cleanup(free_page, page);
        if (page->is_pending)
            hv_browser_wait(browser);
        hv_browser_page_free(page);
    }
}

static const struct hv_browser_page *read_view(struct hv_browser *browser, const char *location)
{
    return read_state(browser, &(struct hv_browser_state){(char *)location});
}

static const struct hv_browser_row *get_row(const struct hv_browser_page *page, size_t index)
{
    assert_true(index < page->rows->len);
    return &g_array_index(page->rows, struct hv_browser_row, index);
}

static const char *get_cell(const struct hv_browser_page *page, const struct hv_browser_row *row,
                            const char *column)
{
    unsigned index = 0;
    while (index < page->columns->len &&
           !g_str_equal(g_array_index(page->columns, struct hv_column, index).name, column))
        index++;
    assert_true(index < page->columns->len);
    return row->cells[index];
}

static const struct hv_browser_row *find_row(const struct hv_browser_page *page, const char *name)
{
    size_t index = 0;
    while (!g_str_equal(get_row(page, index)->cells[0], name))
        index++;
    return get_row(page, index);
}

static const char *get_link(const struct hv_browser_link *links, const char *label)
{
    while (links->label && !g_str_equal(links->label, label))
        links++;
    assert_non_null(links->label);
    return links->location;
}

static const char *join_names(const struct hv_browser_page *page)
{
    const char *names = "";
    HV_EACH (const struct hv_browser_row, row, page->rows)
        names = format_text("%s%s;", names, row->cells[0]);
    return names;
}

static void assert_read_fails(struct hv_browser *browser, const char *location, const char *message)
{
    struct hv_browser_state state = {(char *)location};
    struct hv_browser_page *page;
    HV_AUTO(hv_error) error = nullptr;
    while (!(error = hv_browser_read_page(browser, &state, 1, &page)) && page->is_pending) {
        hv_browser_page_free(page);
        hv_browser_wait(browser);
    }
    assert_non_null(error);
    assert_contains(hv_error_message(error), message);
}

static void test_overview_has_memory_first_and_then_fields(void **)
{
    struct target *club = target_start("plain/Club");
    struct hv_browser *browser = open_source(HV_OPTIONS(hv_heap_options, .pid = club->id));
    struct hv_browser_state state = {(char *)"overview"};
    const struct hv_browser_page *page;
    /* As an interface does, this reads a pending page again only when the version changes. */
    for (unsigned version = hv_browser_poll_status(browser).version;;) {
        struct hv_browser_page *latest;
        assert_ok(hv_browser_read_page(browser, &state, PAGE_ROW_COUNT, &latest));
        page = add_cleanup(free_page, latest);
        assert_true(
            g_regex_match_simple("^Memory;.*Suspects;.*Dominators;", join_names(page), 0, 0));
        if (!page->is_pending)
            break;
        WAIT_UNTIL(hv_browser_poll_status(browser).version != version);
        version = hv_browser_poll_status(browser).version;
    }
    assert_contains(join_names(page), ";live;");
    assert_string_equal(get_cell(page, find_row(page, "Club.members"), "entries"), "3,000");
    const struct hv_browser_row *visits = find_row(page, "Club.visits");
    assert_string_equal(get_cell(page, visits, "entries"), "60,000");
    assert_string_equal(read_view(browser, visits->links->location)->title, "Club.visits");

    /* A filter reaches the rows of a tree that are not expanded. */
    page =
        read_state(browser, &(struct hv_browser_state){(char *)"overview", (char *)"club.FOUNDER"});
    assert_string_equal(join_names(page), "Club.founder;");
}

static void test_suspect_opens_its_advice_and_path(void **)
{
    struct hv_browser *browser = open_indexed(target_start("dwarf/LazyMap", "20000"));
    const struct hv_browser_row *suspect = find_row(read_view(browser, "overview"), "thunks");
    const struct hv_browser_page *page = read_view(browser, suspect->links->location);
    assert_contains(page->notes->pdata[1], "LazyMap.hs:");
    assert_contains(page->notes->pdata[2], "Data.Map.Strict");
    assert_contains(join_names(page), ";IORef;Map;thunk ");
    HV_AUTO(hv_browser_picture) picture = nullptr;
    assert_ok(hv_browser_get_picture(browser, page->picture, &picture));
    assert_contains(picture->diagram->text, "Data.Map.Internal.Bin");
}

static void test_filter_sort_and_paging_cover_all_entries(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Club"));
    struct hv_browser_state state = {(char *)"value:con:Club/members", .offset = 2990};
    const struct hv_browser_page *page = read_state(browser, &state);
    assert_int_equal(page->total_count, 3000);
    assert_int_equal(page->rows->len, 10);
    assert_string_equal(get_row(page, 9)->cells[0], "10000");
    assert_contains(get_cell(page, get_row(page, 0), "value"), "name = \"member 9991\", age = 91");

    state = (struct hv_browser_state){state.location, (char *)"age = 42,"};
    assert_int_equal(read_state(browser, &state)->match_count, 30);
    state = (struct hv_browser_state){state.location, .sort_column = (char *)"name", true, 2000};
    assert_string_equal(get_row(read_state(browser, &state), 0)->cells[0], "8000");
    /* The name with the most characters retains the most. */
    state = (struct hv_browser_state){state.location, .sort_column = (char *)"retained", true};
    assert_string_equal(get_row(read_state(browser, &state), 0)->cells[0], "10000");

    state = (struct hv_browser_state){(char *)"value:@Club.visits", .offset = 59999};
    page = read_state(browser, &state);
    assert_string_equal(get_cell(page, get_row(page, 0), "value"), "60000");

    page = read_view(browser, "instances:Main.Member");
    assert_int_equal(page->total_count, 3001);
    assert_contains(get_cell(page, get_row(page, 0), "value"), "\"member 10000\"");
    assert_int_equal(read_view(browser, "find:con:Member and field:age=42")->total_count, 30);
    page = read_view(browser, "query:select count(*) from closures where key = 'Main.Member'");
    assert_string_equal(get_row(page, 0)->cells[0], "3001");
}

static size_t count_matches(struct hv_browser *browser, const char *location, const char *filter)
{
    return read_state(browser, &(struct hv_browser_state){(char *)location, (char *)filter})
        ->match_count;
}

static void test_filter_covers_contents_that_cells_omit(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Club"));
    struct hv_browser_state state = {(char *)"value:con:Club", (char *)"59999"};
    assert_string_equal(join_names(read_state(browser, &state)), "visits;");
    state.filter = (char *)"MEMBER 8642";
    assert_string_equal(join_names(read_state(browser, &state)), "members;");
    state.filter = (char *)"\"member 7100\", age = 0,";
    assert_string_equal(join_names(read_state(browser, &state)), "members;");
    assert_int_equal(count_matches(browser, "instances:Main.Club", "member 10000"), 1);
    assert_int_equal(count_matches(browser, "instances:Main.Club", "member 10001"), 0);
    /* Every member shares the badge. */
    assert_int_equal(count_matches(browser, "value:@Club.members", "x> \\ESC[31m0"), 3000);
    assert_int_equal(count_matches(browser, "referrers:con:Club/founder/badge", "member 999"), 10);
}

static void test_filter_stops_at_another_row_in_a_variable(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Peers"));
    /* The record itself, and the one that refers to it. */
    assert_int_equal(count_matches(browser, "instances:Main.Peer", "peer117"), 2);
    assert_int_equal(count_matches(browser, "instances:Main.Peer", "peer1"), 50);
    assert_int_equal(count_matches(browser, "instances:Main.Peer", "name = \"peer117"), 2);
}

static void test_successive_filters_match_known_numbers(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Club"));
    static const char *const filters[] = {"4", "42", "142", "1427", "42", "42", "7", "60000"};
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        size_t expected_count = 0;
        for (int index = 0; index < 60000; index++) {
            char text[32];
            g_snprintf(text, sizeof text, "%d %d", index, index + 1);
            expected_count += strstr(text, filters[i]) != nullptr;
        }
        assert_int_equal(count_matches(browser, "value:@Club.visits", filters[i]), expected_count);
    }
    assert_int_equal(count_matches(browser, "value:@Club.visits", "[1427]"), 1);
    struct hv_browser_state state = {(char *)"value:@Club.visits", format_text("%0257d", 0)};
    struct hv_browser_page *page;
    HV_AUTO(hv_error) error = hv_browser_read_page(browser, &state, 1, &page);
    assert_contains(hv_error_message(error), "at most 256 characters");
}

/* The search of values is independent of their text forms, so this compares the two. */
static void test_filter_finds_each_word_of_a_text_form(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Containers"));
    /* Not the names that a form assigns, bytes in hexadecimal, or escapes. */
    g_autoptr(GRegex) word =
        g_regex_new("(?<![\\\\\\w])(?![btf]\\d|0x)[[:alnum:]]+(?![\\w…])", 0, 0, nullptr);
    unsigned word_count = 0;
    const struct hv_browser_page *census = read_view(browser, "census");
    HV_EACH (const struct hv_browser_row, kind, census->rows) {
        const struct hv_browser_page *page = read_view(browser, kind->links->location);
        const struct hv_browser_row *row = get_row(page, 0);
        g_autoptr(GMatchInfo) match = nullptr;
        g_regex_match(word, get_cell(page, row, "value"), 0, &match);
        for (; page->total_count < 1000 && g_match_info_matches(match);
             g_match_info_next(match, nullptr)) {
            g_autofree char *text = g_match_info_fetch(match, 0);
            const struct hv_browser_page *filtered = read_state(
                browser, &(struct hv_browser_state){(char *)kind->links->location, text});
            if (!filtered->rows->len || !g_str_equal(get_row(filtered, 0)->id, row->id))
                fail_msg("the filter '%s' rejects %s", text, get_cell(page, row, "value"));
            word_count++;
        }
    }
    assert_true(word_count > 100);
}

static void test_filter_spans_the_chunks_of_a_lazy_string(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Forms"));
    const char *chunks = "find:con:Chunk";
    assert_true(count_matches(browser, chunks, "chunk1chunk2chunk3") > 0);
    assert_int_equal(count_matches(browser, chunks, "chunk1chunk3"), 0);
}

static void test_rows_expand_and_long_children_link_to_the_rest(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Club"));
    HV_AUTO(hv_browser_state) state = hv_browser_state_new("value:con:Club");
    const struct hv_browser_page *page = read_state(browser, state);
    assert_string_equal(join_names(page), "members;visits;founder;banner;");
    assert_not_contains(get_cell(page, find_row(page, "banner"), "value"), "\033");
    hv_browser_state_set_expanded(state, find_row(page, "founder")->id, true);
    hv_browser_state_set_expanded(state, find_row(page, "visits")->id, true);
    page = read_state(browser, state);
    assert_contains(join_names(page), ";[29];… 59,970 more;founder;name;age;badge;banner;");
    const struct hv_browser_row *age = find_row(page, "age");
    assert_int_equal(age->depth, 1);
    assert_false(age->is_expandable);
    assert_string_equal(get_cell(page, age, "value"), "0");
    assert_int_equal(
        read_view(browser, find_row(page, "… 59,970 more")->links->location)->total_count, 60000);
}

static void test_ignoring_a_reference_shows_the_next_path(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Club"));
    const struct hv_browser_page *page = read_view(browser, "referrers:con:Club/founder/badge");
    assert_int_equal(page->total_count, 3001);
    assert_string_equal(get_row(page, 0)->cells[0], "Member.badge");

    page = read_view(browser, get_link(page->links, "Paths"));
    assert_contains(join_names(page), ";Club;founder: Member;badge: Badge;");
    page = read_view(browser,
                     get_link(find_row(page, "founder: Member")->links, "Ignore this reference"));
    assert_contains(join_names(page), ";Club;members: IORef;");
    page = read_view(browser,
                     get_link(find_row(page, "members: IORef")->links, "Ignore this reference"));
    assert_int_equal(page->rows->len, 0);
    assert_contains(page->notes->pdata[0], "No path remains");
}

static void test_update_finds_entry_by_key_and_shows_growth(void **)
{
    struct target *club = target_start("plain/Club");
    struct hv_browser *browser = open_indexed(club);
    const char *members = find_row(read_view(browser, "overview"), "Club.members")->links->location;
    const char *entry = find_row(read_view(browser, members), "7005")->links->location;
    const char *row_id = find_row(read_view(browser, "overview"), "Club.members")->id;
    struct hv_browser_state state = {(char *)members, .follows_selection = true};
    state.selected_id = (char *)find_row(read_view(browser, members), "7005")->id;
    target_request(club, "grow");
    assert_ok(hv_browser_update(browser));
    hv_browser_wait(browser);

    const struct hv_browser_page *page = read_view(browser, entry);
    assert_string_equal(page->title, "Club.members[7005]");
    assert_string_equal(get_cell(page, find_row(page, "name"), "value"), "\"member 7005\"");
    page = read_state(browser, &state);
    assert_int_equal(page->offset, 1004);
    assert_string_equal(find_row(page, "7005")->id, state.selected_id);
    page = read_view(browser, "overview");
    assert_string_equal(find_row(page, "Club.members")->id, row_id);
    assert_int_equal(*get_cell(page, find_row(page, "Club.members"), "growth"), '+');
    assert_string_equal(get_cell(page, find_row(page, "Club.visits"), "growth"), "0 B");
    page = read_view(browser, "growth");
    assert_string_equal(get_cell(page, get_row(page, 0), "key"), "Club.members");
    assert_int_equal(read_view(browser, get_row(page, 0)->links->location)->total_count, 4000);

    target_finish(club);
    assert_true(hv_browser_poll_status(browser).has_exited);
    HV_AUTO(hv_error) error = hv_browser_update(browser);
    assert_contains(hv_error_message(error), "has exited");
    assert_int_equal(read_view(browser, members)->total_count, 4000);
    const char *path = get_temp_path("club.hvs");
    assert_ok(hv_browser_save_snapshot(browser, path));
    json_t *census = parse_json_output(heapvis("census", path, "--json"));
    assert_int_equal(get_json_number(find_row_by_key(census, "Main.Member"), "count"), 4001);
}

static void test_update_finds_value_that_was_opened_by_address(void **)
{
    struct target *club = target_start("plain/Club");
    struct hv_browser *browser = open_indexed(club);
    struct hv_browser_state state = {(char *)"instances:Main.Member", .offset = 1500};
    const struct hv_browser_page *page = read_state(browser, &state);
    const char *selected_value = get_cell(page, get_row(page, 7), "value");
    state.selected_id = (char *)get_row(page, 7)->id;
    state.follows_selection = true;
    page = read_view(browser, "find:con:Member and field:name=\"member 8123\"");
    const char *location = get_row(page, 0)->links->location;
    assert_contains(location, "value:0x");
    read_view(browser, location);

    for (int i = 0; i < 2; i++) {
        target_request(club, "grow");
        assert_ok(hv_browser_update(browser));
        page = read_view(browser, location);
        assert_string_equal(page->title, "Club.members[8123]");
        page = read_view(browser, get_link(find_row(page, "name")->links, "Referrers"));
        assert_contains(get_cell(page, get_row(page, 0), "value"), "\"member 8123\"");

        page = read_state(browser, &state);
        size_t index = 0;
        while (!g_str_equal(get_row(page, index)->id, state.selected_id))
            index++;
        assert_string_equal(get_cell(page, get_row(page, index), "value"), selected_value);
    }
}

/* Returns the cell of the first row that `sql` selects. */
static const char *query_cell(struct hv_browser *browser, const char *sql)
{
    return get_row(read_view(browser, format_text("query:%s", sql)), 0)->cells[0];
}

static void test_update_finds_node_inside_container(void **)
{
    struct target *club = target_start("plain/Club");
    struct hv_browser *browser = open_indexed(club);
    const char *select_bin = "select address from closures where key = 'Data.Map.Internal.Bin' "
                             "and field(id, '2') = 8128";
    const char *bin = format_text("value:%s", query_cell(browser, select_bin));
    const char *cell = format_text(
        "value:%s", query_cell(browser, "select address from closures where key = 'GHC.Types.:' "
                                        "and field(id, '1') = 59990"));
    assert_int_equal(read_view(browser, cell)->total_count, 11);
    read_view(browser, bin);
    for (int i = 0; i < 2; i++) {
        target_request(club, "grow");
        assert_ok(hv_browser_update(browser));
        const struct hv_browser_page *page = read_view(browser, bin);
        assert_string_equal(page->title, "node of Club.members[8128]");
        const char *current_bin = format_text("value:%s", query_cell(browser, select_bin));
        assert_string_equal(join_names(page), join_names(read_view(browser, current_bin)));
        assert_int_equal(read_view(browser, cell)->total_count, 11);
    }
}

static void test_query_and_update_run_in_background(void **)
{
    struct target *club = target_start("plain/Club");
    struct hv_browser *browser = open_indexed(club);
    struct hv_browser_state state = {(char *)"query:with recursive t(n) as (select 1 union all "
                                             "select n from t) select count(*) from t"};
    struct hv_browser_page *page;
    assert_ok(hv_browser_read_page(browser, &state, 1, &page));
    assert_true(((struct hv_browser_page *)add_cleanup(free_page, page))->is_pending);
    assert_int_equal(count_matches(browser, "value:@Club.members", "member 999"), 10);
    assert_ok(hv_browser_save_snapshot(browser, get_temp_path("club.hvs")));
    assert_ok(hv_browser_read_page(browser, &state, 1, &page));
    add_cleanup(free_page, page);
    assert_true(hv_browser_poll_status(browser).can_cancel);
    hv_browser_cancel(browser);
    hv_browser_wait(browser);
    assert_read_fails(browser, state.location, "cancelled");

    target_request(club, "grow");
    assert_ok(hv_browser_start_update(browser));
    assert_int_equal(read_view(browser, "value:@Club.members")->total_count, 3000);
    WAIT_UNTIL(hv_browser_poll_status(browser).capture_serial == 2);
    assert_int_equal(read_view(browser, "value:@Club.members")->total_count, 4000);
}

static void test_byte_array_opens_as_hex_dump(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Club"));
    /* The buffer of standard output. */
    const struct hv_browser_page *page = read_view(browser, "find:type:ARR_WORDS and string:ready");
    page = read_view(browser, get_row(page, 0)->links->location);
    assert_int_equal(page->total_count, 8192 / 16);
    assert_string_equal(get_row(page, 1)->cells[0], "00000010");
    assert_contains(get_cell(page, get_row(page, 0), "value"), "  72 65 61 64 79 0a");
}

/* A breadth-first crawl of the first rows of each view. */
static void assert_links_open(struct hv_browser *browser, unsigned max_view_count)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_autoptr(GHashTable) visited = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct hv_browser_link *tab = hv_browser_get_tabs(browser); tab->label; tab++)
        g_ptr_array_add(queue, (char *)tab->location);
    for (unsigned next = 0; next < MIN(queue->len, max_view_count); next++) {
        const struct hv_browser_page *page = read_view(browser, queue->pdata[next]);
        if (page->picture) {
            HV_AUTO(hv_browser_picture) picture = nullptr;
            assert_ok(hv_browser_get_picture(browser, page->picture, &picture));
        }
        for (unsigned i = 0; i < MIN(page->rows->len, 8); i++)
            for (const struct hv_browser_link *link = get_row(page, i)->links; link->label; link++)
                if (g_hash_table_add(visited, (char *)link->location))
                    g_ptr_array_add(queue, (char *)link->location);
    }
    assert_true(queue->len > 10);
}

static struct hv_browser *open_saved(struct target *target, const char *const *roots)
{
    const char *path = get_temp_path("heap.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", path));
    struct hv_browser *browser;
    assert_ok(hv_browser_open(&HV_OPTIONS(hv_heap_options, .path = path), roots, &browser));
    hv_browser_wait(browser);
    return add_cleanup(close_browser, browser);
}

/* The DOT of the row's Retainers view. */
static const char *draw_retainers(struct hv_browser *browser, const struct hv_browser_row *row)
{
    const char *picture = read_view(browser, get_link(row->links, "Retainers"))->picture;
    FILE *file = fopen(get_temp_path("row.dot"), "w");
    assert_ok(hv_browser_write_picture(browser, picture, nullptr, nullptr, HV_FORMAT_DOT, file));
    fclose(file);
    return read_file(get_temp_path("row.dot"), nullptr);
}

/* The DOT of the `retainers` command, for the snapshot of open_saved(). The view draws 10 paths. */
static const char *run_retainers(const char *first_argument, const char *second_argument)
{
    const char *path = get_temp_path("command.dot");
    get_output(heapvis("retainers", get_temp_path("heap.hvs"), "--top=10", "-o", path,
                       first_argument, second_argument));
    return read_file(path, nullptr);
}

static void test_retainers_of_census_row_match_command(void **)
{
    struct target *shop = target_start("dwarf/Shop");
    struct hv_browser *browser = open_saved(shop, nullptr);
    const struct hv_browser_page *census = read_view(browser, "census");
    unsigned constructor_count = 0;
    for (size_t i = 0; i < 12; i++) {
        const char *key = get_cell(census, get_row(census, i), "key");
        if (strchr(key, ' ') || !strchr(key, '.'))
            continue;
        assert_string_equal(draw_retainers(browser, get_row(census, i)),
                            run_retainers("--con", key));
        constructor_count++;
    }
    assert_true(constructor_count > 1);

    static const char *const roots[] = {"App.cache", nullptr};
    browser = open_saved(shop, roots);
    census = read_view(browser, "census");
    const char *key = get_cell(census, get_row(census, 0), "key");
    assert_string_equal(draw_retainers(browser, get_row(census, 0)),
                        run_retainers("--root=App.cache", format_text("--con=%s", key)));
}

static void test_retainers_of_thunks_row_match_command(void **)
{
    struct hv_browser *browser = open_saved(target_start("dwarf/LazyMap", "20000"), nullptr);
    assert_string_equal(draw_retainers(browser, get_row(read_view(browser, "thunks"), 0)),
                        run_retainers("--where", "thunk and source:LazyMap.hs:15"));
}

/* Waiters has 1,000 threads blocked on one MVar, which only thread 1 retains. */
static void test_retainers_of_leaked_threads_pass_through_their_mvar(void **)
{
    struct hv_browser *browser = open_saved(target_start("dwarf/Waiters", "20000"), nullptr);
    const char *dot = draw_retainers(browser, get_row(read_view(browser, "threads"), 0));
    assert_contains(dot, "× 1,000");
    assert_true(g_regex_match_simple("thread 1.*MVAR.*TSO", dot, G_REGEX_DOTALL, 0));
}

static void test_retainers_of_duplicates_cover_every_copy(void **)
{
    struct hv_browser *browser = open_saved(target_start("dwarf/Stock"), nullptr);
    const struct hv_browser_page *duplicates = read_view(browser, "dups");
    const struct hv_browser_row *row = get_row(duplicates, 0);
    assert_contains(draw_retainers(browser, row),
                    format_text("× %s", get_cell(duplicates, row, "count")));
}

static void test_every_link_opens(void **)
{
    struct target *club = target_start("plain/Club");
    assert_links_open(open_indexed(club), 200);
    const char *path = get_temp_path("club.hvs");
    get_output(heapvis("snapshot", "--pid", club->pid, "--root", "con:Club", "-o", path));
    struct hv_browser *browser = open_source(HV_OPTIONS(hv_heap_options, .path = path));
    hv_browser_wait(browser);
    assert_links_open(browser, 100);
}

static void test_malformed_locations_fail(void **)
{
    struct hv_browser *browser = open_indexed(target_start("plain/Club"));
    assert_read_fails(browser, "nothing", "no view named 'nothing'");
    assert_read_fails(browser, "growth", "two captures");
    assert_read_fails(browser, "value:", "not a path");
    assert_read_fails(browser, "value:@", "not a closure");
    assert_read_fails(browser, "value:@nothing", "no structure");
    assert_read_fails(browser, "value:0x10", "no value is at 0x10");
    assert_read_fails(browser, "value:con:Club/nothing", "no field nothing");
    assert_read_fails(browser, "value:con:Club/visits/[60000]", "no entry [60000]");
    assert_read_fails(browser, "value:con:Club/members/[0=0]", "no entry");
    assert_read_fails(browser, "path:!1-", "not a path");
    assert_read_fails(browser, "find:", "selector");
    const char *long_path = "value:con:Club";
    for (int i = 0; i < 256; i++)
        long_path = format_text("%s/1", long_path);
    assert_read_fails(browser, long_path, "1 to 256 steps");
    const char *ignored = "con:Club";
    for (int i = 0; i < 257; i++)
        ignored = format_text("!1-%d-0;%s", i, ignored);
    assert_read_fails(browser, format_text("path:%s", ignored), "at most 256 references");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_overview_has_memory_first_and_then_fields),
        TEST(test_suspect_opens_its_advice_and_path),
        TEST(test_filter_sort_and_paging_cover_all_entries),
        TEST(test_filter_covers_contents_that_cells_omit),
        TEST(test_filter_stops_at_another_row_in_a_variable),
        TEST(test_successive_filters_match_known_numbers),
        TEST(test_filter_finds_each_word_of_a_text_form),
        TEST(test_filter_spans_the_chunks_of_a_lazy_string),
        TEST(test_rows_expand_and_long_children_link_to_the_rest),
        TEST(test_ignoring_a_reference_shows_the_next_path),
        TEST(test_update_finds_entry_by_key_and_shows_growth),
        TEST(test_update_finds_value_that_was_opened_by_address),
        TEST(test_update_finds_node_inside_container),
        TEST(test_query_and_update_run_in_background),
        TEST(test_byte_array_opens_as_hex_dump),
        TEST(test_retainers_of_census_row_match_command),
        TEST(test_retainers_of_thunks_row_match_command),
        TEST(test_retainers_of_leaked_threads_pass_through_their_mvar),
        TEST(test_retainers_of_duplicates_cover_every_copy),
        TEST(test_every_link_opens),
        TEST(test_malformed_locations_fail),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
