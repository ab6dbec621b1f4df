#include "base/backend.h"

#include "base/helper_path.h"

#include <dlfcn.h>

static struct hv_error *check_identity(const char *path, const struct hv_backend_identity *actual,
                                       struct hv_backend_identity expected)
{
    if (!actual)
        return hv_error_new(HV_SYSTEM, "%s is not a back end of heapvis; install heapvis again",
                            path);
    if (!g_str_equal(actual->version, expected.version))
        return hv_error_new(HV_SYSTEM,
                            "back end %s has version %s, expected %s; install heapvis again", path,
                            actual->version, expected.version);
    if (!g_str_equal(actual->function_names, expected.function_names))
        return hv_error_new(HV_SYSTEM,
                            "back end %s has the function table of another build of version %s; "
                            "install heapvis again",
                            path, actual->version);
    return nullptr;
}

struct hv_error *hv_backend_load(const char *file_name, struct hv_backend_identity expected,
                                 const void **table)
{
    g_autofree char *path = hv_get_helper_path(file_name);
    /* GLib's type system cannot be unloaded once its constructors have run. */
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return hv_error_new(HV_SYSTEM, "cannot load back end %s: %s; install heapvis again",
                            file_name, dlerror());
    const struct hv_backend_identity *actual = dlsym(handle, "hv_backend_table");
    struct hv_error *error = check_identity(path, actual, expected);
    if (error)
        dlclose(handle);
    else
        *table = actual;
    return error;
}
