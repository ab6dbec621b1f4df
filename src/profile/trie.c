#include "profile/trie.h"

#include "analysis/common/plain_terms.h"
#include "base/text_format.h"
#include "profile/folded_writer.h"
#include "profile/readers/rounding.h"

/* `children` is keyed by a parent and a name, packed into the pointer. */
static void *make_edge_key(uint32_t parent, uint32_t name)
{
    return GSIZE_TO_POINTER((uint64_t)parent << 32 | name);
}

static guint hash_edge(const void *key)
{
    return GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

struct hv_profile *hv_profile_new(const char *title, enum hv_unit unit)
{
    struct hv_profile profile = {
        .title = hv_text_make_printable(title, false),
        .unit = unit,
        .names = g_array_new(false, false, sizeof(struct hv_trie_name)),
        .nodes = g_array_new(false, true, sizeof(struct hv_trie_node)),
        .names_by_text = g_hash_table_new(g_str_hash, g_str_equal),
        .children = g_hash_table_new(hash_edge, nullptr),
        .strings = g_string_chunk_new(1 << 16),
    };
    g_array_set_size(profile.nodes, HV_TRIE_ROOT + 1);
    return g_memdup2(&profile, sizeof profile);
}

void hv_profile_free(struct hv_profile *profile)
{
    if (!profile)
        return;
    g_free(profile->title);
    g_array_unref(profile->names);
    g_array_unref(profile->nodes);
    g_clear_pointer(&profile->object_counts, g_array_unref);
    g_hash_table_unref(profile->names_by_text);
    g_hash_table_unref(profile->children);
    g_string_chunk_free(profile->strings);
    g_clear_pointer(&profile->build_identity, g_hash_table_unref);
    g_free(profile);
}

uint64_t hv_profile_total(const struct hv_profile *profile, enum hv_count count)
{
    return profile->totals[count];
}

bool hv_profile_has_wakeups(const struct hv_profile *profile)
{
    return profile->has_wakeups;
}

static bool find_name(const struct hv_profile *profile, const char *text, uint32_t *out)
{
    void *name = nullptr;
    bool found = g_hash_table_lookup_extended(profile->names_by_text, text, nullptr, &name);
    *out = GPOINTER_TO_UINT(name);
    return found;
}

static char *insert_name(struct hv_profile *profile, const char *text, uint32_t name)
{
    char *stored_text = g_string_chunk_insert(profile->strings, text);
    g_hash_table_insert(profile->names_by_text, stored_text, GUINT_TO_POINTER(name));
    return stored_text;
}

uint32_t hv_trie_intern(struct hv_profile *profile, const char *text, enum hv_role role)
{
    uint32_t name;
    if (find_name(profile, text, &name))
        return name;
    g_autofree char *sanitized = g_strdelimit(hv_text_make_printable(text, false), ";", ':');
    if (!find_name(profile, sanitized, &name)) {
        name = profile->names->len;
        struct hv_trie_name entry = {insert_name(profile, sanitized, name), role};
        g_array_append_val(profile->names, entry);
    }
    if (strcmp(text, sanitized) != 0)
        insert_name(profile, text, name);
    return name;
}

static uint32_t find_child(const struct hv_profile *profile, uint32_t parent, uint32_t name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(profile->children, make_edge_key(parent, name)));
}

uint32_t hv_trie_ensure_child(struct hv_profile *profile, uint32_t parent, uint32_t name)
{
    uint32_t child = find_child(profile, parent, name);
    if (child == HV_TRIE_ROOT) {
        child = profile->nodes->len;
        g_array_append_vals(profile->nodes, &(struct hv_trie_node){parent, name}, 1);
        g_hash_table_insert(profile->children, make_edge_key(parent, name),
                            GUINT_TO_POINTER(child));
    }
    return child;
}

uint32_t hv_trie_find(const struct hv_profile *profile, uint32_t parent, const char *text)
{
    uint32_t name;
    return find_name(profile, text, &name) ? find_child(profile, parent, name) : HV_TRIE_ROOT;
}

void hv_trie_add_count(struct hv_profile *profile, uint32_t node, enum hv_count count,
                       int64_t amount)
{
    hv_trie_get_node(profile, node)->local[count] += amount;
    profile->totals[count] += amount;
}

struct hv_profile *hv_profile_copy_renamed(const struct hv_profile *profile, hv_rename_fn *rename,
                                           void *user_data)
{
    struct hv_profile *copy = hv_profile_new(profile->title, profile->unit);
    copy->tick_microseconds = profile->tick_microseconds;
    if (profile->build_identity)
        copy->build_identity = g_hash_table_ref(profile->build_identity);
    g_autofree uint32_t *names = g_new(uint32_t, profile->names->len + 1);
    for (uint32_t i = 0; i < profile->names->len; i++) {
        const struct hv_trie_name *name = hv_trie_get_name(profile, i);
        g_autofree char *text = rename ? rename(name->text, user_data) : nullptr;
        names[i] = hv_trie_intern(copy, text ? text : name->text, name->role);
    }
    g_autofree uint32_t *nodes = g_new0(uint32_t, profile->nodes->len);
    for (uint32_t i = HV_TRIE_ROOT + 1; i < profile->nodes->len; i++) {
        const struct hv_trie_node *node = hv_trie_get_node(profile, i);
        nodes[i] = hv_trie_ensure_child(copy, nodes[node->parent], names[node->name]);
        hv_trie_add_count(copy, nodes[i], HV_COUNT_ALL, node->local[HV_COUNT_ALL]);
    }
    return copy;
}

struct hv_profile *hv_profile_copy_with_object_counts(const struct hv_profile *profile)
{
    if (!profile->object_counts)
        return nullptr;
    struct hv_profile *copy = hv_profile_new(profile->title, profile->unit);
    g_autofree uint32_t *nodes = g_new0(uint32_t, profile->nodes->len);
    for (uint32_t i = HV_TRIE_ROOT + 1; i < profile->nodes->len; i++) {
        const struct hv_trie_node *node = hv_trie_get_node(profile, i);
        const struct hv_trie_name *name = hv_trie_get_name(profile, node->name);
        uint64_t object_count = g_array_index(profile->object_counts, uint64_t, i);
        g_autofree char *count = hv_format_count((int64_t)object_count);
        g_autofree char *term = hv_text_use_plain_terms(name->text);
        g_autofree char *text =
            object_count > 1 ? g_strdup_printf("%s (× %s)", term, count) : g_strdup(term);
        nodes[i] =
            hv_trie_ensure_child(copy, nodes[node->parent], hv_trie_intern(copy, text, name->role));
        hv_trie_add_count(copy, nodes[i], HV_COUNT_ALL, node->local[HV_COUNT_ALL]);
    }
    return copy;
}

int64_t *hv_trie_compute_inherited(const struct hv_profile *profile, enum hv_count count)
{
    int64_t *inherited = g_new0(int64_t, profile->nodes->len);
    for (uint32_t i = profile->nodes->len - 1; i != HV_TRIE_ROOT; i--) {
        const struct hv_trie_node *node = hv_trie_get_node(profile, i);
        inherited[i] += node->local[count];
        inherited[node->parent] += inherited[i];
    }
    return inherited;
}

/* Preorder listing, with no recursion: a parent's index is less than its children's. */

struct sibling {
    uint32_t parent, node;
    int64_t weight;
    const char *text;
};

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    if (a->parent != b->parent)
        return HV_COMPARE(a->parent, b->parent);
    return a->weight != b->weight ? HV_COMPARE(b->weight, a->weight) : strcmp(a->text, b->text);
}

GArray *hv_trie_flatten(const struct hv_profile *profile, enum hv_count count,
                        enum hv_trie_order order)
{
    g_autofree int64_t *inherited = hv_trie_compute_inherited(profile, count);
    g_autofree uint32_t *descendants = g_new0(uint32_t, profile->nodes->len);
    g_autoptr(GArray) siblings = g_array_new(false, false, sizeof(struct sibling));
    for (uint32_t i = profile->nodes->len - 1; i != HV_TRIE_ROOT; i--) {
        const struct hv_trie_node *node = hv_trie_get_node(profile, i);
        if (!inherited[i] && !descendants[i])
            continue;
        descendants[node->parent] += descendants[i] + 1;
        struct sibling sibling = {node->parent, i, order == HV_BY_NAME ? 0 : inherited[i],
                                  hv_trie_get_name(profile, node->name)->text};
        g_array_append_val(siblings, sibling);
    }
    g_array_sort(siblings, compare_siblings);

    /* The line index and depth of each node's next child. */
    g_autofree struct {
        uint32_t line, depth;
    } *next = g_malloc0_n(profile->nodes->len, sizeof *next);
    GArray *lines = g_array_new(false, false, sizeof(struct hv_trie_line));
    g_array_set_size(lines, siblings->len);
    HV_EACH (struct sibling, sibling, siblings) {
        uint32_t i = sibling->node, line = next[sibling->parent].line;
        uint32_t depth = next[sibling->parent].depth;
        const struct hv_trie_node *node = hv_trie_get_node(profile, i);
        g_array_index(lines, struct hv_trie_line, line) =
            (struct hv_trie_line){i, node->name, depth, node->local[count], inherited[i]};
        next[sibling->parent].line += descendants[i] + 1;
        next[i].line = line + 1;
        next[i].depth = depth + 1;
    }
    return lines;
}

void hv_profile_write_folded(const struct hv_profile *profile, enum hv_count count, FILE *out)
{
    HV_AUTO(hv_profile) absorbed = hv_profile_absorb_negative_remainders(profile);
    profile = absorbed ?: profile;
    g_autoptr(GArray) lines = hv_trie_flatten(profile, count, HV_BY_NAME);
    HV_AUTO(hv_folded_writer) writer = hv_folded_writer_new(out);
    HV_EACH (struct hv_trie_line, line, lines) {
        const char *name = hv_trie_get_name(profile, line->name)->text;
        hv_folded_writer_add_frame(writer, line->depth, name, strlen(name), line->local);
    }
}
