#include "session/debugger/stop.h"

#include "ghc/closure/builtin_constructors.h"
#include "ghc/ghci/compiler_heap.h"
#include "ghc/ghci/stopped_thread.h"

/* A deep stack shows this many of its outermost and innermost activations. */
static constexpr uint32_t OUTER_ACTIVATION_COUNT = 2;
static constexpr uint32_t INNER_ACTIVATION_COUNT = 6;
static constexpr uint32_t MAX_RETURNED_COUNT = 8;
static constexpr uint32_t MAX_PENDING_COUNT = 3;
static constexpr uint32_t MAX_LAST_BINDING_COUNT = 256;
/* The limits on the search for what one activation holds. */
static constexpr uint32_t MAX_SEARCHED_FRAMES = 64;
static constexpr uint32_t MAX_SEARCHED_CLOSURES = 2000;

struct stop_builder {
    struct hv_reader *reader;
    const struct hv_stop *previous;
    struct hv_stop *stop;
    const struct hv_stopped_thread *thread; /* Or nullptr. */
    GHashTable *pinned_addresses;
    GHashTable *shown_addresses; /* A set. */
    GArray *stack_hashes;        /* uint64_t, by depth. */
};

struct hv_stop *hv_stop_new(void)
{
    struct hv_stop *stop = g_new0(struct hv_stop, 1);
    stop->activations = g_array_new(false, false, sizeof(struct hv_activation));
    stop->returned = g_array_new(false, false, sizeof(struct hv_activation));
    stop->values = g_array_new(false, false, sizeof(uint64_t));
    stop->labels = g_ptr_array_new();
    return stop;
}

void hv_stop_free(struct hv_stop *stop)
{
    if (!stop)
        return;
    g_array_unref(stop->activations);
    g_array_unref(stop->returned);
    g_array_unref(stop->values);
    g_ptr_array_unref(stop->labels);
    g_free(stop);
}

/* Values. */

/* `info` is nullptr in the result if the closure cannot be read. */
static struct hv_closure load_value(const struct stop_builder *builder, hv_addr pointer)
{
    struct hv_closure value;
    return hv_closure_load_value(builder->reader, hv_untag(pointer), &value)
               ? (struct hv_closure){hv_untag(pointer)}
               : value;
}

static struct hv_closure load_previous_value(const struct stop_builder *builder, uint32_t index)
{
    uint64_t pin = g_array_index(builder->previous->values, uint64_t, index);
    return load_value(builder,
                      (hv_addr)g_hash_table_lookup(builder->pinned_addresses, (void *)pin));
}

static hv_addr get_address(const struct stop_builder *builder, uint32_t index)
{
    return g_array_index(builder->stop->values, uint64_t, index);
}

static uint32_t add_value(const struct stop_builder *builder, const char *label, hv_addr addr)
{
    g_array_append_val(builder->stop->values, addr);
    g_ptr_array_add(builder->stop->labels, (void *)hv_string_intern(label));
    return builder->stop->values->len - 1;
}

static uint32_t copy_previous_value(const struct stop_builder *builder, uint32_t index)
{
    return index == HV_NO_VALUE ? HV_NO_VALUE
                                : add_value(builder, builder->previous->labels->pdata[index],
                                            load_previous_value(builder, index).addr);
}

static struct hv_value_range get_range_since(const struct stop_builder *builder, uint32_t first)
{
    return (struct hv_value_range){first, builder->stop->values->len - first};
}

static bool contains_address(const struct stop_builder *builder, struct hv_value_range range,
                             hv_addr addr)
{
    for (uint32_t i = 0; i < range.count; i++)
        if (get_address(builder, range.first + i) == addr)
            return true;
    return false;
}

static bool is_running(const struct stop_builder *builder, const struct hv_closure *value)
{
    return value->info && hv_closure_find_evaluator(builder->reader, value);
}

static bool is_evaluated(const struct hv_closure *value)
{
    return value->info &&
           (value->info->class == HV_CLASS_CONSTRUCTOR || value->info->class == HV_CLASS_FUNCTION);
}

/* The current activation. */

static const struct hv_return_frame *get_frame(const struct stop_builder *builder, uint32_t depth)
{
    return &g_array_index(builder->thread->frames, struct hv_return_frame, depth);
}

/* Returns 0 unless word `index` of the frame's bitmap is a pointer. */
static hv_addr get_frame_pointer(const struct hv_frame *frame, uint64_t index)
{
    return frame->bitmap_offset + index < frame->size_words &&
                   hv_bitmap_is_pointer(&frame->bitmap, index)
               ? frame->words[frame->bitmap_offset + index]
               : 0;
}

static void hash_stack(struct stop_builder *builder)
{
    uint64_t hash = builder->thread->id;
    HV_EACH (const struct hv_return_frame, entry, builder->thread->frames) {
        g_array_append_val(builder->stack_hashes, hash);
        hash = (hash ^ entry->frame.words[0]) * UINT64_C(0x9e3779b97f4a7c15);
    }
}

static int compare_variable_names(const void *a, const void *b)
{
    return strcmp(((const struct hv_breakpoint_variable *)a)->name,
                  ((const struct hv_breakpoint_variable *)b)->name);
}

static bool has_label(const struct stop_builder *builder, struct hv_value_range range,
                      const char *label)
{
    for (uint32_t i = 0; i < range.count; i++)
        if (builder->stop->labels->pdata[range.first + i] == label)
            return true;
    return false;
}

/* A breakpoint omits the variables of its own recursive group, such as a memo table. One has a name
 * if an earlier stop showed the same closure, and no variable of this one has that name. */
static const char *find_captured_name(const struct stop_builder *builder,
                                      struct hv_value_range variables, hv_addr addr)
{
    struct hv_value_range bindings = builder->previous->last_bindings;
    for (uint32_t i = bindings.first; i < bindings.first + bindings.count; i++) {
        const char *name = builder->previous->labels->pdata[i];
        if (load_previous_value(builder, i).addr == addr && !has_label(builder, variables, name))
            return name;
    }
    return HV_LABEL_CAPTURED;
}

static struct hv_value_range add_variables(const struct stop_builder *builder,
                                           const struct hv_frame *frame)
{
    uint32_t first = builder->stop->values->len;
    struct hv_breakpoint breakpoint = builder->thread->breakpoint;
    qsort(breakpoint.variables, breakpoint.variable_count, sizeof *breakpoint.variables,
          compare_variable_names);
    for (uint32_t i = 0; i < breakpoint.variable_count; i++) {
        hv_addr pointer = get_frame_pointer(frame, breakpoint.variables[i].argument_index);
        if (pointer)
            add_value(builder, breakpoint.variables[i].name, load_value(builder, pointer).addr);
    }
    for (uint64_t i = 0; i < MIN(frame->size_words, HV_MAX_BREAKPOINT_VARIABLES); i++) {
        struct hv_closure value = load_value(builder, get_frame_pointer(frame, i));
        struct hv_value_range variables = get_range_since(builder, first);
        if (value.info && hv_builtin_classify(value.info) != HV_BUILTIN_DICTIONARY &&
            !contains_address(builder, variables, value.addr))
            add_value(builder, find_captured_name(builder, variables, value.addr), value.addr);
    }
    return get_range_since(builder, first);
}

/* GHC wraps an expression in a thunk of its own to give it a breakpoint. So the innermost
 * thunk that a view has shown is preferred, and then the outermost. */
static hv_addr choose_updatee(const struct stop_builder *builder,
                              const struct hv_return_frame *frame)
{
    const hv_addr *updatee =
        &g_array_index(builder->thread->updatees, hv_addr, frame->first_updatee);
    for (uint32_t i = 1; i < frame->updatee_count &&
                         !g_hash_table_contains(builder->shown_addresses, (void *)*updatee);
         i++)
        updatee++;
    return *updatee;
}

static struct hv_activation read_current_activation(const struct stop_builder *builder)
{
    const struct hv_breakpoint *breakpoint = &builder->thread->breakpoint;
    uint32_t depth = builder->thread->frames->len - 1;
    struct hv_activation activation = {
        .file = breakpoint->file,
        .declaration = breakpoint->declaration,
        .span = breakpoint->span,
        .depth = depth,
        .stack_hash = g_array_index(builder->stack_hashes, uint64_t, depth),
        .thunk = HV_NO_VALUE,
        .updates_thunk = get_frame(builder, depth)->updatee_count > 0,
        .variables = add_variables(builder, &get_frame(builder, depth)->frame),
    };
    for (uint32_t i = depth + 1; i-- > 0 && activation.thunk == HV_NO_VALUE;)
        if (get_frame(builder, i)->updatee_count)
            activation.thunk = add_value(builder, HV_LABEL_UPDATEE,
                                         choose_updatee(builder, get_frame(builder, i)));
    activation.shows_thunk = activation.updates_thunk &&
                             g_hash_table_contains(builder->shown_addresses,
                                                   (void *)get_address(builder, activation.thunk));
    return activation;
}

static void update_last_bindings(const struct stop_builder *builder,
                                 struct hv_value_range variables)
{
    uint32_t first = builder->stop->values->len;
    for (uint32_t i = variables.first; i < variables.first + variables.count; i++)
        if (strcmp(builder->stop->labels->pdata[i], HV_LABEL_CAPTURED) != 0)
            add_value(builder, builder->stop->labels->pdata[i], get_address(builder, i));
    struct hv_value_range older = builder->previous->last_bindings;
    for (uint32_t i = older.first; i < older.first + MIN(older.count, MAX_LAST_BINDING_COUNT); i++)
        if (!has_label(builder, variables, builder->previous->labels->pdata[i]))
            copy_previous_value(builder, i);
    builder->stop->last_bindings = get_range_since(builder, first);
}

/* Earlier activations. */

/* Between two stops, library code can pop frames and push equal ones. It cannot do that without
 * updating the thunks among them. */
static bool is_pending(const struct stop_builder *builder, const struct hv_activation *activation)
{
    if (activation->depth + 1 >= builder->stack_hashes->len ||
        activation->stack_hash != g_array_index(builder->stack_hashes, uint64_t, activation->depth))
        return false;
    if (activation->thunk == HV_NO_VALUE)
        return true;
    struct hv_closure thunk = load_previous_value(builder, activation->thunk);
    return is_running(builder, &thunk);
}

static bool has_returned(const struct stop_builder *builder, const struct hv_activation *activation)
{
    if (!activation->updates_thunk)
        return false;
    struct hv_closure thunk = load_previous_value(builder, activation->thunk);
    return is_evaluated(&thunk);
}

static void copy_pending_activation(const struct stop_builder *builder,
                                    struct hv_activation activation)
{
    activation.thunk = copy_previous_value(builder, activation.thunk);
    uint32_t first = builder->stop->values->len;
    for (uint32_t i = 0; i < activation.variables.count; i++)
        copy_previous_value(builder, activation.variables.first + i);
    activation.variables = get_range_since(builder, first);
    activation.is_shown = false;
    g_array_append_val(builder->stop->activations, activation);
}

static void copy_returned_activation(const struct stop_builder *builder,
                                     struct hv_activation activation)
{
    if (builder->stop->returned->len == MAX_RETURNED_COUNT) {
        builder->stop->omitted_return_count++;
        return;
    }
    activation.thunk = copy_previous_value(builder, activation.thunk);
    g_array_append_val(builder->stop->returned, activation);
}

static bool is_same_activation(const struct stop_builder *builder,
                               const struct hv_activation *previous,
                               const struct hv_activation *current)
{
    bool is_same = previous->stack_hash == current->stack_hash && previous->file == current->file &&
                   memcmp(&previous->span, &current->span, sizeof current->span) == 0 &&
                   previous->variables.count == current->variables.count &&
                   !has_returned(builder, previous);
    for (uint32_t i = 0; is_same && i < current->variables.count; i++)
        is_same = load_previous_value(builder, previous->variables.first + i).addr ==
                  get_address(builder, current->variables.first + i);
    return is_same;
}

/* `current` is nullptr if no thread is stopped. */
static void copy_earlier_activations(const struct stop_builder *builder,
                                     const struct hv_activation *current)
{
    guint count = builder->previous->activations->len, pending_count = 0;
    const struct hv_activation *earlier = (const void *)builder->previous->activations->data;
    while (pending_count < count && is_pending(builder, &earlier[pending_count]))
        copy_pending_activation(builder, earlier[pending_count++]);
    if (count ? current && is_same_activation(builder, &earlier[count - 1], current) : !current) {
        HV_EACH (const struct hv_activation, activation, builder->previous->returned)
            copy_returned_activation(builder, *activation);
        builder->stop->omitted_return_count = builder->previous->omitted_return_count;
        return;
    }
    for (guint i = count; i-- > pending_count;)
        if (has_returned(builder, &earlier[i]))
            copy_returned_activation(builder, earlier[i]);
}

/* Rows. */

/* Code and running thunks lead to GHCi's own data. */
static enum hv_search_action visit_held_closure(void *held, const struct hv_closure *closure)
{
    if (g_hash_table_size(held) >= MAX_SEARCHED_CLOSURES)
        return HV_SEARCH_STOP;
    enum hv_type type = closure->info->record.type;
    return g_hash_table_add(held, (void *)closure->addr) && type != HV_BCO &&
                   type != HV_BLACKHOLE && type != HV_TSO
               ? HV_SEARCH_EXPAND
               : HV_SEARCH_SKIP;
}

/* Returns the closures that the frames from `depth` to before `end_depth` point at. */
static GArray *load_frame_values(const struct stop_builder *builder, uint32_t depth,
                                 uint32_t end_depth)
{
    GArray *values = g_array_new(false, false, sizeof(struct hv_closure));
    for (uint32_t i = depth; i < MIN(end_depth, depth + MAX_SEARCHED_FRAMES); i++) {
        const struct hv_frame *frame = &get_frame(builder, i)->frame;
        for (uint64_t word = 0; word < frame->size_words; word++) {
            struct hv_closure value = load_value(builder, get_frame_pointer(frame, word));
            if (value.info)
                g_array_append_val(values, value);
        }
    }
    return values;
}

/* A pin keeps each variable alive, but the program does not. So a variable that has pointers is
 * shown only while it is running, or the frames of its activation reach it. */
static void add_held_rows(const struct stop_builder *builder,
                          const struct hv_activation *activation, uint32_t end_depth)
{
    g_autoptr(GArray) values = load_frame_values(builder, activation->depth, end_depth);
    g_autoptr(GHashTable) held = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_closure, value, values)
        hv_compiler_search(builder->reader, value->addr, MAX_SEARCHED_CLOSURES, visit_held_closure,
                           held);
    HV_EACH (const struct hv_closure, value, values)
        g_hash_table_add(held, (void *)value->addr);

    struct hv_value_range variables = activation->variables;
    for (uint32_t i = variables.first; i < variables.first + variables.count; i++) {
        struct hv_closure value = load_value(builder, get_address(builder, i));
        bool is_atom =
            value.info && value.info->class == HV_CLASS_CONSTRUCTOR && !value.info->record.ptrs;
        if (is_atom || is_running(builder, &value) ||
            g_hash_table_contains(held, (void *)value.addr))
            add_value(builder, builder->stop->labels->pdata[i], value.addr);
    }
    uint32_t first_pending = builder->stop->values->len;
    HV_EACH (const struct hv_closure, value, values) {
        struct hv_value_range pending = get_range_since(builder, first_pending);
        if (value->info->record.type == HV_AP && pending.count < MAX_PENDING_COUNT &&
            !contains_address(builder, variables, value->addr) &&
            !contains_address(builder, pending, value->addr))
            add_value(builder, HV_LABEL_PENDING, value->addr);
    }
}

static void add_rows(const struct stop_builder *builder, uint32_t index)
{
    const GArray *activations = builder->stop->activations;
    struct hv_activation *activation = &g_array_index(activations, struct hv_activation, index);
    uint32_t first = builder->stop->values->len;
    if (activation->shows_thunk)
        add_value(builder, HV_LABEL_UPDATEE, get_address(builder, activation->thunk));
    struct hv_value_range variables = activation->variables;
    if (index + 1 < activations->len)
        add_held_rows(builder, activation, activation[1].depth);
    else
        for (uint32_t i = variables.first; i < variables.first + variables.count; i++)
            add_value(builder, builder->stop->labels->pdata[i], get_address(builder, i));
    activation->rows = get_range_since(builder, first);
    activation->is_shown = true;
}

/* A view pins the thunks that it shows. */
static GHashTable *find_shown_addresses(const struct hv_capture *capture,
                                        const struct hv_stop *previous)
{
    g_autoptr(GHashTable) own_pins = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const uint64_t, pin, previous->values)
        g_hash_table_add(own_pins, (void *)*pin);
    GHashTable *addresses = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_root, root, capture->roots)
        if (root->kind == HV_ROOT_STABLE && !g_hash_table_contains(own_pins, (void *)root->number))
            g_hash_table_add(addresses, (void *)root->addr);
    return addresses;
}

struct hv_stop *hv_stop_read(struct hv_reader *reader, const struct hv_stop *previous,
                             uint64_t min_thread_id)
{
    HV_AUTO(hv_stopped_thread) thread = hv_stopped_thread_find(reader, min_thread_id);
    g_autoptr(GHashTable) pinned_addresses =
        hv_capture_index_stable_pointers(reader->program->capture);
    g_autoptr(GHashTable) shown_addresses =
        find_shown_addresses(reader->program->capture, previous);
    g_autoptr(GArray) stack_hashes = g_array_new(false, false, sizeof(uint64_t));
    struct hv_stop *stop = hv_stop_new();
    struct stop_builder builder = {reader,           previous,        stop,        thread,
                                   pinned_addresses, shown_addresses, stack_hashes};
    if (!thread) {
        copy_earlier_activations(&builder, nullptr);
        return stop;
    }
    stop->thread_id = thread->id;
    hash_stack(&builder);
    struct hv_activation current = read_current_activation(&builder);
    copy_earlier_activations(&builder, &current);
    g_array_append_val(stop->activations, current);
    update_last_bindings(&builder, current.variables);

    guint count = stop->activations->len;
    bool shows_all = count <= OUTER_ACTIVATION_COUNT + INNER_ACTIVATION_COUNT + 1;
    for (guint i = 0; i < count; i++)
        if (shows_all || i < OUTER_ACTIVATION_COUNT || i >= count - INNER_ACTIVATION_COUNT)
            add_rows(&builder, i);
    return stop;
}
