#include "ghc/types/interfaces/object_match.h"

#include <fcntl.h>
#include <gelf.h>

/* The linker may rewrite the opcode before a relocation, as well as the value at it. */
constexpr size_t BYTES_BEFORE_RELOCATION = 4;
constexpr size_t BYTES_AFTER_RELOCATION = 8;
constexpr size_t MIN_ANCHOR_BYTES = 16;
constexpr unsigned MAX_CANDIDATE_COUNT = 1 << 20;

static void mark_relocated_bytes(Elf *object, const uint8_t *contents, size_t size_bytes,
                                 bool *is_relocated)
{
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(object, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        const Elf_Data *target = elf_rawdata(elf_getscn(object, header.sh_info), nullptr);
        Elf_Data *entries =
            target && target->d_buf == contents ? elf_getdata(section, nullptr) : nullptr;
        GElf_Rela entry;
        for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
            size_t offset = MIN(entry.r_offset, size_bytes);
            size_t start = offset - MIN(offset, BYTES_BEFORE_RELOCATION);
            memset(is_relocated + start, true,
                   MIN(offset + BYTES_AFTER_RELOCATION, size_bytes) - start);
        }
    }
}

struct byte_range {
    size_t start, length;
};

static struct byte_range find_longest_fixed_range(const bool *is_relocated, size_t size_bytes)
{
    struct byte_range longest = {};
    for (size_t end = 0, length = 0; end < size_bytes; end++) {
        length = is_relocated[end] ? 0 : length + 1;
        if (length > longest.length)
            longest = (struct byte_range){end + 1 - length, length};
    }
    return longest;
}

static bool has_equal_fixed_bytes(const uint8_t *left, const uint8_t *right,
                                  const bool *is_relocated, size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes; i++)
        if (left[i] != right[i] && !is_relocated[i])
            return false;
    return true;
}

static enum hv_object_match match_section(Elf *object, const struct hv_module *executable,
                                          const char *name)
{
    struct hv_section contents = hv_module_get_section(&(struct hv_module){object}, name);
    struct hv_section linked = hv_module_get_section(executable, name);
    size_t size_bytes = contents.end - contents.start, linked_bytes = linked.end - linked.start;
    if (!contents.bytes || !linked.bytes || size_bytes == 0)
        return HV_OBJECT_UNKNOWN;

    g_autofree bool *is_relocated = g_new0(bool, size_bytes);
    mark_relocated_bytes(object, contents.bytes, size_bytes, is_relocated);
    struct byte_range anchor = find_longest_fixed_range(is_relocated, size_bytes);
    if (anchor.length < MIN_ANCHOR_BYTES)
        return HV_OBJECT_UNKNOWN;
    for (size_t start = 0, count = 0; start + size_bytes <= linked_bytes; start++) {
        const uint8_t *found = memmem(linked.bytes + start + anchor.start,
                                      linked_bytes - size_bytes - start + anchor.length,
                                      contents.bytes + anchor.start, anchor.length);
        if (!found)
            break;
        start = (size_t)(found - linked.bytes) - anchor.start;
        if (has_equal_fixed_bytes(linked.bytes + start, contents.bytes, is_relocated, size_bytes))
            return HV_OBJECT_LINKED;
        if (++count == MAX_CANDIDATE_COUNT)
            return HV_OBJECT_UNKNOWN;
    }
    return HV_OBJECT_NOT_LINKED;
}

enum hv_object_match hv_object_match_executable(const char *object_path,
                                                const struct hv_module *executable)
{
    HV_AUTO_FD fd = open(object_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autoptr(Elf) object = hv_elf_open(fd);
    enum hv_object_match match =
        object ? match_section(object, executable, ".text") : HV_OBJECT_UNKNOWN;
    return match == HV_OBJECT_LINKED &&
                   match_section(object, executable, ".data") == HV_OBJECT_NOT_LINKED
               ? HV_OBJECT_NOT_LINKED
               : match;
}
