#include "session/document/figure.h"

#include "render/figure/passes.h"

#include <heapvis/document.h>
#include <stdlib.h>

#define DIGEST_KEYWORD "heapvis-content"

static constexpr size_t DIGEST_LENGTH = 32;
static constexpr size_t PNG_END_CHUNK_BYTES = 12;

/* The digest. */

static void hash_string(GChecksum *checksum, const char *text)
{
    text = text ?: "";
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void hash_number(GChecksum *checksum, uint32_t number)
{
    number = GUINT32_TO_LE(number);
    g_checksum_update(checksum, (const guchar *)&number, sizeof number);
}

static void hash_box(GChecksum *checksum, const struct hv_diagram *diagram,
                     const struct hv_box *box, const struct hv_style *style)
{
    g_autofree char *annotation = hv_diagram_format_annotation(box, style);
    hash_string(checksum, annotation);
    hash_number(checksum, box->kind);
    hash_number(checksum, box->layout);
    hash_number(checksum, box->changed);
    hash_number(checksum, box->tinted);
    hash_number(checksum, box->highlighted);
    hash_number(checksum, box->cell_count);
    for (uint32_t i = 0; i < box->cell_count; i++) {
        const struct hv_cell *cell = hv_diagram_get_cell(diagram, box, i);
        hash_number(checksum, cell->kind);
        hash_number(checksum, cell->row);
        hash_number(checksum, cell->highlighted);
        hash_string(checksum, hv_diagram_get_cell_text(diagram, cell));
        hash_string(checksum, cell->detail);
        hash_string(checksum, cell->label);
    }
}

/* Omits what a picture does not show and can vary between runs, such as addresses. */
static void hash_diagram(GChecksum *checksum, const struct hv_diagram *diagram,
                         const struct hv_style *style)
{
    hash_string(checksum, diagram->title);
    hash_string(checksum, diagram->text);
    hash_string(checksum, diagram->caption);
    hash_number(checksum, diagram->boxes->len);
    HV_EACH (const struct hv_box, box, diagram->boxes)
        hash_box(checksum, diagram, box, style);
    hash_number(checksum, diagram->edges->len);
    HV_EACH (const struct hv_diagram_edge, edge, diagram->edges) {
        hash_number(checksum, edge->from);
        hash_number(checksum, edge->from_cell);
        hash_number(checksum, edge->to);
        hash_number(checksum, edge->dashed);
        hash_string(checksum, edge->label);
    }
}

char *hv_figure_compute_digest(const struct hv_figure *figure)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    hash_number(checksum, figure->format);
    const GPtrArray *settings = figure->drawing->settings;
    const struct hv_drawing_option *option;
    /* In the order of the table, so that reordering different options changes nothing. */
    for (size_t i = 0; (option = hv_drawing_get_option(i)); i++) {
        g_autofree char *prefix = g_strconcat(option->name, "=", nullptr);
        for (guint j = 0; j < settings->len; j++)
            if (g_str_has_prefix(settings->pdata[j], prefix))
                hash_string(checksum, settings->pdata[j]);
    }
    bool has_all_frames = figure->frame_index == SIZE_MAX;
    size_t end = has_all_frames ? hv_history_count(figure->history) : figure->frame_index + 1;
    for (size_t i = has_all_frames ? 0 : figure->frame_index; i < end; i++) {
        const struct hv_history_frame *frame = hv_history_get_frame(figure->history, i);
        const struct hv_diagram *diagram =
            frame->view ? hv_view_diagram(frame->view) : frame->diagram;
        if (has_all_frames)
            hash_string(checksum, frame->step);
        if (!diagram)
            continue;
        HV_AUTO(hv_diagram) styled = hv_diagram_apply_style(diagram, &figure->drawing->style);
        hash_diagram(checksum, styled, &figure->drawing->style);
    }
    return g_strndup(g_checksum_get_string(checksum), DIGEST_LENGTH);
}

/* Storing it. It goes at the end of the file, so that a truncated file is out of date. */

static uint32_t compute_crc32(const char *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= (uint8_t)bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

static void append_big_endian(GString *bytes, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    g_string_append_len(bytes, (const char *)&number, sizeof number);
}

/* Returns the comment or chunk that holds the digest; nullptr for text and JSON. */
static GString *encode_digest(const struct hv_figure *figure)
{
    if (figure->format == HV_FORMAT_TEXT || figure->format == HV_FORMAT_JSON)
        return nullptr;
    g_autofree char *digest = hv_figure_compute_digest(figure);
    GString *record = g_string_new(nullptr);
    if (figure->format == HV_FORMAT_PNG) {
        append_big_endian(record, sizeof DIGEST_KEYWORD + DIGEST_LENGTH);
        g_string_append_len(record, "tEXt" DIGEST_KEYWORD, sizeof "tEXt" DIGEST_KEYWORD);
        g_string_append(record, digest);
        append_big_endian(record, compute_crc32(record->str + 4, record->len - 4));
        return record;
    }
    bool is_markup = figure->format == HV_FORMAT_SVG || figure->format == HV_FORMAT_HTML;
    g_string_printf(record, "%s " DIGEST_KEYWORD " %s%s",
                    is_markup                         ? "<!--"
                    : figure->format == HV_FORMAT_DOT ? "//"
                                                      : "%",
                    digest, is_markup ? " -->" : "");
    return record;
}

/* The offset of the part that must stay last in a file of `format`. */
static size_t find_trailer(const GString *contents, enum hv_format format)
{
    static const char *const trailers[HV_FORMAT_HTML + 1] = {
        [HV_FORMAT_SVG] = "</svg>", [HV_FORMAT_PDF] = "startxref", [HV_FORMAT_PS] = "%%EOF"};
    if (format == HV_FORMAT_PNG)
        return contents->len - PNG_END_CHUNK_BYTES;
    for (size_t offset = contents->len; trailers[format] && offset-- > 0;)
        if (strncmp(contents->str + offset, trailers[format], strlen(trailers[format])) == 0)
            return offset;
    return contents->len;
}

struct hv_error *hv_figure_render(const struct hv_figure *figure, GString **out)
{
    g_autofree char *bytes = nullptr;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    if (!stream)
        return hv_error_errno("cannot allocate a buffer for the figure");
    HV_AUTO(hv_error) error = figure->write(stream, figure->data);
    if (fclose(stream) != 0 && !error)
        return hv_error_errno("cannot allocate a buffer for the figure");
    if (error)
        return g_steal_pointer(&error);
    GString *contents = g_string_new_len(bytes, (gssize)size);
    g_autoptr(GString) record = encode_digest(figure);
    if (record && figure->format != HV_FORMAT_PNG)
        g_string_append_c(record, '\n');
    if (record)
        g_string_insert_len(contents, (gssize)find_trailer(contents, figure->format), record->str,
                            (gssize)record->len);
    *out = contents;
    return nullptr;
}

struct hv_error *hv_figure_check(const struct hv_figure *figure, const char *path, bool *is_current)
{
    g_autoptr(GString) expected = encode_digest(figure);
    bool has_digest = expected;
    if (!has_digest)
        HV_TRY(hv_figure_render(figure, &expected));
    g_autofree char *saved = nullptr;
    size_t saved_size;
    *is_current = g_file_get_contents(path, &saved, &saved_size, nullptr) &&
                  (has_digest || saved_size == expected->len) &&
                  memmem(saved, saved_size, expected->str, expected->len);
    return nullptr;
}

static struct hv_error *write_contents(FILE *out, void *data)
{
    const GString *contents = data;
    fwrite(contents->str, 1, contents->len, out);
    return nullptr;
}

struct hv_error *hv_figure_save(GString *contents, const char *path)
{
    return hv_file_write(path, false, write_contents, contents);
}

/* The frames of a history. */

static struct hv_error *write_frames(FILE *out, void *data)
{
    const struct hv_figure *figure = data;
    if (figure->frame_index == SIZE_MAX)
        return hv_history_write_all(figure->history, figure->format, out);
    return hv_history_write(figure->history, figure->frame_index, figure->format, out);
}

struct hv_error *hv_history_save(struct hv_history *history, size_t index,
                                 const struct hv_drawing *drawing, enum hv_format format,
                                 const char *path)
{
    struct hv_figure figure = {format, drawing, history, index, write_frames, &figure};
    g_autoptr(GString) contents = nullptr;
    HV_TRY(hv_figure_render(&figure, &contents));
    return hv_figure_save(contents, path);
}

struct hv_error *hv_history_check(struct hv_history *history, size_t index,
                                  const struct hv_drawing *drawing, enum hv_format format,
                                  const char *path, bool *is_current)
{
    struct hv_figure figure = {format, drawing, history, index, write_frames, &figure};
    return hv_figure_check(&figure, path, is_current);
}
