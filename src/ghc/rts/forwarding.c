#include "ghc/rts/forwarding.h"

#include "ghc/closure/info_table.h"
#include "ghc/rts/blocks.h"
#include "ghc/rts/c_variables.h"
#include "ghc/rts/segments.h"
#include "ghc/synthetic_info.h"

/* The payload of a STACK. The low half of STACK_SIZE is the number of words from STACK_BODY on. */
enum { STACK_SIZE, STACK_POINTER, STACK_BODY };

/* The local copy of `word_count` words of the heap; nullptr if any is missing. */
static uint64_t *get_heap_words(struct hv_reader *reader, hv_addr addr, uint64_t word_count)
{
    if (addr % 8 || !hv_reader_is_in_heap(reader, addr))
        return nullptr;
    return (uint64_t *)hv_memory_get_bytes(reader->program->source->memory, addr, 8 * word_count);
}

hv_addr hv_forwarding_resolve(struct hv_reader *reader, hv_addr addr)
{
    const uint64_t *header = get_heap_words(reader, addr, 1);
    return header && *header % 8 == 1 && hv_reader_is_in_heap(reader, *header) ? *header - 1 : addr;
}

bool hv_forwarding_is_recent_copy(const struct hv_program *program, hv_addr addr)
{
    const struct hv_block_group *group = hv_block_groups_find(program->capture->groups, addr);
    return group && hv_block_group_is_to_space(group) && addr >= group->start + group->used_bytes;
}

static bool is_from_space(const struct hv_program *program, hv_addr addr)
{
    const struct hv_block_group *group = hv_block_groups_find(program->capture->groups, addr);
    return group && hv_block_group_is_copied(group) && !hv_block_group_is_to_space(group);
}

/* A segment has no fill pointer to tell its recent copies by. */
static bool may_be_incomplete(const struct hv_program *program, hv_addr addr)
{
    const struct hv_block_group *group = hv_block_groups_find(program->capture->groups, addr);
    return hv_forwarding_is_recent_copy(program, addr) ||
           (group && hv_block_group_is_segment(group));
}

struct stack {
    hv_addr addr;
    uint64_t *words, *payload;
    uint64_t size_words;
};

/* Reads the closure at `addr` as a STACK, whatever its header is. */
static bool view_stack(struct hv_reader *reader, hv_addr addr, struct stack *out)
{
    unsigned header_words = reader->program->layout.header_words;
    uint64_t *words = get_heap_words(reader, addr, header_words + STACK_BODY);
    if (!words)
        return false;
    uint64_t *payload = words + header_words;
    *out = (struct stack){addr, words, payload,
                          (uint64_t)header_words + STACK_BODY + (uint32_t)payload[STACK_SIZE]};
    /* A larger stack is a large object, which is never copied. */
    return out->size_words <= HV_BLOCK_BYTES / 8 && get_heap_words(reader, addr, out->size_words);
}

static bool has_own_stack_pointer(const struct stack *stack)
{
    uint64_t offset = stack->payload[STACK_POINTER] - stack->addr;
    return offset % 8 == 0 && offset / 8 <= stack->size_words &&
           offset / 8 >= (uint64_t)(stack->payload + STACK_BODY - stack->words);
}

/* evacuate() copies the fixed fields of a STACK, redirects the pointer to it, and forwards it. Only
 * then does it relocate the stack pointer, and copy the frames. */
static void complete_stack_copy(struct hv_reader *reader, const struct stack *original,
                                hv_addr copy_addr)
{
    struct stack copy;
    if (!may_be_incomplete(reader->program, copy_addr) || !view_stack(reader, copy_addr, &copy) ||
        copy.size_words != original->size_words ||
        hv_info_read_type(reader->program, copy.words[0]) != HV_STACK)
        return;
    hv_addr original_sp = original->payload[STACK_POINTER];
    hv_addr copy_sp = copy.addr + (original_sp - original->addr);
    bool is_forwarded = original->words[0] == copy.addr + 1;
    if (copy.payload[STACK_POINTER] != original_sp &&
        !(is_forwarded && copy.payload[STACK_POINTER] == copy_sp))
        return;
    uint64_t top_index = (copy_sp - copy.addr) / 8;
    memmove(copy.words + top_index, original->words + top_index, 8 * (copy.size_words - top_index));
    copy.payload[STACK_POINTER] = copy_sp;
    original->words[0] = copy.addr + 1;
}

static void complete_stack_copies(struct hv_reader *reader, const struct hv_c_variables *variables)
{
    /* The frames of evacuate() and of a callee in a -debug runtime, which is not optimized. */
    constexpr size_t FRAME_WORDS = 112;
    size_t count = MIN(variables->count, variables->register_count + FRAME_WORDS);
    for (size_t i = 0; i < count; i++) {
        struct stack original;
        if (!is_from_space(reader->program, variables->words[i]) ||
            !view_stack(reader, variables->words[i], &original) ||
            !has_own_stack_pointer(&original))
            continue;
        hv_addr copy_addr = hv_forwarding_resolve(reader, original.addr);
        if (copy_addr != original.addr)
            complete_stack_copy(reader, &original, copy_addr);
        else
            for (size_t j = 0; j < count; j++)
                complete_stack_copy(reader, &original, hv_untag(variables->words[j]));
    }
}

/* Whether a register contains the address of a pointer to the closure at `addr`. */
static bool has_pointer_to(struct hv_reader *reader, const struct hv_c_variables *variables,
                           hv_addr addr)
{
    uint64_t pointer;
    for (size_t i = 0; i < variables->register_count; i++)
        if (hv_memory_read_word(reader->program->source->memory, variables->words[i], &pointer) &&
            hv_untag(pointer) == addr)
            return true;
    return false;
}

/* In a parallel collection, copy_tag_nolock() redirects one pointer to the copy of an immutable
 * closure, and forwards the original with its next store. In between, the closure exists twice, and
 * registers contain the addresses of the pointer, the copy and the original. */
static void forward_original(struct hv_reader *reader, const struct hv_c_variables *variables,
                             hv_addr copy_addr)
{
    struct hv_closure copy;
    if (!hv_forwarding_is_recent_copy(reader->program, copy_addr) ||
        !has_pointer_to(reader, variables, copy_addr) ||
        hv_closure_load(reader, copy_addr, &copy) ||
        (copy.info->class != HV_CLASS_CONSTRUCTOR && copy.info->class != HV_CLASS_FUNCTION))
        return;
    for (size_t i = 0; i < variables->register_count; i++) {
        hv_addr addr = variables->words[i];
        uint64_t *original = is_from_space(reader->program, addr)
                                 ? get_heap_words(reader, addr, copy.size_words)
                                 : nullptr;
        if (original && memcmp(original, copy.words, 8 * copy.size_words) == 0 &&
            !has_pointer_to(reader, variables, addr))
            original[0] = copy.addr + 1;
    }
}

void hv_forwarding_complete_copies(const struct hv_runtime *runtime, struct hv_reader *reader)
{
    bool may_be_parallel = runtime->capabilities->len > 1;
    HV_EACH (const struct hv_c_variables, variables, runtime->c_variables) {
        complete_stack_copies(reader, variables);
        for (size_t i = 0; may_be_parallel && i < variables->register_count; i++)
            forward_original(reader, variables, hv_untag(variables->words[i]));
    }
}

/* The collector locks a STACK while it allocates the copy, and a selector thunk while it evaluates
 * it. The field index of the thunk is lost with its header, but its selectee is intact, so it
 * becomes an ordinary thunk of one free variable. The substitute info pointers are inside the entry
 * code of the WHITEHOLE, where no real one can be. */
bool hv_forwarding_unlock_closure(struct hv_reader *reader, hv_addr addr)
{
    uint64_t *header = get_heap_words(reader, addr, 1);
    if (!header || hv_info_read_type(reader->program, *header) != HV_WHITEHOLE)
        return false;
    struct stack stack;
    struct hv_info_record record =
        view_stack(reader, addr, &stack) && has_own_stack_pointer(&stack)
            ? (struct hv_info_record){*header + 2, HV_STACK}
            : (struct hv_info_record){*header + 4, HV_THUNK_1_0, .ptrs = 1};
    hv_program_define_info(reader->program, &record);
    *header = record.addr;
    return true;
}
