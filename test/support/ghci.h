/* A real GHCi with heapvis's commands, connected through pipes. It is that of $GHC. */
#ifndef HV_TEST_SUPPORT_GHCI_H
#define HV_TEST_SUPPORT_GHCI_H

#include "test/support/support.h"

/** Makes heapvis run that GHCi. Skips the test if there is no GHC, except in CI. */
void ghci_require(void);

/** Runs a command that starts GHCi, merges its stderr into its stdout, and clears its prompt. */
struct target *ghci_launch(const char *const *argv);
#define ghci_start(...) \
    ghci_launch(ARGS(get_heapvis_path(), "ghci", "-v0", "-ignore-dot-ghci", ##__VA_ARGS__))

/** Sends `lines`, and returns all their output. */
const char *ghci_evaluate(struct target *ghci, const char *lines);
/** ghci_evaluate() in two steps. */
void ghci_send(struct target *ghci, const char *lines);
const char *ghci_read_output(struct target *ghci);

#define assert_ghci_output(ghci, lines, expected) \
    assert_string_equal(ghci_evaluate(ghci, lines), expected)

/** `pattern` is a regular expression. */
void assert_matches(const char *text, const char *pattern);

/** Runs :vis without a browser, and returns the page's URL. */
const char *ghci_open_page(struct target *ghci);

#endif
