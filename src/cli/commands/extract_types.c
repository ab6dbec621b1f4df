#include "cli/cli.h"

static char *output, **type_paths;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Write to this file (default: EXE.hvtypes, which is then found with no option)", "FILE"},
    {"types", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &type_paths,
     "Look for interface files in this build directory or project first. May be repeated", "PATH"},
    {},
};

static struct hv_error *run_extract_types(struct cli_call *call)
{
    const char *exe = call->operands[0];
    if (!exe)
        return hv_error_new(HV_USAGE, "give the executable whose types are to be extracted");
    HV_TRY(cli_check_output_is_not_input(output, exe));
    return hv_types_extract(&HV_OPTIONS(hv_extract_types_options, .exe = exe, .output = output,
                                        .type_paths = (const char *const *)type_paths,
                                        .monitor = cli_monitor));
}

CLI_COMMAND(extract_types) = {
    .name = "extract-types",
    .group = CLI_REFERENCE,
    .usage = "EXE [-o FILE] [--types PATH]...",
    .summary = "Save a program's field names and types, for machines with no GHC",
    .description =
        "Run it after the build, where the compiler and the interface files are, and\n"
        "deploy the file beside the executable. The file serves that build alone, stripped\n"
        "or not. The program is not run.",
    .example = "heapvis extract-types ./server",
    .options = {options},
    .max_operands = 1,
    .run = run_extract_types,
};
