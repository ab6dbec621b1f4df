/* The cost centres that an eventlog defines. Samples refer to them by id. */
#ifndef HV_PROFILE_EVENTLOG_COST_CENTRES_H
#define HV_PROFILE_EVENTLOG_COST_CENTRES_H

#include "profile/eventlog/eventlog.h"

struct hv_cost_centre {
    const char *label, *module, *source;
};

struct hv_cost_centres *hv_cost_centres_new(void);
void hv_cost_centres_free(struct hv_cost_centres *table);
HV_DEFINE_AUTO(hv_cost_centres, hv_cost_centres_free)

/** Adds the definition in the payload of an HV_EVENT_COST_CENTRE. */
[[nodiscard]] struct hv_error *hv_cost_centres_define(struct hv_cost_centres *table,
                                                      struct hv_cursor *payload);

/** The cost centre at `index`, from the innermost, in a result of hv_event_read_stack(). One that
 *  was never defined is labelled with its id. The table owns the result. */
const struct hv_cost_centre *hv_cost_centres_get_frame(struct hv_cost_centres *table,
                                                       const char *stack, size_t index);

#endif
