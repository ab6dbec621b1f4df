/* Detects long runs: a lazy list retained by its head, a chain of functions and a deep stack. */
#include "analysis/report/suspects.h"

#include "analysis/report/detectors/activity.h"
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/user_code.h"
#include "ghc/closure/builtin_constructors.h"

/** In closures. */
static constexpr uint64_t MIN_RUN_LENGTH = 5000;
/** The same for a lazy ByteString or Text, whose cells have up to 32 kB each. */
static constexpr uint64_t MIN_BUFFER_RUN_LENGTH = 16;
/** A chunk is 32 kB by default. */
static constexpr uint32_t MIN_STACK_CHUNK_COUNT = 8;
/** The chunks of a deep stack are at least 1/n of its retained size. */
static constexpr uint64_t STACK_SIZE_DIVISOR = 10;
/** A type of frame is part of the recursion if it is more than 1/n of a chunk's frames. */
static constexpr uint64_t REPEATED_FRAME_DIVISOR = 20;

static struct hv_suspect *report_run(struct hv_detector_context *context, const char *kind,
                                     hv_addr example, const struct hv_dominator_group *run,
                                     uint64_t count)
{
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, kind, example, count, run->retained);
    suspect->contents = hv_detector_format_contents(context, run - context->groups->groups);
    return suspect;
}

/* An indirection here is a thunk under evaluation. A static thunk at the end of a long run is the
 * initial value of something that was built from its end, such as a history of versions. */
static bool can_produce_cells(const struct hv_reader *reader, const struct hv_closure *end)
{
    return (end->info->class == HV_CLASS_THUNK || end->info->class == HV_CLASS_INDIRECTION) &&
           hv_reader_is_in_heap(reader, end->addr);
}

/* Returns whether following the last pointer of each cell leads to a producer after at least
 * `min_length` cells. A consumer refers to a later cell, so the cells from there on are not in
 * `run`. */
static bool is_stream(const struct hv_spanning_tree *spanning, const struct hv_dominator_group *run,
                      uint64_t min_length)
{
    struct hv_closure cell;
    hv_addr next = run->example.addr;
    for (uint64_t cell_count = 0; cell_count <= 2 * (uint64_t)run->count; cell_count++) {
        if (hv_closure_load_value(spanning->reader, next, &cell) != HV_DECODE_OK)
            break;
        bool is_cell = cell.info->class == HV_CLASS_CONSTRUCTOR ||
                       (cell.info->class == HV_CLASS_FUNCTION && cell.info->size_words);
        if (!is_cell || !cell.info->record.ptrs)
            return cell_count >= min_length && can_produce_cells(spanning->reader, &cell);
        next = hv_untag(hv_closure_get_payload(&cell)[cell.info->record.ptrs - 1]);
    }
    return false;
}

static bool detect_stream(struct hv_detector_context *context, const struct hv_dominator_group *run)
{
    if (run->example.info->class != HV_CLASS_CONSTRUCTOR)
        return false;
    enum hv_builtin builtin = hv_builtin_classify(run->example.info);
    bool has_buffers = builtin == HV_BUILTIN_BYTESTRING_CHUNK || builtin == HV_BUILTIN_TEXT_CHUNK;
    uint64_t min_length = has_buffers ? MIN_BUFFER_RUN_LENGTH : MIN_RUN_LENGTH;
    if (run->count / run->head_count < min_length || !is_stream(context->tree, run, min_length))
        return false;
    if (run->retained / HV_IN_USE_SIZE_FACTOR < context->min_bytes &&
        hv_detector_get_activity(context, run - context->groups->groups) == HV_ACTIVITY_IN_USE)
        return false;
    struct hv_suspect *suspect =
        report_run(context, "stream", run->example.addr, run, run->parts[0].count);
    const char *name = has_buffers ? hv_dominator_group_get_sequence_name(run) : "lazy list";
    suspect->summary = hv_detector_format(
        context, "the head of a %s holds %s in the %s %s made so far", name,
        hv_detector_format_bytes(context, suspect->bytes),
        hv_detector_format_count(context, suspect->count), has_buffers ? "chunks" : "cells");
    suspect->advice =
        hv_detector_format(context,
                           "A %s streams only if nothing keeps its head. Consume it in one "
                           "pass, or make it afresh for each use.",
                           name);
    return true;
}

static bool detect_function_chain(struct hv_detector_context *context,
                                  const struct hv_dominator_group *run)
{
    const struct hv_kind_count *main_part = &run->parts[0];
    if (hv_spanning_tree_get_class(context->tree, main_part->kind) != HV_CLASS_FUNCTION ||
        main_part->count / run->head_count < MIN_RUN_LENGTH)
        return false;
    hv_addr function = hv_spanning_tree_load_closure(context->tree, main_part->tree_index).addr;
    struct hv_suspect *suspect = report_run(context, "functions", function, run, main_part->count);
    suspect->summary = hv_detector_format(context, "%s functions that wrap each other hold %s",
                                          hv_detector_format_count(context, suspect->count),
                                          hv_detector_format_bytes(context, suspect->bytes));
    suspect->advice = "An action or function that is only ever added to, with (>>) or (.), keeps "
                      "every earlier one, and forcing it frees nothing. Run it and start afresh, "
                      "or keep data that can be removed.";
    return true;
}

/* The newest chunk contains the thread's current work, and the second one the recursion. */
static hv_addr find_second_chunk(struct hv_reader *reader, hv_addr newest)
{
    struct hv_frame_cursor frames = hv_stack_chunk_get_frames(reader, newest);
    for (struct hv_frame frame; hv_frame_cursor_next(&frames, &frame);)
        if (hv_frame_get_next_chunk(&frame))
            return hv_frame_get_next_chunk(&frame);
    return 0;
}

/* The advice depends on the frames that the recursion repeats. */
static const char *get_stack_advice(struct hv_reader *reader, hv_addr chunk)
{
    uint64_t frame_count = 0, catch_count = 0, update_count = 0;
    struct hv_frame_cursor frames = hv_stack_chunk_get_frames(reader, chunk);
    for (struct hv_frame frame; hv_frame_cursor_next(&frames, &frame); frame_count++) {
        catch_count += frame.info->record.type == HV_CATCH_FRAME;
        update_count += frame.info->record.type == HV_UPDATE_FRAME;
    }
    if (catch_count > frame_count / REPEATED_FRAME_DIVISOR)
        return "A loop that recurses under catch, bracket or finally leaves a handler for each "
               "iteration. Move the recursive call outside it, for example with try.";
    if (update_count > frame_count / REPEATED_FRAME_DIVISOR)
        return "Each of these frames evaluates a thunk that the previous one needs. Evaluate the "
               "value as it accumulates, with foldl' or a bang pattern.";
    return "A loop that is not a tail call leaves a frame for each iteration. Look for mapM where "
           "mapM_ would do, for WriterT, and for forever in a monad whose (*>) is the default.";
}

static bool detect_deep_stack(struct hv_detector_context *context,
                              const struct hv_dominator_group *run)
{
    if (run->example.info->record.type != HV_STACK ||
        run->parts[0].count / run->head_count < MIN_STACK_CHUNK_COUNT ||
        run->bytes < run->retained / STACK_SIZE_DIVISOR)
        return false;
    struct hv_suspect *suspect =
        report_run(context, "stack", run->example.addr, run, run->parts[0].count);
    struct hv_reader *reader = context->tree->reader;
    hv_addr chunk = find_second_chunk(reader, run->example.addr);
    suspect->origin = hv_find_user_code_in_chunk(reader, chunk);
    suspect->summary = hv_detector_format(context, "%s of stack frames hold %s",
                                          hv_detector_format_bytes(context, run->bytes),
                                          hv_detector_format_bytes(context, suspect->bytes));
    suspect->advice = get_stack_advice(reader, chunk);
    return true;
}

void hv_detect_chains(struct hv_detector_context *context, bool *explained)
{
    for (uint32_t i = 1; i < context->groups->count;) {
        const struct hv_dominator_group *run = &context->groups->groups[i];
        explained[i] =
            explained[i] || (run->retained >= context->min_bytes && run->part_count &&
                             (detect_stream(context, run) || detect_function_chain(context, run) ||
                              detect_deep_stack(context, run)));
        i = explained[i] ? run->end : i + 1;
    }
}
