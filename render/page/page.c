#include "render/page/page.h"

#include "render/formats/diagram_json.h"
#include "render/page/script_data.h"

static const char PAGE_HTML[] = {
#embed "render/page/page.html"
    , 0};

static const char PAGE_CSS[] = {
#embed "render/page/page.css" suffix(, )
#embed "render/page/browser.css" suffix(, )
    0};

/* The ES modules, each after those that it imports. They are bundled into one script. */
static const char PAGE_MODULES[] = {
#embed "render/page/common.js" suffix(, )
#embed "render/page/client.js" suffix(, )
#embed "render/page/camera.js" suffix(, )
#embed "render/page/graph.js" suffix(, )
#embed "render/page/forms.js" suffix(, )
#embed "render/page/address.js" suffix(, )
#embed "render/page/rows.js" suffix(, )
#embed "render/page/browser.js" suffix(, )
#embed "render/page/main.js" suffix(, )
    0};

static char *compute_sha256_base64(const char *script)
{
    uint8_t digest[32];
    size_t size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const uint8_t *)script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void hv_page_write_frames(const json_t *frames, FILE *out)
{
    g_autofree char *script = hv_script_bundle_modules(PAGE_MODULES);
    g_autofree char *digest = compute_sha256_base64(script);
    /* The policy allows only this script, and connections only to the page's own origin. */
    fprintf(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%s'; connect-src '%s'\">\n"
        "<style>\n%s</style>\n%s<script id=\"data\" type=\"application/json\">",
        digest, frames ? "none" : "self", PAGE_CSS, PAGE_HTML);
    hv_script_data_write(frames ? frames : json_null(),
                         HV_JSON_FLAGS | JSON_COMPACT | JSON_ENCODE_ANY, out);
    fprintf(out, "</script>\n<script type=\"module\">%s</script>\n</html>\n", script);
}

void hv_page_write(const struct hv_scene *scene, FILE *out)
{
    json_auto_t *frames = json_pack("[o]", hv_scene_to_json(scene));
    hv_page_write_frames(frames, out);
}
