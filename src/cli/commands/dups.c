#include "cli/options/selector.h"

#include <heapvis/dups.h>

/* In the order of the bits of `enum hv_dup_kind`. */
#define KINDS "string|text|bytestring|bytearray|structure"

constexpr size_t TEXT_ROWS = 20;
constexpr size_t DATA_ROWS = 10000;

static char **kinds;

static const GOptionEntry options[] = {
    {"kind", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &kinds,
     "Only duplicates of this kind. May be repeated", KINDS},
    {},
};

static struct hv_error *run_dups(struct cli_call *call)
{
    struct hv_dups_options dups = HV_OPTIONS(hv_dups_options, .roots = cli_get_roots(),
                                             .max_rows = cli_get_max_rows(TEXT_ROWS, DATA_ROWS));
    for (char **kind = kinds; kind && *kind; kind++) {
        int bit;
        HV_TRY(cli_parse_choice("--kind", *kind, KINDS, &bit));
        dups.kinds |= 1U << bit;
    }
    HV_TRY(cli_build_selector(nullptr, &dups.where));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_dups(heap, &dups, &table));
    return cli_table_print(table, TEXT_ROWS, cli_get_output());
}

CLI_COMMAND(dups) = {
    .name = "dups",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Find equal strings, buffers and structures that could be shared",
    .description = "'wasted' is what keeping just one copy would free. No byte is in two rows: a\n"
                   "String counts once, and not for each suffix; a structure counts with the\n"
                   "structures inside it, but the strings inside it have rows of their own.\n"
                   "JSON and CSV have 10,000 rows unless --top is given.",
    .example = "heapvis dups --pid 4242\n"
               "heapvis dups heap.hvs --kind text --top 100",
    .options = {options, cli_selector_options, cli_source_options, cli_root_options,
                cli_table_options, cli_output_options},
    .max_operands = 1,
    .run = run_dups,
};
