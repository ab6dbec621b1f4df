/* The first steps of holder paths. Each step is interned. */
#ifndef HV_ANALYSIS_HOLDERS_ROOT_STEPS_H
#define HV_ANALYSIS_HOLDERS_ROOT_STEPS_H

#include "analysis/holders/holders.h"

struct hv_root_step {
    enum hv_holder_kind kind;
    const char *step;
};

struct hv_root_step hv_root_get_step(const struct hv_root *root);
struct hv_root_step hv_caf_get_step(struct hv_program *program, const struct hv_closure *caf);

/** Returns the step of a value that only code refers to: its type, as far as the heap shows it. */
const char *hv_value_get_step(struct hv_reader *reader, const struct hv_closure *value);

/** Returns "in Main.go" or "near Main.go" as a new string; nullptr unless `origin` is user code. */
char *hv_user_code_format_location(const struct hv_origin *origin);

/** Returns a new `location` for a value that the frame or function `code` refers to. `code` can be
 *  nullptr, and belongs to `referrer`. */
char *hv_value_format_location(struct hv_program *program, const struct hv_info *code,
                               const struct hv_holder *referrer);

#endif
