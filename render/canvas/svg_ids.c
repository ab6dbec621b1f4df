#include "render/canvas/svg_ids.h"

static constexpr int DIGEST_LENGTH = 12; /* Hexadecimal digits, so 48 bits. */

static bool has_suffix(const char *start, const char *end, const char *suffix)
{
    size_t length = strlen(suffix);
    return (size_t)(end - start) >= length && memcmp(end - length, suffix, length) == 0;
}

/* The first character of the next id in `text`, as defined or as referenced, or null. */
static const char *find_next_id(const char *text)
{
    for (const char *cursor = text; (cursor = strpbrk(cursor, "\"#"));) {
        cursor++;
        if (has_suffix(text, cursor, " id=\"") || has_suffix(text, cursor, "href=\"#") ||
            has_suffix(text, cursor, "url(#"))
            return cursor;
    }
    return nullptr;
}

/* Copies `svg` with ids whose DIGEST is blank, and appends the offset of each to `offsets`. */
static GString *number_ids(const GString *svg, GArray *offsets)
{
    g_autoptr(GHashTable) new_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GString *result = g_string_sized_new(svg->len);
    const char *cursor = svg->str;
    for (const char *start; (start = find_next_id(cursor));) {
        g_string_append_len(result, cursor, start - cursor);
        cursor = start + strcspn(start, "\")");
        g_autofree char *old_id = g_strndup(start, cursor - start);
        char *new_id = g_hash_table_lookup(new_ids, old_id);
        if (!new_id) {
            new_id = g_strdup_printf("h%*s-%u", DIGEST_LENGTH, "", g_hash_table_size(new_ids));
            g_hash_table_insert(new_ids, g_steal_pointer(&old_id), new_id);
        }
        size_t digest_offset = result->len + strlen("h");
        g_array_append_val(offsets, digest_offset);
        g_string_append(result, new_id);
    }
    return g_string_append(result, cursor);
}

void hv_svg_rename_ids(GString *svg)
{
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GString) renamed = number_ids(svg, offsets);
    /* The digest only has to differ between figures, and MD5 is GLib's fastest. */
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_MD5, renamed->str, (gssize)renamed->len);
    HV_EACH (size_t, offset, offsets)
        memcpy(renamed->str + *offset, digest, DIGEST_LENGTH);
    g_string_assign(svg, renamed->str);
}
