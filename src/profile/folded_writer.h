/* The writer of folded stacks. It receives a tree's frames in preorder, and stores one path. */
#ifndef HV_PROFILE_FOLDED_WRITER_H
#define HV_PROFILE_FOLDED_WRITER_H

#include "base/base.h"

struct hv_folded_writer;

struct hv_folded_writer *hv_folded_writer_new(FILE *out);
/** Flushes the buffered output, and frees the writer. */
void hv_folded_writer_close(struct hv_folded_writer *writer);
HV_DEFINE_AUTO(hv_folded_writer, hv_folded_writer_close)

/** Makes `name` the frame at `depth` of the path, and writes the path unless `count` is zero. */
void hv_folded_writer_add_frame(struct hv_folded_writer *writer, uint32_t depth, const char *name,
                                size_t name_length, uint64_t count);

#endif
