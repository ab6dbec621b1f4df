/* Flame graphs of profiles. Equal profiles produce byte-identical files. */
#ifndef HEAPVIS_FLAME_H
#define HEAPVIS_FLAME_H

#include <heapvis/picture.h>
#include <heapvis/profile.h>

struct hv_flame_options {
    size_t size;
    /** SVG, PNG, PDF or PS; HTML, with zoom and search; or JSON, in speedscope's format. */
    enum hv_format format;
    /** An earlier profile. Each frame then shows its seconds, bytes or samples in both, and its
     *  colour shows the change. */
    const struct hv_profile *before;
    const char *title; /**< The default names what was profiled. */
    enum hv_theme theme;
    int width;           /**< In pixels, from 400 to 20,000. The default is 1,200. */
    double scale;        /**< As in struct hv_style. */
    bool compare_shares; /**< With `before`: compare shares of each profile's own total. */
};

/** Fails with HV_USAGE if a field is out of range. Writing checks this too. */
HV_API HV_MUST_USE struct hv_error *hv_flame_check(const struct hv_flame_options *options);

/** Writes the graph to `out`, which the caller checks for write errors. Fails with HV_NOT_FOUND if
 *  a profile is empty, with HV_USAGE if `before` measures something else (time, allocation or
 *  retained memory), and with HV_LIMIT if a PNG would be too large. */
HV_API HV_MUST_USE struct hv_error *
hv_flame_write(const struct hv_profile *profile, const struct hv_flame_options *options, FILE *out);

#endif
