/* Pictures: writing a diagram as SVG, PNG, PDF, PostScript, DOT, text, JSON or a web page.
 *
 * A diagram is the content of a picture, with no geometry. Views, retainer paths, dominators and
 * the type graph each produce one. Equal diagrams produce byte-identical files. */
#ifndef HEAPVIS_PICTURE_H
#define HEAPVIS_PICTURE_H

#include <heapvis/base.h>

struct hv_diagram;

HV_API void hv_diagram_free(struct hv_diagram *diagram);

/* Each list of names is in the order of its enum. */

#define HV_FORMAT_NAMES "txt|svg|png|pdf|ps|dot|json|html"
enum hv_format {
    HV_FORMAT_TEXT,
    HV_FORMAT_SVG,
    HV_FORMAT_PNG,
    HV_FORMAT_PDF,
    HV_FORMAT_PS,
    HV_FORMAT_DOT,
    HV_FORMAT_JSON,
    HV_FORMAT_HTML,
};

#define HV_THEME_NAMES "light|dark|print"
enum hv_theme { HV_THEME_LIGHT, HV_THEME_DARK, HV_THEME_PRINT };

#define HV_DIRECTION_NAMES "auto|TB|LR"
enum hv_direction {
    /** From top to bottom, unless that is very wide. If a record or table has edges, from left to
     *  right, unless that is wide and from top to bottom is more compact. */
    HV_DIRECTION_AUTO,
    HV_TOP_TO_BOTTOM,
    HV_LEFT_TO_RIGHT,
};

#define HV_BACKGROUND_NAMES "theme|none"
enum hv_background { HV_BACKGROUND_THEME, HV_BACKGROUND_NONE };

/** The appearance of a picture. Initialize it with HV_OPTIONS(hv_style, ...). Its strings are
 *  borrowed, so they must outlive whatever is created with it. */
struct hv_style {
    size_t size;
    enum hv_theme theme;
    enum hv_direction direction;
    bool legend;    /**< Add a legend of the box styles in the picture. */
    bool sizes;     /**< Print each box's size in bytes. */
    bool addresses; /**< Print each box's address. */
    /** Magnification. The default is 1, or down to a half for a PNG that would be too large. */
    double scale;
    /** The maximum width in points, before `scale` is applied; or 0. It selects the direction,
     * wraps cells, reduces the picture and omits its deepest boxes, as far as necessary. */
    double width;
    /** NULL-terminated selectors, or NULL. Each is a path from a name in the picture, as in
     *  "xs/2/name", or consists of con:, module:, field:, thunk and function as in find.h. They
     *  remove boxes and fields, reduce them to their heads, and mark them. */
    const char *const *hide, *const *collapse, *const *highlight;
    const char *caption; /**< Text below the picture, or NULL. */
    const char *font;    /**< An installed font family, or NULL for the default. */
    enum hv_background background;
    /** Omit the names of data, cached sizes and hashes, and draw empty leaves as marks. */
    bool compact;
    bool animate; /**< Write all frames of a history to one SVG or PDF, when saving or exporting. */
};

/** The format with this name, as in "svg", in either case. Fails with HV_USAGE. */
HV_API HV_MUST_USE struct hv_error *hv_format_from_name(const char *name, enum hv_format *out);
/** The format that the extension of `path` names; text for NULL or "-". Fails with HV_USAGE. */
HV_API HV_MUST_USE struct hv_error *hv_format_from_path(const char *path, enum hv_format *out);

/** Fails with HV_USAGE if a field is invalid. Writing a diagram checks this too. */
HV_API HV_MUST_USE struct hv_error *hv_style_check(const struct hv_style *style);

/** Writes the diagram to `out`, which the caller checks for write errors. All formats except text,
 *  DOT and JSON load fonts and run the layout program. Fails with HV_LIMIT if layout times out, a
 *  PNG would be too large, or the style's width needs text under 6 points; with HV_NOT_FOUND if a
 *  selector matches nothing or the font is not installed; and with HV_SYSTEM if the layout program
 *  cannot run. Text ignores the style. */
HV_API HV_MUST_USE struct hv_error *hv_diagram_write(const struct hv_diagram *diagram,
                                                     const struct hv_style *style,
                                                     enum hv_format format, FILE *out);

/** Like hv_diagram_write(), but atomically to a file. NULL or "-" is standard output. */
HV_API HV_MUST_USE struct hv_error *hv_diagram_save(const struct hv_diagram *diagram,
                                                    const struct hv_style *style,
                                                    enum hv_format format, const char *path);

#endif
