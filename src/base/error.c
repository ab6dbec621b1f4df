/* Error values. Messages quote file names and the target's text, so they are made printable. */
#include "base/base.h"
#include "base/text_format.h"

#include <errno.h>

struct hv_error {
    enum hv_code code;
    char *message;
};

/* Sets the message to the formatted text, then a colon and `reason` if there is one. */
__attribute__((format(printf, 3, 0))) static struct hv_error *
set_message(struct hv_error *error, const char *reason, const char *format, va_list arguments)
{
    g_autofree char *head = g_strdup_vprintf(format, arguments);
    g_autofree char *message = g_strjoin(": ", head, reason, nullptr);
    g_free(error->message);
    error->message = hv_text_make_printable(message, true);
    return error;
}

static struct hv_error *allocate_error(enum hv_code code)
{
    struct hv_error *error = g_new0(struct hv_error, 1);
    error->code = code;
    return error;
}

struct hv_error *hv_error_new(enum hv_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct hv_error *error = set_message(allocate_error(code), nullptr, format, arguments);
    va_end(arguments);
    return error;
}

static enum hv_code convert_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ESRCH:
        return HV_NOT_FOUND;
    case EACCES:
    case EPERM:
        return HV_DENIED;
    case ENOMEM:
        return HV_NO_MEMORY;
    default:
        return HV_SYSTEM;
    }
}

struct hv_error *hv_error_errno(const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    struct hv_error *error =
        set_message(allocate_error(convert_errno(number)), g_strerror(number), format, arguments);
    va_end(arguments);
    return error;
}

struct hv_error *hv_error_prefix(struct hv_error *error, const char *format, ...)
{
    if (!error)
        return nullptr;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, error->message, format, arguments);
    va_end(arguments);
    return error;
}

struct hv_error *hv_error_from_glib(enum hv_code code, GError *error)
{
    struct hv_error *converted = hv_error_new(code, "%s", error->message);
    g_error_free(error);
    return converted;
}

enum hv_code hv_error_code(const struct hv_error *error)
{
    return error ? error->code : 0;
}

const char *hv_error_message(const struct hv_error *error)
{
    return error->message;
}

void hv_error_free(struct hv_error *error)
{
    if (!error)
        return;
    g_free(error->message);
    g_free(error);
}
