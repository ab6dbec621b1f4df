#include "cli/options/selector.h"

#include <heapvis/find.h>
#include <string.h>

constexpr size_t TEXT_ROWS = 20;
constexpr size_t DATA_ROWS = 10000;

static char *dump_path;

static const GOptionEntry options[] = {
    {"dump", 0, 0, G_OPTION_ARG_FILENAME, &dump_path,
     "Write the contents of the one byte array or string that matches; - is standard output",
     "FILE"},
    {},
};

/* An operand is the selector unless it is an existing file or looks like a file name. */
static bool is_selector(const char *operand)
{
    if (cli_has_source_option())
        return true;
    if (g_file_test(operand, G_FILE_TEST_EXISTS))
        return false;
    return strpbrk(operand, ":<>= ") || g_ascii_isupper(*operand) || !strpbrk(operand, "./");
}

static struct hv_error *run_find(struct cli_call *call)
{
    const char *first = call->operands[0], *second = first ? call->operands[1] : nullptr;
    bool is_selector_first = first && is_selector(first) && !(second && is_selector(second));
    struct hv_find_options find =
        HV_OPTIONS(hv_find_options, .roots = cli_get_roots(), .statics = cli_include_statics(),
                   .max_rows = cli_get_max_rows(TEXT_ROWS, DATA_ROWS),
                   .full_text = cli_get_table_format() != HV_TABLE_TEXT);
    HV_TRY(cli_build_selector(is_selector_first ? first : second, &find.where));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(is_selector_first ? second : first, &heap));
    if (dump_path)
        return hv_find_dump(heap, &find, dump_path);
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_find(heap, &find, &table));
    return cli_table_print(table, TEXT_ROWS, cli_get_output());
}

CLI_COMMAND(find) = {
    .name = "find",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [SELECTOR] [OPTIONS]",
    .summary = "List closures by constructor, source line, size, field or contents",
    .description =
        "A selector joins these tests with and, or, not and parentheses:\n"
        "\n"
        "  con:Order, Order     values of a constructor, qualified or not\n"
        "  type:ARR_WORDS       a closure type, or all with this prefix\n"
        "  thunk, function      any thunk, any function\n"
        "  info:0x4a3b20        an info table\n"
        "  source:Main.hs:12    allocated in that file, or on that line of it\n"
        "  module:Main          defined or allocated there; also package:base\n"
        "  key:go               its census key contains this text\n"
        "  string:\"a b\"         a String, Text, ByteString or byte array containing this\n"
        "  bytes>=4k            a byte array of this length; also =, <, <=, >\n"
        "  size>1M              any closure of this size\n"
        "  retained>1M          any closure that retains this much\n"
        "  field:price          a constructor with this field, or a path: field:owner/2\n"
        "  field:price>=2.5     also against 'c' and \"text\", and field:state=Closed\n"
        "\n"
        "The largest come first. JSON and CSV have 10,000 rows unless --top is given.",
    .example = "heapvis find --pid 4242 con:Order\n"
               "heapvis find heap.hvs 'bytes>1M and not string:PNG'\n"
               "heapvis find heap.hvs 'field:total>100 and retained>1k'\n"
               "heapvis find heap.hvs --root 0x42001f0030 --dump buffer.bin",
    .options = {cli_selector_options, options, cli_static_options, cli_source_options,
                cli_root_options, cli_table_options, cli_output_options},
    .max_operands = 2,
    .run = run_find,
};
