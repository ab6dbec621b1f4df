#include "ghc/names/base_functions.h"

bool hv_package_is_base(const char *package)
{
    static const char *const packages[] = {
        "base",        "ghc-prim", "ghc-internal", "ghc-bignum", "integer-wired-in",
        "integer-gmp", nullptr,
    };
    return package && g_strv_contains(packages, package);
}

#define INFIX(precedence) precedence, HV_ASSOCIATIVITY_NONE
#define INFIXL(precedence) precedence, HV_ASSOCIATIVITY_LEFT
#define INFIXR(precedence) precedence, HV_ASSOCIATIVITY_RIGHT

/* A name that is overloaded in one module and not in another, as `null` is, has no dictionary. */
static const struct hv_base_function functions[] = {
    {"+", 1, false, INFIXL(6)},
    {"-", 1, false, INFIXL(6)},
    {"*", 1, false, INFIXL(7)},
    {"/", 1, false, INFIXL(7)},
    {"%", 1, false, INFIXL(7)},
    {"^", 2, false, INFIXR(8)},
    {"^^", 2, false, INFIXR(8)},
    {"**", 1, false, INFIXR(8)},
    {"==", 1, true, INFIX(4)},
    {"/=", 1, true, INFIX(4)},
    {"<", 1, true, INFIX(4)},
    {"<=", 1, true, INFIX(4)},
    {">", 1, true, INFIX(4)},
    {">=", 1, true, INFIX(4)},
    {"&&", 0, true, INFIXR(3)},
    {"||", 0, true, INFIXR(2)},
    {":", 0, false, INFIXR(5)},
    {":|", 0, false, INFIXR(5)},
    {"++", 0, false, INFIXR(5)},
    {"!!", 0, false, INFIXL(9)},
    {".", 0, false, INFIXR(9)},
    {"$", 0, false, INFIXR(0)},
    {"$!", 0, false, INFIXR(0)},
    {"<>", 1, false, INFIXR(6)},
    {"<$>", 1, false, INFIXL(4)},
    {"<*>", 1, false, INFIXL(4)},
    {"<|>", 1, false, INFIXL(3)},
    {">>=", 1, false, INFIXL(1)},
    {">>", 1, false, INFIXL(1)},
    {"=<<", 1, false, INFIXR(1)},

    {"not", 0, true},
    {"null", 0, true},
    {"elem", 1, true},
    {"notElem", 1, true},
    {"even", 1, true},
    {"odd", 1, true},
    {"all", 0, true},
    {"any", 0, true},
    {"isJust", 0, true},
    {"isNothing", 0, true},

    {"abs", 1},
    {"compare", 1},
    {"div", 1},
    {"divMod", 1},
    {"enumFrom", 1},
    {"enumFromThen", 1},
    {"enumFromThenTo", 1},
    {"enumFromTo", 1},
    {"fmap", 1},
    {"fromEnum", 1},
    {"fromInteger", 1},
    {"fromIntegral", 2},
    {"fromRational", 1},
    {"fromString", 1},
    {"max", 1},
    {"maximum", 1},
    {"min", 1},
    {"minimum", 1},
    {"mod", 1},
    {"negate", 1},
    {"pred", 1},
    {"product", 1},
    {"pure", 1},
    {"quot", 1},
    {"rem", 1},
    {"return", 1},
    {"show", 1},
    {"signum", 1},
    {"sqrt", 1},
    {"subtract", 1},
    {"succ", 1},
    {"sum", 1},
    {"toEnum", 1},
};

const struct hv_base_function *hv_base_find_function(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (*functions[i].name == *name && g_str_equal(functions[i].name, name))
            return &functions[i];
    return nullptr;
}

bool hv_base_returns_list(const char *name)
{
    static const char *const names[] = {
        "++",         "concat", "drop",           "enumFrom", "enumFromThen", "enumFromThenTo",
        "enumFromTo", "filter", "iterate",        "map",      "replicate",    "reverse",
        "tail",       "take",   "unpackCString#", "zip",      "zipWith",      nullptr,
    };
    return g_strv_contains(names, name);
}

const struct hv_base_constructor *hv_base_find_constructors(const char *name)
{
    static const struct hv_base_constructor types[][4] = {
        {{"False"}, {"True"}},       {{"[]"}, {":", 2}},       {{"Nothing"}, {"Just", 1}},
        {{"Left", 1}, {"Right", 1}}, {{"LT"}, {"EQ"}, {"GT"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        for (const struct hv_base_constructor *constructor = types[i]; constructor->name;
             constructor++)
            if (g_str_equal(constructor->name, name))
                return types[i];
    return nullptr;
}
