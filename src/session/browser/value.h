/* Haskell values as rows: their text forms, sizes and links. */
#ifndef HV_SESSION_BROWSER_VALUE_H
#define HV_SESSION_BROWSER_VALUE_H

#include "ghc/types/boxed_field.h"
#include "heap/roots/field_path.h"
#include "session/browser/listing.h"

/** Returns the contents of `value` if it is a variable that has any; otherwise `value`. */
struct hv_path_value hv_value_get_contents(struct hv_reader *reader, struct hv_path_value value);

/** Returns nullptr unless `value` is a constructor whose layout is known. */
const struct hv_constructor_layout *hv_value_get_layout(const struct hv_path_value *value);

/** `out` borrows `words`. */
[[nodiscard]] bool hv_value_match_container(struct hv_reader *reader,
                                            const struct hv_path_value *value,
                                            uint64_t words[static HV_MAX_BOXED_WORDS],
                                            struct hv_container *out);

/** Like hv_container_count(), but immediate for a container that the diagnosis has counted. */
struct hv_container_result hv_browser_count_entries(const struct hv_browser_capture *capture,
                                                    const struct hv_container *container,
                                                    uint64_t max_closure_count);

/** For an unpacked field, it is the total of the closures that the field points to. Returns
 *  HV_NO_NUMBER if the value is not in the heap. */
int64_t hv_value_get_retained_size(const struct hv_browser_capture *capture,
                                   const struct hv_path_value *value);

/** Returns the index of the dominator group whose only head is the closure at `addr`, or 0. */
uint32_t hv_browser_find_own_group(const struct hv_browser_capture *capture, hv_addr addr);

/** Returns the text form of a row, as a new string. */
char *hv_value_format_line(struct hv_reader *reader, const struct hv_path_value *value);

/** Whether a closure that a row has in a variable is a peer: another row. Through the variables of
 *  its peers, a row would match a filter whenever any other does. */
static inline bool hv_value_is_peer(const struct hv_info *info, uint32_t referrer_count,
                                    const struct hv_info *row_info)
{
    return info == row_info && referrer_count > 1;
}

/** Returns a much longer text form. As the search index does, it ends at the fields of a peer. */
char *hv_value_format_long_line(const struct hv_browser_capture *capture, struct hv_reader *reader,
                                const struct hv_path_value *value, const struct hv_info *row_info);

/* `strings` owns the results of these three. */

/** Returns the one-line text form of `value`. */
const char *hv_value_summarize(const struct hv_browser_capture *capture,
                               const struct hv_path_value *value, GStringChunk *strings);
/** Returns the name that hv_label_format_name() gives it. */
const char *hv_browser_format_name(const struct hv_browser_capture *capture,
                                   const struct hv_closure *closure, GStringChunk *strings);
/** Returns the path (value_path.h) of the closure at `addr`. */
const char *hv_browser_format_path(const struct hv_browser_capture *capture, hv_addr addr,
                                   GStringChunk *strings);

/** Adds the views of the value at `path`. */
void hv_links_add_value(struct hv_links *links, GStringChunk *strings, const char *path);

/** Sets the sizes, text form, links and children of a row. Its name and key are the caller's. */
void hv_listing_row_set_value(struct hv_listing_row *row, const struct hv_browser_capture *capture,
                              const struct hv_path_value *value, const char *path);

/** hv_listing_row_set_value() for the closure `id`, which also sets the name and key. */
void hv_listing_row_set_closure(struct hv_listing_row *row,
                                const struct hv_browser_capture *capture, uint32_t id);

#endif
