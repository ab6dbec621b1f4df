/* Views of a running program. The teardown closes them. */
#ifndef HV_TEST_SUPPORT_VIEWS_H
#define HV_TEST_SUPPORT_VIEWS_H

#include "test/support/support.h"

#include <heapvis/view.h>

/** `options` needs no size. */
struct hv_view *open_view(struct hv_heap *heap, struct hv_view_options options);
/** "NAME=ROOT", for the root that the target prints under `name` at start-up. */
const char *get_target_root(const struct target *target, const char *name);
unsigned count_occurrences(const char *text, const char *part);

#endif
