/* Heap values that represent bytes: ByteStrings, Texts and byte arrays. */
#ifndef HV_ANALYSIS_COMMON_BUFFERS_H
#define HV_ANALYSIS_COMMON_BUFFERS_H

#include "analysis/common/pass.h"
#include "ghc/closure/buffer_contents.h"

/** The result of hv_builtin_classify() for each loaded info table, by index. Free it with
 *  g_free(). */
struct hv_builtin_table {
    uint32_t count;
    uint8_t builtins[];
};

struct hv_builtin_table *hv_builtin_table_new(const struct hv_program *program);

HV_INLINE enum hv_builtin hv_builtin_table_get(const struct hv_builtin_table *table,
                                               const struct hv_info *info)
{
    uint32_t index = info->index;
    return G_LIKELY(index < table->count) ? table->builtins[index] : HV_BUILTIN_NONE;
}

/** Returns whether the second pointer of `builtin` is the tail of a lazy ByteString or Text. */
static inline bool hv_builtin_is_chunk(enum hv_builtin builtin)
{
    return builtin == HV_BUILTIN_BYTESTRING_CHUNK || builtin == HV_BUILTIN_TEXT_CHUNK;
}

/** Returns the one-line text form of the closure at `addr` as a new string, for the "text" column.
 *  A byte array that starts with printable text is quoted, since an unpacked Text is such an
 *  array. */
char *hv_value_format_summary(struct hv_reader *reader, hv_addr addr, bool contents);

/** Like hv_value_format_summary() with contents, but as long as the form that a view prints. */
char *hv_value_format_text(struct hv_reader *reader, hv_addr addr);

#endif
