/* The parser of figure blocks. Each input is parsed in every syntax. */
#include "base/limits.h"
#include "session/document/blocks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum hv_document_syntax syntax = 0; syntax <= HV_DOCUMENT_BLOCK; syntax++) {
        g_autoptr(GArray) statements = nullptr;
        HV_AUTO(hv_error) error =
            hv_document_parse("input", (const char *)data, size, syntax, &statements);
        if (error) {
            g_assert_true(g_str_has_prefix(hv_error_message(error), "input:"));
            continue;
        }
        unsigned previous_line_number = 0;
        HV_EACH (const struct hv_statement, statement, statements) {
            g_assert_true(statement->line_number > previous_line_number);
            g_assert_true(previous_line_number || statement->starts_block);
            g_assert_true(*statement->text && strlen(statement->text) <= HV_MAX_COMMAND_BYTES);
            g_assert_true(g_utf8_validate(statement->text, -1, nullptr));
            previous_line_number = statement->line_number;
        }
    }
    return 0;
}
