#include "render/page/script_data.h"

#include "base/base.h"

/* In JSON, "<" occurs only in strings, where it can be escaped. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (const char *end = text + size; text < end; text++) {
        if (*text == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(*text, out);
    }
    return 0;
}

void hv_script_data_write(const json_t *json, size_t flags, FILE *out)
{
    json_dump_callback(json, write_escaped, out, flags);
}

char *hv_script_bundle_modules(const char *modules)
{
    g_autoptr(GRegex) import_declaration =
        g_regex_new("^import \\{[^}]*\\} from \"[^\"]*\";$", G_REGEX_MULTILINE, 0, nullptr);
    return g_regex_replace_literal(import_declaration, modules, -1, 0, "", 0, nullptr);
}
