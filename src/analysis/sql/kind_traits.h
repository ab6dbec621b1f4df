/* What the closures of each kind have in common, derived from the info tables alone. */
#ifndef HV_ANALYSIS_SQL_KIND_TRAITS_H
#define HV_ANALYSIS_SQL_KIND_TRAITS_H

#include "analysis/common/kinds.h"

constexpr enum hv_type HV_ANY_TYPE = HV_TYPE_COUNT;

struct hv_kind_traits {
    bool has_type[HV_TYPE_COUNT]; /**< False only if no closure of the kind has that type. */
    enum hv_type only_type;       /**< HV_ANY_TYPE if there can be several. */
    uint32_t size_words;          /**< 0 if it can vary. */
};

/** Returns a new array, by kind. */
struct hv_kind_traits *hv_kind_traits_new(const struct hv_kinds *kinds);

#endif
