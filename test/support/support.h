/* Test support: runs the command, and the Haskell programs that it reads.
 * The teardown of TEST frees whatever these functions return. */
#ifndef HV_TEST_SUPPORT_SUPPORT_H
#define HV_TEST_SUPPORT_SUPPORT_H

#include "base/base.h"

#include <heapvis/heap.h>
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

int test_teardown(void **state);
#define TEST(name) cmocka_unit_test_teardown(name, test_teardown)

/** Registers `release(data)` for the teardown, and returns `data`. */
void *add_cleanup(GDestroyNotify release, void *data);
HV_PRINTF(1) char *format_text(const char *format, ...);
/** A path in this test's temporary directory. */
const char *get_temp_path(const char *name);
/** The file's contents, with a NUL after them. `size` may be nullptr. */
char *read_file(const char *path, size_t *size);
/** Writes a temporary file, and returns its path. A `size` of -1 means a C string. */
const char *write_temp_file(const char *name, const void *contents, gssize size);

struct run {
    int status; /**< The exit status, or 128 plus the signal. */
    const char *out, *err;
};

#define ARGS(...) ((const char *const[]){__VA_ARGS__, nullptr})

/** Runs a program, with `input` or nothing on its standard input. */
struct run run_program(const char *const *argv, const char *input);
/** run_program() in two steps, so that the test can act in between. */
struct job {
    int id, out, err;
};
struct job job_start(const char *const *argv, const char *input);
struct run job_finish(struct job job);

/** $REPEATS, or else `default_count`: the iteration count of a nondeterministic test. */
int get_repeat_count(int default_count);
/** Polls a condition, and fails the test after a timeout of one minute. */
#define WAIT_UNTIL(condition)                                                  \
    for (int64_t since_ = g_get_monotonic_time(); !(condition); g_usleep(200)) \
    assert_true(g_get_monotonic_time() - since_ < 60 * G_TIME_SPAN_SECOND)

const char *get_heapvis_path(void);
#define heapvis(...) run_program(ARGS(get_heapvis_path(), __VA_ARGS__), nullptr)

/** The output of a run, which must have succeeded. */
const char *get_output(struct run run);
json_t *parse_json_output(struct run run);
int64_t get_json_number(const json_t *object, const char *key);
/** The element of "rows" with this "key", or nullptr. */
json_t *find_row_by_key(const json_t *table, const char *key);

void assert_contains(const char *text, const char *part);
void assert_not_contains(const char *text, const char *part);
/** Asserts the exit status, and that standard error holds `message`. */
void assert_run_fails(struct run run, int status, const char *message);
void assert_ok(struct hv_error *error);

/** A running Haskell program, with pipes to and from it. */
struct target {
    int id;
    const char *pid;            /**< `id`, as text. */
    const char *startup_output; /**< What it printed before the line "ready". */
    FILE *in, *out;
};

/** Builds Name.hs if necessary, and returns its path. `program` is as in "threaded/Name";
 *  mk/programs.mk lists the ways. Skips the test if there is no GHC, except in CI. */
const char *build_program(const char *program);
/** Starts a command, and waits for it to print the line "ready". */
struct target *target_launch(const char *const *argv);
#define target_start(program, ...) target_launch(ARGS(build_program(program), ##__VA_ARGS__))
/** Sends a line, and returns the next line that the target prints. */
const char *target_request(struct target *target, const char *line);
/** The rest of the line of `startup_output` that starts with `key` and a space. */
const char *get_startup_value(const struct target *target, const char *key);
/** "--pid=PID". */
const char *format_pid_option(const struct target *target);
/** Opens its heap, which the teardown closes. `threads` is 0 for one on each core. */
struct hv_heap *open_heap(const struct target *target, unsigned threads);
/** Closes its input and waits for it to end. Returns a status as in `struct run`. */
int target_finish(struct target *target);

#endif
