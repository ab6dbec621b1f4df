/* :export: parsing its argument, and rendering the frame with its drawing options. */
#ifndef HV_SESSION_GHCI_EXPORT_H
#define HV_SESSION_GHCI_EXPORT_H

#include "session/drawing.h"
#include "session/explorer.h"

struct hv_export {
    struct hv_explorer *explorer; /**< Borrowed. */
    char *path;                   /**< nullptr if the argument has only options. */
    enum hv_format format;        /**< From the extension of `path`, if there is one. */
    struct hv_drawing *drawing;
    struct hv_explorer *reread; /**< Has the frame, if a view option required a new one. */
};

/** Parses "[FILE] [OPTION...]". FILE is bare or in double quotes, as in GHCi's own commands, and
 *  the options are quoted as in a shell. A view option reads the roots' current values. */
[[nodiscard]] struct hv_error *hv_export_open(struct hv_explorer *explorer, const char *argument,
                                              struct hv_export **out);
void hv_export_close(struct hv_export *export);
HV_DEFINE_AUTO(hv_export, hv_export_close)

/** The frame that is exported. */
const struct hv_history_frame *hv_export_get_frame(const struct hv_export *export);
/** Writes the frame in `format`. HTML without options has all frames. `data` is a `struct
 *  hv_export`; the signature is that of hv_file_write()'s callback. */
[[nodiscard]] struct hv_error *hv_export_write(FILE *out, void *data);

#endif
