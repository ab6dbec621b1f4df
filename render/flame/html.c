/* A flame graph as one HTML file. render/flame/flame.js documents the embedded data. */
#include "render/flame/flame.h"
#include "render/page/script_data.h"

static const char FLAME_HTML[] = {
#embed "render/flame/flame.html"
    , 0};
static const char FLAME_CSS[] = {
#embed "render/flame/flame.css"
    , 0};
static const char FLAME_JS[] = {
#embed "render/flame/flame.js"
    , 0};

static json_t *encode_metadata(const struct hv_flame *flame)
{
    const struct hv_palette *palette = hv_theme_get_palette(flame->options.theme);
    json_t *legend = json_array(), *names = json_array();
    HV_EACH (struct hv_flame_legend_entry, entry, flame->legend)
        json_array_append_new(
            legend, json_pack("[ss]", hv_colour_format(entry->colour).text, entry->meaning));
    HV_EACH (struct hv_trie_name, name, flame->profile->names) {
        g_autofree char *short_name = hv_flame_shorten_name(name->text);
        json_array_append_new(names, json_pack("[ss]", name->text, short_name));
    }
    json_t *colours =
        json_pack("{ss ss ss ss}", "background", hv_colour_format(palette->background).text, "ink",
                  hv_colour_format(palette->text).text, "faint",
                  hv_colour_format(palette->secondary_text).text, "bar-ink",
                  hv_colour_format(HV_FLAME_TEXT_COLOUR).text);
    return json_pack("{ss ss ss so so so}", "title", flame->title, "subtitle", flame->subtitle,
                     "unit", hv_unit_get_name(flame->profile->unit), "colours", colours, "legend",
                     legend, "names", names);
}

/* The values contain no character that JSON or HTML would need escaped. */
static void write_changes(const struct hv_flame *flame, FILE *out)
{
    g_autofree char *total = hv_flame_format_value(flame, nullptr);
    fprintf(out, ",\n\"changes\":[\"%s\"", total);
    HV_EACH (struct hv_trie_line, bar, flame->bars) {
        g_autofree char *value = hv_flame_format_value(flame, bar);
        fprintf(out, ",\n\"%s\"", value);
    }
    fputc(']', out);
}

/* The bars are streamed, since there can be millions. */
static void write_data(const struct hv_flame *flame, FILE *out)
{
    json_auto_t *metadata = encode_metadata(flame);
    fputc('{', out);
    hv_script_data_write(metadata, JSON_COMPACT | JSON_EMBED, out);
    fprintf(out, ",\n\"total\":%" PRIu64 ",\"totalColour\":%" PRIu32 ",\"bars\":[", flame->total,
            hv_flame_get_colour(flame, nullptr));
    const char *separator = "";
    HV_EACH (struct hv_trie_line, bar, flame->bars) {
        fprintf(out, "%s\n%" PRIu32 ",%" PRIu32 ",%" PRId64 ",%" PRIu32, separator, bar->depth,
                bar->name, bar->inherited, hv_flame_get_colour(flame, bar));
        separator = ",";
    }
    fputc(']', out);
    if (flame->comparison)
        write_changes(flame, out);
    fputc('}', out);
}

void hv_flame_write_page(const struct hv_flame *flame, FILE *out)
{
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
            FLAME_HTML, FLAME_CSS);
    write_data(flame, out);
    fprintf(out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n", FLAME_JS);
}
