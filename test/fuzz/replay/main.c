/* Replaces libFuzzer: runs a fuzz target on each file in a directory, complete and truncated. */
#include "base/base.h"

#include <stdlib.h>

constexpr size_t TRUNCATION_COUNT = 32;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Copies the input to a block of exactly its size, so that ASan detects a read past the end. */
static void run_input(const char *contents, size_t size)
{
    g_autofree uint8_t *input = memcpy(g_malloc(MAX(size, 1)), contents, size);
    LLVMFuzzerTestOneInput(input, size);
}

static int report_failure(const char *message)
{
    fprintf(stderr, "%s\n", message);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return report_failure("Usage: NAME_replay DIRECTORY");
    g_autoptr(GError) error = nullptr;
    g_autoptr(GDir) directory = g_dir_open(argv[1], 0, &error);
    unsigned count = 0;
    for (const char *name; !error && (name = g_dir_read_name(directory)); count++) {
        g_autofree char *path = g_build_filename(argv[1], name, nullptr);
        g_autofree char *contents = nullptr;
        size_t size = 0;
        if (g_file_get_contents(path, &contents, &size, &error))
            for (size_t step = 0; step <= TRUNCATION_COUNT; step++)
                run_input(contents, size * step / TRUNCATION_COUNT);
    }
    if (error || count == 0)
        return report_failure(error ? error->message : "The directory has no seeds.");
    printf("[  PASSED  ] %u input(s) in %s\n", count, argv[1]);
    return EXIT_SUCCESS;
}
