/* Breaks text forms into indented lines. The printer records where groups open and close, and where
 * a line can break, as it produces the one-line text. */
#ifndef HV_VIEW_TEXT_LINE_BREAKS_H
#define HV_VIEW_TEXT_LINE_BREAKS_H

#include "base/base.h"

enum hv_break_kind : uint8_t {
    HV_BREAK_OPEN,        /**< Starts a group whose items fill each line. */
    HV_BREAK_OPEN_RECORD, /**< Starts a group that has a line for each item, unless it fits on one.
                           */
    HV_BREAK_ITEM,        /**< Precedes an item, and any space that a line break replaces. */
    HV_BREAK_CLOSE,
};

/** Breaks past this offset are not recorded, and such a text is not wrapped. */
constexpr size_t HV_MAX_BREAK_OFFSET = (1 << 30) - 1;

struct hv_break {
    uint32_t offset : 30; /**< In bytes. */
    uint32_t kind : 2;
};

/** Returns `text` with lines of at most `width` columns wherever `breaks`, a balanced array of
 *  `struct hv_break`, allows it. It takes linear time. The caller frees the result. */
char *hv_text_break_lines(const char *text, const GArray *breaks, size_t width);

#endif
