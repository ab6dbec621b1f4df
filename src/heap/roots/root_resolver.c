#include "heap/roots/root_resolver.h"

#include "ghc/closure/thread.h"
#include "ghc/ghci/root_types.h"
#include "ghc/names/constructor_lookup.h"
#include "ghc/names/names.h"
#include "ghc/rts/blocks.h"
#include "ghc/rts/runtime.h"
#include "heap/bounded_walk.h"
#include "heap/live_set.h"
#include "heap/roots/constructor_values.h"
#include "heap/roots/root_path.h"

struct resolver {
    struct hv_heap *heap;
    struct hv_source *source;
    const struct hv_capture *capture;
    struct hv_reader *reader;
    const struct hv_root_spec *spec;
    GArray *roots;
    unsigned unnamed_count;
    struct hv_inspection_status *status;
    const struct hv_monitor *notes;
};

static void add_root(struct resolver *resolver, hv_addr addr, const char *default_name)
{
    const struct hv_root_spec *spec = resolver->spec;
    struct hv_root root = {HV_ROOT_NAMED, addr, resolver->roots->len,
                           spec->name ? spec->name : default_name, spec->text};
    g_array_append_val(resolver->roots, root);
}

/* The longest prefix of the root and its path from which a snapshot was made, or nullptr. */
static const char *find_saved_prefix(const struct hv_capture *capture,
                                     const struct hv_root_spec *spec)
{
    const char *longest = nullptr;
    size_t min_length = strlen(spec->base);
    HV_EACH (const struct hv_root, root, capture->roots) {
        if (root->kind != HV_ROOT_NAMED || !g_str_has_prefix(spec->text, root->spec))
            continue;
        size_t length = strlen(root->spec);
        if (length >= min_length && (!spec->text[length] || spec->text[length] == '/')) {
            longest = root->spec;
            min_length = length;
        }
    }
    return longest;
}

struct hv_error *hv_resolve_bindings(struct hv_heap *heap, GArray *specs)
{
    HV_EACH (struct hv_root_spec, spec, specs)
        if (spec->kind == HV_ROOT_SPEC_BINDING && !find_saved_prefix(heap->program->capture, spec))
            HV_TRY(hv_names_find_binding(heap->program->names, spec->identifier, &spec->number));
    return nullptr;
}

/* Reading a root from a process takes as long as copying 50 kB of its heap. */
uint64_t hv_get_max_roots_per_stop(const struct hv_reader *reader)
{
    constexpr uint64_t MIN_ROOT_COUNT = 10'000;
    constexpr uint64_t BYTES_PER_ROOT = 50'000;
    return hv_source_has_capability(reader->program->source, HV_CAP_LIVE_TARGET)
               ? MAX(MIN_ROOT_COUNT, reader->heap_bytes / BYTES_PER_ROOT)
               : UINT64_MAX;
}

struct hv_error *hv_resolve_threads(struct hv_heap *heap, struct hv_reader *reader,
                                    bool *needs_capture)
{
    if (!heap->runtime)
        return nullptr;
    HV_TRY(hv_runtime_add_threads(heap->runtime, reader, hv_get_max_roots_per_stop(reader)));
    *needs_capture |= !heap->runtime->has_threads;
    return nullptr;
}

struct caf_search {
    struct hv_reader *reader;
    GHashTable *seen;
    GPtrArray *pending;
};

static void push_static_fields(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                               size_t count, const struct hv_info *)
{
    struct caf_search *search = data;
    for (size_t i = 0; i < count && kind != HV_POINTER_SRT; i++) {
        void *addr = (void *)hv_untag(slots[i]);
        if (!hv_reader_is_in_heap(search->reader, (hv_addr)addr) &&
            g_hash_table_add(search->seen, addr))
            g_ptr_array_add(search->pending, addr);
    }
}

/* The evaluated CAFs through which a static closure reaches the heap, as a new set. */
static GHashTable *find_reachable_cafs(struct hv_reader *reader, hv_addr addr)
{
    GHashTable *cafs = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    struct caf_search search = {reader, seen, pending};
    push_static_fields(&search, HV_POINTER_FIELD, &addr, 1, nullptr);
    while (pending->len) {
        struct hv_closure closure;
        if (hv_closure_load(reader, (hv_addr)g_ptr_array_steal_index(pending, pending->len - 1),
                            &closure))
            continue;
        if (closure.info->record.type == HV_IND_STATIC &&
            hv_reader_is_in_heap(reader, hv_closure_get_payload(&closure)[0]))
            g_hash_table_add(cafs, (void *)closure.addr);
        else
            hv_closure_visit_pointers(reader, &closure, push_static_fields, &search);
    }
    return cafs;
}

static gboolean is_live(void *addr, void *, void *live)
{
    return hv_live_get_id(live, (hv_addr)addr) != HV_NO_ID;
}

/* A CAF that a major collection did not reach keeps a dangling pointer, which can point to an
 * unrelated closure. The only proof that it was reached is a path to it. */
static struct hv_error *check_cafs(struct resolver *resolver, hv_addr addr)
{
    constexpr size_t MAX_SEARCHED_CLOSURES = 10'000;
    struct hv_heap *heap = resolver->heap;
    if (!heap->runtime || !heap->runtime->major_collections)
        return nullptr;
    g_autoptr(GHashTable) unverified = find_reachable_cafs(resolver->reader, addr);
    if (heap->live) {
        g_hash_table_foreach_remove(unverified, is_live, heap->live);
        /* The last collection also reached what selector thunks still point to. */
        HV_AUTO(hv_live) reached = nullptr;
        if (g_hash_table_size(unverified))
            HV_TRY(hv_live_add_selectees(heap->live, heap->worker_count, &heap->monitor, &reached));
        g_hash_table_foreach_remove(unverified, is_live, reached);
    } else if (g_hash_table_size(unverified)) {
        HV_TRY(hv_resolve_threads(heap, resolver->reader, &resolver->status->needs_capture));
        const GArray *roots = resolver->capture->roots;
        hv_bounded_walk_run(resolver->reader, (const void *)roots->data, roots->len,
                            &(struct hv_bounded_walk){unverified, MAX_SEARCHED_CLOSURES});
        resolver->status->needs_capture |= g_hash_table_size(unverified) != 0;
        return nullptr;
    }
    if (!g_hash_table_size(unverified))
        return nullptr;
    return hv_error_new(
        HV_NOT_FOUND,
        "%s is a CAF that has been collected, or refers to one, since the program will "
        "not use it again; read it earlier, or keep it alive with newStablePtr",
        resolver->spec->base);
}

static bool is_allocated(const struct resolver *resolver, const struct hv_closure *closure)
{
    struct hv_source *source = resolver->source;
    const GArray *groups = resolver->capture->groups;
    g_autoptr(GArray) megablock_groups = g_array_new(false, false, sizeof(struct hv_block_group));
    hv_addr addr = closure->addr, megablock = addr - addr % HV_MEGABLOCK_BYTES;
    if (!groups->len && !hv_source_has_capability(source, HV_CAP_RUNTIME))
        return true;
    if (!groups->len)
        hv_error_free(hv_blocks_read(source, megablock, megablock + HV_MEGABLOCK_BYTES, false,
                                     megablock_groups));
    const struct hv_block_group *group =
        hv_block_groups_find(groups->len ? groups : megablock_groups, addr);
    if (!group || addr + 8 * closure->size_words > hv_block_group_get_end(group))
        return false;
    /* A large object is alone in its group. The nursery's fill pointers are not maintained. */
    if ((group->flags & (HV_BLOCK_LARGE | HV_BLOCK_PINNED)) == HV_BLOCK_LARGE)
        return addr == group->start;
    return group->generation == 0 || addr < group->start + group->used_bytes;
}

static struct hv_error *resolve_address(struct resolver *resolver, const char *default_name)
{
    const struct hv_root_spec *spec = resolver->spec;
    struct hv_source *source = resolver->source;
    hv_addr addr = hv_untag(spec->number);
    bool in_heap = hv_reader_is_in_heap(resolver->reader, addr);
    if (spec->has_collection_count && in_heap && spec->collections != resolver->capture->epoch)
        return hv_error_new(HV_NOT_FOUND,
                            "%s may have moved: %s has now had %" PRIu64 " collections; take a "
                            "snapshot with 'heapvis snapshot', and use the addresses in that",
                            spec->base, source->name, resolver->capture->epoch);
    if (!hv_memory_find_region(source->memory, addr) ||
        !hv_memory_get_bytes(source->memory, addr, 8))
        return hv_error_new(HV_NOT_FOUND,
                            "%s is not mapped in %s, or is in no block that is in use; 'heapvis "
                            "roots' and 'heapvis find' list addresses",
                            spec->base, source->name);
    struct hv_closure closure;
    enum hv_decode_status status = hv_closure_load(resolver->reader, addr, &closure);
    if (status || (in_heap && !is_allocated(resolver, &closure)))
        return hv_error_new(
            HV_NOT_FOUND,
            "no closure starts at %s, because %s; it may be the middle of a closure, "
            "or one that has moved, and 'heapvis roots' lists current addresses",
            spec->base, status ? hv_decode_status_describe(status) : "it is in no allocated block");
    add_root(resolver, addr, default_name);
    return in_heap ? nullptr : check_cafs(resolver, addr);
}

static bool has_label(struct hv_reader *reader, hv_addr addr, const char *expected)
{
    struct hv_closure tso;
    if (hv_closure_load(reader, addr, &tso) || tso.info->record.type != HV_TSO)
        return false;
    g_autofree char *label = hv_thread_read_label(reader, &tso);
    return g_strcmp0(label, expected) == 0;
}

static struct hv_error *resolve_runtime_root(struct resolver *resolver, enum hv_root_kind kind,
                                             const char *reason)
{
    const struct hv_root_spec *spec = resolver->spec;
    unsigned previous_count = resolver->roots->len;
    HV_EACH (const struct hv_root, root, resolver->capture->roots)
        if (root->kind == kind &&
            (spec->identifier ? has_label(resolver->reader, root->addr, spec->identifier)
                              : root->number == spec->number))
            add_root(resolver, root->addr, spec->base);
    if (resolver->roots->len > previous_count)
        return nullptr;
    return hv_error_new(HV_NOT_FOUND, "%s is not in %s: %s; 'heapvis roots' lists those that are",
                        spec->base, resolver->source->name,
                        !hv_source_has_capability(resolver->source, HV_CAP_FULL_HEAP)
                            ? "it was saved from other roots"
                            : reason);
}

static struct hv_error *resolve_thread(struct resolver *resolver)
{
    HV_TRY(hv_resolve_threads(resolver->heap, resolver->reader, &resolver->status->needs_capture));
    if (resolver->status->needs_capture)
        return nullptr;
    bool are_labels_unsupported =
        resolver->spec->identifier && !resolver->heap->program->layout.tso.label;
    return resolve_runtime_root(
        resolver, HV_ROOT_THREAD,
        are_labels_unsupported ? "threads store their labels only from GHC 9.6, so give its number"
                               : "no such thread is running");
}

static struct hv_error *resolve_constructor(struct resolver *resolver)
{
    struct hv_heap *heap = resolver->heap;
    const char *name = resolver->spec->identifier;
    if (!heap->live) {
        resolver->status->needs_capture = true;
        return nullptr;
    }
    g_autoptr(GArray) values = nullptr;
    HV_TRY(hv_heap_get_constructor_values(heap, name, &values));
    if (!values->len) {
        HV_TRY(hv_constructor_check_name(heap->program, name, resolver->notes));
        hv_monitor_report_note(resolver->notes, "no value of the constructor %s is alive", name);
    }
    for (size_t i = 0; i < values->len; i++)
        add_root(resolver, g_array_index(values, hv_addr, i), name);
    return nullptr;
}

static const char *generate_name(struct resolver *resolver)
{
    g_autofree char *name = g_strdup_printf("root%u", ++resolver->unnamed_count);
    return hv_string_intern(resolver->unnamed_count > 1 ? name : "root");
}

static struct hv_error *resolve_base(struct resolver *resolver)
{
    const struct hv_root_spec *spec = resolver->spec;
    switch (spec->kind) {
    case HV_ROOT_SPEC_ADDRESS: /* Named so that equal heaps have equal output. */
        return resolve_address(resolver, generate_name(resolver));
    case HV_ROOT_SPEC_BINDING:
        return resolve_address(resolver, spec->base);
    case HV_ROOT_SPEC_STABLE:
        return resolve_runtime_root(resolver, HV_ROOT_STABLE,
                                    !hv_source_has_capability(resolver->source, HV_CAP_ROOT_KINDS)
                                        ? "ghc-debug reports stable pointers only by address"
                                        : "that stable pointer has been freed, or was never made");
    case HV_ROOT_SPEC_SAVED:
        return resolve_runtime_root(resolver, HV_ROOT_SAVED,
                                    "only ghc-debug's saveClosures saves objects");
    case HV_ROOT_SPEC_THREAD:
        return resolve_thread(resolver);
    default:
        return resolve_constructor(resolver);
    }
}

/* Numbers the matches of one specification, unless they are too many to be shown by name. */
static void number_matches(GArray *roots, unsigned first_index)
{
    constexpr unsigned MAX_NUMBERED_COUNT = 100'000;
    unsigned match_count = roots->len - first_index;
    for (unsigned i = 0; match_count > 1 && match_count <= MAX_NUMBERED_COUNT && i < match_count;
         i++) {
        struct hv_root *root = &g_array_index(roots, struct hv_root, first_index + i);
        g_autofree char *name = g_strdup_printf("%s#%u", root->name, i + 1);
        root->name = hv_string_intern(name);
    }
}

static void add_saved_roots(struct resolver *resolver, const char *prefix)
{
    HV_EACH (const struct hv_root, root, resolver->capture->roots) {
        if (root->kind == HV_ROOT_NAMED && root->spec == prefix) {
            add_root(resolver, root->addr, root->name);
            struct hv_root *added =
                &g_array_index(resolver->roots, struct hv_root, resolver->roots->len - 1);
            added->number = root->number;
            added->type = root->type;
        }
    }
}

static struct hv_error *resolve_spec(struct resolver *resolver,
                                     const struct hv_inspection *inspection)
{
    const struct hv_root_spec *spec = resolver->spec;
    struct hv_root_path path = {spec,
                                spec->path,
                                resolver->roots,
                                resolver->roots->len,
                                inspection->accepts_fields,
                                resolver->notes};
    const char *saved = find_saved_prefix(resolver->capture, spec);
    if (saved) {
        add_saved_roots(resolver, saved);
        path.steps = spec->text[strlen(saved)] ? spec->text + strlen(saved) + 1 : nullptr;
    } else {
        HV_TRY(resolve_base(resolver));
    }
    if (spec->path && !resolver->status->needs_capture)
        HV_TRY(hv_root_path_follow(resolver->heap, resolver->reader, &path, resolver->status));

    size_t max_matches = inspection->max_matches;
    if (spec->kind == HV_ROOT_SPEC_CONSTRUCTOR && !saved && max_matches &&
        resolver->roots->len - path.first_index > max_matches) {
        hv_monitor_report_note(resolver->notes,
                               "%s has more values than the first %zu, which are taken", spec->text,
                               max_matches);
        g_array_set_size(resolver->roots, path.first_index + max_matches);
    }
    if (spec->name || !saved)
        number_matches(resolver->roots, path.first_index);
    return nullptr;
}

struct hv_error *hv_resolve_roots(struct hv_heap *heap, struct hv_reader *reader,
                                  const GArray *specs, const struct hv_inspection *inspection,
                                  GArray *roots, struct hv_inspection_status *status,
                                  const struct hv_monitor *notes)
{
    struct resolver resolver = {heap,
                                heap->program->source,
                                heap->program->capture,
                                reader,
                                .roots = g_array_set_size(roots, 0),
                                .status = status,
                                .notes = notes};
    HV_EACH (const struct hv_root_spec, spec, specs) {
        resolver.spec = spec;
        HV_TRY(resolve_spec(&resolver, inspection));
    }
    g_ptr_array_set_size(heap->root_types, 0);
    if (inspection->accepts_fields)
        hv_ghci_read_root_types(reader, roots, heap->root_types);
    return nullptr;
}
