/* Reads a value through its constructor layout, with no part of a view in between. */
#ifndef HV_TEST_SUPPORT_LAYOUTS_H
#define HV_TEST_SUPPORT_LAYOUTS_H

#include "model/constructor_layout.h"
#include "test/support/support.h"

#include <heapvis/heap.h>

struct typed_value {
    /** nullptr if it is unknown. */
    const struct hv_constructor_layout *layout;
    /** As in "(Point x=(I# 1) tags=*)", in which a pointer is a star; "unknown" with no layout. */
    const char *text;
    const char *notes; /**< A line for each note that the monitor got. */
};

/** Opens the heap, with a monitor of its own, and reads the constructor that `root` names. */
struct typed_value read_typed_value(struct hv_heap_options options, const char *root);

#endif
