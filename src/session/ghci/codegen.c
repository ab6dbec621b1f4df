#include "session/ghci/codegen.h"

#include "base/helper_path.h"

#include <errno.h>
#include <heapvis/session.h>

char *hv_haskell_path(enum hv_haskell_file file)
{
    return hv_get_helper_path(file == HV_HASKELL_SCRIPT ? "heapvis.ghci" : "Heapvis.hs");
}

struct hv_error *hv_ghci_make_spawn_error(const char *program)
{
    return hv_error_new(HV_NOT_FOUND,
                        "cannot run %s: %s; install GHC, or set $HEAPVIS_GHCI to the "
                        "command that starts GHCi",
                        program, g_strerror(errno));
}

/* Returns "'a' : 'b' : " for "ab". An extension can overload every other kind of literal. */
static char *generate_string_prefix(const char *text)
{
    GString *code = g_string_new(nullptr);
    for (; *text; text++)
        g_string_append_printf(code, "'%c' : ", *text);
    return g_string_free(code, false);
}

/* Returns a Haskell function that prefixes a string with ":heapvis COMMAND_NAME " and returns it in
 * IO. */
static char *generate_command_function(const char *command_name)
{
    g_autofree char *prefix = g_strdup_printf(":heapvis %s ", command_name);
    g_autofree char *characters = generate_string_prefix(prefix);
    return g_strdup_printf("(\\_rest -> Control.Monad.return (%s_rest))", characters);
}

/* Returns a copy of `code` in which no line ends a ":{" block. */
static char *escape_block_ends(const char *code)
{
    g_autoptr(GRegex) block_end =
        g_regex_new("^\\s*:}\\s*$", G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
    return g_regex_replace_literal(block_end, code, -1, 0, ": }", 0, nullptr);
}

char *hv_codegen_quote_statement(const char *statement)
{
    if (!strchr(statement, '\n'))
        return g_strdup(statement);
    g_autofree char *lines = escape_block_ends(statement);
    return g_strdup_printf(":{\n%s\n:}", lines);
}

/* The expression is on separate lines, so that it can use layout and end in a comment. */
char *hv_codegen_pin_command(const char *expression)
{
    g_autofree char *lines = escape_block_ends(expression);
    g_autofree char *function = generate_command_function("root");
    return g_strdup_printf(
        ":{\n:cmd Foreign.StablePtr.newStablePtr (\n%s\n) Control.Monad.>>= \\_pin -> "
        "%s (Text.Show.show (Foreign.StablePtr.castStablePtrToPtr _pin))\n:}",
        lines, function);
}

char *hv_codegen_step_command(uint64_t pin)
{
    g_autofree char *number = g_strdup_printf("%" PRIu64, pin);
    g_autofree char *digits = generate_string_prefix(number);
    return g_strdup_printf(
        ":step _ <- Control.Exception.try (Foreign.StablePtr.deRefStablePtr "
        "(Foreign.StablePtr.castPtrToStablePtr (Foreign.Ptr.plusPtr Foreign.Ptr.nullPtr "
        "(Text.Read.read (%sData.Monoid.mempty)))) Control.Monad.>>= Control.Exception.evaluate) "
        ":: System.IO.IO (Data.Either.Either Control.Exception.SomeException ())",
        digits);
}

char *hv_codegen_split_path(const char *expression, const char **path)
{
    if (!g_utf8_validate(expression, -1, nullptr) ||
        !g_regex_match_simple("^[\\pL_][\\w'.]*(/[\\w']+)+\\z", expression, 0, 0))
        return nullptr;
    *path = strchr(expression, '/') + 1;
    return g_strndup(expression, *path - 1 - expression);
}

bool hv_codegen_parse_pin(const char *text, uint64_t *out)
{
    return g_str_has_prefix(text, "0x") &&
           g_ascii_string_to_unsigned(text + 2, 16, 0, G_MAXUINT64, out, nullptr);
}

char *hv_codegen_alias_command(const char *name)
{
    g_autofree char *function = generate_command_function(name);
    return g_strdup_printf(":def! %s %s", name, function);
}
