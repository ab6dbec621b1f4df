/* The input is a symbol, a qualified name or a source span. */
#include "ghc/names/mangling.h"

#include "target/origin.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    struct hv_origin origin = {};
    hv_demangle_symbol(text, strings, &origin);
    hv_origin_set_span(&origin, strings, text);
    g_free(hv_origin_format(&origin));
    if (g_utf8_validate(text, -1, nullptr)) {
        hv_skip_module_prefix(text);
        g_autofree char *encoded = hv_z_encode(text);
        g_autofree char *decoded = hv_z_decode(encoded);
        g_assert_cmpstr(decoded, ==, text);
    }
    return 0;
}
