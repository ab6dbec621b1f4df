/* Views: the heap map is built while the target is stopped, and formatted after it resumes. */
#include "view/view.h"

#include "base/limits.h"
#include "base/text_format.h"
#include "ghc/types/layouts.h"
#include "heap/roots/root_path.h"
#include "target/process/process.h"
#include "view/frames/frame_diff.h"
#include "view/stack/call_stack.h"
#include "view/text/line_breaks.h"

#include <sys/ioctl.h>

struct hv_view {
    struct hv_view_frame *frame;
    char *text;
    GArray *breaks; /**< struct hv_break, in `text`. */
    struct hv_diagram *diagram;
    GPtrArray *notes;
    GArray *thunks;
    GStringChunk *names;
};

struct map_request {
    struct hv_map_options options;
    bool accepts_no_roots, uses_saved_roots;
    hv_on_map_fn *on_map;
    void *data;
    struct hv_map *map;
    bool is_retry; /**< An earlier attempt conflicted with the process, or met a decoding error. */
};

/* Fetching a node from a process takes as long as copying 10 kB of its heap. */
size_t hv_map_get_max_fetched_node_count(const struct hv_reader *reader)
{
    constexpr size_t MIN_LIVE_NODES = 20000;
    constexpr size_t BYTES_PER_NODE = 10000;
    return MAX(MIN_LIVE_NODES, reader->heap_bytes / BYTES_PER_NODE);
}

static bool is_too_big_to_fetch(struct hv_reader *reader, const GArray *roots,
                                struct hv_map_options options, bool is_retry)
{
    const struct hv_process *process = reader->program->source->process;
    size_t max_live_nodes = hv_map_get_max_fetched_node_count(reader);
    if (!process || !process->pause || options.max_nodes <= max_live_nodes)
        return false;
    if (!is_retry && !process->source.cpus->len) /* It is idle, and no thread had to be stopped. */
        return false;
    options.max_nodes = max_live_nodes;
    options.follow_chains = false;
    HV_AUTO(hv_map) trial = hv_map_build(reader, roots, &options);
    return trial->truncations & HV_CUT_NODES && !trial->needs_layouts;
}

static struct hv_error *build_map(void *data, struct hv_reader *reader, const GArray *roots,
                                  struct hv_inspection_status *status)
{
    struct map_request *map_request = data;
    g_autoptr(GArray) saved = g_array_new(false, false, sizeof(struct hv_root));
    if (map_request->uses_saved_roots) {
        HV_EACH (struct hv_root, root, reader->program->capture->roots)
            if (root->kind == HV_ROOT_NAMED)
                g_array_append_vals(saved, root, 1);
        HV_EACH (struct hv_root, root, saved)
            hv_root_restore_field(reader, root);
        roots = saved;
    }
    status->needs_capture =
        is_too_big_to_fetch(reader, roots, map_request->options, map_request->is_retry);
    if (status->needs_capture)
        return nullptr;
    hv_map_free(map_request->map);
    map_request->map = hv_map_build(reader, roots, &map_request->options);
    status->has_decode_error = map_request->map->has_decode_error;
    status->needs_layouts = map_request->map->needs_layouts;
    map_request->is_retry = !status->needs_layouts;
    if (map_request->on_map)
        map_request->on_map(map_request->data, reader, roots, map_request->map);
    return nullptr;
}

/* A constructor that appears to have no fields nearly always has none. The leaves of a tree are
 * reached last, so checking that afterwards saves building a large map twice. */
static struct hv_error *inspect_and_verify(struct hv_heap *heap,
                                           const struct hv_inspection *inspection)
{
    struct map_request *map_request = inspection->data;
    HV_TRY(hv_heap_inspect(heap, inspection));
    unsigned info_count;
    g_autofree const struct hv_info **infos =
        (const struct hv_info **)g_hash_table_get_keys_as_array(map_request->map->assumed_nullary,
                                                                &info_count);
    HV_TRY(hv_program_load_layouts(heap->program, infos, info_count));
    for (unsigned i = 0; i < info_count; i++) {
        const struct hv_constructor_layout *layout = hv_info_get_layout(infos[i]);
        if (layout && (layout->field_count || layout->dictionary_count)) {
            map_request->options.is_repeated_for_layouts = map_request->is_retry = false;
            return hv_heap_inspect(heap, inspection);
        }
    }
    return nullptr;
}

/* The caller has set `on_map`, `data` and `accepts_no_roots` in `map_request`. */
static struct hv_error *inspect_roots(struct hv_heap *heap, const struct hv_view_options *options,
                                      GHashTable *expansions, struct map_request map_request,
                                      struct hv_map **out)
{
    struct hv_view_options resolved = HV_OPTIONS_READ(hv_view_options, options);
    map_request.options = (struct hv_map_options){
        resolved.max_nodes,
        resolved.depth,
        resolved.raw,
        resolved.numeric_words,
        .logical = resolved.logical,
        .source_directory =
            resolved.source_directory ? hv_string_intern(resolved.source_directory) : nullptr,
        .is_repeated_for_layouts = true,
        .follow_chains = !resolved.text_only,
        .expansions = expansions};
    map_request.uses_saved_roots =
        !map_request.accepts_no_roots && (!resolved.roots || !*resolved.roots);
    if (map_request.uses_saved_roots &&
        hv_source_has_capability(heap->program->source, HV_CAP_FULL_HEAP))
        return hv_error_new(HV_USAGE, "nothing to draw: give --root ROOT; 'heapvis roots' and "
                                      "'heapvis find' list some");
    struct hv_inspection inspection = {
        .roots = map_request.uses_saved_roots ? nullptr : resolved.roots,
        .max_matches = resolved.max_nodes ? resolved.max_nodes : HV_DEFAULT_MAX_NODES,
        .inspect = build_map,
        .data = &map_request,
        .accepts_fields = !resolved.raw,
    };
    struct hv_error *error = inspect_and_verify(heap, &inspection);
    if (error)
        hv_map_free(map_request.map);
    else
        *out = map_request.map;
    return error;
}

struct hv_error *hv_map_inspect(struct hv_heap *heap, const struct hv_view_options *options,
                                GHashTable *expansions, hv_on_map_fn *on_map, void *data,
                                struct hv_map **out)
{
    return inspect_roots(heap, options, expansions,
                         (struct map_request){.on_map = on_map, .data = data}, out);
}

#define ADD_NOTE(notes, ...) g_ptr_array_add(notes, g_strdup_printf(__VA_ARGS__))

static void add_truncation_notes(GPtrArray *notes, const struct hv_map *map)
{
    const struct hv_source *source = map->program->source;
    g_autofree char *nodes = hv_format_count((int64_t)map->options.max_nodes);
    if (map->truncations & HV_CUT_NODES)
        ADD_NOTE(notes, "cut at %s nodes (" HV_ELLIPSIS "); %s", nodes,
                 map->options.max_nodes < HV_MAX_NODES ? "--max-nodes shows more"
                                                       : "that is the limit");
    if (map->truncations & HV_CUT_DEPTH)
        ADD_NOTE(notes, "cut at depth %zu (" HV_ELLIPSIS "); --depth shows more",
                 map->options.depth);
    if (map->truncations & HV_CUT_CONTENTS)
        ADD_NOTE(notes,
                 "a long buffer is cut (" HV_ELLIPSIS "); raise --max-nodes to its length to "
                 "see all of it");
    if (map->truncations & HV_CUT_UNTYPED)
        ADD_NOTE(notes, "the element type of an unboxed vector or array is unknown (" HV_ELLIPSIS
                        "); draw a value that has it in a field, or use --raw for its bytes");
    if (map->truncations & HV_CUT_UNSAVED_WORDS)
        ADD_NOTE(notes, "this snapshot lacks unpacked words of unknown type (?); save it with "
                        "--types or --raw to include them");
    if (map->truncations & HV_CUT_MISSING)
        ADD_NOTE(notes, "some of it could not be read: %s",
                 !hv_source_has_capability(source, HV_CAP_FULL_HEAP)
                     ? "this snapshot holds only what was shown when it was saved"
                 : source->missing_data_reason
                     ? source->missing_data_reason
                     : "the memory is missing, or does not contain a closure");
}

static void add_polymorphism_notes(GPtrArray *notes, const struct hv_map *map)
{
    HV_EACH (struct hv_map_root, root, map->roots) {
        if (!root->polymorphic)
            continue;
        g_autofree char *name = hv_text_make_printable(root->name, false);
        ADD_NOTE(notes,
                 "%s is polymorphic, so it is a function of class dictionaries and never looks "
                 "evaluated; give it a type where it is bound, as in: let x = [1..3] :: [Int]",
                 name);
    }
}

/* A picture can be published on its own, so its caption does not mention options. */
static char *format_caption(const struct hv_map *map, const struct hv_omissions *omitted)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_null_terminated(0, g_free, true);
    g_autofree char *cells = hv_format_quantity(omitted->cells, "folded closure");
    g_autofree char *nodes = hv_format_count((int64_t)map->options.max_nodes);
    if (omitted->cells)
        ADD_NOTE(parts, "%s%s", omitted->has_uncounted_cells ? "at least " : "", cells);
    if (omitted->elements)
        g_ptr_array_add(parts, hv_format_quantity(omitted->elements, "element"));
    if (omitted->has_environments)
        ADD_NOTE(parts, "state behind thunks and functions (" HV_ELLIPSIS ")");
    if (omitted->truncated && map->truncations & HV_CUT_NODES)
        ADD_NOTE(parts, "what lies past %s nodes (" HV_ELLIPSIS ")", nodes);
    if (omitted->truncated && map->truncations & HV_CUT_DEPTH)
        ADD_NOTE(parts, "what lies past depth %zu (" HV_ELLIPSIS ")", map->options.depth);
    if (map->truncations & HV_CUT_MISSING)
        ADD_NOTE(parts, "what %s",
                 !hv_source_has_capability(map->program->source, HV_CAP_FULL_HEAP)
                     ? "was not saved"
                     : "could not be read");
    if (!parts->len)
        return nullptr;
    g_autofree char *list = g_strjoinv("; ", (char **)parts->pdata);
    return g_strconcat("Left out: ", list, nullptr);
}

/* Takes ownership of `text`, the lines of the frame's roots, which can be nullptr. */
static char *insert_call_stack(const struct hv_view_frame *frame, char *text, GArray *breaks)
{
    if (!frame->call_stack || !text)
        return text;
    g_autofree char *root_lines = text;
    return hv_call_stack_format(frame->call_stack, frame->map, root_lines, breaks);
}

static void copy_listing(struct hv_diagram *diagram, const GArray *listing)
{
    g_array_append_vals(diagram->listing, listing->data, listing->len);
    HV_EACH (struct hv_listing_line, line, diagram->listing)
        line->text = hv_diagram_copy_string(diagram, line->text);
}

static void build_diagram(struct hv_view *view, const struct hv_heap *heap)
{
    struct hv_omissions omissions;
    struct hv_diagram *diagram = hv_view_frame_build_diagram(view->frame, heap, &omissions);
    g_autofree char *caption = format_caption(view->frame->map, &omissions);
    diagram->caption = hv_diagram_copy_string(diagram, caption);
    diagram->text = g_string_chunk_insert(diagram->strings, view->text);
    g_autofree char *numeric_text =
        insert_call_stack(view->frame, hv_formatter_print_numeric(view->frame->formatter), nullptr);
    if (numeric_text)
        diagram->numeric_text = g_string_chunk_insert(diagram->strings, numeric_text);
    if (view->frame->call_stack)
        copy_listing(diagram, view->frame->call_stack->listing);
    view->diagram = diagram;
}

static void list_thunks(struct hv_view *view)
{
    struct hv_formatter *formatter = view->frame->formatter;
    g_autoptr(GString) name = g_string_new(nullptr);
    HV_EACH (uint32_t, id, formatter->named) {
        const struct hv_node *node = hv_map_get_node(formatter->map, *id);
        if (hv_node_get_name_prefix(node) != HV_NAME_PREFIX_THUNK)
            continue;
        hv_append_node_name(formatter, *id, g_string_truncate(name, 0));
        struct hv_view_thunk thunk = {g_string_chunk_insert(view->names, name->str),
                                      hv_view_frame_get_identity(view->frame, *id, HV_BOX_OF_NODE),
                                      node->closure.addr, node->kind == HV_NODE_RUNNING};
        g_array_append_val(view->thunks, thunk);
    }
}

struct hv_error *hv_view_open_next(struct hv_heap *heap, const struct hv_view_options *options,
                                   const struct hv_view_diff_options *diff_options,
                                   struct hv_view **out)
{
    const struct hv_view_frame *previous =
        diff_options && diff_options->previous ? diff_options->previous->frame : nullptr;
    g_autoptr(GHashTable) expansions =
        previous
            ? hv_view_frame_make_expansions(previous, diff_options->expand, diff_options->collapse)
            : nullptr;
    struct hv_map *map = nullptr;
    struct hv_identities *identities = diff_options ? diff_options->identities : nullptr;
    const struct hv_call_stack *call_stack = diff_options ? diff_options->call_stack : nullptr;
    struct map_request map_request = {.accepts_no_roots = call_stack,
                                      .on_map = identities ? hv_identities_locate : nullptr,
                                      .data = identities};
    HV_TRY(inspect_roots(heap, options, expansions, map_request, &map));

    struct hv_view *view = g_new0(struct hv_view, 1);
    view->frame = hv_view_frame_new(map);
    view->frame->call_stack = call_stack;
    if (call_stack)
        hv_call_stack_configure_formatter(call_stack, view->frame->formatter);
    if (identities)
        hv_frame_diff(view->frame, identities, previous != nullptr);
    if (map->untyped_info)
        hv_program_report_unknown_layout(heap->program, map->untyped_info);
    view->breaks = g_array_new(false, false, sizeof(struct hv_break));
    view->text = insert_call_stack(
        view->frame, hv_formatter_format_roots(view->frame->formatter, view->breaks), view->breaks);
    if (view->frame->map->options.follow_chains)
        build_diagram(view, heap);
    view->notes = g_ptr_array_new_null_terminated(1, g_free, true);
    add_truncation_notes(view->notes, view->frame->map);
    add_polymorphism_notes(view->notes, view->frame->map);
    view->thunks = g_array_new(false, false, sizeof(struct hv_view_thunk));
    view->names = g_string_chunk_new(1024);
    list_thunks(view);
    if (identities)
        hv_identities_store(identities, view->frame);
    view->frame->call_stack = nullptr;
    *out = view;
    return nullptr;
}

struct hv_error *hv_view_open(struct hv_heap *heap, const struct hv_view_options *options,
                              struct hv_view **out)
{
    return hv_view_open_next(heap, options, nullptr, out);
}

void hv_view_close(struct hv_view *view)
{
    if (!view)
        return;
    hv_view_frame_free(view->frame);
    g_free(view->text);
    g_array_unref(view->breaks);
    hv_diagram_free(view->diagram);
    g_ptr_array_unref(view->notes);
    g_array_unref(view->thunks);
    g_string_chunk_free(view->names);
    g_free(view);
}

bool hv_view_equal(const struct hv_view *a, const struct hv_view *b)
{
    return g_str_equal(a->text, b->text) && g_strv_equal(hv_view_notes(a), hv_view_notes(b)) &&
           (a->diagram && b->diagram ? hv_diagram_equal(a->diagram, b->diagram)
                                     : a->diagram == b->diagram);
}

const char *hv_view_text(const struct hv_view *view)
{
    return view->text;
}

void hv_view_write_text(const struct hv_view *view, FILE *out)
{
    struct winsize terminal;
    bool has_width = ioctl(fileno(out), TIOCGWINSZ, &terminal) == 0 && terminal.ws_col;
    g_autofree char *lines =
        has_width ? hv_text_break_lines(view->text, view->breaks, terminal.ws_col) : nullptr;
    fputs(lines ? lines : view->text, out);
}

const struct hv_diagram *hv_view_diagram(const struct hv_view *view)
{
    return view->diagram;
}

unsigned hv_view_cuts(const struct hv_view *view)
{
    return view->frame->map->truncations;
}

const char *const *hv_view_notes(const struct hv_view *view)
{
    return (const char *const *)view->notes->pdata;
}

const GArray *hv_view_get_thunks(const struct hv_view *view)
{
    return view->thunks;
}

GArray *hv_view_list_collapsed_boxes(const struct hv_view *view)
{
    GArray *boxes = g_array_new(false, false, sizeof(struct hv_collapsed_box));
    for (uint32_t id = 0; id < view->frame->map->nodes->len; id++) {
        const struct hv_node *node = hv_map_get_node(view->frame->map, id);
        struct hv_collapsed_box box = {hv_view_frame_get_identity(view->frame, id, HV_BOX_OF_NODE),
                                       node->path_hash};
        if (node->collapsed)
            g_array_append_val(boxes, box);
    }
    return boxes;
}
