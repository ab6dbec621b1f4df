/* Back ends: third-party libraries that are loaded on first use. Pango, cairo and libmicrohttpd
 * depend on some forty others, and loading those takes longer than the rest of a small command.
 *
 * A header named NAME_backend.h lists the functions that heapvis calls, and passes the list to
 * HV_DEFINE_BACKEND. mk/backends.mk compiles that header to heapvis.d/NAME_backend.so, which links
 * the libraries and exports one table of pointers to those functions. It has no code of its own.
 * libheapvis does not link the libraries, so a call that bypasses the table is a link error. */
#ifndef HV_BASE_BACKEND_H
#define HV_BASE_BACKEND_H

#include "base/base.h"
#include "base/version.h"

/** The first member of every table. Its layout is the same in every version. */
struct hv_backend_identity {
    const char *version;
    const char *function_names; /**< In the table's order, so they determine its layout. */
};

/** Loads heapvis.d/`file_name` for the life of the process, and returns its table. Fails with
 *  HV_SYSTEM if it or a library cannot be loaded, or if its identity is not `expected`. */
[[nodiscard]] struct hv_error *
hv_backend_load(const char *file_name, struct hv_backend_identity expected, const void **table);

/** Defines, for the X macro `FUNCTIONS` and a `name` such as `http`:
 *
 *    struct hv_http_backend   the table, with a member named after each function;
 *    hv_http_load_backend()   loads it as hv_backend_load() does; idempotent and thread-safe;
 *    hv_http                  null until that succeeds, then the table: `hv_http->MHD_run(daemon)`.
 */
#define HV_DEFINE_BACKEND(name, FUNCTIONS)   \
    struct hv_##name##_backend {             \
        struct hv_backend_identity identity; \
        FUNCTIONS(HV_BACKEND_MEMBER_)        \
    };                                       \
    HV_BACKEND_DEFINITIONS_(name, FUNCTIONS)

/** Initializes a table, in a binary that links the libraries. */
#define HV_BACKEND_INITIALIZER(FUNCTIONS) \
    {HV_BACKEND_IDENTITY_(FUNCTIONS), FUNCTIONS(HV_BACKEND_ADDRESS_)}

#define HV_BACKEND_MEMBER_(function) typeof(function) *function;
#define HV_BACKEND_ADDRESS_(function) &function,
#define HV_BACKEND_STRING_(function) #function " "
#define HV_BACKEND_IDENTITY_(FUNCTIONS) {HV_VERSION, FUNCTIONS(HV_BACKEND_STRING_)}

#ifdef HV_COMPILING_BACKEND

#define HV_BACKEND_DEFINITIONS_(name, FUNCTIONS)                                       \
    [[gnu::visibility("default")]] const struct hv_##name##_backend hv_backend_table = \
        HV_BACKEND_INITIALIZER(FUNCTIONS);

#else

/* The pointer is weak so that the definitions in all translation units are one variable. */
#define HV_BACKEND_DEFINITIONS_(name, FUNCTIONS)                                \
    [[gnu::weak]] const struct hv_##name##_backend *_Atomic hv_##name;          \
                                                                                \
    [[nodiscard]] static inline struct hv_error *hv_##name##_load_backend(void) \
    {                                                                           \
        if (hv_##name)                                                          \
            return nullptr;                                                     \
        struct hv_backend_identity expected = HV_BACKEND_IDENTITY_(FUNCTIONS);  \
        const void *table = nullptr;                                            \
        HV_TRY(hv_backend_load(#name "_backend.so", expected, &table));         \
        hv_##name = table;                                                      \
        return nullptr;                                                         \
    }

#endif

#endif
