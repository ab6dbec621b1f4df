#include "compiler.h"

#include "support.h"

const char *get_ghc_release(void)
{
    static const char *release;
    if (!release) {
        const char *out =
            get_output(run_program(ARGS("sh", "-c", "${GHC:-ghc} --numeric-version"), nullptr));
        release = g_intern_string(format_text("%.*s", (int)strcspn(out, "\n"), out));
    }
    return release;
}

unsigned ghc_version(void)
{
    char *dot = nullptr;
    unsigned major = strtoul(get_ghc_release(), &dot, 10);
    return major * 100 + strtoul(dot + 1, nullptr, 10);
}

void require_way(const char *way)
{
    const char *missing = g_getenv("MISSING_WAYS");
    if ((missing && strstr(format_text(" %s ", missing), format_text(" %s ", way))) ||
        (g_str_equal(way, "ipe") && ghc_version() < 902)) {
        print_message("GHC %s cannot build the way '%s'\n", get_ghc_release(), way);
        skip();
    }
}

void require_program(const char *name)
{
    if (!g_getenv("CI") && !add_cleanup(g_free, g_find_program_in_path(name))) {
        print_message("%s is not installed: run 'make deps'\n", name);
        skip();
    }
}
