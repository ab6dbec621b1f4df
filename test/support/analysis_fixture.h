/* Support for the tests of the analyses, which read test/programs/Stock.hs. */
#ifndef HV_TEST_SUPPORT_ANALYSIS_FIXTURE_H
#define HV_TEST_SUPPORT_ANALYSIS_FIXTURE_H

#include "test/support/support.h"

/** Runs a command on a target, and returns its JSON. */
#define run_analysis(target, command, ...) \
    parse_json_output(heapvis(command, "--json", "--pid", (target)->pid, ##__VA_ARGS__))

/** The --root option for the root that the target prints under `name`. */
const char *make_root_option(const struct target *target, const char *name);
int64_t get_startup_number(const struct target *target, const char *name);

const char *get_json_text(const json_t *object, const char *key);
size_t get_row_count(const json_t *table);
json_t *get_row(const json_t *table, size_t index);
/** The first row whose text in `column` contains `part`. Fails the test if there is none. */
json_t *find_row(const json_t *table, const char *column, const char *part);
/** The row of the thread whose id the target prints under `name`. */
json_t *find_thread(const json_t *threads, const struct target *target, const char *name);

/** The location, as in "Caf.hs:10)", of the line of `path` that ends in `comment`. */
const char *find_marked_line(const char *path, const char *comment);

/** Saves a snapshot of the target, and returns its path. */
const char *save_snapshot(const struct target *target, const char *name);

struct hv_table *free_table_at_teardown(struct hv_table *table);
const char *format_table_as_json(const struct hv_table *table);

#endif
