#include "ghc/rts/segments.h"

#include "ghc/closure/info_table.h"

/* struct NonmovingSegment. It ends in a mark byte for each slot, and the slots follow those. */
constexpr unsigned NEXT_FREE_OFFSET = 16;
constexpr unsigned MARKS_OFFSET = 18;
constexpr unsigned HEADER_BYTES = 24;

constexpr unsigned MIN_SLOT_BYTES = 8;

static bool is_release_at_least(const struct hv_build *build, unsigned version, unsigned patch)
{
    return build->version > version || (build->version == version && build->patch >= patch);
}

/* From 9.2.4, a -debug runtime stores the segment's state before the marks. */
static unsigned get_marks_offset(const struct hv_build *build)
{
    return build->ways & HV_WAY_DEBUG && is_release_at_least(build, 902, 4) ? HEADER_BYTES
                                                                            : MARKS_OFFSET;
}

/* Adds a class for each power of two from `slot_bytes` that is smaller than a segment, and returns
 * the index after the last. */
static unsigned add_sparse_classes(struct hv_size_classes *classes, unsigned index,
                                   unsigned slot_bytes)
{
    for (; slot_bytes < HV_SEGMENT_BYTES && index < HV_SIZE_CLASS_COUNT; slot_bytes *= 2)
        classes->slot_bytes[index++] = slot_bytes;
    return index;
}

unsigned hv_segments_count_size_classes(const GArray *groups)
{
    unsigned class_count = 0;
    HV_EACH (const struct hv_block_group, group, groups)
        if (hv_block_group_is_segment(group))
            class_count = MAX(class_count, hv_segment_get_size_class(group) + 1);
    return class_count;
}

/* Before 9.8.3, a class is the logarithm of its slot size. Later, the first classes are dense, one
 * for each number of words, and +RTS --nonmoving-dense-allocator-count sets how many
 * (nonmovingInitAllocators). That follows from the number of classes, since a capability always
 * has a segment of each. Two settings that give the same number give the same sizes. */
struct hv_size_classes hv_segments_compute_size_classes(const struct hv_program *program)
{
    struct hv_size_classes classes = {};
    if (!is_release_at_least(&program->source->build, 908, 3)) {
        add_sparse_classes(&classes, g_bit_nth_lsf(MIN_SLOT_BYTES, -1), MIN_SLOT_BYTES);
        return classes;
    }
    unsigned class_count = hv_segments_count_size_classes(program->capture->groups);
    for (unsigned index = 0; index < class_count; index++) {
        unsigned slot_bytes = classes.slot_bytes[index] = MIN_SLOT_BYTES * (index + 1);
        if (add_sparse_classes(&classes, index + 1, 1u << g_bit_storage(slot_bytes)) >= class_count)
            break;
    }
    return classes;
}

/* The slot size of the smallest class that fits `size_bytes`; 0 if none does. */
static unsigned find_slot_bytes(const struct hv_size_classes *classes, unsigned size_bytes)
{
    for (unsigned index = 0; index < HV_SIZE_CLASS_COUNT; index++)
        if (classes->slot_bytes[index] >= size_bytes)
            return classes->slot_bytes[index];
    return 0;
}

struct segment {
    const uint8_t *bytes, *marks;
    uint16_t next_free;
    unsigned slot_count, first_slot_offset;
};

/* False if the source lacks the segment. */
static bool load_segment(const struct hv_source *source, hv_addr addr, unsigned slot_bytes,
                         struct segment *out)
{
    out->bytes = hv_memory_get_bytes(source->memory, addr, HV_SEGMENT_BYTES);
    if (!out->bytes)
        return false;
    out->marks = out->bytes + get_marks_offset(&source->build);
    memcpy(&out->next_free, out->bytes + NEXT_FREE_OFFSET, sizeof out->next_free);
    out->slot_count = (HV_SEGMENT_BYTES - HEADER_BYTES) / (slot_bytes + 1);
    out->first_slot_offset = (HEADER_BYTES + out->slot_count + 7) / 8 * 8;
    return true;
}

/* A slot is allocated if it precedes `next_free`, or is marked. A concurrent sweep clears only the
 * marks of dead slots, so a live one passes this test at every stage of it. */
static bool is_slot_allocated(const struct segment *segment, unsigned index)
{
    return index < segment->next_free || segment->marks[index];
}

bool hv_segments_is_free_space(const struct hv_program *program, hv_addr addr)
{
    const struct hv_block_group *group = hv_block_groups_find(program->capture->groups, addr);
    if (!group || !hv_block_group_is_segment(group))
        return false;
    struct hv_size_classes classes = hv_segments_compute_size_classes(program);
    unsigned slot_bytes = classes.slot_bytes[hv_segment_get_size_class(group)];
    struct segment segment;
    if (!slot_bytes || !load_segment(program->source, group->start, slot_bytes, &segment))
        return false;
    uint64_t index = (addr - group->start - segment.first_slot_offset) / slot_bytes;
    return index >= segment.slot_count || !is_slot_allocated(&segment, index);
}

struct closure_search {
    struct hv_program *program;
    enum hv_type type;
    unsigned slot_bytes;
    GArray *addresses;
};

static void search_segment(const struct closure_search *search, hv_addr addr)
{
    struct segment segment;
    if (!load_segment(search->program->source, addr, search->slot_bytes, &segment))
        return;
    uint64_t previous_info = 0;
    bool is_match = false;
    for (unsigned i = 0; i < segment.slot_count; i++) {
        if (!is_slot_allocated(&segment, i))
            continue;
        unsigned offset = segment.first_slot_offset + i * search->slot_bytes;
        uint64_t info;
        memcpy(&info, segment.bytes + offset, sizeof info);
        if (info != previous_info)
            is_match = hv_info_read_type(search->program, info) == search->type;
        previous_info = info;
        if (is_match)
            g_array_append_vals(search->addresses, &(hv_addr){addr + offset}, 1);
    }
}

GArray *hv_segments_find_closures(struct hv_reader *reader, enum hv_type type, unsigned size_bytes)
{
    struct hv_size_classes classes = hv_segments_compute_size_classes(reader->program);
    struct closure_search search = {reader->program, type, find_slot_bytes(&classes, size_bytes),
                                    g_array_new(false, false, sizeof(hv_addr))};
    HV_EACH (const struct hv_block_group, group, reader->program->capture->groups)
        if (hv_block_group_is_segment(group) && search.slot_bytes &&
            classes.slot_bytes[hv_segment_get_size_class(group)] == search.slot_bytes)
            search_segment(&search, group->start);
    return search.addresses;
}
