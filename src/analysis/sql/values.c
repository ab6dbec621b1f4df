#include "analysis/sql/values.h"

#include "analysis/graph/heap_index.h"
#include "analysis/selector/field_search.h"
#include "analysis/selector/string_value.h"
#include "ghc/types/layouts.h"
#include "ghc/types/vector_buffer.h"

#include <float.h>

static constexpr unsigned SCALAR_SUBTYPE = 'H';

bool hv_sql_is_scalar(sqlite3_value *argument)
{
    return hv_sqlite->sqlite3_value_subtype(argument) == SCALAR_SUBTYPE;
}

static struct hv_error *get_steps(struct hv_database *database, const char *path, char ***out)
{
    *out = g_hash_table_lookup(database->path_steps, path);
    if (*out)
        return nullptr;
    g_auto(GStrv) steps = hv_path_split(path);
    if (!steps)
        return hv_error_new(HV_USAGE, "the field path '%s' has an empty step", path);
    g_autofree char *problem = hv_path_describe_unknown_label(steps, database->heap->program);
    if (problem)
        return hv_error_new(HV_USAGE, "%s", problem);
    *out = g_steal_pointer(&steps);
    g_hash_table_insert(database->path_steps, g_strdup(path), *out);
    return nullptr;
}

static struct hv_error *follow_path(struct hv_database *database, const char *path,
                                    struct hv_path_value *value)
{
    char **steps;
    HV_TRY(get_steps(database, path, &steps));
    for (; *steps && value->closure.info; steps++) {
        enum hv_step_status status = hv_path_follow_step(database->reader, value, *steps);
        if (status == HV_STEP_LAYOUT_UNKNOWN)
            hv_program_report_unknown_layout(database->heap->program, value->closure.info);
        if (status)
            *value = (struct hv_path_value){};
    }
    return nullptr;
}

/* Returns the id in `reference`, or UINT64_MAX. Sets `*path` if a path follows the id. */
static uint64_t parse_reference(sqlite3_value *reference, const char **path)
{
    int type = hv_sqlite->sqlite3_value_type(reference);
    if (hv_sql_is_scalar(reference) || (type != SQLITE_INTEGER && type != SQLITE_TEXT))
        return UINT64_MAX;
    if (type == SQLITE_INTEGER)
        return (uint64_t)hv_sqlite->sqlite3_value_int64(reference);
    const char *text = (const char *)hv_sqlite->sqlite3_value_text(reference);
    if (!text || !g_ascii_isdigit(*text))
        return UINT64_MAX;
    char *end;
    uint64_t id = g_ascii_strtoull(text, &end, 10);
    if (*end == '/')
        *path = end + 1;
    return *end && *end != '/' ? UINT64_MAX : id;
}

struct hv_error *hv_sql_resolve_value(struct hv_database *database, sqlite3_value *reference,
                                      sqlite3_value *path, struct hv_path_value *out)
{
    HV_TRY(hv_database_load_layouts(database));
    *out = (struct hv_path_value){};
    const char *reference_path = nullptr;
    uint64_t id = parse_reference(reference, &reference_path);
    const char *path_text = path ? (const char *)hv_sqlite->sqlite3_value_text(path) : nullptr;
    if (id >= database->scope->live->count || (path && !path_text))
        return nullptr;
    out->closure = hv_index_load_closure(database->scope, (uint32_t)id);
    if (reference_path)
        HV_TRY(follow_path(database, reference_path, out));
    return path_text ? follow_path(database, path_text, out) : nullptr;
}

/* The modules that define these types vary with the versions of their packages. */
static bool is_string_or_integer_type(const char *name)
{
    const char *base_name = strrchr(name, '.');
    if (!base_name)
        return false;
    if (g_str_has_prefix(name, "Data.Text."))
        return g_str_equal(base_name, ".Text");
    if (g_str_has_prefix(name, "Data.ByteString."))
        return g_str_has_suffix(base_name, "ByteString");
    return g_str_has_prefix(name, "GHC.") &&
           (g_str_equal(base_name, ".Integer") || g_str_equal(base_name, ".Natural"));
}

enum hv_sql_value_class hv_sql_classify_type(const struct hv_type_term *type)
{
    if (!type || type->kind != HV_TYPE_TERM_CONSTRUCTOR)
        return HV_SQL_UNKNOWN;
    if (!type->argument_count)
        return hv_type_get_scalar_builtin(type->name) || is_string_or_integer_type(type->name)
                   ? HV_SQL_SCALAR
                   : HV_SQL_STRUCTURE;
    bool is_list = g_str_has_prefix(type->name, "GHC.") &&
                   (g_str_has_suffix(type->name, ".[]") || g_str_has_suffix(type->name, ".List"));
    return is_list && hv_type_get_scalar_builtin(type->arguments->name) == HV_BUILTIN_CHAR
               ? HV_SQL_SCALAR
               : HV_SQL_STRUCTURE;
}

/* Like hv_string_value_read(), but a byte array is a string only in a ShortByteString. */
static enum hv_string_status read_string(struct hv_value_decoder *decoder,
                                         const struct hv_decoded_value *value, size_t max_bytes)
{
    const struct hv_info *info = value->closure.info;
    GString *text = g_string_truncate(decoder->scratch, 0);
    bool can_be_string = info && info->class == HV_CLASS_CONSTRUCTOR &&
                         (value->builtin || !info->record.ptrs ||
                          g_strcmp0(info->module, "Data.ByteString.Short.Internal") == 0);
    return can_be_string ? hv_string_value_read(&decoder->cursor, value->closure, value->builtin,
                                                max_bytes, text)
                         : HV_STRING_OTHER_TYPE;
}

enum hv_sql_value_class hv_sql_classify_value(struct hv_database *database,
                                              const struct hv_path_value *value)
{
    struct hv_decoded_value decoded = hv_value_decode(&database->decoder, value);
    enum hv_class class = value->closure.info->class;
    if (decoded.builtin == HV_BUILTIN_NIL || class == HV_CLASS_THUNK ||
        class == HV_CLASS_INDIRECTION)
        return HV_SQL_UNKNOWN;
    return decoded.primitive || read_string(&database->decoder, &decoded, 1) != HV_STRING_OTHER_TYPE
               ? HV_SQL_SCALAR
               : HV_SQL_STRUCTURE;
}

const char *hv_sql_format_real(double number, bool is_float,
                               char buffer[static G_ASCII_DTOSTR_BUF_SIZE])
{
    for (int digit_count = is_float ? FLT_DIG : DBL_DIG;; digit_count++) {
        char format[16];
        g_snprintf(format, sizeof format, "%%.%dg", digit_count);
        double parsed = g_ascii_strtod(
            g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, format, number), nullptr);
        if ((is_float ? (float)parsed : parsed) == number || digit_count == DBL_DECIMAL_DIG)
            return buffer;
    }
}

static void return_string(const char *bytes, size_t size_bytes, sqlite3_context *result)
{
    // NOLINTBEGIN(performance-no-int-to-ptr): SQLITE_TRANSIENT is a cast of -1.
    if (g_utf8_validate_len(bytes, size_bytes, nullptr))
        hv_sqlite->sqlite3_result_text64(result, bytes, size_bytes, SQLITE_TRANSIENT, SQLITE_UTF8);
    else
        hv_sqlite->sqlite3_result_blob64(result, bytes, size_bytes, SQLITE_TRANSIENT);
    // NOLINTEND(performance-no-int-to-ptr)
    hv_sqlite->sqlite3_result_subtype(result, SCALAR_SUBTYPE);
}

void hv_sql_return_primitive(struct hv_decoded_value value, sqlite3_context *result)
{
    char buffer[G_ASCII_DTOSTR_BUF_SIZE];
    if (value.primitive == HV_PRIMITIVE_CHAR)
        return_string(buffer, (size_t)g_unichar_to_utf8((gunichar)value.number, buffer), result);
    else if (value.primitive == HV_PRIMITIVE_FLOAT) /* So that it equals the literal, as 0.1. */
        hv_sqlite->sqlite3_result_double(
            result,
            g_ascii_strtod(hv_sql_format_real((double)value.number, true, buffer), nullptr));
    else if (value.primitive == HV_PRIMITIVE_DOUBLE || value.number > INT64_MAX ||
             value.number < INT64_MIN)
        hv_sqlite->sqlite3_result_double(result, (double)value.number);
    else
        hv_sqlite->sqlite3_result_int64(result, (int64_t)value.number);
    hv_sqlite->sqlite3_result_subtype(result, SCALAR_SUBTYPE);
}

bool hv_sql_return_scalar(struct hv_database *database, const struct hv_path_value *value,
                          enum hv_sql_value_class type_class, sqlite3_context *result)
{
    struct hv_value_decoder *decoder = &database->decoder;
    struct hv_decoded_value decoded = hv_value_decode(decoder, value);
    if (decoded.primitive) {
        hv_sql_return_primitive(decoded, result);
        return true;
    }
    if (decoded.builtin == HV_BUILTIN_NIL && type_class != HV_SQL_SCALAR)
        return false;
    enum hv_string_status status = read_string(decoder, &decoded, SIZE_MAX);
    if (status == HV_STRING_COMPLETE)
        return_string(decoder->scratch->str, decoder->scratch->len, result);
    return status != HV_STRING_OTHER_TYPE || type_class == HV_SQL_SCALAR;
}

bool hv_sql_match_container(struct hv_database *database, struct hv_path_value *value,
                            struct hv_container *out)
{
    if (!value->closure.info || hv_path_dereference(database->reader, value))
        return false;
    struct hv_container_reader reader = {database->reader};
    if (!value->field)
        return hv_container_match(&reader, value->closure.addr, out);
    struct hv_closure box = hv_value_decode(&database->decoder, value).closure;
    if (!box.info)
        return false;
    const struct hv_info_record *record = &box.info->record;
    struct hv_container_fields fields = {box.words, box.words + record->ptrs, record->ptrs,
                                         record->nptrs};
    return hv_container_match_unpacked(&reader, box.info->package, box.info->key, fields, out);
}
