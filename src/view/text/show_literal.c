#include "view/text/show_literal.h"

#include <float.h>
#include <gmp.h>
#include <math.h>

/* printf would dominate the time to format a long list. */
void hv_show_unsigned(GString *out, uint64_t number)
{
    char digits[20], *end = digits + sizeof digits, *cursor = end;
    do
        *--cursor = '0' + number % 10;
    while (number /= 10);
    g_string_append_len(out, cursor, end - cursor);
}

void hv_show_signed(GString *out, int64_t number)
{
    if (number < 0)
        g_string_append_c(out, '-');
    hv_show_unsigned(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void hv_show_magnitude(GString *out, const void *words, size_t count)
{
    mpz_t number;
    mpz_init(number);
    mpz_import(number, count, -1, sizeof(uint64_t), 0, 0, words);
    g_autofree char *digits = g_malloc(mpz_sizeinbase(number, 10) + 2);
    g_string_append(out, mpz_get_str(digits, 10, number));
    mpz_clear(number);
}

/* Returns `quarters` / 4 * 2^`binary_exponent` * 10^`decimal_exponent`, rounded up or down. */
static uint64_t scale_to_decimal(uint64_t quarters, int binary_exponent, int decimal_exponent,
                                 bool round_up)
{
    mpz_t number, power;
    mpz_inits(number, power, nullptr);
    mpz_ui_pow_ui(power, 10, MAX(decimal_exponent, 0));
    mpz_mul_ui(number, power, quarters);
    mpz_mul_2exp(number, number, MAX(binary_exponent, 0));
    (round_up ? mpz_cdiv_q_2exp : mpz_fdiv_q_2exp)(number, number, MAX(-binary_exponent, 0) + 2);
    if (decimal_exponent < 0) {
        mpz_ui_pow_ui(power, 10, -decimal_exponent);
        (round_up ? mpz_cdiv_q : mpz_fdiv_q)(number, number, power);
    }
    uint64_t result = mpz_get_ui(number);
    mpz_clears(number, power, nullptr);
    return result;
}

/* Finds the shortest digit string that is closer to the positive `number` than to its neighbours,
 * and returns the exponent E for which it is 0.DIGITS * 10^E. GHC excludes the midpoints, so it
 * shows 1e23 as 9.999999999999999e22; no printf precision matches it in all cases. */
static int find_shortest_digits(double number, int precision, int min_exponent, char *digits,
                                size_t size)
{
    int binary_exponent = MAX(ilogb(number) + 1, min_exponent) - precision;
    uint64_t mantissa = (uint64_t)ldexp(number, -binary_exponent);
    bool is_asymmetric =
        mantissa == UINT64_C(1) << (precision - 1) && binary_exponent > min_exponent - precision;
    int decimal_exponent =
        DBL_DECIMAL_DIG - (int)floor(log10(number)); /* One digit more than is needed. */
    uint64_t low = scale_to_decimal(4 * mantissa - (is_asymmetric ? 1 : 2), binary_exponent,
                                    decimal_exponent, false);
    uint64_t exact = scale_to_decimal(4 * mantissa, binary_exponent, decimal_exponent, false);
    uint64_t high = scale_to_decimal(4 * mantissa + 2, binary_exponent, decimal_exponent, true);

    uint64_t unit = 1;
    int dropped_count = 0;
    for (uint64_t below = low / 10, above = (high - 1) / 10; below < above; dropped_count++) {
        unit *= 10;
        below /= 10;
        above /= 10;
    }
    uint64_t down = exact / unit * unit;
    bool round_up = down + unit < high && (down <= low || 2 * (exact - down) >= unit);
    return g_snprintf(digits, size, "%" PRIu64, exact / unit + round_up) + dropped_count -
           decimal_exponent;
}

static void show_floating(GString *out, double number, int precision, int min_exponent)
{
    if (signbit(number) && !isnan(number))
        g_string_append_c(out, '-');
    if (!isfinite(number) || number == 0) {
        g_string_append(out, isnan(number) ? "NaN" : isinf(number) ? "Infinity" : "0.0");
        return;
    }
    /* Below this bound a whole number is exact even as a Float, and has no exponent. */
    if (fabs(number) < 1e7 && number == (int)number) {
        hv_show_unsigned(out, (uint64_t)fabs(number));
        g_string_append(out, ".0");
        return;
    }
    char digits[DBL_DECIMAL_DIG + 4];
    int power = find_shortest_digits(fabs(number), precision, min_exponent, digits, sizeof digits);
    bool is_fixed_point = power >= 0 && power <= 7;
    int count = (int)strlen(digits), integer_digit_count = is_fixed_point ? power : 1;
    for (int i = 0; i < MAX(integer_digit_count, 1); i++)
        g_string_append_c(out, i < MIN(integer_digit_count, count) ? digits[i] : '0');
    g_string_append_c(out, '.');
    g_string_append(out, integer_digit_count < count ? digits + integer_digit_count : "0");
    if (!is_fixed_point) {
        g_string_append_c(out, 'e');
        hv_show_signed(out, power - 1);
    }
}

static constexpr gunichar SHIFT_OUT = 14;
static constexpr gunichar DELETE = 127;
static constexpr gunichar LAST_CHARACTER = 0x10ffff;

/* As Data.Char.isPrint. */
static bool is_printable(gunichar character)
{
    if (character <= DELETE)
        return character >= ' ' && character != DELETE;
    GUnicodeType type = g_unichar_type(character);
    return character <= LAST_CHARACTER && g_unichar_isprint(character) &&
           type != G_UNICODE_PRIVATE_USE && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

static bool is_literal(gunichar character, bool unicode)
{
    return (unicode || character < DELETE) && is_printable(character);
}

static void show_character(GString *out, gunichar character, char quote, bool unicode)
{
    static const char *const controls[' '] = {
        "NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "a",   "b",   "t",   "n",
        "v",   "f",   "r",   "SO",  "SI",  "DLE", "DC1", "DC2", "DC3", "DC4", "NAK",
        "SYN", "ETB", "CAN", "EM",  "SUB", "ESC", "FS",  "GS",  "RS",  "US"};
    bool literal = is_literal(character, unicode);
    if (!literal || character == '\\' || character == (gunichar)quote)
        g_string_append_c(out, '\\');
    if (literal && character < DELETE)
        g_string_append_c(out, character);
    else if (literal)
        g_string_append_unichar(out, character);
    else if (character <= DELETE)
        g_string_append(out, character == DELETE ? "DEL" : controls[character]);
    else
        hv_show_unsigned(out, character);
}

static void show_in_string(GString *out, gunichar previous, gunichar character, bool unicode)
{
    bool after_number = previous > DELETE && !is_literal(previous, unicode);
    if (after_number ? character >= '0' && character <= '9'
                     : previous == SHIFT_OUT && character == 'H')
        g_string_append(out, "\\&");
    show_character(out, character, '"', unicode);
}

void hv_show_in_string(GString *out, gunichar previous, gunichar character)
{
    show_in_string(out, previous, character, true);
}

/* An invalid byte decodes to a lone surrogate, as in GHC's round-trip encodings, so it is
 * escaped. */
static gunichar decode_utf8(const char **cursor, const char *end)
{
    gunichar character = **cursor ? g_utf8_get_char_validated(*cursor, end - *cursor) : 0;
    if (character > LAST_CHARACTER)
        return 0xdc00 + (uint8_t)*(*cursor)++;
    *cursor = g_utf8_next_char(*cursor);
    return character;
}

bool hv_show_string(GString *out, const char *text, size_t size, bool utf8, size_t max_characters)
{
    const char *end = text + size;
    g_string_append_c(out, '"');
    for (gunichar previous = ' '; text < end && max_characters; max_characters--) {
        gunichar character = utf8 ? decode_utf8(&text, end) : (uint8_t)*text++;
        show_in_string(out, previous, character, utf8);
        previous = character;
    }
    g_string_append_c(out, '"');
    return text == end;
}

void hv_show_scalar(GString *out, enum hv_builtin builtin, uint64_t word)
{
    union {
        uint64_t word;
        double wide;
        float narrow;
    } bits = {word};
    unsigned unused_bits = 64 - 8 * hv_builtin_get_size_bytes(builtin);
    if (builtin == HV_BUILTIN_DOUBLE) {
        show_floating(out, bits.wide, DBL_MANT_DIG, DBL_MIN_EXP);
    } else if (builtin == HV_BUILTIN_FLOAT) {
        show_floating(out, bits.narrow, FLT_MANT_DIG, FLT_MIN_EXP);
    } else if (builtin == HV_BUILTIN_CHAR) {
        g_string_append_c(out, '\'');
        show_character(out, (gunichar)word, '\'', true);
        g_string_append_c(out, '\'');
    } else if (builtin <= HV_BUILTIN_INT64) {
        hv_show_signed(out, (int64_t)(word << unused_bits) >> unused_bits);
    } else {
        hv_show_unsigned(out, word << unused_bits >> unused_bits);
    }
}
