/* Names of closures and dominator groups in the programmer's terms, and ids that match a group
 * across captures. */
#ifndef HV_SESSION_BROWSER_GROUP_NAMES_H
#define HV_SESSION_BROWSER_GROUP_NAMES_H

#include "analysis/graph/reverse_graph.h"
#include "analysis/retention/dominator_groups.h"

struct hv_group_names {
    struct hv_group_name {
        const char *name; /**< "App.sessions", "thread 4", "Session". */
        /** For the largest group of a labelled field or a CAF, its name, URI-escaped. Otherwise a
         *  hash of the path of names from such a group or from the roots. "" for group 0. */
        const char *id;
        /** The group that is shown in its place: the contents of a mutable variable, or itself. */
        uint32_t contents;
    } *groups;               /**< By dominator group. */
    uint32_t *by_path_group; /**< The index of the dominator group. */
    uint32_t *by_retained;   /**< The groups by descending size. A parent precedes its children. */
    GHashTable *by_id;       /**< The index of the dominator group. */
    GStringChunk *strings;
};

struct hv_group_names *hv_group_names_new(const struct hv_spanning_tree *dominators,
                                          const struct hv_dominator_groups *groups,
                                          const struct hv_reverse_graph *reverse_graph);
void hv_group_names_free(struct hv_group_names *names);

/** Returns the name of the field of `referrer` that points to `target`, as
 *  hv_info_get_field_name() does; nullptr if there is none. */
const char *hv_closure_find_field_name(const struct hv_closure *referrer, hv_addr target);

/** Returns a new string such as "App.sessions" if a labelled field refers to the closure `id`,
 *  directly or through mutable variables; otherwise nullptr. `label` restricts the search, unless
 *  it is nullptr. It inspects a bounded number of referrers. */
char *hv_closure_format_holding_field(const struct hv_live *live, struct hv_reader *reader,
                                      const struct hv_reverse_graph *reverse_graph, uint32_t id,
                                      const char *label);

/** Returns the label's thread, the type of its container, or else its key in plain terms, as a new
 *  string. */
char *hv_label_format_name(struct hv_reader *reader, const struct hv_label *label);

#endif
