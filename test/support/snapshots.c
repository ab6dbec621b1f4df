#include "test/support/snapshots.h"

#include <zstd.h>

static void free_string(void *string)
{
    g_string_free(string, true);
}

GString *decompress_snapshot(const char *path)
{
    ZSTD_inBuffer in = {};
    in.src = read_file(path, &in.size);
    ZSTD_DStream *stream = ZSTD_createDStream();
    GString *contents = add_cleanup(free_string, g_string_new(nullptr));
    char buffer[1 << 16];
    for (size_t pending = 1; pending || in.pos < in.size;) {
        ZSTD_outBuffer out = {buffer, sizeof buffer};
        pending = ZSTD_decompressStream(stream, &out, &in);
        assert_false(ZSTD_isError(pending));
        g_string_append_len(contents, buffer, out.pos);
    }
    ZSTD_freeDStream(stream);
    return contents;
}

bool snapshot_contains(const char *snapshot, const char *text)
{
    GString *contents = decompress_snapshot(snapshot);
    return memmem(contents->str, contents->len, text, strlen(text));
}

const char *get_ghc_debug_sample_path(void)
{
    const char *path = get_temp_path("shapes.snapshot");
    get_output(run_program(
        ARGS("sh", "-c", "xz -dc test/data/ghc-debug/shapes.snapshot.xz >\"$0\"", path), nullptr));
    return path;
}

const char *get_mock_stub_path(void)
{
    return format_text("%s/mock-stub",
                       (char *)add_cleanup(g_free, g_path_get_dirname(get_heapvis_path())));
}

int64_t get_census_count(const json_t *census, const char *key)
{
    const json_t *row = find_row_by_key(census, key);
    return row ? get_json_number(row, "count") : 0;
}
