#include "analysis/report/detectors/user_code.h"

#include "analysis/common/label.h"
#include "analysis/common/neighbours.h"

const struct hv_origin *hv_find_user_code_near(struct hv_reader *reader, hv_addr addr)
{
    struct hv_neighbours neighbours = hv_find_neighbours(reader, addr);
    for (unsigned i = 0; i < neighbours.count; i++) {
        struct hv_closure closure;
        if (hv_closure_load(reader, neighbours.addrs[i], &closure) != HV_DECODE_OK ||
            !hv_info_is_compiled(closure.info))
            continue;
        const struct hv_origin *origin = hv_closure_find_origin(reader->program, &closure);
        if (hv_origin_is_user_code(origin))
            return origin;
    }
    return nullptr;
}

/* A tail call of `atomically` or `catch` leaves only a closure of user code, not a frame. Also, in
 * a profiled program only closures have source locations. */
const struct hv_origin *hv_find_user_code_in_chunk(struct hv_reader *reader, hv_addr addr)
{
    struct hv_frame_cursor frames = hv_stack_chunk_get_frames(reader, addr);
    const struct hv_origin *innermost = nullptr;
    for (struct hv_frame frame; !innermost && hv_frame_cursor_next(&frames, &frame);) {
        const struct hv_origin *origin =
            hv_names_find_origin(reader->program->names, frame.info->record.addr, 0);
        innermost = hv_origin_is_user_code(origin) ? origin : nullptr;
    }
    if (innermost && innermost->file)
        return innermost;
    const struct hv_origin *neighbour_code = hv_find_user_code_near(reader, addr);
    return !innermost || (neighbour_code && neighbour_code->file) ? neighbour_code : innermost;
}
