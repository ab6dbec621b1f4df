/* The layouts of every supported release.
 *
 * Those in layouts/ are generated from installed compilers. Each other release is one of those plus
 * the changes in GHC's source at its release tag. A patch release can change a layout. */
#include "ghc/layout.h"

static const struct hv_layout GHC_8_10_7 = {
#include "ghc/layouts/8.10.7.inc"
};
static const struct hv_layout GHC_9_0_2 = {
#include "ghc/layouts/9.0.2.inc"
};
static const struct hv_layout GHC_9_6_6 = {
#include "ghc/layouts/9.6.6.inc"
};
static const struct hv_layout GHC_9_10_3 = {
#include "ghc/layouts/9.10.3.inc"
};

enum change : unsigned {
    TOP_BOUND = 1,    /* WSDeque has `topBound` before `elements` (rts/WSDeque.h). */
    PINNED_EMPTY = 2, /* Capability gains `pinned_object_empty` (rts/Capability.h). */
    SEGMENTS = 4,     /* Capability gains `current_segments`. */
    NO_SEGMENTS = 8,  /* Capability lacks `current_segments`. */
    ANNOTATIONS = 16, /* There is an ANN_FRAME (rts/storage/ClosureTypes.h). */
    TUPLE_SPILL = 32, /* StgTSO gains `ctoi_tuple_spill_words` (rts/storage/TSO.h). */
};

/* A row applies from its patch level until the next row of the same version. */
static const struct release {
    unsigned version, patch;
    const struct hv_layout *base;
    unsigned changes;
} releases[] = {
    {810, 1, &GHC_8_10_7, TOP_BOUND},
    {810, 3, &GHC_8_10_7},
    {900, 1, &GHC_9_0_2},
    {902, 1, &GHC_9_0_2, PINNED_EMPTY},
    {902, 6, &GHC_9_0_2, PINNED_EMPTY | SEGMENTS},
    {904, 1, &GHC_9_0_2, PINNED_EMPTY},
    {904, 5, &GHC_9_0_2, PINNED_EMPTY | SEGMENTS},
    {906, 1, &GHC_9_6_6, NO_SEGMENTS},
    {906, 2, &GHC_9_6_6},
    {908, 1, &GHC_9_6_6},
    {910, 1, &GHC_9_10_3},
    {912, 1, &GHC_9_10_3},
    {914, 1, &GHC_9_10_3, ANNOTATIONS},
    {914, 2, &GHC_9_10_3, ANNOTATIONS | TUPLE_SPILL},
    {1000, 1, &GHC_9_10_3, ANNOTATIONS | TUPLE_SPILL},
};

/* Leaves the offset 0 of an absent field unchanged. */
static void shift_offset(unsigned *offset, int delta_bytes)
{
    if (*offset)
        *offset += delta_bytes;
}

static void shift_after_pinned_block(struct hv_layout *layout, int delta_bytes)
{
    shift_offset(&layout->capability.weak_pointers, delta_bytes);
    shift_offset(&layout->capability.inbox, delta_bytes);
    shift_offset(&layout->capability.sparks, delta_bytes);
}

static void shift_from_pinned_block(struct hv_layout *layout, int delta_bytes)
{
    shift_offset(&layout->capability.pinned_block, delta_bytes);
    shift_after_pinned_block(layout, delta_bytes);
}

static void apply_changes(struct hv_layout *layout, unsigned changes)
{
    layout->spark_elements = changes & TOP_BOUND ? 40 : 32; /* rts/WSDeque.h is not installed. */
    if (changes & PINNED_EMPTY)
        shift_after_pinned_block(layout, 8);
    if (changes & SEGMENTS)
        shift_from_pinned_block(layout, 8);
    if (changes & NO_SEGMENTS)
        shift_from_pinned_block(layout, -8);
    if (changes & ANNOTATIONS)
        layout->type_count = HV_ANN_FRAME + 1;
    if (changes & TUPLE_SPILL)
        layout->tso.size += 8; /* It follows every field that is read. */
}

/* The size of the lock between a generation's counters and its collector's fields depends on the
 * way. */
static void resize_generation_lock(struct hv_layout *layout, unsigned old_blocks)
{
    int delta_bytes = (int)old_blocks - (int)layout->generation.old_blocks;
    shift_offset(&layout->generation.old_blocks, delta_bytes);
    shift_offset(&layout->generation.old_threads, delta_bytes);
    shift_offset(&layout->generation.size, delta_bytes);
}

/* The tables were generated with a mutex of 40 bytes. Only a capability's lock is one. */
static void resize_mutex(struct hv_layout *layout, unsigned mutex_bytes)
{
    int delta_bytes = (int)mutex_bytes - 40;
    shift_offset(&layout->capability.inbox, delta_bytes);
    shift_offset(&layout->capability.sparks, delta_bytes);
}

static void make_unthreaded(struct hv_layout *layout)
{
    layout->trec_entry_words--; /* No `num_updates`. */
    layout->capability.inbox = 0;
    layout->capability.sparks = 0;
    resize_generation_lock(layout, 152); /* There is no lock. */
}

static void make_profiled(struct hv_layout *layout)
{
    constexpr int HEADER_BYTES = 16; /* StgProfHeader */
    constexpr int TSO_BYTES = 8;     /* StgTSOProfInfo */
    unsigned *const after_header[] = {
        &layout->tso.link,      &layout->tso.global_link, &layout->tso.stack,
        &layout->tso.what_next, &layout->tso.block_info,  &layout->tso.why_blocked,
        &layout->tso.id,        &layout->tso.capability,  &layout->tso.trec,
        &layout->tso.label,     &layout->tso.queues,      &layout->tso.blocked_exceptions,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(after_header); i++)
        shift_offset(after_header[i], HEADER_BYTES);
    layout->tso.size += HEADER_BYTES + TSO_BYTES;
    layout->header_words += HEADER_BYTES / 8;
    layout->info_table_bytes += 16; /* StgProfInfo */
}

char *hv_build_format_version(const struct hv_build *build)
{
    return g_strdup_printf("%u.%u.%u", build->version / 100, build->version % 100, build->patch);
}

struct hv_error *hv_layout_select(const struct hv_build *build, struct hv_layout *out)
{
    const struct release *release = nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++)
        if (releases[i].version == build->version && releases[i].patch <= build->patch)
            release = &releases[i];
    if (!release) {
        g_autofree char *name = hv_build_format_version(build);
        return hv_error_new(
            HV_UNSUPPORTED,
            "GHC %s is not supported; build the program with a release from 8.10 to 10.0", name);
    }
    unsigned unknown_ways =
        build->ways & ~(HV_WAY_THREADED | HV_WAY_PROFILED | HV_WAY_DYNAMIC | HV_WAY_DEBUG);
    if (unknown_ways)
        return hv_error_new(HV_UNSUPPORTED, "the runtime way %#x is not supported", unknown_ways);

    *out = *release->base;
    out->stable_ptr_base = build->version >= 906; /* Note [NULL StgStablePtr], rts/StablePtr.c */
    apply_changes(out, release->changes);
    if (build->mutex_bytes)
        resize_mutex(out, build->mutex_bytes);
    if (!(build->ways & HV_WAY_THREADED))
        make_unthreaded(out);
    else if (build->ways & HV_WAY_DEBUG)
        resize_generation_lock(out, 304); /* It has spin counters, as in every way before 9.6. */
    if (build->ways & HV_WAY_PROFILED)
        make_profiled(out);
    return nullptr;
}
