#include "target/process/residency.h"

#include "target/process/procfs.h"

/* `line` is "Rss:   12 kB". Returns 0 for any other field than `name`. */
static uint64_t parse_field_bytes(const char *line, const char *name)
{
    return g_str_has_prefix(line, name) ? g_ascii_strtoull(line + strlen(name), nullptr, 10) * 1024
                                        : 0;
}

static void parse_field(const char *line, struct hv_resident_mapping *mapping)
{
    mapping->resident_bytes += parse_field_bytes(line, "Rss:");
    mapping->lazy_free_bytes += parse_field_bytes(line, "LazyFree:");
    mapping->swapped_bytes += parse_field_bytes(line, "Swap:");
    mapping->is_shared |=
        parse_field_bytes(line, "Shared_Clean:") || parse_field_bytes(line, "Shared_Dirty:");
}

/* Each mapping has a line as in /proc/PID/maps, and then a line for each field, whose name starts
 * with a capital. The file is not read atomically, so a mapping can overlap the previous one. */
static void parse_smaps(char *text, GArray *mappings)
{
    struct hv_resident_mapping *mapping = nullptr;
    hv_addr previous_end = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (g_ascii_isupper(*line)) {
            if (mapping)
                parse_field(line, mapping);
            continue;
        }
        mapping = nullptr;
        struct hv_region region;
        if (!hv_proc_parse_mapping(line, &region))
            continue;
        struct hv_resident_mapping entry = {{region.start, region.end},
                                            .is_file = region.path != nullptr,
                                            .is_brk = g_str_has_suffix(line, " [heap]")};
        g_free(region.path);
        if (region.start < previous_end)
            continue;
        previous_end = region.end;
        g_array_append_val(mappings, entry);
        mapping = &g_array_index(mappings, struct hv_resident_mapping, mappings->len - 1);
    }
}

static void add_resident_pages(int pid, const struct hv_resident_mapping *mapping, GArray *pages)
{
    /* The pagemap of a sanitizer's shadow memory or a similar reservation takes minutes to read. */
    constexpr uint64_t MAX_SPARSE_BYTES = UINT64_C(1) << 38;
    uint64_t size_bytes = mapping->range.end - mapping->range.start;
    if (mapping->resident_bytes == size_bytes) {
        hv_extents_add(pages, mapping->range.start, mapping->range.end);
    } else if (mapping->resident_bytes && size_bytes - mapping->resident_bytes < MAX_SPARSE_BYTES) {
        /* A page that has only been read maps the kernel's zero page, which is present but neither
         * exclusive nor in the resident set. */
        struct hv_page_filter filter = {.any = HV_PAGEMAP_PRESENT,
                                        .all = mapping->is_shared ? 0 : HV_PAGEMAP_EXCLUSIVE};
        hv_proc_add_pages(pid, mapping->range, filter, pages);
    }
}

struct hv_residency *hv_residency_read(int pid)
{
    g_autofree char *text = hv_proc_read(hv_proc_find_live_thread(pid), "smaps", nullptr);
    if (!text || !*text)
        return nullptr;
    struct hv_residency *residency = g_new(struct hv_residency, 1);
    *residency = (struct hv_residency){
        g_array_new(false, false, sizeof(struct hv_resident_mapping)), hv_extents_new()};
    parse_smaps(text, residency->mappings);
    HV_EACH (const struct hv_resident_mapping, mapping, residency->mappings)
        if (!mapping->is_file)
            add_resident_pages(pid, mapping, residency->pages);
    return residency;
}

void hv_residency_free(struct hv_residency *residency)
{
    if (!residency)
        return;
    g_array_unref(residency->mappings);
    g_array_unref(residency->pages);
    g_free(residency);
}
