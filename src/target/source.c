#include "target/source.h"

void *hv_source_new(size_t size_bytes, const struct hv_source_methods *methods, const char *name,
                    hv_fetch_fn *fetch)
{
    struct hv_source *source = g_malloc0(size_bytes);
    source->methods = methods;
    source->name = g_strdup(name);
    source->memory = hv_memory_new(fetch, source);
    source->cpus = g_array_new(false, false, sizeof(struct hv_cpu));
    return source;
}

char *hv_mapped_path_get_name(const char *path)
{
    static const char deleted_suffix[] = " (deleted)";
    char *name = g_path_get_basename(path);
    if (g_str_has_suffix(name, deleted_suffix))
        name[strlen(name) - strlen(deleted_suffix)] = '\0';
    return name;
}

void hv_source_close(struct hv_source *source)
{
    if (!source)
        return;
    source->methods->close(source);
    hv_memory_free(source->memory);
    g_array_unref(source->cpus);
    g_free(source->name);
    g_free(source->program_name);
    g_free(source);
}
