/* Internal interface of a history: adding frames, and encoding them for the page. */
#ifndef HV_SESSION_HISTORY_H
#define HV_SESSION_HISTORY_H

#include "view/view.h"

#include <heapvis/session.h>
#include <jansson.h>

struct hv_history_frame {
    uint64_t serial;            /**< Starts at 1; never reused. */
    char *step;                 /**< The command that caused it; printable. */
    struct hv_view *view;       /**< nullptr if the frame has `diagram` instead. */
    struct hv_diagram *diagram; /**< The diagram of an analysis, or an empty one. */
    json_t *hidden_texts;       /**< See hidden_text.h; or nullptr. */
    json_t *json;               /**< Created on first use. */
};

struct hv_history {
    struct hv_style style;
    size_t capacity; /**< Older frames are dropped. */
    GPtrArray *frames;
    uint64_t last_serial;
    struct hv_series *last_layout; /**< Cache of the last frame that was laid out alone. */
    uint64_t last_layout_serial;   /**< The serial of that frame. */
    struct hv_series *series;      /**< Cache of the layout of all frames, or nullptr. */
};

HV_DEFINE_AUTO(hv_history, hv_history_free)

/** `style` can be nullptr. */
struct hv_history *hv_history_new(const struct hv_style *style, size_t capacity);

/** Takes ownership of `view` or `diagram`. With neither, the frame is empty. */
void hv_history_add(struct hv_history *history, const char *step, struct hv_view *view,
                    struct hv_diagram *diagram);

static inline struct hv_history_frame *hv_history_get_frame(const struct hv_history *history,
                                                            size_t index)
{
    return history->frames->pdata[index];
}

/** Like hv_history_write(), but at the frame's own size. Its boxes keep approximately their
 * positions in the last frame that was written in this way. */
[[nodiscard]] struct hv_error *hv_history_write_alone(struct hv_history *history, size_t index,
                                                      enum hv_format format, FILE *out);
/** Like hv_history_write_all(), with `style` in place of the history's own. */
[[nodiscard]] struct hv_error *hv_history_write_animation(const struct hv_history *history,
                                                          const struct hv_style *style,
                                                          enum hv_format format, FILE *out);

/** Returns the frame for the page: its scene's JSON, with "serial", "step", "notes", "thunks"
 *  (the names of the thunks that can be forced) and, if it has any, "hiddenTexts". The history owns
 * it. */
[[nodiscard]] struct hv_error *hv_history_get_json(struct hv_history *history, size_t index,
                                                   json_t **out);

#endif
