#include "analysis/holders/thread_groups.h"

#include "analysis/common/wait_site.h"
#include "analysis/graph/heap_index.h"
#include "analysis/holders/root_steps.h"
#include "analysis/report/detectors/user_code.h"
#include "base/binary_search.h"

static constexpr unsigned MAX_GROUP_COUNT = 1000;

static const char *get_group_name(struct hv_reader *reader, const struct hv_thread *thread,
                                  uint64_t site)
{
    g_autofree char *location =
        site ? hv_user_code_format_location(hv_find_user_code_in_chunk(reader, thread->stack))
             : nullptr;
    g_autofree char *name = g_strjoin(" ", site ? "threads" : "running threads", location, nullptr);
    return hv_string_intern(name);
}

/* `by_site` has the group of each wait site in a counter's `example`. */
static uint16_t add_to_group(GArray *groups, struct hv_counter_table *by_site,
                             struct hv_reader *reader, const struct hv_thread *thread)
{
    uint64_t site = hv_thread_hash_wait_site(reader, thread);
    if (groups->len >= MAX_GROUP_COUNT && !hv_counter_table_probe(by_site, 0, site)->counter.count)
        site = 0;
    struct hv_counter *counter = hv_counter_table_get(by_site, 0, site);
    if (!counter->count++) {
        counter->example = groups->len;
        g_array_append_vals(groups, &(struct hv_thread_group){get_group_name(reader, thread, site)},
                            1);
    }
    g_array_index(groups, struct hv_thread_group, counter->example).thread_count++;
    return counter->example;
}

struct hv_thread_groups *hv_thread_groups_new(const struct hv_scope *scope)
{
    struct hv_thread_groups *result = g_new(struct hv_thread_groups, 1);
    *result =
        (struct hv_thread_groups){g_array_new(false, false, sizeof(struct hv_thread_group)),
                                  g_array_new(false, false, sizeof(struct hv_grouped_thread))};
    struct hv_reader *reader = hv_index_get_reader(scope);
    struct hv_counter_table *by_site = hv_counter_table_new(1, 0);
    g_autofree uint64_t *seen = hv_set_new(scope->live);
    HV_EACH (struct hv_root, root, scope->live->roots) {
        uint32_t id = hv_live_get_heap_id(scope->live, root->addr);
        struct hv_closure tso;
        if (root->kind != HV_ROOT_THREAD || id == HV_NO_ID || !hv_set_try_add(seen, id) ||
            hv_closure_load(reader, root->addr, &tso) != HV_DECODE_OK ||
            tso.info->record.type != HV_TSO)
            continue;
        struct hv_thread thread = hv_thread_decode(reader, &tso);
        struct hv_grouped_thread grouped = {thread.id, root->addr, id,
                                            add_to_group(result->groups, by_site, reader, &thread)};
        g_array_append_val(result->threads, grouped);
    }
    hv_counter_table_free(by_site, 1);
    g_array_sort(result->threads, hv_compare_keys);
    return result;
}

void hv_thread_groups_free(struct hv_thread_groups *groups)
{
    g_array_unref(groups->groups);
    g_array_unref(groups->threads);
    g_free(groups);
}
