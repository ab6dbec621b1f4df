#include "cli/options/profile.h"

#include <sys/stat.h>
#include <unistd.h>

/* Whether a missing operand means the default heap rather than a profile on standard input. */
static bool has_default_heap(void)
{
    struct stat input;
    bool is_piped = fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
    return !is_piped && (g_getenv("HEAPVIS_TARGET") || hv_parent_ghci() ||
                         g_file_test("heap.hvs", G_FILE_TEST_EXISTS));
}

static struct hv_error *read_profile(const char *path, struct hv_profile **out)
{
    if (!cli_has_source_option() && !cli_get_roots() && !hv_profile_path_is_heap(path) &&
        (path || !has_default_heap())) {
        struct hv_profile_options options = cli_get_profile_options(path);
        return hv_profile_read(&options, out);
    }
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(path, &heap));
    return hv_profile_retained(heap, cli_get_roots(), out);
}

static struct hv_error *run_flame(struct cli_call *call)
{
    HV_TRY(cli_flame_check());
    CLI_AUTO(hv_profile) before = nullptr;
    if (call->count == 2)
        HV_TRY(read_profile(call->operands[0], &before));
    CLI_AUTO(hv_profile) profile = nullptr;
    HV_TRY(read_profile(call->operands[call->count == 2], &profile));
    return cli_flame_save(profile, before);
}

CLI_COMMAND(flame) = {
    .name = "flame",
    .group = CLI_TIME_PROFILES,
    .usage = "[[BEFORE] FILE | SOURCE] [OPTIONS]",
    .summary = "Draw a flame graph of a profile, or of the memory that a heap retains",
    .description =
        "Reads a .prof file, an eventlog or folded stacks, from FILE or standard input.\n"
        "Given a heap, it draws what each part of the dominator tree retains. Given two\n"
        "files, it draws the second, in red where time or memory has grown and in blue\n"
        "where it has shrunk.\n"
        "\n"
        "An .html file has zoom and search, and a .json file is for speedscope. With no\n"
        "-o, SVG goes to standard output.",
    .example = "heapvis flame app.prof -o flame.html\n"
               "heapvis flame --alloc old.prof new.prof -o change.svg\n"
               "heapvis flame --pid 4242 -o retained.png",
    .options = {cli_output_options, cli_flame_options, cli_flame_comparison_options,
                cli_profile_options, cli_user_options, cli_source_options, cli_root_options},
    .max_operands = 2,
    .run = run_flame,
};
