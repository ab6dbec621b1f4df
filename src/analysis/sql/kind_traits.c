#include "analysis/sql/kind_traits.h"

static void add_info(struct hv_kind_traits *traits, const struct hv_info *info)
{
    traits->has_type[info->record.type] = true;
    if (traits->only_type != info->record.type)
        traits->only_type = HV_ANY_TYPE;
    if (traits->size_words != info->size_words)
        traits->size_words = 0;
}

struct hv_kind_traits *hv_kind_traits_new(const struct hv_kinds *kinds)
{
    struct hv_kind_traits *traits = g_new(struct hv_kind_traits, kinds->count);
    for (uint32_t kind = 0; kind < kinds->count; kind++) {
        const struct hv_info *info = kinds->kinds[kind].info;
        traits[kind] =
            (struct hv_kind_traits){.only_type = info->record.type, .size_words = info->size_words};
    }
    const GPtrArray *infos = kinds->program->infos;
    for (uint32_t index = 0; index < kinds->info_count; index++)
        if (kinds->by_info[index] != HV_NO_KIND)
            add_info(&traits[kinds->by_info[index]], infos->pdata[index]);
    for (size_t i = 0; i < kinds->by_site->capacity; i++) {
        const struct hv_counter_entry *site = &kinds->by_site->entries[i];
        if (site->counter.count)
            add_info(&traits[site->counter.example], infos->pdata[site->first]);
    }
    return traits;
}
