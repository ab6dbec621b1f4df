/* A stop of GHCi's debugger, in terms of the user's code.
 *
 * GHC's stack frames have no source locations, so each stop is derived from the one before it. An
 * activation is an expression at whose breakpoint the thread has stopped. It lasts while its
 * continuation is on the stack below a newer frame, so a tail call replaces it. */
#ifndef HV_SESSION_DEBUGGER_STOP_H
#define HV_SESSION_DEBUGGER_STOP_H

#include "ghc/ghci/breakpoint.h"

/** The labels of rows that are not variables. */
#define HV_LABEL_UPDATEE "(updates)"
#define HV_LABEL_PENDING "(pending)"
#define HV_LABEL_CAPTURED "(captured)"

constexpr uint32_t HV_NO_VALUE = UINT32_MAX;

/** Consecutive values of a stop. */
struct hv_value_range {
    uint32_t first, count;
};

struct hv_activation {
    const char *file, *declaration; /**< Interned. */
    struct hv_source_span span;
    uint32_t depth;      /**< The number of return frames in its continuation. */
    uint64_t stack_hash; /**< Of their return addresses. */
    uint32_t thunk; /**< The value that is the innermost thunk under evaluation, or HV_NO_VALUE. */
    bool updates_thunk; /**< Its result is the value of that thunk. */
    bool shows_thunk;   /**< Likewise, and a view has shown that thunk. */
    struct hv_value_range variables;
    bool is_shown;
    struct hv_value_range rows; /**< What it shows, if it is shown. */
};

struct hv_stop {
    uint64_t thread_id;  /**< 0 if no thread is stopped. */
    GArray *activations; /**< struct hv_activation, the outermost first. */
    /** struct hv_activation: those that have returned since the stop before, in that order. Only
     *  their locations and `thunk` are set. */
    GArray *returned;
    uint32_t omitted_return_count;       /**< Of later returns. */
    struct hv_value_range last_bindings; /**< The latest value of each variable name. */
    GArray *values;    /**< uint64_t: addresses, which the caller replaces with pins. */
    GPtrArray *labels; /**< Interned, and parallel to `values`. */
};

/** Returns a stop with no thread. */
struct hv_stop *hv_stop_new(void);
/** Frees no pin. */
void hv_stop_free(struct hv_stop *stop);
HV_DEFINE_AUTO(hv_stop, hv_stop_free)

/** Reads the stop after `previous`, whose values are pins. It ignores threads before
 *  `min_thread_id`. If the thread has not moved, the result is equivalent to `previous`. */
struct hv_stop *hv_stop_read(struct hv_reader *reader, const struct hv_stop *previous,
                             uint64_t min_thread_id);

#endif
