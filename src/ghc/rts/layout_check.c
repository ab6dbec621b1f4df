#include "ghc/rts/layout_check.h"

#include "ghc/rts/structure_check.h"

struct hv_error *hv_runtime_make_mismatch_error(const struct hv_runtime *runtime,
                                                const char *structure_name, bool is_persistent)
{
    const struct hv_source *source = runtime->program->source;
    g_autofree char *release = hv_build_format_version(&source->build);
    if (!is_persistent)
        return hv_error_new(HV_TORN, "its %s are not laid out as in GHC %s", structure_name,
                            release);
    return hv_error_new(HV_UNSUPPORTED,
                        "the %s of %s are not laid out as in GHC %s; a patched or specially "
                        "configured runtime cannot be read, nor a release that changed them",
                        structure_name, source->name, release);
}

struct hv_error *hv_layout_check_report_mismatch(struct hv_runtime *runtime,
                                                 const char *structure_name)
{
    constexpr unsigned MAX_MISMATCH_COUNT = 5;
    bool is_persistent = ++runtime->layout_check->mismatch_count >= MAX_MISMATCH_COUNT ||
                         !hv_source_has_capability(runtime->program->source, HV_CAP_LIVE_TARGET);
    return hv_runtime_make_mismatch_error(runtime, structure_name, is_persistent);
}

struct hv_error *hv_layout_check_run(struct hv_runtime *runtime, struct hv_reader *reader)
{
    struct hv_layout_check *check = runtime->layout_check;
    check->generation_count = 0;
    if (!hv_runtime_is_between_collections(runtime))
        return check->mismatch_count ? hv_error_new(HV_TORN, "it is in the runtime's own code")
                                     : nullptr;
    if (!check->has_valid_structures) {
        const char *structure_name = hv_runtime_find_invalid_structure(runtime, reader);
        if (structure_name)
            return hv_layout_check_report_mismatch(runtime, structure_name);
        check->has_valid_structures = true;
        check->mismatch_count = 0;
    }
    /* The non-moving collector changes the oldest generation concurrently. */
    unsigned count =
        MIN(runtime->generations->len - runtime->is_nonmoving, G_N_ELEMENTS(check->generations));
    for (unsigned number = 0; number < count; number++)
        if (!hv_generation_read_counts(runtime, number, &check->generations[number]))
            return hv_layout_check_report_mismatch(runtime, "generations");
    check->generation_count = count;
    return nullptr;
}
