/* Reads the .hp file that +RTS -h writes. */
#ifndef HV_PROFILE_TIMELINE_HP_READER_H
#define HV_PROFILE_TIMELINE_HP_READER_H

#include "model/timeline.h"
#include "profile/readers/line_reader.h"

/** Adds the file's complete samples and its marks to `timeline`, and sets the title. */
[[nodiscard]] struct hv_error *hv_hp_read(struct hv_line_reader *input,
                                          struct hv_timeline *timeline);

#endif
