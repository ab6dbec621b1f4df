#include "render/theme.h"

#include <math.h>

static const struct hv_palette
    palettes[] =
        {
            [HV_THEME_LIGHT] = {.background = 0xffffff,
                                .text = 0x1b2430,
                                .secondary_text = 0x4f5b6b,
                                .line = 0x475569,
                                .highlight = 0xfde047,
                                .tint = 0xa9e2c3,
                                .accent = 0xdc2626,
                                .kinds =
                                    {
                                        [HV_BOX_ROOT] = {HV_NO_COLOUR, HV_NO_COLOUR},
                                        [HV_BOX_DATA] = {0xf6f8fb, 0x475569},
                                        [HV_BOX_SHARED] = {0xd7f5e5, 0x047857},
                                        [HV_BOX_THUNK] = {0xffe4c7, 0xc2410c},
                                        [HV_BOX_FUNCTION] = {0xfdf6c3, 0x92600a},
                                        [HV_BOX_MUTABLE] = {0xeee6ff, 0x6d28d9},
                                        [HV_BOX_BYTES] = {0xe0ebff, 0x1d4ed8},
                                        [HV_BOX_RUNTIME] = {0xfde2ec, 0xbe185d},
                                        [HV_BOX_ELIDED] = {0xffffff, 0x64748b},
                                        [HV_BOX_STACK] = {0xffffff, 0x334155},
                                    }},
            [HV_THEME_DARK] = {.background = 0x0f141b,
                               .text = 0xe8edf4,
                               .secondary_text = 0xaab6c6,
                               .line = 0xa3b1c4,
                               .highlight = 0xb08d0c,
                               .tint = 0x17603f,
                               .accent = 0xff7b72,
                               .kinds =
                                   {
                                       [HV_BOX_ROOT] = {HV_NO_COLOUR, HV_NO_COLOUR},
                                       [HV_BOX_DATA] = {0x1c2430, 0x94a3b8},
                                       [HV_BOX_SHARED] = {0x10352a, 0x4ade9f},
                                       [HV_BOX_THUNK] = {0x432410, 0xfb9a4b},
                                       [HV_BOX_FUNCTION] = {0x38310f, 0xecd05a},
                                       [HV_BOX_MUTABLE] = {0x2c2150, 0xb9a2fb},
                                       [HV_BOX_BYTES] = {0x152a4f, 0x78aefb},
                                       [HV_BOX_RUNTIME] = {0x421a2e, 0xf587bb},
                                       [HV_BOX_ELIDED] = {0x0f141b, 0x8896a8},
                                       [HV_BOX_STACK] = {0x0f141b, 0xb6c2d2},
                                   }},
            [HV_THEME_PRINT] = {.background = 0xffffff,
                                .text = 0x000000,
                                .secondary_text = 0x333333,
                                .line = 0x000000,
                                .highlight = 0xb4b4b4,
                                .tint = 0xc6c6c6,
                                .accent = 0x000000,
                                .kinds =
                                    {
                                        [HV_BOX_ROOT] = {HV_NO_COLOUR, HV_NO_COLOUR},
                                        [HV_BOX_DATA] = {0xffffff, 0x000000},
                                        [HV_BOX_SHARED] = {0xf0f0f0, 0x000000},
                                        [HV_BOX_THUNK] = {0xe8e8e8, 0x000000},
                                        [HV_BOX_FUNCTION] = {0xececec, 0x000000},
                                        [HV_BOX_MUTABLE] = {0xffffff, 0x000000},
                                        [HV_BOX_BYTES] = {0xe6e6e6, 0x000000},
                                        [HV_BOX_RUNTIME] = {0xe8e8e8, 0x000000},
                                        [HV_BOX_ELIDED] = {0xffffff, 0x555555},
                                        [HV_BOX_STACK] = {0xffffff, 0x000000},
                                    }},
};

static const struct hv_box_style box_styles[] = {
    [HV_BOX_ROOT] = {"root", "root", 0, 0},
    [HV_BOX_DATA] = {"data", "data", 7, 1.2},
    [HV_BOX_SHARED] = {"shared", "shared data", 7, 2.4},
    [HV_BOX_THUNK] = {"thunk", "thunk", 7, 1.6, HV_LINE_DASHED},
    [HV_BOX_FUNCTION] = {"function", "function", 14, 1.4},
    [HV_BOX_MUTABLE] = {"mutable", "mutable cell", 7, 1.1, .doubled = true},
    [HV_BOX_BYTES] = {"bytes", "bytes", 0, 1.4},
    [HV_BOX_RUNTIME] = {"runtime", "runtime object", 0, 1.1, .doubled = true},
    [HV_BOX_ELIDED] = {"elided", "omitted", 7, 1.4, HV_LINE_DOTTED},
    [HV_BOX_STACK] = {"stack", "call stack", 0, 2.6},
};

const struct hv_palette *hv_theme_get_palette(enum hv_theme theme)
{
    return &palettes[theme];
}

hv_colour hv_style_get_background(const struct hv_style *style)
{
    return style->background == HV_BACKGROUND_NONE ? HV_NO_COLOUR
                                                   : palettes[style->theme].background;
}

struct hv_box_colours hv_palette_get_box_colours(const struct hv_palette *palette,
                                                 const struct hv_diagram *diagram,
                                                 const struct hv_box *box)
{
    bool is_data = box->kind == HV_BOX_DATA || box->kind == HV_BOX_SHARED;
    enum hv_box_kind data_kind = box->tinted ? HV_BOX_SHARED : HV_BOX_DATA;
    struct hv_box_colours colours =
        palette->kinds[is_data && diagram->has_tints ? data_kind : box->kind];
    colours.fill = box->tinted ? palette->tint : colours.fill;
    return colours;
}

struct hv_colour_name hv_colour_format(hv_colour colour)
{
    struct hv_colour_name name = {"none"};
    if (colour != HV_NO_COLOUR)
        g_snprintf(name.text, sizeof name.text, "#%06x", colour);
    return name;
}

hv_colour hv_colour_interpolate(hv_colour from, hv_colour to, double fraction)
{
    hv_colour colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double start = from >> shift & 0xff, end = to >> shift & 0xff;
        colour |= (hv_colour)lround(start + (end - start) * fraction) << shift;
    }
    return colour;
}

const struct hv_box_style *hv_box_kind_get_style(enum hv_box_kind kind)
{
    return &box_styles[kind];
}

const int *hv_line_style_get_dashes(enum hv_line_style line)
{
    static const int dashes[][2] = {[HV_LINE_DASHED] = {5, 4}, [HV_LINE_DOTTED] = {0, 4}};
    return line == HV_LINE_SOLID ? nullptr : dashes[line];
}
