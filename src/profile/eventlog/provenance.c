#include "profile/eventlog/provenance.h"

#include "base/temporary_file.h"

/* Closure types in rts/storage/ClosureTypes.h, from GHC 9.2 on. */
enum { FIRST_FUNCTION_TYPE = 8, FIRST_THUNK_TYPE = 15, LAST_THUNK_TYPE = 22 };

struct hv_provenance {
    FILE *spool; /* Payloads, each after its size in a uint16_t. Created on first use. */
};

struct hv_provenance *hv_provenance_new(void)
{
    return g_new0(struct hv_provenance, 1);
}

void hv_provenance_free(struct hv_provenance *provenance)
{
    if (provenance->spool)
        fclose(provenance->spool);
    g_free(provenance);
}

static struct hv_error *make_spool_error(void)
{
    return hv_error_errno("cannot spool the eventlog's info tables in %s ($TMPDIR)",
                          g_get_tmp_dir());
}

struct hv_error *hv_provenance_add(struct hv_provenance *provenance,
                                   const struct hv_cursor *payload)
{
    if (!provenance->spool)
        HV_TRY(hv_temporary_file_open(&provenance->spool));
    uint16_t size = payload->size;
    fwrite_unlocked(&size, sizeof size, 1, provenance->spool);
    fwrite_unlocked(payload->data, 1, size, provenance->spool);
    return ferror_unlocked(provenance->spool) ? make_spool_error() : nullptr;
}

/* The constructor of a table named "Just_con_info", or "Just_Main_3_con_info" for one of its
 * distinct tables in `module`; nullptr for any other table. */
static char *parse_constructor(const char *table_name, const char *module)
{
    if (!g_str_has_suffix(table_name, "_con_info"))
        return nullptr;
    char *name = g_strndup(table_name, strlen(table_name) - strlen("_con_info"));
    g_autofree char *site = g_strconcat("_", module, "_", nullptr);
    char *suffix = g_strrstr(name, site);
    if (suffix && g_ascii_isdigit(suffix[strlen(site)]))
        *suffix = '\0';
    return name;
}

/* The key is like "thunk :: [Int] in Main.main (Main.hs:12:5-30)". */
static void name_band(struct hv_timeline *timeline, uint32_t band, struct hv_cursor *payload)
{
    const char *table_name = hv_event_read_string(payload);
    uint64_t closure_type = g_ascii_strtoull(hv_event_read_string(payload), nullptr, 10);
    const char *type = hv_event_read_string(payload);
    const char *label = hv_event_read_string(payload);
    const char *module = hv_event_read_string(payload);
    const char *source = hv_event_read_string(payload);
    if (payload->overrun)
        return;

    g_autofree char *constructor = parse_constructor(table_name, module);
    g_autoptr(GString) key = g_string_new(constructor ?: table_name);
    if (closure_type >= FIRST_FUNCTION_TYPE && closure_type <= LAST_THUNK_TYPE)
        g_string_printf(key, "%s%s%s", closure_type >= FIRST_THUNK_TYPE ? "thunk" : "function",
                        *type ? " :: " : "", type);
    g_string_append_printf(key, " in %s%s%s", module, *label ? "." : "", label);
    bool has_source = source[strspn(source, ":")];
    const char *last_slash = strrchr(source, '/');
    if (has_source)
        g_string_append_printf(key, " (%s)", last_slash ? last_slash + 1 : source);
    hv_timeline_rename_band(timeline, band, key->str, has_source ? source : nullptr);
}

struct hv_error *hv_provenance_name_bands(struct hv_provenance *provenance,
                                          struct hv_timeline *timeline)
{
    FILE *spool = provenance->spool;
    if (!spool)
        return nullptr;
    g_autoptr(GHashTable) bands = g_hash_table_new(nullptr, nullptr); /* Indexes by address. */
    for (uint32_t i = 0; i < timeline->bands->len; i++) {
        hv_addr address = hv_band_parse_address(hv_timeline_get_band(timeline, i));
        if (address)
            g_hash_table_insert(bands, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(i));
    }
    if (!g_hash_table_size(bands))
        return nullptr;
    if (fseek(spool, 0, SEEK_SET) != 0)
        return make_spool_error();

    g_autofree uint8_t *bytes = g_malloc(UINT16_MAX);
    for (uint16_t size; fread_unlocked(&size, sizeof size, 1, spool);) {
        struct hv_cursor payload = hv_cursor_make(bytes, fread_unlocked(bytes, 1, size, spool));
        void *band;
        if (g_hash_table_steal_extended(bands, GSIZE_TO_POINTER(hv_cursor_read_be64(&payload)),
                                        nullptr, &band))
            name_band(timeline, GPOINTER_TO_UINT(band), &payload);
    }
    return ferror(spool) ? make_spool_error() : nullptr;
}
