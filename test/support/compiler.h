/* The GHC that the tests run with. */
#ifndef HV_TEST_SUPPORT_COMPILER_H
#define HV_TEST_SUPPORT_COMPILER_H

/** As in "9.0.2". It lives as long as the process. */
const char *get_ghc_release(void);
/** As GHC numbers them: 900 is 9.0. */
unsigned ghc_version(void);

/** Skips the test if this GHC cannot build in a way of mk/programs.mk: "ipe" before 9.2, or any
 * that $MISSING_WAYS lists. */
void require_way(const char *way);

/** Skips the test if a tool such as cabal is not on $PATH, except in CI. */
void require_program(const char *name);

#endif
