/* The internal structure of a report, which render/ formats. */
#ifndef HV_ANALYSIS_REPORT_REPORT_H
#define HV_ANALYSIS_REPORT_REPORT_H

#include "model/diagram.h"
#include "model/table.h"

#include <heapvis/report.h>

struct hv_report_section {
    const char *title;
    struct hv_table *table;     /**< Owned by the report's `suspects`. */
    struct hv_diagram *diagram; /**< Or nullptr. */
    bool has_own_totals;        /**< Otherwise its summary fields only repeat the headline. */
};

/** A suspect, or the largest structure, formatted for text and HTML output. */
struct hv_report_finding {
    const char *title;
    /** In the order of display. `text` is nullptr for an item that does not apply. */
    struct hv_report_item {
        const char *name, *text;
        struct hv_table *steps; /**< The path that continues `text`, or nullptr. */
    } items[7];
};

struct hv_report {
    GPtrArray *growth_lines; /**< They open the report: a warning, and each holder that grew. */
    GPtrArray *headlines;    /**< The program, its compiler, the time and the sizes. */
    const char *no_suspects_message; /**< nullptr if there are suspects. */
    bool has_contents;               /**< The duplicates include the program's strings. */
    /** The report owns its `table`, which has no empty rows. It is nullptr for a part of a heap. */
    struct hv_report_section memory;
    /** struct hv_report_finding. Without suspects, at most the largest structure. */
    GArray *findings;
    struct hv_diagram *paths; /**< The retainer paths of the findings. */
    GArray *sections;         /**< struct hv_report_section */
    /** For JSON and CSV: its rows are the suspects, and each other table is one of its fields. */
    struct hv_table *suspects;
    GStringChunk *strings;
};

HV_DEFINE_AUTO(hv_report, hv_report_free)

#endif
