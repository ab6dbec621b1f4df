/* A property test: for random data declarations compiled with -O, a value's text form equals the
 * result of its derived `show`. $REPEATS sets the number of programs, whose seeds count from 1. */
#include "test/support/views.h"

#include "view/text/line_breaks.h"
#include "view/text/node_format.h"

static constexpr int TYPE_COUNT = 24;
static constexpr int MAX_CONSTRUCTOR_COUNT = 3;
static constexpr int MAX_FIELD_COUNT = 7;

/* The arguments of `opaque` are literals, so that each value is built at run time. */
static const struct scalar {
    const char *name, *format;
    int32_t min, max;
} scalars[] = {
    {"Int", "%d * 4000000007", INT32_MIN, INT32_MAX},
    {"Int8", "%d", -128, 127},
    {"Int16", "%d", -32768, 32767},
    {"Int32", "%d", INT32_MIN, INT32_MAX},
    {"Int64", "%d * 4000000007", INT32_MIN, INT32_MAX},
    {"Word", "%d * 8000000011", 0, INT32_MAX},
    {"Word8", "%d", 0, 255},
    {"Word16", "%d", 0, 65535},
    {"Word32", "%d * 2", 0, INT32_MAX},
    {"Word64", "%d * 8000000011", 0, INT32_MAX},
    {"Float", "%d / 7", -100000, 100000},
    {"Double", "%d / 7", INT32_MIN, INT32_MAX},
    {"Char", "toEnum %d", 0, 127},
    {"Bool", "odd (%d :: Int)", 0, 2},
    {"Integer", "(%d) ^ (9 :: Int)", -300, 300},
    {"Text", "Text.pack \"t%d\"", 0, 1000},
    {"ByteString", "Bytes.pack \"b%d\"", 0, 1000},
};

enum wrapper { BARE, MAYBE, LIST, PAIR, WRAPPER_COUNT };
enum syntax { PREFIX, RECORD, OPERATOR, BACKQUOTED, SYNTAX_COUNT };

struct field {
    int scalar_index; /**< Negative for the earlier type `type_index`. */
    int type_index;
    enum wrapper wrapper;
};

struct constructor {
    const char *name; /**< In prefix position. */
    int field_count;
    struct field fields[MAX_FIELD_COUNT];
};

struct type {
    int constructor_count;
    struct constructor constructors[MAX_CONSTRUCTOR_COUNT];
};

struct generator {
    GRand *random;
    struct type types[TYPE_COUNT];
    GString *declarations, *main;
};

static int choose_index(struct generator *generator, int count)
{
    return g_rand_int_range(generator->random, 0, count);
}

static const char *generate_field(struct generator *generator, int type_index, bool allows_bang,
                                  struct field *out)
{
    static const char *const bangs[] = {"", "!", "!", "{-# UNPACK #-} !", "{-# UNPACK #-} !"};
    bool is_declared = type_index && choose_index(generator, 4) == 0;
    *out = (struct field){
        .scalar_index = is_declared ? -1 : choose_index(generator, G_N_ELEMENTS(scalars)),
        .type_index = is_declared ? choose_index(generator, type_index) : 0,
        .wrapper = choose_index(generator, 4) ? BARE : choose_index(generator, WRAPPER_COUNT),
    };
    const char *bang = allows_bang ? bangs[choose_index(generator, G_N_ELEMENTS(bangs))] : "";
    const char *name =
        is_declared ? format_text("T%d", out->type_index) : scalars[out->scalar_index].name;
    return out->wrapper == MAYBE  ? format_text("%s(Maybe %s)", bang, name)
           : out->wrapper == LIST ? format_text("%s[%s]", bang, name)
           : out->wrapper == PAIR ? format_text("%s(%s, %s)", bang, name, name)
                                  : format_text("%s%s", bang, name);
}

/* Returns the fixity declaration, or "". */
static const char *generate_constructor(struct generator *generator, int type_index, int index)
{
    struct constructor *constructor = &generator->types[type_index].constructors[index];
    GString *out = generator->declarations;
    enum syntax syntax = choose_index(generator, 2) ? choose_index(generator, 2)
                                                    : choose_index(generator, SYNTAX_COUNT);
    /* A unique run of symbols. */
    const char *symbols =
        format_text("%c%c%c", "+*<>&"[type_index / 5], "+*<>&"[type_index % 5], "+*<>&"[index]);
    constructor->name = syntax == OPERATOR ? format_text("(:%s)", symbols)
                                           : format_text("C%d_%d", type_index, index);
    if (syntax == OPERATOR || syntax == BACKQUOTED) {
        const char *infix = syntax == OPERATOR ? format_text(":%s", symbols)
                                               : format_text("`%s`", constructor->name);
        constructor->field_count = 2;
        const char *left = generate_field(generator, type_index, true, &constructor->fields[0]);
        const char *right = generate_field(generator, type_index, true, &constructor->fields[1]);
        g_string_append_printf(out, "%s %s %s", left, infix, right);
        return format_text("infixr %d %s\n", choose_index(generator, 10), infix);
    }
    constructor->field_count = choose_index(generator, MAX_FIELD_COUNT + 1);
    g_string_append(out, constructor->name);
    for (int i = 0; i < constructor->field_count; i++) {
        const char *field = generate_field(generator, type_index, true, &constructor->fields[i]);
        const char *label = i == 3 ? format_text("(%%%s)", symbols)
                                   : format_text("f%d_%d_%d'", type_index, index, i);
        if (syntax == RECORD)
            g_string_append_printf(out, "%s%s :: %s%s", i ? ", " : " {", label, field,
                                   i + 1 == constructor->field_count ? "}" : "");
        else
            g_string_append_printf(out, " %s", field);
    }
    return "";
}

/* A newtype does not exist in the heap, so it is shown as the type that it wraps. */
static void generate_type(struct generator *generator, int index)
{
    struct type *type = &generator->types[index];
    GString *out = generator->declarations;
    bool is_newtype = choose_index(generator, 6) == 0;
    g_string_append_printf(generator->main, "deriving %s instance Show T%d\n",
                           is_newtype ? "newtype" : "stock", index);
    if (is_newtype) {
        *type = (struct type){1, {{format_text("N%d", index), 1}}};
        g_string_append_printf(out, "newtype T%d = N%d %s\n", index, index,
                               generate_field(generator, index, false, type->constructors->fields));
        return;
    }
    type->constructor_count =
        choose_index(generator, 2) ? 1 : 1 + choose_index(generator, MAX_CONSTRUCTOR_COUNT);
    const char *fixities = "";
    g_string_append_printf(out, "data T%d", index);
    for (int i = 0; i < type->constructor_count; i++) {
        g_string_append(out, i ? " | " : " = ");
        fixities = format_text("%s%s", fixities, generate_constructor(generator, index, i));
    }
    g_string_append_printf(out, "\n%s", fixities);
}

// NOLINTBEGIN(misc-no-recursion): a type refers only to earlier types.

static const char *generate_value(struct generator *generator,
                                  const struct constructor *constructor);

static const char *generate_element(struct generator *generator, const struct field *field)
{
    if (field->scalar_index < 0) {
        const struct type *type = &generator->types[field->type_index];
        return generate_value(
            generator, &type->constructors[choose_index(generator, type->constructor_count)]);
    }
    const struct scalar *scalar = &scalars[field->scalar_index];
    g_autoptr(GString) expression = g_string_new(scalar->format);
    g_string_replace(
        expression, "%d",
        format_text("%d", g_rand_int_range(generator->random, scalar->min, scalar->max)), 1);
    return format_text("(opaque (%s))", expression->str);
}

static const char *generate_value(struct generator *generator,
                                  const struct constructor *constructor)
{
    const char *text = constructor->name;
    for (int i = 0; i < constructor->field_count; i++) {
        const struct field *field = &constructor->fields[i];
        const char *element = generate_element(generator, field);
        if (field->wrapper == MAYBE)
            element = choose_index(generator, 3) ? format_text("(Just %s)", element) : "Nothing";
        else if (field->wrapper == LIST)
            element = format_text("[%s]", element);
        else if (field->wrapper == PAIR)
            element = format_text("(%s, %s)", element, generate_element(generator, field));
        text = format_text("%s %s", text, element);
    }
    return format_text("(%s)", text);
}

// NOLINTEND(misc-no-recursion)

/* Only the declarations need -O, which determines their layouts. Main compiles faster without. */
static const char *compile_program(uint32_t seed)
{
    static const char IMPORTS[] = "import Data.ByteString (ByteString)\nimport Data.Int\n"
                                  "import Data.Text (Text)\nimport Data.Word\n";
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) declarations = g_string_new("module Types where\n");
    g_autoptr(GString) main = g_string_new(
        "{-# LANGUAGE DerivingStrategies, GeneralizedNewtypeDeriving, StandaloneDeriving #-}\n"
        "{-# OPTIONS_GHC -O0 #-}\n"
        "import qualified Data.ByteString.Char8 as Bytes\nimport qualified Data.Text as Text\n"
        "import Foreign\nimport System.IO\nimport Types\n"
        "opaque :: a -> a\nopaque value = value\n"
        "printCase :: Show a => a -> IO ()\n"
        "printCase value = do\n"
        "  pointer <- newStablePtr value\n"
        "  putStrLn (\"sp:\" ++ show (castStablePtrToPtr pointer `minusPtr` nullPtr) ++ \" \" ++ "
        "show value)\n");
    g_string_append(declarations, IMPORTS);
    struct generator generator = {random, .declarations = declarations, .main = main};
    for (int i = 0; i < TYPE_COUNT; i++)
        generate_type(&generator, i);

    /* The first statement fills the nursery with non-zero bytes, which padding inherits. */
    g_string_append(main, "main :: IO ()\nmain = do\n"
                          "  length (show (product [1 .. 5000 :: Integer])) `seq` pure ()\n");
    for (const struct type *type = generator.types; type < generator.types + TYPE_COUNT; type++)
        for (int i = 0; i < type->constructor_count; i++)
            g_string_append_printf(main, "  printCase %s\n",
                                   generate_value(&generator, &type->constructors[i]));
    g_string_append(main, "  putStrLn \"ready\" >> hFlush stdout >> isEOF >> pure ()\n");

    const char *executable = get_temp_path("Main");
    const char *compiler = g_getenv("GHC");
    get_output(run_program(ARGS(compiler ? compiler : "ghc", "-v0", "-w", "-O", "-fforce-recomp",
                                "-o", executable, write_temp_file("Main.hs", main->str, -1),
                                write_temp_file("Types.hs", declarations->str, -1)),
                           nullptr));
    return executable;
}

static const char *replace_matches(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, nullptr);
    return add_cleanup(g_free, g_regex_replace(regex, text, -1, 0, replacement, 0, nullptr));
}

/* At any width, breaking lines changes nothing but white space. */
static void assert_line_breaks_preserve_text(struct hv_heap *heap,
                                             const struct hv_view_options *options)
{
    HV_AUTO(hv_map) map = nullptr;
    assert_ok(hv_map_inspect(heap, options, nullptr, nullptr, nullptr, &map));
    HV_AUTO(hv_formatter) formatter = hv_formatter_new(map);
    g_autoptr(GArray) breaks = g_array_new(false, false, sizeof(struct hv_break));
    g_autofree char *text = hv_formatter_format_roots(formatter, breaks);
    for (size_t width = 1; width <= 125; width *= 5) {
        g_autofree char *lines = hv_text_break_lines(text, breaks, width);
        assert_string_equal(replace_matches(lines, "\\s", ""), replace_matches(text, "\\s", ""));
        if (width == 125)
            assert_false(g_regex_match_simple(".{126}", lines, 0, 0));
    }
}

static void check_program(uint32_t seed)
{
    struct target *target = target_launch(ARGS(compile_program(seed)));
    struct hv_heap *heap = open_heap(target, 0);
    g_auto(GStrv) lines = g_strsplit(target->startup_output, "\n", -1);
    assert_true(g_strv_length(lines) > TYPE_COUNT);
    for (char **line = lines; *line && **line; line++) {
        char *shown = strchr(*line, ' ');
        *shown++ = '\0';
        const char *expected = format_text("x = %s\n", shown);
        struct hv_view_options options = HV_OPTIONS(
            hv_view_options, .roots = ARGS(format_text("x=%s", *line)), .max_nodes = 10000);
        assert_string_equal(replace_matches(hv_view_text(open_view(heap, options)),
                                            "(?:Text|ByteString)\\[0,\\d\\]\\((\"\\w+\")\\)",
                                            "\\1"),
                            expected);
        assert_line_breaks_preserve_text(heap, &options);
    }
    assert_int_equal(target_finish(target), 0);
}

static void test_random_declarations_match_show(void **)
{
    build_program("plain/Words"); /* Skips the test if there is no GHC. */
    for (int seed = 1; seed <= get_repeat_count(2); seed++)
        check_program(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(test_random_declarations_match_show)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
