#include "ghc/rts/globals.h"

#include "ghc/closure/info_table.h"

/* The runtime is linked after the program's own code, so its variables are near the end of .bss. */
constexpr uint64_t MAX_SCANNED_BYTES = 8 << 20;

struct scan {
    struct hv_reader *reader;
    struct hv_memory *memory;
    hv_addr next, end;
    hv_addr addr;   /* Of the variable. */
    uint64_t value; /* Never 0. */
};

static struct scan begin_scan(struct hv_reader *reader)
{
    struct hv_extent bss = reader->program->runtime_bss;
    hv_addr start =
        bss.end - bss.start > MAX_SCANNED_BYTES ? bss.end - MAX_SCANNED_BYTES : bss.start;
    return (struct scan){reader, reader->program->source->memory, hv_untag(start + 7), bss.end};
}

static bool advance_scan(struct scan *scan)
{
    while (scan->next + 8 <= scan->end) {
        size_t size_bytes =
            MIN(HV_PAGE_BYTES - scan->next % HV_PAGE_BYTES, hv_untag(scan->end - scan->next));
        const uint64_t *words = hv_memory_get_bytes(scan->memory, scan->next, size_bytes);
        size_t skipped_words = words ? 0 : size_bytes / 8;
        while (skipped_words < size_bytes / 8 && !words[skipped_words])
            skipped_words++;
        scan->addr = scan->next += 8 * skipped_words;
        if (skipped_words < size_bytes / 8) {
            scan->value = words[skipped_words];
            scan->next += 8;
            return true;
        }
    }
    return false;
}

/* Whether `addr` could have come from malloc. */
static bool is_c_memory(const struct hv_memory *memory, hv_addr addr)
{
    const struct hv_region *region = hv_memory_find_region(memory, addr);
    return addr % 8 == 0 && region && region != memory->heap && region->flags & HV_REGION_WRITE;
}

/* Whether the word at `addr` points to code. A static closure in a table is checked no further, so
 * that one unusual closure cannot hide the rest. */
static bool points_to_code(struct hv_memory *memory, hv_addr addr)
{
    uint64_t word;
    const struct hv_region *code =
        hv_memory_read_word(memory, addr, &word) ? hv_memory_find_region(memory, word) : nullptr;
    return code && code->flags & HV_REGION_EXECUTE;
}

static bool is_closure(struct hv_reader *reader, uint64_t pointer)
{
    struct hv_closure closure;
    return !hv_closure_load(reader, hv_untag(pointer), &closure);
}

/* rts/StablePtr.c. The table has 64 entries times a power of two. Each is a closure or a link in
 * the free list, whose end is the only null entry; the first few are static closures that the
 * runtime registers at startup. Before 9.6, freeing a null StablePtr frees entry 0. The table can
 * span two mappings, as malloc's memory does after a fork. */
static uint64_t count_stable_table_entries(struct hv_reader *reader, hv_addr table)
{
    constexpr uint64_t INITIAL_ENTRY_COUNT = 64;
    constexpr uint64_t STATIC_ENTRY_COUNT = 4;
    struct hv_memory *memory = reader->program->source->memory;
    uint64_t entry_count = 0, null_count = 0, highest_link = 0;
    for (uint64_t i = 1, entry; hv_memory_read_word(memory, table + 8 * i, &entry); i++) {
        bool in_heap = hv_reader_is_in_heap(reader, entry);
        if (i <= STATIC_ENTRY_COUNT && (in_heap || !is_closure(reader, entry)))
            break;
        if (!entry && ++null_count > 1)
            break;
        if (entry && !in_heap && !points_to_code(memory, hv_untag(entry))) {
            if (entry < table || !is_c_memory(memory, entry))
                break;
            highest_link = MAX(highest_link, (entry - table) / 8);
        }
        if (i + 1 >= INITIAL_ENTRY_COUNT && !(i & (i + 1)) && highest_link <= i)
            entry_count = i + 1;
    }
    return entry_count;
}

bool hv_globals_read_stable_pointers(struct hv_reader *reader, GArray *roots)
{
    /* Older, smaller tables remain allocated until the next collection. */
    hv_addr table = 0;
    uint64_t entry_count = 0;
    struct scan scan = begin_scan(reader);
    while (advance_scan(&scan)) {
        bool is_candidate = scan.value != table && is_c_memory(scan.memory, scan.value);
        uint64_t candidate_count =
            is_candidate ? count_stable_table_entries(reader, scan.value) : 0;
        if (candidate_count > entry_count) {
            table = scan.value;
            entry_count = candidate_count;
        }
    }
    for (uint64_t i = 0, entry;
         i < entry_count && hv_memory_read_word(scan.memory, table + 8 * i, &entry); i++) {
        struct hv_root root = {HV_ROOT_STABLE, hv_untag(entry),
                               i + reader->program->layout.stable_ptr_base};
        if (entry && entry - table >= entry_count * 8)
            g_array_append_val(roots, root);
    }
    return entry_count;
}

/* rts/sm/Storage.c: dyn_caf_list and revertible_caf_list run through each CAF's static link, with
 * both low bits set, and end in those bits alone. */
static void add_caf_list(struct hv_reader *reader, uint64_t link, GHashTable *seen, GArray *roots)
{
    constexpr uint64_t ON_LIST = 3;
    unsigned previous_count = roots->len;
    struct hv_closure caf;
    while (link % 8 == ON_LIST && link != ON_LIST && !hv_reader_is_in_heap(reader, link) &&
           !hv_closure_load(reader, hv_untag(link), &caf) &&
           caf.info->record.type == HV_IND_STATIC && g_hash_table_add(seen, (void *)link)) {
        g_array_append_vals(roots, &(struct hv_root){HV_ROOT_CAF, caf.addr}, 1);
        link = hv_closure_get_payload(&caf)[1];
    }
    if (link != ON_LIST && !g_hash_table_contains(seen, (void *)link))
        g_array_set_size(roots, previous_count);
}

void hv_globals_read_retained_cafs(struct hv_reader *reader, GArray *roots)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    for (struct scan scan = begin_scan(reader); advance_scan(&scan);)
        add_caf_list(reader, scan.value, seen, roots);
}

/* A capability starts with the info pointer of an eager black hole, and then the collector's entry
 * points (StgFunTable in stg/Regs.h). */
static bool is_capability(struct hv_reader *reader, hv_addr addr, uint32_t number)
{
    struct hv_memory *memory = reader->program->source->memory;
    uint64_t first, stored_number;
    if (!is_c_memory(memory, addr) || !hv_memory_read_word(memory, addr, &first))
        return false;
    return hv_info_read_type(reader->program, first) == HV_BLACKHOLE &&
           points_to_code(memory, addr + 8) &&
           hv_memory_read_word(memory, addr + reader->program->layout.capability.number,
                               &stored_number) &&
           (uint32_t)stored_number == number;
}

/* Other variables also point to the first few, so each array only extends the list found so far. */
static void try_capability_array(struct hv_reader *reader, hv_addr array, GArray *capabilities)
{
    struct hv_memory *memory = reader->program->source->memory;
    unsigned count = 0;
    for (uint64_t entry; hv_memory_read_word(memory, array + 8 * (uint64_t)count, &entry) &&
                         is_capability(reader, entry, count);
         count++)
        if (count == capabilities->len)
            g_array_append_val(capabilities, entry);
}

/* `capabilities` is an array in some releases (9.6, 9.8, 9.10.1, 9.12), and points to one in the
 * others, so both are tried. */
void hv_globals_find_capabilities(struct hv_reader *reader, GArray *capabilities)
{
    g_array_set_size(capabilities, 0);
    for (struct scan scan = begin_scan(reader); advance_scan(&scan);) {
        if (!is_c_memory(scan.memory, scan.value))
            continue;
        try_capability_array(reader, scan.addr, capabilities);
        try_capability_array(reader, scan.value, capabilities);
    }
}
