#include "cli/options/picture.h"
#include "cli/options/view.h"

#include <heapvis/document.h>
#include <string.h>
#include <unistd.h>

CLI_DEFINE_AUTO(hv_history, hv_history_free)

static struct {
    char **files, **statements, **ghc_options;
    int force_count;
    gboolean steps, trace, check, deep, optimize, project;
    double timeout_seconds;
} arguments;

static const GOptionEntry options[] = {
    {"load", 'l', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.files,
     "Load this Haskell file. May be repeated", "FILE"},
    {"statement", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.statements,
     "Run this as if it were typed at the prompt. May be repeated", "STATEMENT"},
    {"force", 0, 0, G_OPTION_ARG_INT, &arguments.force_count,
     "Then force the first thunk shown, N times", "N"},
    {"deep", 0, 0, G_OPTION_ARG_NONE, &arguments.deep, "Then force thunks until none is shown"},
    {"optimize", 'O', 0, G_OPTION_ARG_NONE, &arguments.optimize,
     "Compile the loaded files with optimization"},
    {"project", 0, 0, G_OPTION_ARG_NONE, &arguments.project,
     "Use the cabal or stack project of the current directory"},
    {"steps", 0, 0, G_OPTION_ARG_NONE, &arguments.steps,
     "Output a frame after each statement and each thunk forced"},
    {"trace", 0, 0, G_OPTION_ARG_NONE, &arguments.trace,
     "Evaluate the first EXPR, and output a frame for each reduction in the loaded files"},
    {"check", 0, 0, G_OPTION_ARG_NONE, &arguments.check,
     "Write nothing, and exit with 1 if the -o file is out of date"},
    {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.timeout_seconds,
     "Timeout for loading and for each statement (default: 30)", "SECONDS"},
    {"ghc-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.ghc_options,
     "Pass this to GHCi. May be repeated", "OPTION"},
    {},
};

constexpr size_t ALL_FRAMES = SIZE_MAX;

/* `index` can be ALL_FRAMES. */
static struct hv_error *write_or_check_figure(struct hv_history *history, size_t index,
                                              enum hv_format format, const char *path, int *status)
{
    if (!arguments.check)
        return hv_history_save(history, index, cli_get_drawing(), format, path);
    bool is_current;
    HV_TRY(hv_history_check(history, index, cli_get_drawing(), format, path, &is_current));
    if (!is_current) {
        cli_print_note("%s %s; run this without --check to write it", path,
                       access(path, R_OK) == 0 ? "is out of date" : "cannot be read");
        *status = CLI_OVER_LIMIT;
    }
    return nullptr;
}

/* Frame 2 of 12 of "xs.svg" is "xs-02.svg". */
static char *make_frame_path(const char *path, size_t number, size_t count)
{
    const char *dot = strrchr(path, '.');
    if (!dot || strchr(dot, '/'))
        dot = strchr(path, '\0');
    int digits = snprintf(nullptr, 0, "%zu", count);
    return g_strdup_printf("%.*s-%0*zu%s", (int)(dot - path), path, digits, number, dot);
}

static struct hv_error *write_or_check_frames(struct hv_history *history, enum hv_format format,
                                              int *status)
{
    size_t count = hv_history_count(history);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = make_frame_path(cli_get_output(), i + 1, count);
        HV_TRY(write_or_check_figure(history, i, format, path, status));
    }
    g_autofree char *next_path = make_frame_path(cli_get_output(), count + 1, count);
    if (access(next_path, F_OK) == 0) {
        cli_print_note("%s is no longer one of the frames; remove it", next_path);
        *status = arguments.check ? CLI_OVER_LIMIT : *status;
    }
    return nullptr;
}

static bool supports_multiple_frames(enum hv_format format)
{
    bool is_animated = hv_drawing_get_style(cli_get_drawing())->animate;
    return format == HV_FORMAT_TEXT || format == HV_FORMAT_HTML ||
           (is_animated && (format == HV_FORMAT_SVG || format == HV_FORMAT_PDF));
}

static bool has_several_frames(void)
{
    return arguments.steps || arguments.trace;
}

static struct hv_error *check_options(enum hv_format format)
{
    bool has_file = cli_get_output() && strcmp(cli_get_output(), "-") != 0;
    if (arguments.check && !has_file)
        return hv_error_new(HV_USAGE, "--check needs -o, the file to compare with");
    if (has_several_frames() && !supports_multiple_frames(format) && !has_file)
        return hv_error_new(HV_USAGE, "%s writes numbered files in this format, so give -o",
                            arguments.trace ? "--trace" : "--steps");
    if (arguments.force_count < 0)
        return hv_error_new(HV_USAGE, "--force takes a number from 0 up, not %d",
                            arguments.force_count);
    return nullptr;
}

static struct hv_error *run_eval(struct cli_call *call)
{
    enum hv_format format;
    HV_TRY(cli_picture_check(&format));
    struct hv_style style;
    HV_TRY(cli_get_style(&style));
    arguments.steps |= style.animate && !arguments.trace;
    if (style.animate && !supports_multiple_frames(format))
        return hv_error_new(HV_USAGE, "--animate writes SVG or PDF; --steps writes numbered files");
    HV_TRY(check_options(format));
    struct hv_view_options view = cli_get_view_options();
    view.text_only = format == HV_FORMAT_TEXT;

    CLI_AUTO(hv_history) history = nullptr;
    HV_TRY(hv_eval(&HV_OPTIONS(hv_eval_options, .files = (const char *const *)arguments.files,
                               .statements = (const char *const *)arguments.statements,
                               .expressions = (const char *const *)call->operands,
                               .ghc_options = (const char *const *)arguments.ghc_options,
                               .force = arguments.force_count, .steps = arguments.steps,
                               .seconds = arguments.timeout_seconds, .view = &view, .style = &style,
                               .monitor = cli_monitor, .deep = arguments.deep,
                               .optimize = arguments.optimize, .project = arguments.project,
                               .trace = arguments.trace),
                   &history));
    HV_TRY(has_several_frames() && !supports_multiple_frames(format)
               ? write_or_check_frames(history, format, &call->status)
               : write_or_check_figure(history, has_several_frames() ? ALL_FRAMES : 0, format,
                                       cli_get_output(), &call->status));
    cli_print_view_notes(hv_history_view(history, hv_history_count(history) - 1));
    return nullptr;
}

CLI_COMMAND(eval) = {
    .name = "eval",
    .group = CLI_FIGURES,
    .usage = "[-l FILE]... [-e STATEMENT]... [NAME=]EXPR... [OPTIONS]",
    .summary = "Run statements in GHCi, and draw expressions without evaluating them",
    .description =
        "What the statements print goes to standard error. The statement ':eval t0'\n"
        "forces the thunk that is shown as t0 at that point.\n"
        "\n"
        "With --steps or --trace, text and HTML contain all frames; other formats write\n"
        "numbered files. Each frame of a trace has the source, the call stack and the\n"
        "heap. It ends at weak head normal form, unless --force or --deep is given.\n"
        "\n"
        "$HEAPVIS_GHCI names another GHCi than 'ghci'. No .ghci file is read.",
    .example = "heapvis eval -e 'let xs = map (*2) [1,2,3::Int]' -e 'xs !! 1' xs -o xs.svg\n"
               "heapvis eval --steps --force 4 'map succ \"abc\"' -o steps.html\n"
               "heapvis eval -l examples/Folds.hs --trace 'sumRight [1,2,3]' -o trace.html",
    .options = {options, cli_output_options, cli_picture_options, cli_view_options},
    .max_operands = -1,
    .run = run_eval,
};
