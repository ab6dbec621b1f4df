/* .hvs files. An input that starts like one is read as it is. Any other is a list of frames, each a
 * 32-bit length and that many bytes, which are compressed here: that gets past the checksums. */
#include "base/cursor.h"
#include "target/snapshot/container.h"
#include "test/fuzz/heap_file.h"

static void write_frames(FILE *file, struct hv_cursor in)
{
    static ZSTD_CCtx *context;
    struct hv_hvs_output output = hv_hvs_begin(file);
    for (uint32_t size; size = hv_cursor_read_le32(&in), !in.overrun;) {
        size = MIN(size, hv_cursor_get_remaining(&in));
        g_autoptr(GBytes) frame = hv_hvs_compress(&context, hv_cursor_read(&in, size, 1), size, 0);
        hv_hvs_write_frame(&output, frame);
    }
    hv_hvs_end(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = new_heap_file();
    if (hv_hvs_has_header(data, size))
        fwrite(data, 1, size, file);
    else
        write_frames(file, hv_cursor_make(data, size));
    read_heap_file(file);
    return 0;
}
