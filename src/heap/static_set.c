#include "heap/static_set.h"

#include "base/binary_search.h"

constexpr size_t ZONE_BYTES = 1 << 20;
constexpr size_t BYTES_PER_WORD = 64 * 8; /* The memory that one word of `bits` covers. */
constexpr size_t ZONE_WORDS = ZONE_BYTES / BYTES_PER_WORD;

struct hv_static_set_zone {
    uint64_t number; /* Its address, in zones. */
    uint64_t bits[ZONE_WORDS];
    uint32_t ranks[ZONE_WORDS];
};

struct entry {
    uint64_t number;
    struct hv_static_set_zone *zone;
};

struct hv_static_set {
    GMutex lock;
    GArray *entries; /* Sorted. */
};

struct hv_static_set *hv_static_set_new(void)
{
    struct hv_static_set *statics = g_new0(struct hv_static_set, 1);
    g_mutex_init(&statics->lock);
    statics->entries = g_array_new(false, false, sizeof(struct entry));
    return statics;
}

void hv_static_set_free(struct hv_static_set *statics)
{
    if (!statics)
        return;
    HV_EACH (struct entry, entry, statics->entries)
        g_free(entry->zone);
    g_array_unref(statics->entries);
    g_mutex_clear(&statics->lock);
    g_free(statics);
}

static struct hv_static_set_zone *find_zone(const struct hv_static_set *statics, uint64_t number)
{
    size_t rank = hv_find_upper_bound(statics->entries, number);
    const struct entry *entry =
        rank ? &g_array_index(statics->entries, struct entry, rank - 1) : nullptr;
    return entry && entry->number == number ? entry->zone : nullptr;
}

static struct hv_static_set_zone *ensure_zone(struct hv_static_set *statics, uint64_t number)
{
    HV_LOCK(&statics->lock);
    struct entry entry = {number, find_zone(statics, number)};
    if (!entry.zone) {
        entry.zone = g_new0(struct hv_static_set_zone, 1);
        entry.zone->number = number;
        g_array_insert_val(statics->entries, hv_find_upper_bound(statics->entries, number), entry);
    }
    return entry.zone;
}

static size_t get_word_index(hv_addr addr)
{
    return addr / BYTES_PER_WORD % ZONE_WORDS;
}

static uint64_t get_bit_mask(hv_addr addr)
{
    return UINT64_C(1) << addr / 8 % 64;
}

bool hv_static_set_add(struct hv_static_set *statics, struct hv_static_set_cache *cache,
                       hv_addr addr)
{
    uint64_t number = addr / ZONE_BYTES;
    struct hv_static_set_zone **zone = &cache->zones[number % G_N_ELEMENTS(cache->zones)];
    if (!*zone || (*zone)->number != number)
        *zone = ensure_zone(statics, number);
    uint64_t *word = &(*zone)->bits[get_word_index(addr)];
    return !(__atomic_fetch_or(word, get_bit_mask(addr), __ATOMIC_RELAXED) & get_bit_mask(addr));
}

GArray *hv_static_set_finalize(struct hv_static_set *statics)
{
    GArray *addrs = g_array_new(false, false, sizeof(hv_addr));
    HV_EACH (struct entry, entry, statics->entries) {
        for (size_t word = 0; word < ZONE_WORDS; word++) {
            entry->zone->ranks[word] = addrs->len;
            for (uint64_t bits = entry->zone->bits[word]; bits; bits &= bits - 1) {
                hv_addr addr = entry->number * ZONE_BYTES + word * BYTES_PER_WORD +
                               8 * (uint64_t)__builtin_ctzll(bits);
                g_array_append_val(addrs, addr);
            }
        }
    }
    return addrs;
}

bool hv_static_set_find(const struct hv_static_set *statics, hv_addr addr, uint32_t *out)
{
    const struct hv_static_set_zone *zone = find_zone(statics, addr / ZONE_BYTES);
    uint64_t bits = zone && addr % 8 == 0 ? zone->bits[get_word_index(addr)] : 0;
    if (bits & get_bit_mask(addr))
        *out = zone->ranks[get_word_index(addr)] +
               __builtin_popcountll(bits & (get_bit_mask(addr) - 1));
    return bits & get_bit_mask(addr);
}
