#include "profile/launch/wrappers.h"

#include "base/base.h"

/* An installed tool's name can end in a version, as in "ghc-9.6.6". */
#define TOOL_PATTERN(names) "/(" names ")(-[0-9.]+)?( \\(deleted\\))?$"

static const char SCRIPT_RUNNERS[] = TOOL_PATTERN("runghc|runhaskell|ghcup");
static const char BUILD_SYSTEMS[] = TOOL_PATTERN("cabal|stack");
static const char BUILD_TOOLS[] =
    TOOL_PATTERN("cabal|stack|[Ss]etup|Cabal-simple[^/]*|([^/]*-)?ghc|ghc-pkg|ghc-iserv[^/]*|"
                 "haddock|hsc2hs|hpc|hpack|alex|happy|c2hs|cpphs");
/* A subcommand or flag that runs a program, or the file of a script. */
static const char RUN_ARGUMENTS[] =
    "^(v1-|v2-|new-|--)?(run|exec|test|bench|repl|ghci?|runghc|runhaskell|script|eval)$|\\.l?hs$";

static bool matches_pattern(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static bool has_matching_argument(const char *const *arguments, const char *pattern)
{
    for (size_t i = 1; *arguments && arguments[i]; i++)
        if (matches_pattern(arguments[i], pattern))
            return true;
    return false;
}

static const char *get_last_argument(const char *const *arguments)
{
    return *arguments ? arguments[g_strv_length((char **)arguments) - 1] : "";
}

bool hv_is_wrapper(const char *executable, const char *const *arguments)
{
    return matches_pattern(executable, SCRIPT_RUNNERS) ||
           (matches_pattern(executable, BUILD_SYSTEMS) &&
            has_matching_argument(arguments, RUN_ARGUMENTS));
}

/* A tool is itself the program in `cabal repl` and in `cabal exec -- ghc Main.hs`. */
bool hv_is_build_step(const char *executable, const char *const *arguments,
                      const char *const *wrapper_arguments)
{
    bool is_requested =
        g_strv_contains(arguments, "--interactive") ||
        (has_matching_argument(wrapper_arguments, "^(v1-|v2-|new-)?exec$") &&
         strcmp(get_last_argument(arguments), get_last_argument(wrapper_arguments)) == 0);
    return !is_requested && matches_pattern(executable, BUILD_TOOLS);
}
