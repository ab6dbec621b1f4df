/* Commands that export: the picture of the selected row, or else of the view; and the capture. */
#ifndef HV_SESSION_TERMINAL_EXPORT_H
#define HV_SESSION_TERMINAL_EXPORT_H

#include "session/terminal/terminal.h"

/** The location of the picture, in the page; nullptr if there is none. */
const char *hv_terminal_find_picture(const struct hv_terminal *terminal);
/** Shows the picture as text. */
void hv_terminal_show_picture(struct hv_terminal *terminal);
/** Asks for a path, and writes the picture in the format of its extension. */
void hv_terminal_export_picture(struct hv_terminal *terminal);
/** Asks for a path, and saves the capture as a snapshot. */
void hv_terminal_export_snapshot(struct hv_terminal *terminal);

#endif
