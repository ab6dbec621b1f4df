/* heapvis's end of the channels to a GHCi, and views of that GHCi's heap.
 *
 * A pin is a StablePtr in GHCi: it stays valid when the collector moves its closure. */
#ifndef HV_SESSION_GHCI_CONNECTION_H
#define HV_SESSION_GHCI_CONNECTION_H

#include "session/ghci/protocol.h"
#include "view/view.h"

struct hv_connection {
    int channels[HV_CHANNEL_COUNT];
    int pid;                      /**< Of the process that runs interpreted code. */
    struct hv_heap *heap;         /**< Opened for the first view. */
    unsigned pending_reply_count; /**< Control requests whose replies have not been read. */
    bool is_reproducible;         /**< Views must not depend on when GHCi collects. */
    char text[HV_MESSAGE_BYTES];
};

/** Takes ownership of the descriptors. */
struct hv_connection *hv_connection_new(const int channels[static HV_CHANNEL_COUNT]);
void hv_connection_free(struct hv_connection *connection);
HV_DEFINE_AUTO(hv_connection, hv_connection_free)

/** Reads the process id, which the bridge sends before its first command. */
[[nodiscard]] struct hv_error *hv_connection_read_handshake(struct hv_connection *connection);

/** Blocks for a message, which is valid until the next call. Returns nullptr if GHCi has exited. */
const char *hv_connection_receive(struct hv_connection *connection, enum hv_channel channel);
HV_PRINTF(3)
void hv_connection_send(struct hv_connection *connection, enum hv_channel channel,
                        const char *format, ...);

/** Discards GHCi's output until hv_connection_unmute(). */
void hv_connection_mute(struct hv_connection *connection);
/** Restores GHCi's output, and returns the number of bytes discarded. */
uint64_t hv_connection_unmute(struct hv_connection *connection);

void hv_connection_unpin(struct hv_connection *connection, uint64_t pin);

/** Runs `inspect` on the runtime's roots. That sets `*addresses` to an array of uint64_t, each of
 *  which is replaced with a pin before the collector can move its closure. */
[[nodiscard]] struct hv_error *hv_connection_inspect(struct hv_connection *connection,
                                                     hv_inspect_fn *inspect, void *data,
                                                     GArray *const *addresses);

/** Opens a view, and pins its thunks before the collector can move them. `*pins` receives a
 *  uint64_t for each thunk in hv_view_get_thunks(); forcing a thunk consumes its pin. The closures
 *  in `diff_options->identities` are pinned separately. */
[[nodiscard]] struct hv_error *
hv_connection_open_view(struct hv_connection *connection, const struct hv_view_options *options,
                        const struct hv_view_diff_options *diff_options, struct hv_view **view,
                        GArray **pins);
/** Frees the pins that `identities` has released. */
void hv_connection_unpin_released(struct hv_connection *connection,
                                  struct hv_identities *identities);
/** Frees each nonzero pin, and the array, which can be nullptr. */
void hv_connection_unpin_all(struct hv_connection *connection, GArray *pins);

#endif
