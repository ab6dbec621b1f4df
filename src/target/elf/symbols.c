/* Symbol tables, one for each module, indexed by address in a single pass.
 *
 * A large program has a million symbols, of which a command looks up a few hundred. So they are
 * never sorted: they are chained into buckets, each of which covers a range of addresses. */
#include "target/elf/symbols.h"

#include "base/limits.h"
#include "target/elf/debug_file.h"

#include <gelf.h>

struct table {
    struct hv_module *module; /* nullptr if its file cannot be read. */
    Elf *debug_file;          /* Or nullptr. */
    struct hv_dwarf *dwarf;   /* Opened on first use. */
    const Elf64_Sym *entries;
    uint32_t entry_count;
    size_t name_section_index;

    /* Built on first use. The chains link entry indices, and end at the null symbol, 0. */
    uint32_t *buckets, *next;
    uint64_t min_address, bucket_bytes;
};

struct hv_symbols {
    struct hv_source *source;
    GHashTable *tables; /* By the module's path. */
    GMutex lock;
};

static void free_table(void *data)
{
    struct table *table = data;
    hv_dwarf_close(table->dwarf);
    elf_end(table->debug_file);
    hv_module_close(table->module);
    g_free(table->buckets);
    g_free(table->next);
    g_free(table);
}

struct hv_symbols *hv_symbols_new(struct hv_source *source)
{
    struct hv_symbols *symbols = g_new0(struct hv_symbols, 1);
    symbols->source = source;
    symbols->tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_table);
    g_mutex_init(&symbols->lock);
    return symbols;
}

void hv_symbols_free(struct hv_symbols *symbols)
{
    if (!symbols)
        return;
    g_hash_table_unref(symbols->tables);
    g_mutex_clear(&symbols->lock);
    g_free(symbols);
}

static Elf *get_symbol_file(const struct table *table)
{
    return table->debug_file ? table->debug_file : table->module->elf;
}

static bool load_entries(struct table *table, Elf64_Word type)
{
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(get_symbol_file(table), section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        const Elf_Data *data = elf_getdata(section, nullptr);
        if (!data || !data->d_buf || data->d_type != ELF_T_SYM)
            return false;
        table->entries = data->d_buf;
        table->entry_count = MIN(data->d_size / sizeof(Elf64_Sym), UINT32_MAX);
        table->name_section_index = header.sh_link;
        return true;
    }
    return false;
}

/* A C library's debug file can be slow to decompress, and names no closure. */
static bool may_be_haskell(const char *path)
{
    const char *name = strrchr(path, '/');
    return !strstr(name, ".so") || g_str_has_prefix(name, "/libHS");
}

static struct table *get_module_table(struct hv_symbols *symbols, const struct hv_region *code)
{
    struct table *table = g_hash_table_lookup(symbols->tables, code->path);
    if (table)
        return table;
    table = g_new0(struct table, 1);
    table->module = hv_module_open(symbols->source, code);
    if (table->module && !load_entries(table, SHT_SYMTAB)) {
        if (may_be_haskell(code->path))
            table->debug_file = hv_debug_file_open(table->module, code->path);
        if (!load_entries(table, SHT_SYMTAB))
            g_clear_pointer(&table->debug_file, elf_end);
        if (!table->entry_count)
            load_entries(table, SHT_DYNSYM);
    }
    g_hash_table_insert(symbols->tables, g_strdup(code->path), table);
    return table;
}

/* Returns the table of the readable module that contains `addr`, or nullptr. */
static struct table *find_table(struct hv_symbols *symbols, hv_addr addr)
{
    const struct hv_memory *memory = symbols->source->memory;
    const struct hv_region *region = hv_memory_find_region(memory, addr);
    if (!region || !region->path)
        return nullptr;
    struct table *table = g_hash_table_lookup(symbols->tables, region->path);
    for (guint i = 0; !table && i < memory->regions->len; i++) {
        const struct hv_region *code = memory->regions->pdata[i];
        if (hv_region_is_module(code) && g_str_equal(code->path, region->path))
            table = get_module_table(symbols, code);
    }
    return table && table->module ? table : nullptr;
}

static bool has_address(const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    return entry->st_name && entry->st_value && entry->st_shndx != SHN_UNDEF &&
           entry->st_shndx != SHN_ABS && type != STT_SECTION && type != STT_TLS;
}

static uint32_t get_bucket_index(const struct table *table, uint64_t value)
{
    uint64_t bucket = (MAX(value, table->min_address) - table->min_address) / table->bucket_bytes;
    return MIN(bucket, table->entry_count - 1);
}

static void index_entries(struct table *table)
{
    uint64_t max_address = 0;
    table->min_address = UINT64_MAX;
    for (uint32_t i = 1; i < table->entry_count; i++) {
        if (has_address(&table->entries[i])) {
            table->min_address = MIN(table->min_address, table->entries[i].st_value);
            max_address = MAX(max_address, table->entries[i].st_value);
        }
    }
    table->bucket_bytes = MAX((max_address - table->min_address) / table->entry_count, 1);
    table->buckets = g_new0(uint32_t, table->entry_count);
    table->next = g_new(uint32_t, table->entry_count);
    for (uint32_t i = 1; i < table->entry_count; i++) {
        if (has_address(&table->entries[i])) {
            uint32_t *bucket = &table->buckets[get_bucket_index(table, table->entries[i].st_value)];
            table->next[i] = *bucket;
            *bucket = i;
        }
    }
}

static struct hv_symbol make_symbol(const struct table *table, const Elf64_Sym *entry)
{
    return (struct hv_symbol){
        elf_strptr(get_symbol_file(table), table->name_section_index, entry->st_name),
        table->module->bias + entry->st_value, entry->st_size};
}

enum direction { AT_OR_BEFORE = -1, AFTER = 1 };

/* Among symbols at one address, one with a size takes precedence over a label. */
static bool is_nearer(const Elf64_Sym *entry, const Elf64_Sym *best, enum direction direction)
{
    if (entry->st_value == best->st_value)
        return entry->st_size > best->st_size;
    return (entry->st_value < best->st_value) == (direction == AFTER);
}

/* On AArch64, the labels "$x" and "$d" mark where instructions and data begin, and name nothing. */
static bool is_mapping_symbol(const struct table *table, const Elf64_Sym *entry)
{
    const char *name = entry->st_size ? nullptr : make_symbol(table, entry).name;
    return name && name[0] == '$';
}

static struct hv_symbol find_nearest(struct hv_symbols *symbols, hv_addr addr,
                                     enum direction direction)
{
    HV_LOCK(&symbols->lock);
    struct table *table = find_table(symbols, addr);
    if (!table || !table->entry_count)
        return (struct hv_symbol){};
    if (!table->buckets)
        index_entries(table);
    uint64_t value = addr - table->module->bias;
    const Elf64_Sym *best = nullptr;
    for (int64_t bucket = get_bucket_index(table, value);
         !best && bucket >= 0 && bucket < table->entry_count; bucket += direction) {
        for (uint32_t i = table->buckets[bucket]; i; i = table->next[i]) {
            const Elf64_Sym *entry = &table->entries[i];
            if ((entry->st_value > value) == (direction == AFTER) &&
                (!best || is_nearer(entry, best, direction)) && !is_mapping_symbol(table, entry))
                best = entry;
        }
    }
    return best ? make_symbol(table, best) : (struct hv_symbol){};
}

struct hv_symbol hv_symbols_find_at(struct hv_symbols *symbols, hv_addr addr)
{
    struct hv_symbol symbol = find_nearest(symbols, addr, AT_OR_BEFORE);
    return addr - symbol.addr < MAX(symbol.size_bytes, 1) ? symbol : (struct hv_symbol){};
}

struct hv_symbol hv_symbols_find_next(struct hv_symbols *symbols, hv_addr addr)
{
    return find_nearest(symbols, addr, AFTER);
}

const struct hv_module *hv_symbols_find_module(struct hv_symbols *symbols, hv_addr addr)
{
    HV_LOCK(&symbols->lock);
    const struct table *table = find_table(symbols, addr);
    return table ? table->module : nullptr;
}

/* One search of the string table excludes most modules, and most entries of the others. */
static void collect_suffix_matches(const struct table *table, const char *suffix, GArray *matches)
{
    const Elf_Data *names =
        table->entry_count
            ? elf_getdata(elf_getscn(get_symbol_file(table), table->name_section_index), nullptr)
            : nullptr;
    if (!names || !names->d_buf)
        return;
    const char *start = names->d_buf, *end = start + names->d_size;
    size_t first = SIZE_MAX, last = 0;
    for (const char *match = start;
         (match = memmem(match, end - match, suffix, strlen(suffix) + 1)); match++) {
        last = match - start;
        first = MIN(first, last);
    }
    for (uint32_t i = 1; first <= last && i < table->entry_count; i++) {
        const Elf64_Sym *entry = &table->entries[i];
        if (entry->st_name > last || entry->st_name + (size_t)HV_MAX_NAME_BYTES < first ||
            !has_address(entry))
            continue;
        struct hv_symbol symbol = make_symbol(table, entry);
        if (symbol.name && g_str_has_suffix(symbol.name, suffix))
            g_array_append_val(matches, symbol);
    }
}

GArray *hv_symbols_find_by_suffix(struct hv_symbols *symbols, const char *suffix)
{
    HV_LOCK(&symbols->lock);
    GArray *matches = g_array_new(false, false, sizeof(struct hv_symbol));
    const GPtrArray *regions = symbols->source->memory->regions;
    for (guint i = 0; i < regions->len; i++)
        if (hv_region_is_module(regions->pdata[i]))
            collect_suffix_matches(get_module_table(symbols, regions->pdata[i]), suffix, matches);
    return matches;
}

bool hv_symbols_find_location(struct hv_symbols *symbols, hv_addr addr,
                              struct hv_code_location *out)
{
    HV_LOCK(&symbols->lock);
    struct table *table = find_table(symbols, addr);
    if (!table)
        return false;
    if (!table->dwarf)
        table->dwarf = hv_dwarf_open(get_symbol_file(table));
    return hv_dwarf_find_location(table->dwarf, addr - table->module->bias, out);
}
