/* Facts about the functions and types of GHC's base library, which the heap does not record. */
#ifndef HV_GHC_NAMES_BASE_FUNCTIONS_H
#define HV_GHC_NAMES_BASE_FUNCTIONS_H

#include "base/base.h"

enum hv_associativity : uint8_t {
    HV_ASSOCIATIVITY_NONE,
    HV_ASSOCIATIVITY_LEFT,
    HV_ASSOCIATIVITY_RIGHT
};

struct hv_base_function {
    const char *name;
    uint8_t dictionary_count; /**< It takes at least this many dictionaries first. */
    bool returns_bool;
    uint8_t precedence; /**< Of an operator. */
    enum hv_associativity associativity;
};

/** Whether `package`, which can be nullptr, is base or one that base re-exports. */
bool hv_package_is_base(const char *package);

/** nullptr unless `name` is one of the common functions or operators of base. */
const struct hv_base_function *hv_base_find_function(const char *name);

/** Whether `name` is one of the common functions of base that return a list. */
bool hv_base_returns_list(const char *name);

struct hv_base_constructor {
    const char *name;
    uint32_t field_count;
};

/** All constructors, by tag, of the type in base that has the constructor `name`, followed by one
 *  with no name. nullptr unless that type is Bool, Maybe, Either, Ordering or a list. */
const struct hv_base_constructor *hv_base_find_constructors(const char *name);

#endif
