/* Compares filters on seeded random graphs, with sharing and cycles, to a search of the graph's
 * description. test/programs/RandomGraph.hs builds each in a heap. */
#include "session/browser/row_order.h"
#include "session/browser/scheduler.h"
#include "session/browser/search_cache.h"
#include "test/support/support.h"

static constexpr int NODE_COUNT = 6000;
static constexpr int ROW_COUNT = 3000;
static constexpr int MAX_CHILD_COUNT = 3;
static constexpr int FILTER_COUNT = 150;
/** No constructor, label or index of a row has these letters, or five digits. */
static const char LETTERS[] = "jJqQwWvV";
static constexpr int MIN_FILTER_LENGTH = 5;

struct node {
    char kind;
    const char *text, *lower_text;
    int children[MAX_CHILD_COUNT], child_count;
};

static const char *generate_text(GRand *random, const char *alphabet, int length)
{
    char *text = add_cleanup(g_free, g_malloc0(length + 1));
    for (int i = 0; i < length; i++)
        text[i] = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
    return text;
}

/* A few texts are much longer than a chunk of the index. Most children are slightly later nodes.
 * The others make cycles, or are shared by many rows. */
static struct node generate_node(GRand *random, int index)
{
    struct node node = {"csln"[g_rand_int_range(random, 0, 4)]};
    bool is_long = node.kind != 'n' && g_rand_int_range(random, 0, 50) == 0;
    int max_length = !is_long ? 40 : node.kind == 'c' ? 6000 : 150000;
    node.text = generate_text(random, node.kind == 'n' ? "123456789" : LETTERS,
                              g_rand_int_range(random, MIN_FILTER_LENGTH, max_length));
    node.lower_text = add_cleanup(g_free, g_ascii_strdown(node.text, -1));
    /* The graph has runs of nodes whose paths are short, long and endless. */
    node.child_count = g_rand_int_range(random, 0, 2 + index / 200 % MAX_CHILD_COUNT);
    for (int i = 0; i < node.child_count; i++) {
        int choice = g_rand_int_range(random, 0, 100);
        int child = choice < 70   ? index + g_rand_int_range(random, 1, 10)
                    : choice < 97 ? index - g_rand_int_range(random, 0, 30)
                                  : NODE_COUNT - g_rand_int_range(random, 1, 1000);
        node.children[i] = CLAMP(child, 0, NODE_COUNT - 1);
    }
    return node;
}

static const char *write_graph(const struct node *nodes)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const struct node *node = nodes; node < nodes + NODE_COUNT; node++) {
        g_string_append_printf(text, "%c %s", node->kind, node->text);
        for (int i = 0; i < node->child_count; i++)
            g_string_append_printf(text, " %d", node->children[i]);
        g_string_append_c(text, '\n');
    }
    return write_temp_file("graph.txt", text->str, -1);
}

/* Returns part of a reachable node's text, of up to the maximum length. */
static const char *generate_filter(GRand *random, const struct node *nodes, bool is_long)
{
    const char *text;
    do
        text = nodes[g_rand_int_range(random, 0, ROW_COUNT)].text;
    while (is_long && strlen(text) < HV_MAX_FILTER_CHARACTERS);
    int length =
        is_long ? (int)HV_MAX_FILTER_CHARACTERS : g_rand_int_range(random, MIN_FILTER_LENGTH, 16);
    length = MIN(length, (int)strlen(text));
    return format_text("%.*s", length,
                       text + g_rand_int_range(random, 0, (int)strlen(text) - length + 1));
}

/* Sets `is_match` for each node that reaches a text with `filter`. */
static void search_graph(const struct node *nodes, const char *filter, bool *is_match)
{
    g_autofree char *lower_filter = g_ascii_strdown(filter, -1);
    for (int i = 0; i < NODE_COUNT; i++)
        is_match[i] = strstr(nodes[i].lower_text, lower_filter);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (int i = NODE_COUNT; i-- > 0;)
            for (int j = 0; j < nodes[i].child_count && !is_match[i]; j++)
                has_changed |= is_match[i] = is_match[nodes[i].children[j]];
    }
}

static void assert_filter_matches(struct hv_listing *listing, const struct node *nodes,
                                  const char *filter)
{
    bool is_expected[NODE_COUNT], is_selected[ROW_COUNT] = {};
    search_graph(nodes, filter, is_expected);
    struct hv_row_selection selection = {};
    while (selection.progress < 1)
        assert_ok(hv_listing_select_rows(listing, (struct hv_row_criteria){filter}, 0, &selection));
    assert_in_range(selection.count, 1, ROW_COUNT - 1);
    for (size_t i = 0; i < selection.count; i++)
        is_selected[hv_row_selection_get_index(&selection, i)] = true;
    for (int row = 0; row < ROW_COUNT; row++)
        if (is_selected[row] != is_expected[row])
            fail_msg("the filter '%s' %s row %d", filter, is_selected[row] ? "keeps" : "rejects",
                     row);
}

static void close_capture(void *capture)
{
    hv_browser_capture_close(capture);
}

static struct hv_listing *open_rows(const struct node *nodes, unsigned thread_count)
{
    struct target *target =
        target_start("plain/RandomGraph", write_graph(nodes), format_text("%d", ROW_COUNT));
    struct hv_browser_capture *capture = hv_browser_capture_new(
        &HV_OPTIONS(hv_heap_options, .pid = target->id, .threads = thread_count), nullptr);
    assert_ok(hv_browser_capture_load(add_cleanup(close_capture, capture)));
    assert_ok(hv_browser_capture_build_parts(capture));
    hv_scheduler_collect(capture->scheduler);
    struct hv_listing *listing;
    assert_ok(hv_listing_get(capture, "value:con:Graph/rows", &listing));
    assert_int_equal(listing->row_count, ROW_COUNT);
    return listing;
}

static void check_random_graph(unsigned seed, bool keeps_index)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct node *nodes = add_cleanup(g_free, g_new(struct node, NODE_COUNT));
    for (int i = 0; i < NODE_COUNT; i++)
        nodes[i] = generate_node(random, i);
    struct hv_listing *listing = open_rows(nodes, 1 + seed % 3);
    if (!keeps_index)
        listing->capture->search_cache->max_bytes = 0;
    while (hv_search_cache_prefetch(listing->capture, listing) < 1)
        continue;
    assert_int_equal(listing->search_index != nullptr, keeps_index);
    for (int i = 0; i < (keeps_index ? FILTER_COUNT : FILTER_COUNT / 50); i++)
        assert_filter_matches(listing, nodes, generate_filter(random, nodes, i % 3 == 0));
    assert_int_equal(listing->search_index->is_partial, !keeps_index);
}

static void test_indexed_filter_matches_graph_search(void **)
{
    for (int seed = 1; seed <= get_repeat_count(1); seed++)
        check_random_graph(seed, true);
}

static void test_filter_over_index_limit_matches_graph_search(void **)
{
    for (int seed = 0; seed < get_repeat_count(1); seed++)
        check_random_graph(1000 + seed, false);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_indexed_filter_matches_graph_search),
        TEST(test_filter_over_index_limit_matches_graph_search),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
