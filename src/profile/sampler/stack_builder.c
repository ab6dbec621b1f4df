#include "profile/sampler/stack_builder.h"

#include "base/limits.h"
#include "ghc/rts/runtime.h"
#include "profile/sampler/symbolizer.h"

constexpr size_t MAX_CYCLE_LENGTH = 8;

struct hv_stack_builder {
    struct hv_probe *probe;
    struct hv_profile *profile;
    struct hv_symbolizer *symbolizer;
    /* const struct hv_info *: one stack, innermost first, with direct recursion collapsed. nullptr
     * represents frames that were not read. */
    GArray *frames;
    GArray *path;                                        /* uint32_t: names, outermost first. */
    uint64_t innermost_counts[HV_NAME_CONFIDENCE_COUNT]; /* Samples in Haskell code. */
};

struct hv_stack_builder *hv_stack_builder_new(struct hv_probe *probe, struct hv_profile *profile,
                                              const char *const *user_modules)
{
    struct hv_stack_builder builder = {
        probe, profile, hv_symbolizer_new(probe->runtime->program, profile, user_modules),
        g_array_new(false, false, sizeof(const struct hv_info *)),
        g_array_new(false, false, sizeof(uint32_t))};
    return g_memdup2(&builder, sizeof builder);
}

void hv_stack_builder_free(struct hv_stack_builder *builder)
{
    hv_symbolizer_free(builder->symbolizer);
    g_array_unref(builder->frames);
    g_array_unref(builder->path);
    g_free(builder);
}

static void add_frame(GArray *frames, const struct hv_info *frame)
{
    if (!frames->len || g_array_index(frames, const struct hv_info *, frames->len - 1) != frame)
        g_array_append_val(frames, frame);
}

static void decode_chunk(struct hv_stack_builder *builder, struct hv_frame_cursor chunk)
{
    struct hv_frame frame;
    for (unsigned i = 0; i < HV_MAX_SAMPLE_FRAMES && hv_frame_cursor_next(&chunk, &frame); i++) {
        if (frame.info->record.type == HV_UNDERFLOW_FRAME ||
            frame.info->record.type == HV_STOP_FRAME)
            return;
        add_frame(builder->frames, frame.info);
        hv_frame_cursor_skip_repeats(&chunk, &frame);
    }
    add_frame(builder->frames, nullptr);
    builder->probe->needs_closures |= chunk.status == HV_DECODE_MISSING;
}

/* A cycle of calls is kept once, so that recursion to any depth gives one path. */
static void push_name(struct hv_stack_builder *builder, uint32_t name)
{
    GArray *path = g_array_append_val(builder->path, name);
    const uint32_t *end = &g_array_index(path, uint32_t, path->len);
    for (size_t cycle_length = 1; cycle_length <= MIN(MAX_CYCLE_LENGTH, path->len / 2);
         cycle_length++) {
        if (memcmp(end - cycle_length, end - 2 * cycle_length, cycle_length * sizeof *end) == 0) {
            g_array_set_size(path, path->len - cycle_length);
            return;
        }
    }
}

static void push_marker(struct hv_stack_builder *builder, const char *text)
{
    push_name(builder, hv_trie_intern(builder->profile, text, HV_ROLE_RUNTIME));
}

static void push_frame(struct hv_stack_builder *builder, const struct hv_info *frame)
{
    if (!frame) {
        push_marker(builder, "[more frames]");
    } else if (frame->record.type == HV_RET_BCO) {
        push_marker(builder, "[interpreted]");
    } else if (frame->record.type == HV_ATOMICALLY_FRAME) {
        push_marker(builder, "[atomically]");
    } else if (frame->record.type == HV_RET_SMALL || frame->record.type == HV_RET_BIG) {
        const struct hv_location *location =
            hv_symbolize_frame(builder->symbolizer, frame->record.addr);
        if (location->language != HV_CMM)
            push_name(builder, location->name);
    }
}

static void push_haskell_stack(struct hv_stack_builder *builder, const struct hv_sample *sample)
{
    GArray *frames = g_array_set_size(builder->frames, 0);
    for (uint32_t i = 0; i < sample->chunk_count; i++)
        decode_chunk(builder, g_array_index(builder->probe->chunks, struct hv_frame_cursor,
                                            sample->first_chunk + i));
    for (uint32_t i = frames->len; i-- > 0;)
        push_frame(builder, g_array_index(frames, const struct hv_info *, i));
}

/* An unsafe call leaves no frame on the Haskell stack, but it has a return address into its caller.
 */
static const struct hv_location *find_call(struct hv_stack_builder *builder,
                                           const struct hv_sample *sample)
{
    for (size_t i = 0; i < HV_MAX_RETURN_ADDRESSES; i++) {
        const struct hv_location *call =
            hv_symbolize_call(builder->symbolizer, sample->return_addresses[i]);
        if (call)
            return call;
    }
    return nullptr;
}

static void push_c_frames(struct hv_stack_builder *builder, const struct hv_sample *sample,
                          const struct hv_location *innermost)
{
    const struct hv_location *call = find_call(builder, sample);
    if (call)
        push_name(builder, call->name);
    if (call ? call->language == HV_HASKELL : sample->activity == HV_IN_SAFE_CALL)
        push_marker(builder, "[foreign call]");
    else if (!call)
        push_marker(builder, "[runtime]");

    bool has_callee = call && call->callee != HV_NO_NAME;
    if (has_callee)
        push_name(builder, call->callee);
    if (!has_callee || innermost->confidence == HV_NAME_EXACT)
        push_name(builder, innermost->name);
}

static void build_path(struct hv_stack_builder *builder, const struct hv_sample *sample)
{
    if (sample->activity == HV_IN_COLLECTOR) {
        push_marker(builder, "[GC]");
        return;
    }
    push_haskell_stack(builder, sample);
    if (!sample->ip) {
        push_marker(builder, sample->activity == HV_IN_SAFE_CALL ? "[foreign call]" : "[runtime]");
        return;
    }

    const struct hv_location *innermost = hv_symbolize_code(builder->symbolizer, sample->ip);
    if (innermost->language == HV_C) {
        push_c_frames(builder, sample, innermost);
        return;
    }
    if (sample->activity == HV_IN_RUNTIME)
        push_marker(builder, innermost->language == HV_CMM ? "[runtime]" : "[more frames]");
    builder->innermost_counts[innermost->confidence] += innermost->language == HV_HASKELL;
    push_name(builder, innermost->name);
}

uint32_t hv_stack_builder_add_sample(struct hv_stack_builder *builder,
                                     const struct hv_sample *sample)
{
    g_array_set_size(builder->path, 0);
    build_path(builder, sample);
    uint32_t node = HV_TRIE_ROOT;
    HV_EACH (const uint32_t, name, builder->path)
        node = hv_trie_ensure_child(builder->profile, node, *name);
    return node;
}

const char *hv_stack_builder_get_advice(const struct hv_stack_builder *builder)
{
    const uint64_t *counts = builder->innermost_counts;
    if (counts[HV_NAME_MISSING] > counts[HV_NAME_EXACT] + counts[HV_NAME_GUESSED])
        return "the program has no symbols, so frames are named by their offsets; for names, do "
               "not strip "
               "it (cabal --disable-executable-stripping, stack --no-strip)";
    if (counts[HV_NAME_GUESSED] > counts[HV_NAME_EXACT] / 4)
        return "names that start with 'near' are guesses, since local functions have no symbols; "
               "for exact ones, build with -g or -finfo-table-map";
    return nullptr;
}
