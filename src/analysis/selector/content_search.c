#include "analysis/selector/content_search.h"

#include "analysis/common/children.h"
#include "analysis/common/long_buffers.h"

struct needle {
    const void *bytes; /**< nullptr if the text has no representation in this encoding. */
    size_t size_bytes, unit_bytes;
};

struct search {
    const struct hv_live *live;
    const struct hv_builtin_table *builtins;
    const struct hv_leaf_table *leaves;
    struct needle narrow, wide;
    const gunichar *characters; /**< Ends with 0; nullptr unless the text is UTF-8. */
    uint64_t *matches;

    /* Sets of cons cells. Strings can share a tail, so the result for each cell is memoized. */
    uint64_t *tails;        /**< The cells that follow a cell with a Char. */
    uint64_t *shared_tails; /**< Tails with another referrer, which count as Strings themselves. */
    uint64_t *found;        /**< The needle starts at this cell or a later one. */
    uint64_t *absent;       /**< It does not. */
};

static const struct needle *select_needle(const struct search *search, enum hv_encoding encoding)
{
    return encoding == HV_ENCODING_UTF16 ? &search->wide : &search->narrow;
}

/* The address of the first occurrence of `needle` in [start, end), or 0. */
static hv_addr find_needle(const struct search *search, const struct needle *needle, hv_addr start,
                           hv_addr end)
{
    if (!needle->bytes || end < start + needle->size_bytes)
        return 0;
    const char *bytes =
        hv_memory_get_buffer_bytes(search->live->program->source->memory, start, end - start);
    for (const char *position = bytes; position; position++) {
        position =
            memmem(position, bytes + (end - start) - position, needle->bytes, needle->size_bytes);
        if (!position)
            break;
        if ((start + (position - bytes)) % needle->unit_bytes == 0)
            return start + (position - bytes);
    }
    return 0;
}

static void search_long_slices(const struct search *search, const GArray *slices,
                               const struct needle *needle)
{
    hv_addr searched_end = 0; /* No match starts between the last slice's start and this address. */
    HV_EACH (struct hv_long_buffer, slice, slices) {
        if (!slice->is_string || select_needle(search, slice->encoding) != needle ||
            slice->end - slice->start < needle->size_bytes)
            continue;
        searched_end = MAX(searched_end, slice->start);
        hv_addr match = find_needle(search, needle, searched_end, slice->end);
        searched_end = match ? match : MAX(searched_end, slice->end - needle->size_bytes + 1);
        if (match)
            hv_set_add(search->matches, slice->id);
    }
}

static bool contains_needle(const struct search *search, const struct hv_buffer *buffer)
{
    return find_needle(search, select_needle(search, buffer->encoding), buffer->addr,
                       buffer->addr + buffer->size_bytes);
}

/* Long slices are left to search_long_slices(), here and below. */
static bool buffer_contains_needle(const struct search *search, struct hv_reader *reader,
                                   const struct hv_closure *closure, enum hv_builtin builtin)
{
    struct hv_buffer buffer;
    return hv_buffer_decode(reader, closure, builtin, &buffer) &&
           !(hv_builtin_is_slice(builtin) && hv_buffer_is_long(&buffer)) &&
           contains_needle(search, &buffer);
}

static bool leaves_contain_needle(const struct search *search, struct hv_reader *reader,
                                  struct hv_leaf_cursor cursor)
{
    struct hv_buffer buffer;
    for (const struct hv_leaf *leaf; (leaf = hv_leaf_cursor_next(&cursor));)
        if (leaf->kind == HV_LEAF_STRING &&
            hv_leaf_decode_buffer(reader, leaf, cursor.payload, &buffer) &&
            !hv_buffer_is_long(&buffer) && contains_needle(search, &buffer))
            return true;
    return false;
}

/* Reads one cell of a String, and advances `cell` to its tail, whatever that is. */
HV_INLINE bool read_string_cell(const struct search *search, struct hv_pointer_resolver *resolver,
                                struct hv_closure *cell, gunichar *out)
{
    if (hv_builtin_table_get(search->builtins, cell->info) != HV_BUILTIN_CONS)
        return false;
    const uint64_t *fields = hv_closure_get_payload(cell);
    struct hv_closure head, tail;
    if (!hv_child_load(resolver, fields[0], &head) ||
        hv_builtin_table_get(search->builtins, head.info) != HV_BUILTIN_CHAR)
        return false;
    *out = (gunichar)hv_closure_get_payload(&head)[0];
    *cell = hv_child_load(resolver, fields[1], &tail) ? tail : head;
    return true;
}

static bool has_prefix(const struct search *search, struct hv_pointer_resolver *resolver,
                       struct hv_closure cell, const gunichar *text)
{
    for (gunichar character; *text; text++)
        if (!read_string_cell(search, resolver, &cell, &character) || character != *text)
            return false;
    return true;
}

static void scan_slice(void *data, struct hv_pass pass)
{
    const struct search *search = data;
    struct hv_pointer_resolver resolver = {pass.reader, search->live};
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);) {
        enum hv_builtin builtin = hv_builtin_table_get(search->builtins, closure.info);
        const struct hv_leaf_list *leaves = hv_leaf_table_get(search->leaves, closure.info);
        gunichar first;
        if (leaves) {
            if (leaves_contain_needle(search, pass.reader, hv_leaf_cursor_make(leaves, &closure)))
                hv_set_add(search->matches, id);
        } else if (hv_builtin_is_slice(builtin) || closure.info->class == HV_CLASS_BYTES) {
            if (buffer_contains_needle(search, pass.reader, &closure, builtin))
                hv_set_add(search->matches, id);
        } else if (search->characters && read_string_cell(search, &resolver, &closure, &first)) {
            uint32_t tail = hv_child_get_id(&resolver, closure.addr);
            if (tail != HV_NO_ID)
                hv_set_add(search->tails, tail);
            if (first == search->characters[0] &&
                has_prefix(search, &resolver, closure, search->characters + 1))
                hv_set_add(search->found, id);
        }
    }
}

struct referrer {
    const struct search *search;
    struct hv_pointer_resolver resolver;
};

HV_INLINE void mark_shared_tails(void *data, enum hv_pointer_kind, const uint64_t *slots,
                                 size_t count, const struct hv_info *)
{
    struct referrer *referrer = data;
    for (size_t i = 0; i < count; i++) {
        uint64_t pointer = slots[i];
        struct hv_closure value; /* Only a pointer with no tag can be to an indirection. */
        if (pointer == hv_untag(pointer) && hv_child_load(&referrer->resolver, pointer, &value))
            pointer = value.addr;
        uint32_t id = hv_child_get_id(&referrer->resolver, pointer);
        if (id != HV_NO_ID && hv_set_has(referrer->search->tails, id))
            hv_set_add(referrer->search->shared_tails, id);
    }
}

static void mark_shared_tails_in_slice(void *data, struct hv_pass pass)
{
    const struct search *search = data;
    struct referrer referrer = {search, {pass.reader, search->live}};
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);) {
        if (hv_builtin_table_get(search->builtins, closure.info) == HV_BUILTIN_CONS)
            mark_shared_tails(&referrer, HV_POINTER_FIELD, hv_closure_get_payload(&closure), 1,
                              nullptr);
        else if (closure.info->class != HV_CLASS_INDIRECTION ||
                 closure.info->record.type == HV_IND_STATIC)
            hv_closure_visit_pointers(pass.reader, &closure, mark_shared_tails, &referrer);
    }
}

/* Follows a String until the result is known, and counts the cells before that point. Cycles are
 * detected with Brent's algorithm. */
static bool scan_to_result(const struct search *search, struct hv_pointer_resolver *resolver,
                           struct hv_closure cell, uint64_t *step_count)
{
    hv_addr checkpoint = 0;
    for (gunichar character; cell.addr != checkpoint; ++*step_count) {
        uint32_t id = hv_child_get_id(resolver, cell.addr);
        if (id == HV_NO_ID || hv_set_has(search->absent, id))
            break;
        if (hv_set_has(search->found, id))
            return true;
        if ((*step_count & (*step_count - 1)) == 0)
            checkpoint = cell.addr;
        if (!read_string_cell(search, resolver, &cell, &character))
            break;
    }
    return false;
}

static void resolve_strings_in_slice(void *data, struct hv_pass pass)
{
    const struct search *search = data;
    struct hv_pointer_resolver resolver = {pass.reader, search->live};
    struct hv_closure cell;
    for (uint32_t id; hv_pass_next(&pass, &id, &cell);) {
        if (hv_builtin_table_get(search->builtins, cell.info) != HV_BUILTIN_CONS ||
            (hv_set_has(search->tails, id) && !hv_set_has(search->shared_tails, id)))
            continue;
        uint64_t step_count = 0;
        bool found = scan_to_result(search, &resolver, cell, &step_count);
        if (found)
            hv_set_add(search->matches, id);
        for (gunichar character; step_count--;
             read_string_cell(search, &resolver, &cell, &character))
            hv_set_add(found ? search->found : search->absent,
                       hv_child_get_id(&resolver, cell.addr));
    }
}

/* Propagates the cells at which the needle starts to the Strings that contain them. */
static struct hv_error *resolve_strings(const struct hv_scope *full_scope, struct search *search)
{
    HV_AUTO(hv_reader) reader = hv_reader_new(full_scope->live->program);
    struct referrer roots = {search, {reader, full_scope->live}};
    HV_EACH (struct hv_root, root, full_scope->live->roots)
        mark_shared_tails(&roots, HV_POINTER_FIELD, &root->addr, 1, nullptr);
    HV_TRY(hv_pass_run(full_scope, "searching Strings", mark_shared_tails_in_slice, search));
    return hv_pass_run(full_scope, "searching Strings", resolve_strings_in_slice, search);
}

struct hv_error *hv_search_contents(const struct hv_scope *scope, const char *needle,
                                    uint64_t *matches)
{
    const struct hv_scope full_scope = {scope->heap, scope->live, .statics = true};
    HV_AUTO(hv_leaf_table) leaves = nullptr;
    HV_TRY(hv_leaf_table_new(scope->live->program, &leaves));
    long unit_count = 0;
    g_autofree gunichar2 *wide = g_utf8_to_utf16(needle, -1, nullptr, &unit_count, nullptr);
    g_autofree gunichar *characters = g_utf8_to_ucs4(needle, -1, nullptr, nullptr, nullptr);
    g_autofree struct hv_builtin_table *builtins = hv_builtin_table_new(full_scope.live->program);
    g_autofree uint64_t *tails = hv_set_new(full_scope.live),
                        *shared_tails = hv_set_new(full_scope.live),
                        *found = hv_set_new(full_scope.live), *absent = hv_set_new(full_scope.live);
    struct search search = {
        full_scope.live,
        builtins,
        leaves,
        {needle, strlen(needle), 1},
        {wide, 2 * unit_count, 2},
        characters,
        matches,
        tails,
        shared_tails,
        found,
        absent,
    };
    HV_TRY(hv_pass_run(&full_scope, "searching", scan_slice, &search));
    if (hv_set_count(full_scope.live, found))
        HV_TRY(resolve_strings(&full_scope, &search));
    g_autoptr(GArray) slices = nullptr;
    HV_TRY(hv_find_long_buffers(&full_scope, builtins, leaves, &slices));
    search_long_slices(&search, slices, &search.narrow);
    search_long_slices(&search, slices, &search.wide);
    return nullptr;
}
