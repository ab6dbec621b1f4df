/* Looks up code with libdw. A compilation unit's functions are indexed on first use. */
#include "target/elf/dwarf.h"

#include "base/binary_search.h"
#include "target/elf/libdw_backend.h"

#include <dwarf.h>

struct function {
    Dwarf_Addr start;
    const char *name;
};

struct unit {
    GArray *functions; /* struct function, sorted */
    const char *exported;
};

struct hv_dwarf {
    Dwarf *handle;     /* nullptr if the module has no DWARF. */
    GHashTable *units; /* By their Dwarf_CU. */
};

static void free_unit(void *data)
{
    struct unit *unit = data;
    g_array_unref(unit->functions);
    g_free(unit);
}

struct hv_dwarf *hv_dwarf_open(Elf *elf)
{
    struct hv_dwarf *dwarf = g_new0(struct hv_dwarf, 1);
    dwarf->handle = hv_libdw->dwarf_begin_elf(elf, DWARF_C_READ, nullptr);
    dwarf->units = g_hash_table_new_full(nullptr, nullptr, nullptr, free_unit);
    return dwarf;
}

void hv_dwarf_close(struct hv_dwarf *dwarf)
{
    if (!dwarf)
        return;
    g_hash_table_unref(dwarf->units);
    hv_libdw->dwarf_end(dwarf->handle);
    g_free(dwarf);
}

static const char *get_string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return hv_libdw->dwarf_formstring(hv_libdw->dwarf_attr(die, name, &attribute));
}

static const char *get_exported_symbol(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    bool is_external = false;
    if (hv_libdw->dwarf_formflag(hv_libdw->dwarf_attr(function, DW_AT_external, &attribute),
                                 &is_external) ||
        !is_external)
        return nullptr;
    const char *symbol = get_string_attribute(function, DW_AT_linkage_name);
    return symbol ? symbol : get_string_attribute(function, DW_AT_MIPS_linkage_name);
}

static struct unit *read_unit(Dwarf_Die *root)
{
    struct unit *unit = g_new0(struct unit, 1);
    unit->functions = g_array_new(false, false, sizeof(struct function));
    Dwarf_Die die;
    for (int is_done = hv_libdw->dwarf_child(root, &die); !is_done;
         is_done = hv_libdw->dwarf_siblingof(&die, &die)) {
        struct function function = {};
        if (hv_libdw->dwarf_tag(&die) != DW_TAG_subprogram ||
            hv_libdw->dwarf_lowpc(&die, &function.start))
            continue;
        function.name = hv_libdw->dwarf_diename(&die);
        g_array_append_val(unit->functions, function);
        if (!unit->exported)
            unit->exported = get_exported_symbol(&die);
    }
    g_array_sort(unit->functions, hv_compare_keys);
    return unit;
}

/* Uses only start addresses, since GHC 9.0 ends a function's range after its first block. */
static const struct function *find_function(const struct unit *unit, Dwarf_Addr addr)
{
    size_t upper_bound = hv_find_upper_bound(unit->functions, addr);
    return upper_bound ? &g_array_index(unit->functions, struct function, upper_bound - 1)
                       : nullptr;
}

/* Code without a source note has no row in the line table, and GHC names it by its label: "c4We".
 * From 9.2, a function starts one byte before its first instruction. */
static bool has_source_note(Dwarf_Die *root, const struct function *function)
{
    Dwarf_Line *row = hv_libdw->dwarf_getsrc_die(root, function->start + 1);
    Dwarf_Addr start = 0;
    return row && !hv_libdw->dwarf_lineaddr(row, &start) && start >= function->start;
}

static const char *make_relative_path(const char *path, const char *directory)
{
    if (!path || !directory || !*directory || !g_str_has_prefix(path, directory))
        return path;
    const char *rest = path + strlen(directory);
    return rest[-1] == '/' || rest[0] == '/' ? rest + strspn(rest, "/") : path;
}

bool hv_dwarf_find_location(struct hv_dwarf *dwarf, uint64_t addr, struct hv_code_location *out)
{
    Dwarf_Die root;
    if (!dwarf->handle || !hv_libdw->dwarf_addrdie(dwarf->handle, addr, &root) ||
        hv_libdw->dwarf_srclang(&root) != DW_LANG_Haskell)
        return false;
    struct unit *unit = g_hash_table_lookup(dwarf->units, root.cu);
    if (!unit) {
        unit = read_unit(&root);
        g_hash_table_insert(dwarf->units, root.cu, unit);
    }
    const struct function *function = find_function(unit, addr);
    if (!function || !function->name || !has_source_note(&root, function))
        return false;
    *out = (struct hv_code_location){function->name, unit->exported};
    Dwarf_Line *row = hv_libdw->dwarf_getsrc_die(&root, addr);
    int line = 0;
    if (row && !hv_libdw->dwarf_lineno(row, &line) && line > 0) {
        out->file = make_relative_path(hv_libdw->dwarf_linesrc(row, nullptr, nullptr),
                                       get_string_attribute(&root, DW_AT_comp_dir));
        out->line = line;
    }
    return true;
}
