/* Finds constants by their info pointers in .data, which needs no symbols. */
#include "ghc/closure/constants.h"

#include "ghc/closure/info_table.h"
#include "ghc/names/names.h"
#include "target/elf/module.h"

/* The static link of a constructor that has no CAF references: Note [STATIC_LINK fields] in
 * rts/sm/Storage.h. */
constexpr uint64_t STATIC_LINK_NO_CAFS = 3;

static bool is_from_compiler(const struct hv_info *info)
{
    static const char *const packages[] = {
        "", "ghc-prim", "ghc-bignum", "integer-wired-in", "ghc-internal", "base", nullptr,
    };
    return g_strv_contains(packages, info->package);
}

/* A constructor with no pointers has no static link. */
static bool has_no_cafs(struct hv_memory *memory, const struct hv_closure *constructor)
{
    uint64_t link;
    return !constructor->info->record.ptrs ||
           (hv_memory_read_word(memory, constructor->addr + 8 * constructor->size_words, &link) &&
            link == STATIC_LINK_NO_CAFS);
}

/* `addr` contains the info pointer of a constructor, but so does an entry of the info-table map. */
static bool is_constant(struct hv_reader *reader, hv_addr addr)
{
    struct hv_program *program = reader->program;
    struct hv_closure closure;
    return !hv_names_is_info_map_entry(program->names, addr) &&
           !hv_closure_load(reader, addr, &closure) && !closure.info->record.nullary &&
           !is_from_compiler(closure.info) && has_no_cafs(program->source->memory, &closure);
}

/* The module's own tables are read from its file, which avoids fetching the code of a process. */
static bool is_constructor_info(struct hv_program *program, struct hv_section code, uint64_t word)
{
    if (word < code.start + HV_STANDARD_TABLE_BYTES || word >= code.end)
        return program->source->build.ways & HV_WAY_DYNAMIC &&
               hv_type_get_class(hv_info_read_type(program, word)) == HV_CLASS_CONSTRUCTOR;
    struct hv_info_record record;
    uint64_t bitmap;
    return hv_info_record_parse(word, code.bytes + (word - code.start - HV_STANDARD_TABLE_BYTES),
                                &record, &bitmap) &&
           hv_type_get_class(record.type) == HV_CLASS_CONSTRUCTOR;
}

static void add_module_constants(struct hv_reader *reader, const struct hv_module *module,
                                 GArray *constants)
{
    struct hv_program *program = reader->program;
    struct hv_section code = hv_module_get_section(module, ".text");
    struct hv_section data = hv_module_get_section(module, ".data");
    size_t word_count = code.bytes && data.start % 8 == 0 ? (data.end - data.start) / 8 : 0;
    const uint64_t *words = word_count ? hv_memory_get_constant_bytes(program->source->memory,
                                                                      data.start, 8 * word_count)
                                       : nullptr;
    for (size_t i = 0; words && i < word_count; i++) {
        hv_addr addr = data.start + 8 * i;
        if (words[i] % 8 == 0 && is_constructor_info(program, code, words[i]) &&
            is_constant(reader, addr))
            g_array_append_val(constants, addr);
    }
}

static GArray *find_constants(struct hv_program *program)
{
    struct hv_source *source = program->source;
    HV_AUTO(hv_reader) reader = hv_reader_new(program);
    GArray *constants = g_array_new(false, false, sizeof(hv_addr));
    for (size_t i = 0; source->methods->open_file && i < source->memory->regions->len; i++) {
        const struct hv_region *region = source->memory->regions->pdata[i];
        HV_AUTO(hv_module) module =
            hv_region_is_module(region) ? hv_module_open(source, region) : nullptr;
        if (module)
            add_module_constants(reader, module, constants);
    }
    return constants;
}

const GArray *hv_program_get_constants(struct hv_program *program)
{
    if (program->source->constants)
        return program->source->constants;
    if (!program->constants)
        program->constants = find_constants(program);
    return program->constants;
}
