#include "target/elf/core.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "target/elf/libdw_backend.h"
#include "target/elf/module.h"
#include "target/memory_copy.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdckdint.h>
#include <sys/stat.h>

/* A PT_LOAD header, or an entry of the NT_FILE note. */
struct segment {
    hv_addr start, end;
    uint64_t offset;
    uint64_t saved_bytes; /* The bytes of it that are in the core. */
    unsigned flags;
    const char *path;
};

struct core {
    struct hv_source source;
    int fd;
    GArray *loads, *mappings; /* struct segment, sorted */
    GHashTable *files;        /* From a path in the core to its verified descriptor. */
    GStringChunk *strings;
    hv_addr entry;
};

bool hv_core_has_magic(const void *header, size_t size_bytes)
{
    return size_bytes >= SELFMAG && memcmp(header, ELFMAG, SELFMAG) == 0;
}

static int compare_to_segment(const void *key, const void *element)
{
    hv_addr addr = *(const hv_addr *)key;
    const struct segment *segment = element;
    return addr < segment->start ? -1 : addr >= segment->end;
}

static int compare_segments(const void *left, const void *right)
{
    return HV_COMPARE(((const struct segment *)left)->start,
                      ((const struct segment *)right)->start);
}

static const struct segment *find_segment(const GArray *segments, hv_addr addr)
{
    return segments->len ? bsearch(&addr, segments->data, segments->len, sizeof(struct segment),
                                   compare_to_segment)
                         : nullptr;
}

static size_t read_core_memory(struct hv_source *source, hv_addr addr, void *buffer,
                               size_t size_bytes)
{
    const struct core *core = (struct core *)source;
    size_t read_bytes = 0;
    for (const struct segment *load;
         read_bytes < size_bytes && (load = find_segment(core->loads, addr + read_bytes));) {
        uint64_t segment_offset = addr + read_bytes - load->start;
        if (segment_offset >= load->saved_bytes)
            break;
        ssize_t count = pread(core->fd, (char *)buffer + read_bytes,
                              MIN(size_bytes - read_bytes, load->saved_bytes - segment_offset),
                              (off_t)(load->offset + segment_offset));
        if (count <= 0)
            break;
        read_bytes += count;
    }
    return read_bytes;
}

/* Returns a descriptor that `core` owns, or -1. */
static int get_verified_fd(const struct core *core, const char *path)
{
    void *fd;
    return path && g_hash_table_lookup_extended(core->files, path, nullptr, &fd)
               ? GPOINTER_TO_INT(fd)
               : -1;
}

static int open_file(struct hv_source *source, const struct hv_region *region)
{
    return fcntl(get_verified_fd((struct core *)source, region->path), F_DUPFD_CLOEXEC, 0);
}

/* The heap can consist of several segments, which are normally adjacent in the file. */
static int find_region_file(struct hv_source *source, const struct hv_region *region,
                            uint64_t *offset)
{
    const struct core *core = (struct core *)source;
    const struct segment *first = find_segment(core->loads, region->start);
    if (!first)
        return -1;
    for (hv_addr addr = region->start; addr < region->end;) {
        const struct segment *load = find_segment(core->loads, addr);
        if (!load || load->saved_bytes != load->end - load->start ||
            load->offset - first->offset != load->start - first->start)
            return -1;
        addr = load->end;
    }
    *offset = first->offset + (region->start - first->start);
    return core->fd;
}

/* A file cannot be mapped where the core's pages and the host's differ in size. */
static void copy_from_file(struct hv_region *region, hv_addr start, hv_addr end, int fd)
{
    uint8_t *local_copy = start < end ? hv_region_get_local_copy(region, start) : nullptr;
    off_t offset = (off_t)(region->offset + (start - region->start));
    ssize_t read_bytes = local_copy ? pread(fd, local_copy, end - start, offset) : 0;
    if (read_bytes > 0)
        hv_region_mark_present(region, start, start + read_bytes);
}

static void fetch_pages(void *data, struct hv_region *region, hv_addr start, hv_addr end, bool)
{
    struct core *core = data;
    const struct segment *load = find_segment(core->loads, region->start);
    hv_addr unsaved_start =
        region->start + (load ? load->saved_bytes & -(hv_addr)HV_PAGE_BYTES : 0);
    hv_addr read_end = hv_source_read_pages(&core->source, region, start, end);
    hv_region_mark_present(region, start, read_end);
    /* A writable mapping can differ from its file. */
    if (read_end >= end || unsaved_start >= region->end || region->flags & HV_REGION_WRITE)
        return;
    int fd = get_verified_fd(core, region->path);
    if (!hv_region_map_file(region, unsaved_start, region->end, fd,
                            region->offset + (unsaved_start - region->start)))
        copy_from_file(region, MAX(read_end, unsaved_start), end, fd);
}

static struct hv_error *make_corruption_error(const struct core *core, const char *reason)
{
    return hv_error_new(HV_BAD_DATA, "the core %s is truncated or damaged: %s; dump it again",
                        core->source.name, reason);
}

static struct hv_error *read_mappings(struct core *core, struct hv_cursor note)
{
    uint64_t count = hv_cursor_read_le64(&note), page_bytes = hv_cursor_read_le64(&note);
    const void *table = hv_cursor_read(&note, count, 3 * sizeof(uint64_t));
    if (!table || count > HV_MAX_REGIONS)
        return make_corruption_error(core, "its NT_FILE note is truncated");
    struct hv_cursor entries = hv_cursor_make(table, count * 3 * sizeof(uint64_t));
    for (uint64_t i = 0; i < count; i++) {
        struct segment mapping = {.flags = HV_REGION_READ};
        mapping.start = hv_cursor_read_le64(&entries);
        mapping.end = hv_cursor_read_le64(&entries);
        if (ckd_mul(&mapping.offset, hv_cursor_read_le64(&entries), page_bytes))
            return make_corruption_error(core, "a file offset in its NT_FILE note overflows");
        const char *path = (const char *)note.data + note.offset;
        if (!hv_cursor_read(&note, strnlen(path, hv_cursor_get_remaining(&note)) + 1, 1))
            return make_corruption_error(core, "its NT_FILE note is truncated");
        mapping.path = g_string_chunk_insert_const(core->strings, path);
        g_array_append_val(core->mappings, mapping);
    }
    return nullptr;
}

/* A thread's notes follow its NT_PRSTATUS. */
static struct hv_error *read_register_set(struct core *core, unsigned type, struct hv_cursor note)
{
    GArray *cpus = core->source.cpus;
    if (cpus->len &&
        !hv_cpu_load_register_set(&g_array_index(cpus, struct hv_cpu, cpus->len - 1), type,
                                  note.data + note.offset, hv_cursor_get_remaining(&note)))
        return make_corruption_error(core, "a thread's register set is truncated");
    return nullptr;
}

static struct hv_error *read_thread(struct core *core, struct hv_cursor note)
{
    /* In struct elf_prstatus, on every 64-bit architecture. */
    constexpr size_t PID_OFFSET = 32;
    constexpr size_t REGISTERS_OFFSET = 112;
    const uint8_t *prstatus = hv_cursor_read(&note, REGISTERS_OFFSET, 1);
    if (!prstatus)
        return make_corruption_error(core, "a thread's status is truncated");
    struct hv_cpu cpu = {.arch = core->source.memory->arch};
    memcpy(&cpu.tid, prstatus + PID_OFFSET, sizeof cpu.tid);
    g_array_append_val(core->source.cpus, cpu);
    return read_register_set(core, NT_PRSTATUS, note);
}

static struct hv_error *read_auxiliary_vector(struct core *core, struct hv_cursor note)
{
    while (!note.overrun) {
        uint64_t key = hv_cursor_read_le64(&note), value = hv_cursor_read_le64(&note);
        if (key == AT_ENTRY)
            core->entry = value;
        if (key != AT_PAGESZ)
            continue;
        if (value < HV_PAGE_BYTES || (value & (value - 1)))
            return make_corruption_error(core, "its page size (AT_PAGESZ) is invalid");
        core->source.memory->target_page_bytes = value;
    }
    return nullptr;
}

static struct hv_error *read_note(struct core *core, unsigned type, struct hv_cursor note)
{
    switch (type) {
    case NT_FILE:
        return read_mappings(core, note);
    case NT_AUXV:
        return read_auxiliary_vector(core, note);
    case NT_PRSTATUS:
        return read_thread(core, note);
    default:
        return read_register_set(core, type, note);
    }
}

/* The kernel's own notes have one of two names, and their types do not overlap. */
static bool is_kernel_note(const char *name, size_t size_bytes)
{
    return (size_bytes == sizeof "CORE" && memcmp(name, "CORE", size_bytes) == 0) ||
           (size_bytes == sizeof "LINUX" && memcmp(name, "LINUX", size_bytes) == 0);
}

static struct hv_error *read_notes(struct core *core, Elf *elf, const GElf_Phdr *header)
{
    Elf_Data *notes =
        elf_getdata_rawchunk(elf, (int64_t)header->p_offset, header->p_filesz, ELF_T_NHDR);
    if (!notes)
        return make_corruption_error(core, "its notes cannot be read");
    GElf_Nhdr note;
    size_t name_offset, body_offset;
    for (size_t offset = 0;
         (offset = gelf_getnote(notes, offset, &note, &name_offset, &body_offset));) {
        const char *bytes = notes->d_buf;
        if (is_kernel_note(bytes + name_offset, note.n_namesz))
            HV_TRY(
                read_note(core, note.n_type, hv_cursor_make(bytes + body_offset, note.n_descsz)));
    }
    return nullptr;
}

static unsigned get_segment_flags(const GElf_Phdr *header)
{
    return (header->p_flags & PF_R ? HV_REGION_READ : 0) |
           (header->p_flags & PF_W ? HV_REGION_WRITE : 0) |
           (header->p_flags & PF_X ? HV_REGION_EXECUTE : 0);
}

static struct hv_error *read_headers(struct core *core)
{
    const char *name = core->source.name;
    g_autoptr(Elf) elf = elf_begin(core->fd, ELF_C_READ, nullptr);
    GElf_Ehdr elf_header;
    struct stat file_status;
    size_t segment_count;
    if (!elf || !gelf_getehdr(elf, &elf_header) || fstat(core->fd, &file_status) != 0)
        return make_corruption_error(core, "its header cannot be read");
    if (elf_header.e_type != ET_CORE)
        return hv_error_new(HV_BAD_DATA,
                            "%s is a program or library, not a core; start it and give --pid, or "
                            "put it after -- for report and timeline",
                            name);
    const struct hv_arch *arch = hv_elf_get_arch(elf);
    if (!arch) {
        g_autofree char *supported = hv_arch_format_names();
        return hv_error_new(HV_UNSUPPORTED,
                            "%s is from an unsupported architecture (ELF machine %u, class %u); "
                            "heapvis reads %s",
                            name, elf_header.e_machine, elf_header.e_ident[EI_CLASS], supported);
    }
    core->source.memory->arch = arch;
    if (elf_getphdrnum(elf, &segment_count) != 0 || segment_count == 0 ||
        segment_count > HV_MAX_REGIONS)
        return make_corruption_error(core, "its program headers cannot be read");

    uint64_t size_bytes = file_status.st_size;
    for (size_t i = 0; i < segment_count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf, (int)i, &header))
            return make_corruption_error(core, "its program headers cannot be read");
        uint64_t file_end;
        if (header.p_filesz &&
            (ckd_add(&file_end, header.p_offset, header.p_filesz) || file_end > size_bytes))
            return make_corruption_error(core, "it ends before its segments do (see 'ulimit -c')");
        if (header.p_type == PT_NOTE)
            HV_TRY(read_notes(core, elf, &header));
        struct segment load = {header.p_vaddr, header.p_vaddr + header.p_memsz, header.p_offset,
                               MIN(header.p_filesz, header.p_memsz), get_segment_flags(&header)};
        if (header.p_type == PT_LOAD && (int64_t)load.start >= 0 && header.p_memsz)
            g_array_append_val(core->loads, load);
    }
    g_array_sort(core->loads, compare_segments);
    g_array_sort(core->mappings, compare_segments);
    return nullptr;
}

static char *get_page_build_id(char *page)
{
    g_autoptr(Elf) elf = elf_memory(page, HV_PAGE_BYTES);
    return hv_elf_get_build_id(elf);
}

/* A core contains the first page of each ELF file, which has the build id. For a file without one,
 * the rest of that page is compared: it has the size and address of every segment. */
static struct hv_error *compare_builds(struct core *core, const struct segment *first_mapping,
                                       int fd, const char *path)
{
    _Alignas(Elf64_Ehdr) char core_page[HV_PAGE_BYTES], file_page[HV_PAGE_BYTES] = {};
    if (!hv_source_read(&core->source, first_mapping->start, core_page, sizeof core_page))
        return hv_error_new(HV_FAULT,
                            "%s does not say which build of %s it is from; dump it with bit 4 of "
                            "/proc/PID/coredump_filter set",
                            core->source.name, first_mapping->path);
    if (pread(fd, file_page, sizeof file_page, 0) < 0)
        return hv_error_errno("cannot read %s", path);
    g_autofree char *expected_id = get_page_build_id(core_page);
    g_autofree char *actual_id = get_page_build_id(file_page);
    size_t header_bytes = sizeof(Elf64_Ehdr); /* Stripping changes this. */
    if (expected_id && actual_id ? strcmp(expected_id, actual_id) == 0
                                 : memcmp(core_page + header_bytes, file_page + header_bytes,
                                          sizeof core_page - header_bytes) == 0)
        return nullptr;
    return hv_error_new(HV_BAD_DATA,
                        "%s is not the file that %s was running: its build id is %s, and the "
                        "core's is %s; give the right program with --exe",
                        path, core->source.name, actual_id ? actual_id : "missing",
                        expected_id ? expected_id : "missing");
}

static struct hv_error *check_file(struct core *core, const struct segment *first_mapping,
                                   const char *path)
{
    struct stat file_status;
    HV_AUTO_FD fd = stat(path, &file_status) == 0 && S_ISREG(file_status.st_mode)
                        ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                        : -1;
    if (fd < 0)
        return hv_error_new(HV_NOT_FOUND,
                            "%s needs %s, which cannot be read; put it there or, if it is the "
                            "program, say where it is now with --exe",
                            core->source.name, path);
    HV_TRY(compare_builds(core, first_mapping, fd, path));
    g_hash_table_insert(core->files, (char *)first_mapping->path, GINT_TO_POINTER(g_steal_fd(&fd)));
    return nullptr;
}

/* The executable and its Haskell libraries are required. Other files only provide symbols. */
static struct hv_error *check_files(struct core *core, const char *executable_path)
{
    const struct segment *entry = find_segment(core->mappings, core->entry);
    if (!entry)
        return make_corruption_error(core, "no file mapping contains its entry point (AT_ENTRY)");
    core->source.program_name = hv_mapped_path_get_name(entry->path);
    HV_EACH (const struct segment, mapping, core->mappings) {
        if (!mapping->path || mapping->offset != 0 || get_verified_fd(core, mapping->path) >= 0)
            continue;
        bool is_program = mapping->path == entry->path;
        HV_AUTO(hv_error) error = check_file(
            core, mapping, is_program && executable_path ? executable_path : mapping->path);
        if (error && (is_program || strstr(mapping->path, "/libHS")))
            return g_steal_pointer(&error);
    }
    return nullptr;
}

/* gcore writes no PT_LOAD for a mapping that it omits, so the flags are read from the file. */
static unsigned read_flags_from_file(const struct core *core, const struct segment *mapping)
{
    g_autoptr(Elf) elf = elf_begin(get_verified_fd(core, mapping->path), ELF_C_READ, nullptr);
    GElf_Phdr header;
    unsigned flags = mapping->flags, preceding_count = 0;
    /* Two segments can start in one page of the file. They are mapped in order. */
    HV_EACH (const struct segment, other, core->mappings)
        preceding_count += other->start < mapping->start && other->offset == mapping->offset &&
                           g_str_equal(other->path, mapping->path);
    for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD ||
            (header.p_offset & -core->source.memory->target_page_bytes) != mapping->offset)
            continue;
        flags = mapping->flags | get_segment_flags(&header);
        if (!preceding_count--)
            break;
    }
    return flags;
}

static struct hv_error *add_regions(struct core *core)
{
    struct hv_memory *memory = core->source.memory;
    HV_EACH (const struct segment, load, core->loads) {
        const struct segment *mapping = find_segment(core->mappings, load->start);
        struct hv_region region = {load->start, load->end, load->flags};
        if (mapping) {
            region.path = (char *)mapping->path;
            region.offset = mapping->offset + (load->start - mapping->start);
        }
        HV_TRY(hv_memory_add(memory, &region, nullptr));
    }
    HV_EACH (const struct segment, mapping, core->mappings) {
        if (hv_memory_find_region(memory, mapping->start))
            continue;
        struct hv_region region = {mapping->start, mapping->end,
                                   read_flags_from_file(core, mapping), (char *)mapping->path,
                                   mapping->offset};
        HV_TRY(hv_memory_add(memory, &region, nullptr));
    }
    return nullptr;
}

static void close_descriptor(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

static void close_core(struct hv_source *source)
{
    struct core *core = (struct core *)source;
    hv_fd_release_(&core->fd);
    g_array_unref(core->loads);
    g_array_unref(core->mappings);
    g_hash_table_unref(core->files);
    g_string_chunk_free(core->strings);
}

struct hv_error *hv_core_open(const char *path, const char *executable_path, struct hv_source **out)
{
    HV_TRY(hv_libdw_load_backend());
    static const struct hv_source_methods methods = {.close = close_core,
                                                     .read = read_core_memory,
                                                     .open_file = open_file,
                                                     .find_region_file = find_region_file};
    struct core *core = hv_source_new(sizeof *core, &methods, path, fetch_pages);
    HV_AUTO(hv_source) source = &core->source;
    source->capabilities = HV_PROCESS_IMAGE_CAPABILITIES;
    source->missing_data_reason = "a core contains only what /proc/PID/coredump_filter allows";
    core->loads = g_array_new(false, false, sizeof(struct segment));
    core->mappings = g_array_new(false, false, sizeof(struct segment));
    core->files = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, close_descriptor);
    core->strings = g_string_chunk_new(4096);
    core->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (core->fd < 0)
        return hv_error_errno("cannot read %s", path);

    elf_version(EV_CURRENT);
    HV_TRY(read_headers(core));
    HV_TRY(check_files(core, executable_path));
    HV_TRY(hv_error_prefix(add_regions(core), "the core %s is damaged", path));
    *out = g_steal_pointer(&source);
    return nullptr;
}
