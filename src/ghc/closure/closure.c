/* The closures that are not simply pointers followed by non-pointers (rts/storage/Closures.h).
 * Their pointer fields are those that the collector scavenges in rts/sm/Scav.c. */
#include "ghc/closure/closure.h"

#include "base/limits.h"
#include "ghc/closure/selector_thunk.h"
#include "ghc/closure/stack.h"
#include "ghc/closure/thread.h"

constexpr unsigned TREC_CHUNK_ENTRIES = 16;

const char *hv_decode_status_describe(enum hv_decode_status status)
{
    static const char *const reasons[HV_DECODE_STATUS_COUNT] = {
        [HV_DECODE_OK] = "there is no error",
        [HV_DECODE_MISSING] = "its memory is missing from the source",
        [HV_DECODE_NO_INFO] = "it does not start with a known info pointer",
        [HV_DECODE_MOVING] = "the runtime is moving or changing it",
        [HV_DECODE_MALFORMED] = "its sizes or frames are invalid",
    };
    return reasons[status];
}

struct hv_reader *hv_reader_new(struct hv_program *program)
{
    static const struct hv_info empty_info;
    struct hv_reader *reader = g_new0(struct hv_reader, 1);
    struct hv_memory *memory = program->source->memory;
    HV_LOCK(&memory->lock);
    reader->program = program;
    if (memory->heap && hv_region_get_local_copy(memory->heap, memory->heap->start)) {
        reader->heap_start = memory->heap->start;
        reader->heap_bytes = memory->heap->end - memory->heap->start;
        reader->heap = memory->heap->local_copy;
        reader->present = memory->heap->present;
    }
    hv_reader_get_entry(reader, 0)->info =
        &empty_info; /* A first word of 0 matches an empty entry. */
    return reader;
}

const struct hv_info *hv_reader_get_info(struct hv_reader *reader, hv_addr info,
                                         hv_addr closure_addr, hv_addr stack)
{
    struct hv_reader_entry *entry = hv_reader_get_entry(reader, info);
    if (info == 0)
        return nullptr;
    if (entry->addr == info)
        return entry->info;
    const struct hv_info *found = hv_program_get_info(reader->program, info, closure_addr, stack);
    if (found)
        *entry = (struct hv_reader_entry){info, found};
    return found;
}

static const uint64_t *view_words(struct hv_reader *reader, hv_addr addr, uint64_t word_count)
{
    uint64_t offset = addr - reader->heap_start;
    if (offset < reader->heap_bytes && hv_reader_has_page(reader, offset) &&
        offset % HV_PAGE_BYTES + word_count * 8 <= HV_PAGE_BYTES)
        return (const void *)(reader->heap + offset);
    return hv_memory_get_bytes(reader->program->source->memory, addr, word_count * 8);
}

/* The number of payload words before the body. */
static unsigned get_fixed_word_count(enum hv_type type)
{
    switch (type) {
    case HV_ARR_WORDS:
    case HV_SMALL_MUT_ARR_PTRS_CLEAN ... HV_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
        return 1;                                                /* length */
    case HV_MUT_ARR_PTRS_CLEAN ... HV_MUT_ARR_PTRS_FROZEN_CLEAN: /* length, size with card table */
    case HV_PAP:                                                 /* arity and count, function */
    case HV_AP:
    case HV_AP_STACK: /* size, function */
    case HV_STACK:    /* size and flags, stack pointer */
        return 2;
    case HV_CONTINUATION:
        return 3; /* mask frame, its offset, size */
    default:
        return 0;
    }
}

/* UINT64_MAX if the size is invalid. */
static uint64_t compute_payload_words(const struct hv_layout *layout,
                                      const struct hv_closure *closure)
{
    const uint64_t *payload = hv_closure_get_payload(closure);
    enum hv_type type = closure->info->record.type;
    uint64_t body_words;
    switch (type) {
    case HV_FUN_STATIC:
        return closure->info->record.ptrs;
    case HV_THUNK_STATIC:
        return 2;
    case HV_THUNK_SELECTOR:
        return 1;
    case HV_WEAK:
        return HV_WEAK_FIELD_COUNT;
    case HV_TSO:
        return (layout->tso.size + 7) / 8 - layout->header_words;
    case HV_TREC_CHUNK:
        return 2 + TREC_CHUNK_ENTRIES * layout->trec_entry_words;
    case HV_BCO: /* Three pointers, arity and size, a bitmap's size, and its bits. */
        body_words = payload[3] >> 32;
        return body_words >= layout->header_words + 5 ? body_words - layout->header_words
                                                      : UINT64_MAX;
    case HV_ARR_WORDS:
        body_words = hv_byte_array_get_payload_words(payload[0]) - 1;
        break;
    case HV_MUT_ARR_PTRS_CLEAN ... HV_MUT_ARR_PTRS_FROZEN_CLEAN:
        body_words = payload[0] <= payload[1] ? payload[1] : UINT64_MAX;
        break;
    case HV_SMALL_MUT_ARR_PTRS_CLEAN ... HV_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
    case HV_AP_STACK:
        body_words = payload[0];
        break;
    case HV_PAP:
    case HV_AP:
        body_words = payload[0] >> 32;
        break;
    case HV_STACK:
        body_words = (uint32_t)payload[0];
        break;
    case HV_CONTINUATION:
        body_words = payload[2];
        break;
    default:
        return UINT64_MAX;
    }
    return body_words < HV_MAX_HEAP_BYTES / 8 ? get_fixed_word_count(type) + body_words
                                              : UINT64_MAX;
}

/* A STACK is in use from its stack pointer to its end. */
static uint64_t get_stack_top_index(const struct hv_closure *stack)
{
    return (hv_closure_get_payload(stack)[1] - stack->addr) / 8;
}

static enum hv_decode_status compute_size(struct hv_reader *reader, struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    enum hv_type type = info->record.type;
    if (info->size_words) {
        bool is_header_only = info->record.nullary && !hv_reader_is_in_heap(reader, closure->addr);
        closure->size_words = is_header_only ? info->payload_offset : info->size_words;
        return HV_DECODE_OK;
    }
    if (type == HV_WHITEHOLE)
        return HV_DECODE_MOVING;
    if (!view_words(reader, closure->addr,
                    info->payload_offset + (type == HV_BCO ? 4 : get_fixed_word_count(type))))
        return HV_DECODE_MISSING;
    uint64_t payload_words = compute_payload_words(&reader->program->layout, closure);
    if (payload_words == UINT64_MAX)
        return HV_DECODE_MALFORMED;
    closure->size_words = info->payload_offset + payload_words;
    if (type == HV_STACK &&
        (get_stack_top_index(closure) < info->payload_offset + get_fixed_word_count(type) ||
         get_stack_top_index(closure) > closure->size_words))
        return HV_DECODE_MALFORMED;
    return HV_DECODE_OK;
}

static uint64_t get_array_word_limit(const struct hv_reader *reader, const struct hv_closure *array)
{
    uint64_t count = hv_closure_get_body(array).count;
    return reader->max_array_words ? MIN(count, reader->max_array_words) : count;
}

static bool view_body(struct hv_reader *reader, const struct hv_closure *closure)
{
    enum hv_class class = closure->info->class;
    if ((class != HV_CLASS_ARRAY && class != HV_CLASS_BYTES) ||
        !hv_reader_is_in_heap(reader, closure->addr))
        return view_words(reader, closure->addr, closure->size_words);
    if (!hv_reader_is_in_heap(reader, closure->addr + closure->size_words * 8 - 1))
        return false;
    uint64_t word_count =
        hv_closure_get_body(closure).words - closure->words + get_array_word_limit(reader, closure);
    /* A partial snapshot has only a slice of a buffer. */
    return view_words(reader, closure->addr, word_count) ||
           (class == HV_CLASS_BYTES &&
            !hv_source_has_capability(reader->program->source, HV_CAP_FULL_HEAP));
}

enum hv_decode_status hv_closure_load_slow(struct hv_reader *reader, hv_addr addr,
                                           struct hv_closure *out)
{
    struct hv_source *source = reader->program->source;
    *out = (struct hv_closure){addr};
    if (addr % 8)
        return HV_DECODE_MALFORMED;
    if (source->methods->fetch_static && addr && !hv_reader_is_in_heap(reader, addr))
        source->methods->fetch_static(source, addr);
    if (!(out->words = view_words(reader, addr, 1)))
        return HV_DECODE_MISSING;
    if (out->words[0] & 1)
        return HV_DECODE_MOVING;
    if (!(out->info = hv_reader_get_info(reader, out->words[0], addr, 0)))
        return HV_DECODE_NO_INFO;
    enum hv_decode_status status = compute_size(reader, out);
    if (status)
        return status;
    return view_body(reader, out) ? HV_DECODE_OK : HV_DECODE_MISSING;
}

struct hv_span hv_closure_get_body(const struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    enum hv_type type = info->record.type;
    uint64_t first = type == HV_STACK ? get_stack_top_index(closure)
                                      : info->payload_offset + get_fixed_word_count(type);
    struct hv_span body = {closure->words + first, closure->size_words - first};
    if (info->class == HV_CLASS_ARRAY)
        body.count = hv_closure_get_payload(closure)[0];
    else if (info->record.nullary || type == HV_FUN_STATIC || type == HV_THUNK_STATIC)
        body.count = 0;
    return body;
}

struct visitor {
    hv_pointers_fn *visit;
    void *data;
};

static void visit_slots(struct visitor visitor, enum hv_pointer_kind kind, const uint64_t *slots,
                        size_t count)
{
    visitor.visit(visitor.data, kind, slots, count, nullptr);
}

static void visit_bitmap(struct visitor visitor, enum hv_pointer_kind kind, struct hv_span span,
                         const struct hv_bitmap *bitmap, const struct hv_info *frame)
{
    for (uint64_t start = 0, end; start < span.count; start = end + 1) {
        for (end = start; end < span.count && hv_bitmap_is_pointer(bitmap, end);)
            end++;
        if (end > start)
            visitor.visit(visitor.data, kind, span.words + start, end - start, frame);
    }
}

static enum hv_decode_status visit_frames(struct hv_reader *reader,
                                          const struct hv_closure *closure, struct visitor visitor)
{
    struct hv_frame_cursor frames = hv_frame_cursor_from_closure(reader, closure);
    for (struct hv_frame frame; hv_frame_cursor_next(&frames, &frame);) {
        if (frame.bitmap_offset > 1)
            visitor.visit(visitor.data, HV_POINTER_FRAME, frame.words + frame.bitmap_offset - 1, 1,
                          frame.info);
        struct hv_span slots = {frame.words + frame.bitmap_offset,
                                frame.size_words - frame.bitmap_offset};
        visit_bitmap(visitor, HV_POINTER_FRAME, slots, &frame.bitmap, frame.info);
        if (frame.info->record.srt)
            visitor.visit(visitor.data, HV_POINTER_SRT, &frame.info->record.srt, 1, frame.info);
    }
    return frames.status;
}

static enum hv_decode_status visit_application(struct hv_reader *reader,
                                               const struct hv_closure *closure,
                                               struct visitor visitor)
{
    const uint64_t *function = hv_closure_get_payload(closure) + 1;
    struct hv_span arguments = hv_closure_get_body(closure);
    struct hv_bitmap bitmap;
    visit_slots(visitor, HV_POINTER_FIELD, function, 1);
    enum hv_decode_status status =
        hv_function_get_argument_bitmap(reader, hv_untag(*function), arguments.count, &bitmap);
    if (!status)
        visit_bitmap(visitor, HV_POINTER_ARGUMENT, arguments, &bitmap, nullptr);
    return status;
}

/* Omits `global_link`: the list of all threads does not retain them. */
static void visit_thread(const struct hv_reader *reader, const struct hv_closure *tso,
                         struct visitor visitor)
{
    const struct hv_layout *layout = &reader->program->layout;
    const unsigned offsets[] = {
        layout->tso.stack,  hv_thread_decode(reader, tso).blocked_on ? layout->tso.block_info : 0,
        layout->tso.link,   layout->tso.trec,
        layout->tso.label,  layout->tso.blocked_exceptions,
        layout->tso.queues,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
        if (offsets[i])
            visit_slots(visitor, HV_POINTER_FIELD, tso->words + offsets[i] / 8, 1);
}

static enum hv_decode_status visit_transaction(const struct hv_layout *layout,
                                               const uint64_t *payload, struct visitor visitor)
{
    if (payload[1] > TREC_CHUNK_ENTRIES)
        return HV_DECODE_MALFORMED;
    visit_slots(visitor, HV_POINTER_FIELD, payload, 1);
    for (uint64_t i = 0; i < payload[1]; i++) /* The TVar, its expected value and its new one. */
        visit_slots(visitor, HV_POINTER_FIELD, payload + 2 + i * layout->trec_entry_words, 3);
    return HV_DECODE_OK;
}

enum hv_decode_status hv_closure_visit_pointers_slow(struct hv_reader *reader,
                                                     const struct hv_closure *closure,
                                                     hv_pointers_fn *visit, void *data)
{
    const struct hv_info_record *record = &closure->info->record;
    const uint64_t *payload = hv_closure_get_payload(closure);
    struct visitor visitor = {visit, data};
    switch (record->type) {
    case HV_FUN_STATIC: /* A static function can store its SRT as its payload. */
        visit_slots(visitor, HV_POINTER_SRT, payload, record->ptrs);
        [[fallthrough]];
    case HV_THUNK_STATIC:
        visit_slots(visitor, HV_POINTER_SRT, &record->srt, record->srt != 0);
        break;
    case HV_THUNK_SELECTOR:
        visit_slots(visitor, HV_POINTER_FIELD,
                    &(uint64_t){hv_selector_thunk_get_referent(reader, closure)}, 1);
        break;
    case HV_BCO:
        visit_slots(visitor, HV_POINTER_FIELD, payload, 3);
        break;
    case HV_PAP:
    case HV_AP:
        return visit_application(reader, closure, visitor);
    case HV_AP_STACK:
        visit_slots(visitor, HV_POINTER_FIELD, payload + 1, 1);
        return visit_frames(reader, closure, visitor);
    case HV_STACK:
    case HV_CONTINUATION:
        return visit_frames(reader, closure, visitor);
    case HV_WEAK:
        visit_slots(visitor, HV_POINTER_WEAK_VALUE, payload + HV_WEAK_C_FINALIZERS, 1);
        visit_slots(visitor, HV_POINTER_WEAK_KEY, payload + HV_WEAK_KEY, 1);
        visit_slots(visitor, HV_POINTER_WEAK_VALUE, payload + HV_WEAK_VALUE,
                    HV_WEAK_LINK - HV_WEAK_VALUE);
        break;
    case HV_TSO:
        visit_thread(reader, closure, visitor);
        break;
    case HV_TREC_CHUNK:
        return visit_transaction(&reader->program->layout, payload, visitor);
    default:
        if (closure->info->class == HV_CLASS_ARRAY)
            visit_slots(visitor, HV_POINTER_FIELD, hv_closure_get_body(closure).words,
                        get_array_word_limit(reader, closure));
    }
    return HV_DECODE_OK;
}

enum hv_decode_status hv_closure_visit_stored_pointers(struct hv_reader *reader,
                                                       const struct hv_closure *closure,
                                                       hv_pointers_fn *visit, void *data)
{
    if (closure->info->record.type != HV_THUNK_SELECTOR)
        return hv_closure_visit_pointers(reader, closure, visit, data);
    visit(data, HV_POINTER_FIELD, hv_closure_get_payload(closure), 1, nullptr);
    return HV_DECODE_OK;
}

hv_addr hv_closure_find_evaluator(struct hv_reader *reader, const struct hv_closure *closure)
{
    struct hv_closure owner;
    if (closure->info->record.type != HV_BLACKHOLE ||
        hv_closure_load(reader, hv_untag(hv_closure_get_payload(closure)[0]), &owner))
        return 0;
    if (owner.info->record.type == HV_BLOCKING_QUEUE) /* Link, black hole, owner, queue. */
        return hv_untag(hv_closure_get_payload(&owner)[2]);
    return owner.info->record.type == HV_TSO ? owner.addr : 0;
}

enum hv_decode_status hv_closure_load_past_indirections(struct hv_reader *reader, hv_addr addr,
                                                        struct hv_closure *out)
{
    /* Brent's algorithm detects a cycle, which only a corrupt heap has. */
    hv_addr checkpoint = 0;
    for (uint64_t step_count = 1;; step_count++) {
        enum hv_decode_status status = hv_closure_load(reader, addr, out);
        if (status || out->info->class != HV_CLASS_INDIRECTION ||
            hv_closure_find_evaluator(reader, out))
            return status;
        if (!(step_count & (step_count - 1)))
            checkpoint = addr;
        addr = hv_untag(hv_closure_get_payload(out)[0]);
        if (addr == checkpoint)
            return HV_DECODE_MALFORMED;
    }
}

enum hv_decode_status hv_closure_load_value(struct hv_reader *reader, hv_addr addr,
                                            struct hv_closure *out)
{
    enum hv_decode_status status = hv_closure_load_past_indirections(reader, addr, out);
    if (status || out->info->record.type != HV_THUNK_SELECTOR ||
        !reader->program->evaluates_selectors)
        return status;
    return hv_closure_load_past_indirections(reader, hv_selector_thunk_evaluate(reader, out), out);
}
