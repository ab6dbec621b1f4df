/* An explorer: a set of roots, the history of their views, and the selected frame. The GHCi
 * commands, the web page and `eval` all use one. */
#ifndef HV_SESSION_EXPLORER_H
#define HV_SESSION_EXPLORER_H

#include "session/ghci/connection.h"
#include "session/history.h"

struct hv_explorer {
    struct hv_connection *connection; /**< Borrowed. nullptr unless the values are in GHCi. */
    struct hv_heap *heap;             /**< Borrowed. Used if `connection` is nullptr. */
    struct hv_view_options view;
    bool keep_names; /**< Closures keep their names across frames. Otherwise names restart at 0. */
    struct hv_identities *identities; /**< Closure identities across frames. */
    struct hv_debugger *debugger; /**< If set, each view has the call stack of GHCi's debugger. */

    GArray *roots; /**< struct hv_explorer_root */
    struct hv_history *history;
    size_t frame_index;           /**< The selected frame. */
    uint64_t last_cleared_serial; /**< Frames up to this one show roots that have been removed. */
    GArray *pins; /**< The newest frame's thunks, from hv_connection_open_view(); or nullptr. */

    bool as_text;     /**< The page shows text instead of the graph. */
    char *forcing;    /**< The name of the thunk that a click is forcing, or nullptr. */
    bool is_stopping; /**< GHCi has been asked to interrupt that thunk. */
    char *message;    /**< Status message for the page, or nullptr. Selecting a frame clears it. */
    uint64_t version; /**< Incremented whenever the page must reload its state. */
};

/** `view` and `style` can be nullptr. The roots of `view` are ignored. */
struct hv_explorer *hv_explorer_new(struct hv_connection *connection,
                                    const struct hv_view_options *view,
                                    const struct hv_style *style, size_t max_frames);
void hv_explorer_free(struct hv_explorer *explorer);
HV_DEFINE_AUTO(hv_explorer, hv_explorer_free)

/** Adds a root in the syntax of --root. */
void hv_explorer_add_root(struct hv_explorer *explorer, const char *root);
/** Adds a GHCi value, replacing any root of that name. Takes ownership of `pin`. */
void hv_explorer_add_pin(struct hv_explorer *explorer, const char *name, uint64_t pin);
/** The same for the field of that value at `path`, which can be nullptr. */
void hv_explorer_add_pin_path(struct hv_explorer *explorer, const char *name, uint64_t pin,
                              const char *path);
/** Removes the GHCi value `name`, if it is a root. */
void hv_explorer_remove_pin(struct hv_explorer *explorer, const char *name);
/** Moves the newest root before all others. */
void hv_explorer_move_last_root_first(struct hv_explorer *explorer);
/** Removes all roots. Takes effect in the next update. */
void hv_explorer_clear(struct hv_explorer *explorer);
/** Unpins the identified closures, restarts names at 0, and stops following the debugger. */
void hv_explorer_restart_series(struct hv_explorer *explorer);
/** hv_explorer_clear() and hv_explorer_restart_series(). */
void hv_explorer_reset(struct hv_explorer *explorer);
/** Removes all frames, and sets the number that is kept from now on. */
void hv_explorer_clear_history(struct hv_explorer *explorer, size_t max_frames);

/** Makes each later view show the call stack while GHCi is stopped at a breakpoint. */
void hv_explorer_follow_debugger(struct hv_explorer *explorer);
/** Whether an update would show anything: a root, or a computation that is stopped. */
bool hv_explorer_has_content(const struct hv_explorer *explorer);

/** Options of hv_explorer_update(). */
struct hv_update {
    const char *step;          /**< The frame's title: the command that caused it. */
    bool if_changed;           /**< Add no frame if its text and diagram equal the newest one's. */
    bool reset_expansions;     /**< Discard the expansion states. Names are kept. */
    uint64_t expand, collapse; /**< Identities of boxes, or 0. */
    /** The frame that has those boxes, and whose expansion states are inherited. nullptr for the
     *  newest. It must satisfy hv_explorer_can_expand(). */
    const struct hv_history_frame *base;
    bool keeps_stop; /**< The debugger has just been updated. */
};

/** Whether `frame` is a view of values that are still roots, so that an update can start from it.
 */
bool hv_explorer_can_expand(const struct hv_explorer *explorer,
                            const struct hv_history_frame *frame);
/** Opens a view of the roots, adds it as a frame and selects that frame. */
[[nodiscard]] struct hv_error *hv_explorer_update(struct hv_explorer *explorer,
                                                  struct hv_update update);
/** Adds and selects a frame that contains `diagram`. Takes ownership of `diagram`. */
void hv_explorer_add_diagram(struct hv_explorer *explorer, const char *step,
                             struct hv_diagram *diagram);
/** Returns false if `index` is out of range. */
bool hv_explorer_select_frame(struct hv_explorer *explorer, size_t index);
/** Returns the selected frame, or nullptr if there are no frames. */
const struct hv_history_frame *hv_explorer_get_frame(const struct hv_explorer *explorer);

/** Sends GHCi a request, on the command or the job channel, to force the thunk shown as `name`. */
[[nodiscard]] struct hv_error *hv_explorer_force(struct hv_explorer *explorer,
                                                 enum hv_channel channel, const char *name);
/** Returns a new message for the exception in the `outcome` of forcing `name`; nullptr if none. */
char *hv_explorer_format_exception(const char *name, const char *outcome);

/** Writes the selected frame or, as HTML, all frames. */
[[nodiscard]] struct hv_error *hv_explorer_export(struct hv_explorer *explorer,
                                                  enum hv_format format, FILE *out);

/** Sets the page's status message. nullptr clears it. */
void hv_explorer_set_message(struct hv_explorer *explorer, const char *message);

#endif
