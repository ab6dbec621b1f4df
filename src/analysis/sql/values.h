/* Conversions between Haskell values and SQL values.
 *
 * A number, character or string is a scalar, and converts to itself. Any other value converts to a
 * reference: the id of its closure or, if it is unpacked and has none, text such as "1234/samples".
 * A scalar carries an SQLite subtype, so that a function to which it is passed directly does not
 * take it for a reference. Layouts must have been loaded. */
#ifndef HV_ANALYSIS_SQL_VALUES_H
#define HV_ANALYSIS_SQL_VALUES_H

#include "analysis/sql/database.h"
#include "ghc/containers/container.h"

enum hv_sql_value_class {
    HV_SQL_UNKNOWN, /**< Of a thunk, of an empty list, or of a type variable. */
    HV_SQL_SCALAR,
    HV_SQL_STRUCTURE,
};

/** Returns whether `argument` is the result of a conversion of a scalar. */
bool hv_sql_is_scalar(sqlite3_value *argument);

/** Finds the value at `reference`, and follows `path` from it unless that is nullptr. If there is
 *  no such value, `out->closure.info` is nullptr. Loads the layouts. Fails with HV_USAGE if the
 *  path is malformed, or has a label that no constructor has. */
[[nodiscard]] struct hv_error *hv_sql_resolve_value(struct hv_database *database,
                                                    sqlite3_value *reference, sqlite3_value *path,
                                                    struct hv_path_value *out);

enum hv_sql_value_class hv_sql_classify_type(const struct hv_type_term *type);
enum hv_sql_value_class hv_sql_classify_value(struct hv_database *database,
                                              const struct hv_path_value *value);

/** If `value` is a scalar, sets `result` and returns true. `type_class` is the class of its type.
 *  The result is NULL for a scalar that is not fully evaluated, or is missing from the source. */
bool hv_sql_return_scalar(struct hv_database *database, const struct hv_path_value *value,
                          enum hv_sql_value_class type_class, sqlite3_context *result);

/** Sets `result` to a scalar whose `primitive` is not HV_PRIMITIVE_NONE. */
void hv_sql_return_primitive(struct hv_decoded_value value, sqlite3_context *result);

/** Matches a container, which can be unpacked or in a mutable variable. `value` is dereferenced.
 *  `out` is valid until the next conversion. */
[[nodiscard]] bool hv_sql_match_container(struct hv_database *database, struct hv_path_value *value,
                                          struct hv_container *out);

/** Returns the shortest decimal that converts back to `number`, as a Float if `is_float`. */
const char *hv_sql_format_real(double number, bool is_float,
                               char buffer[static G_ASCII_DTOSTR_BUF_SIZE]);

#endif
