/* The call stack that a view shows beside its roots: the source of the current expression, and the
 * frames of the user's code. The values in the frames are the last roots of the view's map. */
#ifndef HV_VIEW_STACK_CALL_STACK_H
#define HV_VIEW_STACK_CALL_STACK_H

#include "base/source_text.h"
#include "view/text/node_format.h"

/** A stack frame, or another group of rows. */
struct hv_call_frame {
    const char *title;  /**< For a frame, its expression. */
    const char *detail; /**< For a frame, its declaration and line. Or nullptr. */
    uint32_t root_count;
    bool has_updatee; /**< Its first root is the thunk that receives its result. */
};

struct hv_call_stack {
    GArray *frames;      /**< struct hv_call_frame, the outermost first. */
    GArray *listing;     /**< struct hv_listing_line; empty if the computation has finished. */
    uint32_t root_count; /**< Of all frames. */
    GStringChunk *strings;
};

struct hv_call_stack *hv_call_stack_new(void);
void hv_call_stack_free(struct hv_call_stack *stack);
HV_DEFINE_AUTO(hv_call_stack, hv_call_stack_free)

/** Adds `frame`, which has no roots yet. Copies its strings. */
void hv_call_stack_add_frame(struct hv_call_stack *stack, struct hv_call_frame frame);
/** Assigns the next root to the last frame. */
void hv_call_stack_add_root(struct hv_call_stack *stack);

/** Sets the listing to the top-level declaration around `span`, with the span marked. `source` is
 *  the text of `path`, or nullptr if that is unavailable. */
void hv_call_stack_set_listing(struct hv_call_stack *stack, const char *path,
                               const struct hv_source_text *source, struct hv_source_span span);

/** The index in `map` of the first root of `stack`, which can be nullptr. */
static inline uint32_t hv_call_stack_get_first_root(const struct hv_call_stack *stack,
                                                    const struct hv_map *map)
{
    return map->roots->len - (stack ? stack->root_count : 0);
}

/** Makes `formatter` show numbers inline even if they are shared, and name no closure after a
 *  variable, which denotes another closure in the next step. */
void hv_call_stack_configure_formatter(const struct hv_call_stack *stack,
                                       struct hv_formatter *formatter);

/** Returns `text`, which has a line for each root of `map`, with the marked source lines and the
 *  frames' titles inserted. Adjusts the offsets in `breaks`, unless it is nullptr. */
char *hv_call_stack_format(const struct hv_call_stack *stack, const struct hv_map *map,
                           const char *text, GArray *breaks);

#endif
