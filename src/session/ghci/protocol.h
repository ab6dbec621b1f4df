/* The protocol between the bridge inside GHCi and heapvis, over three SOCK_SEQPACKET socket pairs.
 * The sockets are unnamed, so no other process can connect to them.
 *
 * The command channel carries text. GHCi sends the line of each :heapvis, and the reply is one of:
 *
 *     !PIN    take ownership of this StablePtr, force it, and send "!", or "! EXCEPTION"
 *     ?       read a key, then send "?KEY"
 *     &       start the thread that runs jobs
 *     (other) GHCi commands to run, one per line
 *
 * The job channel carries text too: "!PIN" to force, with its outcome as above, or "." to stop.
 * On the control channel the bridge first sends its process id, and then replies to each
 * `struct hv_control` with one of the same length. */
#ifndef HV_SESSION_GHCI_PROTOCOL_H
#define HV_SESSION_GHCI_PROTOCOL_H

#include "base/limits.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>

enum hv_channel { HV_CHANNEL_COMMAND, HV_CHANNEL_JOB, HV_CHANNEL_CONTROL, HV_CHANNEL_COUNT };

/** The first of the consecutive descriptors on which a child process inherits the channels. */
constexpr int HV_FIRST_CHANNEL_FD = 3;

/** Set for a GHCi that heapvis started in a separate process group, with the channels open. */
#define HV_DRIVEN_VARIABLE "HEAPVIS_DRIVEN"

/** Large enough for a reply that contains its command. */
constexpr size_t HV_MESSAGE_BYTES = 2 * HV_MAX_COMMAND_BYTES;

enum hv_control_op : uint64_t {
    HV_CONTROL_SUSPEND_GC, /**< Block garbage collection, so that addresses stay valid. */
    HV_CONTROL_RESUME_GC,  /**< Undo HV_CONTROL_SUSPEND_GC. */
    HV_CONTROL_PIN,        /**< With GC suspended: replace each address with a new StablePtr. */
    HV_CONTROL_UNPIN,      /**< Free each word's StablePtr. */
    HV_CONTROL_MUTE,       /**< Discard GHCi's output. */
    HV_CONTROL_UNMUTE,     /**< Restore it. The one word receives the number of bytes discarded. */
};

constexpr size_t HV_CONTROL_WORDS = 512;

struct hv_control {
    enum hv_control_op op;
    uint64_t words[HV_CONTROL_WORDS];
};

static inline ssize_t hv_channel_send(int fd, const void *data, size_t size)
{
    ssize_t sent;
    while ((sent = send(fd, data, size, MSG_NOSIGNAL)) < 0 && errno == EINTR)
        continue;
    return sent;
}

/** Returns the size of the next packet; 0 or less once the peer has closed the channel. */
static inline ssize_t hv_channel_receive(int fd, void *data, size_t size)
{
    ssize_t received;
    while ((received = recv(fd, data, size, 0)) < 0 && errno == EINTR)
        continue;
    return received;
}

/** Sends the terminating NUL too, since an empty packet reads as end of file. Text that does not
 *  fit is truncated, and is then still longer than HV_MAX_COMMAND_BYTES. */
static inline ssize_t hv_channel_send_text(int fd, const char *text)
{
    return hv_channel_send(fd, text, strnlen(text, HV_MESSAGE_BYTES - 1) + 1);
}

static inline const char *hv_channel_receive_text(int fd, char buffer[static HV_MESSAGE_BYTES])
{
    ssize_t size = hv_channel_receive(fd, buffer, HV_MESSAGE_BYTES);
    if (size <= 0)
        return nullptr;
    buffer[size - 1] = '\0';
    return buffer;
}

#endif
