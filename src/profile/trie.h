/* The trie of call paths. Names are small integers, and a path is counted only at its end. */
#ifndef HV_PROFILE_TRIE_H
#define HV_PROFILE_TRIE_H

#include "profile/frame_name.h"
#include "profile/units.h"

constexpr int HV_COUNT_KINDS = HV_COUNT_WAKEUPS + 1;

/** The node of the empty path. It is never a child, so it also means "none". */
constexpr uint32_t HV_TRIE_ROOT = 0;

struct hv_trie_name {
    const char *text; /**< Printable UTF-8, with no semicolon. */
    enum hv_role role;
};

struct hv_trie_node {
    uint32_t parent; /**< Always less than the node's own index. */
    uint32_t name;
    int64_t local[HV_COUNT_KINDS]; /**< Negative only for a remainder: see rounding.h. */
};

struct hv_profile {
    char *title; /**< What was profiled. Printable. */
    enum hv_unit unit;
    bool has_wakeups; /**< Whether they were counted, even if there were none. */
    uint64_t totals[HV_COUNT_KINDS];
    uint64_t tick_microseconds; /**< A report's tick interval; 0 if it is not known. */
    GHashTable *build_identity; /**< Of a heap (ghc/build_identity.h), or nullptr. */
    GArray *names, *nodes;
    GArray *object_counts; /**< Of a heap: a uint64_t for each node. Otherwise nullptr. */
    GHashTable *names_by_text, *children;
    GStringChunk *strings;
};

HV_DEFINE_AUTO(hv_profile, hv_profile_free)

struct hv_profile *hv_profile_new(const char *title, enum hv_unit unit);

/** The index of a name, which is added if it is new. It keeps its first role. */
uint32_t hv_trie_intern(struct hv_profile *profile, const char *text, enum hv_role role);
/** The child of `parent` with that name, which is added if it is new. */
uint32_t hv_trie_ensure_child(struct hv_profile *profile, uint32_t parent, uint32_t name);
/** Like hv_trie_ensure_child(), but returns HV_TRIE_ROOT if there is no such child. */
uint32_t hv_trie_find(const struct hv_profile *profile, uint32_t parent, const char *text);
void hv_trie_add_count(struct hv_profile *profile, uint32_t node, enum hv_count count,
                       int64_t amount);

static inline struct hv_trie_node *hv_trie_get_node(const struct hv_profile *profile, uint32_t node)
{
    return &g_array_index(profile->nodes, struct hv_trie_node, node);
}

static inline const struct hv_trie_name *hv_trie_get_name(const struct hv_profile *profile,
                                                          uint32_t name)
{
    return &g_array_index(profile->names, struct hv_trie_name, name);
}

/** Returns the new text of a name, which the caller frees. */
typedef char *hv_rename_fn(const char *text, void *user_data);
/** Copies HV_COUNT_ALL of a profile. Paths that `rename`, which may be nullptr, makes equal are
 *  merged. */
struct hv_profile *hv_profile_copy_renamed(const struct hv_profile *profile, hv_rename_fn *rename,
                                           void *user_data);

/** Copies HV_COUNT_ALL of a profile with `object_counts`, with names for display: "IORef (× 1,000)"
 *  for 1,000 of MUT_VAR. Returns nullptr for any other profile. */
struct hv_profile *hv_profile_copy_with_object_counts(const struct hv_profile *profile);

/** Returns a new array of each node's count plus those of its descendants. */
int64_t *hv_trie_compute_inherited(const struct hv_profile *profile, enum hv_count count);

/** A node in a preorder listing. */
struct hv_trie_line {
    uint32_t node, name;
    uint32_t depth; /**< 0 for a child of the root. */
    int64_t local, inherited;
};

enum hv_trie_order { HV_LARGEST_FIRST, HV_BY_NAME };

/** The tree of one count as `struct hv_trie_line`s, parents first, without the root and without
 *  subtrees that are all zero. */
GArray *hv_trie_flatten(const struct hv_profile *profile, enum hv_count count,
                        enum hv_trie_order order);

#endif
