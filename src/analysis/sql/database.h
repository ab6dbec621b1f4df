/* An SQLite connection whose tables and functions read one heap. It lives for one query or export.
 *
 * A callback that fails stores its error in the database and returns an error code to SQLite, so
 * that the caller gets the original code and message. */
#ifndef HV_ANALYSIS_SQL_DATABASE_H
#define HV_ANALYSIS_SQL_DATABASE_H

#include "analysis/common/kinds.h"
#include "analysis/selector/decoded_value.h"
#include "analysis/sql/sqlite_backend.h"

struct hv_database {
    sqlite3 *connection;
    struct hv_heap *heap;
    const char *const *roots; /**< Borrowed; or nullptr. */
    struct hv_scope *scope;
    struct hv_reader *reader;
    const char *stage; /**< For progress reports. */

    struct hv_value_decoder decoder; /**< Valid after hv_database_load_layouts(). */
    GHashTable *path_steps;          /**< By the text of a field path: its validated steps. */
    /** Why entries() could not list all of some container; or HV_CONTAINER_COMPLETE. */
    uint8_t incomplete_status;
    struct hv_error *error; /**< The first error of a callback, or nullptr. */
};

[[nodiscard]] struct hv_error *hv_database_open(struct hv_heap *heap, const char *const *roots,
                                                const char *stage, struct hv_database **out);
void hv_database_close(struct hv_database *database);
HV_DEFINE_AUTO(hv_database, hv_database_close)

/** Loads the constructor layouts on the first call. That can run the compiler, so only the columns
 *  and functions that need fields call it. */
[[nodiscard]] struct hv_error *hv_database_load_layouts(struct hv_database *database);

/** Takes ownership of `error`, which can be nullptr, and returns SQLite's result code for it. */
int hv_database_store_error(struct hv_database *database, struct hv_error *error);

/** Returns the error of the SQLite call that has just failed. */
[[nodiscard]] HV_NON_NULL struct hv_error *hv_database_take_error(struct hv_database *database);

#endif
