/* Each instruction does to a stack of expressions what rts/Interpreter.c does to the real one. */
#include "ghc/decompiler/decompiler.h"

#include "ghc/closure/bytecode.h"
#include "ghc/decompiler/instruction.h"
#include "target/address_ranges.h"

// NOLINTBEGIN(misc-no-recursion): MAX_NESTING_DEPTH bounds it.

static constexpr unsigned MAX_NESTING_DEPTH = 100;
static constexpr size_t MAX_STACK_WORDS = 4096;
/* For one decompilation. Each instruction costs one, and so does each stack word that is copied. */
static constexpr int64_t MAX_STEP_COUNT = 100000;

/* A word of the stack. Only a value has an `expr`. */
struct stack_word {
    enum : uint8_t { WORD_VALUE, WORD_BCO, WORD_APPLY_FRAME, WORD_CASE_FRAME, WORD_OPAQUE } kind;
    uint8_t size_words; /* An apply frame's arguments, or the words that a case frame returns. */
    struct hv_expr *expr;
    hv_addr bco;
};

struct decompiler {
    struct hv_reader *reader;
    struct hv_decompilation *code;
    GHashTable *globals; /* Operand expressions, by address. */
    int64_t remaining_steps;
    unsigned depth;
};

/* One execution of a BCO. The top of `stack` is its end. */
struct activation {
    struct decompiler *decompiler;
    struct hv_instruction_cursor cursor;
    struct hv_span pointers, literals;
    hv_addr addr;
    uint32_t parameter_count; /* In words. */
    bool has_boxed_parameters;
    GArray *stack;
    size_t floor; /* The words below this index belong to an enclosing case expression. */
    GPtrArray *locals;
    unsigned padding_bytes; /* Pushed towards a word that is not yet complete. */
};

static struct hv_expr *new_expr(struct hv_decompilation *code, enum hv_expr_kind kind,
                                size_t child_count)
{
    struct hv_expr *expr = g_malloc0(sizeof *expr + child_count * sizeof(struct hv_expr *));
    expr->kind = kind;
    expr->id = code->exprs->len;
    expr->child_count = child_count;
    g_ptr_array_add(code->exprs, expr);
    return expr;
}

static struct hv_expr *add_operand(struct hv_decompilation *code)
{
    struct hv_expr *operand = new_expr(code, HV_EXPR_OPERAND, 0);
    operand->index = code->operands->len;
    g_ptr_array_add(code->operands, operand);
    return operand;
}

static struct hv_expr *add_global(struct hv_decompilation *code, hv_addr addr)
{
    g_array_append_val(code->globals, addr);
    return add_operand(code);
}

static struct hv_decompilation *new_decompilation(uint32_t free_variable_count)
{
    struct hv_decompilation *code = g_new(struct hv_decompilation, 1);
    *code = (struct hv_decompilation){
        .exprs = g_ptr_array_new_with_free_func(g_free),
        .operands = g_ptr_array_new(),
        .free_variable_count = free_variable_count,
        .globals = g_array_new(false, false, sizeof(hv_addr)),
        .bcos = g_array_new(false, false, sizeof(hv_addr)),
        .literals = hv_extents_new(),
        .strings = g_string_chunk_new(HV_MAX_LITERAL_BYTES),
    };
    while (code->operands->len < free_variable_count)
        add_operand(code);
    return code;
}

void hv_decompilation_free(struct hv_decompilation *code)
{
    if (!code)
        return;
    g_ptr_array_unref(code->exprs);
    g_ptr_array_unref(code->operands);
    g_array_unref(code->globals);
    g_array_unref(code->bcos);
    g_array_unref(code->literals);
    g_string_chunk_free(code->strings);
    g_free(code);
}

static struct hv_expr *add_expr(const struct activation *activation, enum hv_expr_kind kind,
                                size_t child_count)
{
    return new_expr(activation->decompiler->code, kind, child_count);
}

/* Returns an expression whose children are `leading`, and then `last`. */
static struct hv_expr *add_compound(const struct activation *activation, enum hv_expr_kind kind,
                                    const GPtrArray *leading, struct hv_expr *last)
{
    struct hv_expr *expr = add_expr(activation, kind, leading->len + 1);
    for (guint i = 0; i < leading->len; i++)
        expr->children[i] = leading->pdata[i];
    expr->children[leading->len] = last;
    return expr;
}

static struct hv_expr *add_local(struct activation *activation, struct hv_expr *definition)
{
    struct hv_expr *local = add_expr(activation, HV_EXPR_LOCAL, 1);
    local->children[0] = definition;
    g_ptr_array_add(activation->locals, local);
    return local;
}

/* The stack. */

static bool push_word(struct activation *activation, struct stack_word word)
{
    g_array_append_val(activation->stack, word);
    return activation->stack->len <= MAX_STACK_WORDS;
}

static bool push_value(struct activation *activation, struct hv_expr *expr)
{
    return push_word(activation, (struct stack_word){.expr = expr});
}

/* An opaque word if `offset` is past the bottom. */
static struct stack_word peek_word(const struct activation *activation, size_t offset)
{
    const GArray *stack = activation->stack;
    return offset < stack->len ? g_array_index(stack, struct stack_word, stack->len - 1 - offset)
                               : (struct stack_word){WORD_OPAQUE};
}

static bool drop_words(struct activation *activation, size_t count)
{
    if (count > activation->stack->len - activation->floor)
        return false;
    g_array_set_size(activation->stack, activation->stack->len - count);
    return true;
}

/* Moves `count` values to `out`, the top one first. */
static bool pop_values(struct activation *activation, size_t count, struct hv_expr **out)
{
    for (size_t i = 0; i < count; i++)
        if (!(out[i] = peek_word(activation, i).expr))
            return false;
    return drop_words(activation, count);
}

/* Pushes `count` new variables, and appends them to `variables`, the top one first. */
static bool push_variables(struct activation *activation, size_t count, GPtrArray *variables)
{
    if (count > MAX_STACK_WORDS)
        return false;
    activation->decompiler->remaining_steps -= (int64_t)count;
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(variables, add_expr(activation, HV_EXPR_VARIABLE, 0));
    for (size_t i = 0; i < count; i++)
        push_value(activation, variables->pdata[variables->len - 1 - i]);
    return true;
}

static void close_activation(struct activation *activation)
{
    g_clear_pointer(&activation->stack, g_array_unref);
    g_clear_pointer(&activation->locals, g_ptr_array_unref);
}

#define AUTO_ACTIVATION [[gnu::cleanup(close_activation)]] struct activation

static bool open_activation(struct decompiler *decompiler, hv_addr addr, struct activation *out)
{
    enum { LITERALS = 1, BITMAP_SIZE = 4, BITMAP }; /* In StgBCO. */
    struct hv_reader *reader = decompiler->reader;
    struct hv_source *source = reader->program->source;
    struct hv_closure bco, literals;
    struct hv_bytecode bytecode;
    if (hv_closure_load_value(reader, addr, &bco) || bco.info->record.type != HV_BCO ||
        bco.size_words <= (uint64_t)bco.info->payload_offset + BITMAP_SIZE ||
        !hv_bytecode_decode(reader, &bco, &bytecode))
        return false;
    const uint64_t *fields = hv_closure_get_payload(&bco);
    if (fields[BITMAP_SIZE] > MAX_STACK_WORDS ||
        hv_closure_load(reader, hv_untag(fields[LITERALS]), &literals))
        return false;
    hv_addr literals_addr = hv_byte_array_get_addr(&literals);
    uint64_t literal_count = MIN(hv_byte_array_get_length(&literals) / 8, HV_MAX_BYTECODE_POINTERS);
    const uint64_t *literal_words =
        literal_count ? hv_memory_get_buffer_bytes(source->memory, literals_addr, 8 * literal_count)
                      : nullptr;
    if (literal_words)
        hv_extents_add(decompiler->code->literals, literals_addr,
                       literals_addr + 8 * literal_count);
    g_array_append_val(decompiler->code->bcos, addr);

    uint64_t code_bytes = bytecode.code.end - bytecode.code.start;
    *out = (struct activation){
        .decompiler = decompiler,
        .cursor = {&source->build,
                   hv_memory_get_bytes(source->memory, bytecode.code.start, code_bytes),
                   code_bytes / 2},
        .pointers = bytecode.pointers,
        .literals = {literal_words, literal_words ? literal_count : 0},
        .addr = bco.addr,
        .parameter_count = fields[BITMAP_SIZE],
        .has_boxed_parameters = fields[BITMAP_SIZE] == bytecode.arity,
        .stack = g_array_new(false, false, sizeof(struct stack_word)),
        .locals = g_ptr_array_new(),
    };
    for (uint64_t i = BITMAP; bco.info->payload_offset + i < bco.size_words; i++)
        out->has_boxed_parameters &= !fields[i];
    return true;
}

static struct hv_expr *run_activation(struct activation *activation);

/* Instructions. Each returns false if the code is not as the compiler generates it. */

static bool push_copies(struct activation *activation, const struct hv_instruction *instruction)
{
    for (int i = 0; i <= instruction->opcode - HV_OP_PUSH_L; i++)
        if (!push_word(activation, peek_word(activation, instruction->operands[i] + i)))
            return false;
    return true;
}

/* The code of a thunk or lambda is pushed directly before the instruction that consumes it. */
static bool push_pointer(struct activation *activation, uint16_t index)
{
    if (index >= activation->pointers.count)
        return false;
    hv_addr addr = hv_untag(activation->pointers.words[index]);
    struct hv_instruction_cursor lookahead = activation->cursor;
    struct hv_instruction next;
    if (hv_instruction_cursor_next(&lookahead, &next) &&
        (next.opcode == HV_OP_MKAP || next.opcode == HV_OP_MKPAP))
        return push_word(activation, (struct stack_word){WORD_BCO, .bco = addr});

    struct decompiler *decompiler = activation->decompiler;
    struct hv_expr *operand = g_hash_table_lookup(decompiler->globals, GSIZE_TO_POINTER(addr));
    if (!operand)
        g_hash_table_insert(decompiler->globals, GSIZE_TO_POINTER(addr),
                            operand = add_global(decompiler->code, addr));
    return push_value(activation, operand);
}

/* A literal that is narrower than a word follows its padding. */
static bool push_literal(struct activation *activation, uint16_t index, unsigned size_bytes)
{
    if (index >= activation->literals.count || activation->padding_bytes + size_bytes != 8)
        return false;
    struct hv_expr *literal = add_expr(activation, HV_EXPR_WORD, 0);
    literal->word = activation->literals.words[index] & UINT64_MAX >> 8 * activation->padding_bytes;
    activation->padding_bytes = 0;
    return push_value(activation, literal);
}

/* A profiled runtime has larger case frames, and GHC 9.14 redesigned them. */
static bool push_case_frame(struct activation *activation, const struct hv_instruction *instruction)
{
    const struct hv_build *build = activation->cursor.build;
    if (build->ways & HV_WAY_PROFILED || build->version >= 914 ||
        instruction->operands[0] >= activation->pointers.count)
        return false;
    /* Older releases leave a return address on top of an unlifted result. */
    bool has_return_address = instruction->opcode != HV_OP_PUSH_ALTS && build->version < 904;
    hv_addr alternatives = hv_untag(activation->pointers.words[instruction->operands[0]]);
    return push_word(activation, (struct stack_word){WORD_OPAQUE}) &&
           push_word(activation, (struct stack_word){WORD_CASE_FRAME, 1 + has_return_address,
                                                     .bco = alternatives});
}

static bool slide_stack(struct activation *activation, size_t kept_count, size_t removed_count)
{
    GArray *stack = activation->stack;
    if (kept_count + removed_count > stack->len - activation->floor)
        return false;
    g_array_remove_range(stack, stack->len - kept_count - removed_count, removed_count);
    return true;
}

/* Returns the expression of the BCO at `addr`, applied to `arguments`. */
static struct hv_expr *decompile_closure(struct decompiler *decompiler, hv_addr addr,
                                         const GPtrArray *arguments)
{
    AUTO_ACTIVATION activation = {};
    g_autoptr(GPtrArray) parameters = g_ptr_array_new();
    if (!open_activation(decompiler, addr, &activation) || !activation.has_boxed_parameters ||
        activation.parameter_count < arguments->len ||
        !push_variables(&activation, activation.parameter_count - arguments->len, parameters))
        return new_expr(decompiler->code, HV_EXPR_UNKNOWN, 0);
    for (guint i = arguments->len; i-- > 0;)
        push_value(&activation, arguments->pdata[i]);
    struct hv_expr *body = run_activation(&activation);
    return parameters->len ? add_compound(&activation, HV_EXPR_LAMBDA, parameters, body) : body;
}

/* MKAP and MKPAP fill in a closure that was allocated earlier. */
static bool define_local(struct activation *activation, size_t offset, size_t argument_count)
{
    struct stack_word function = peek_word(activation, 0);
    struct hv_expr *local = peek_word(activation, offset).expr;
    if (function.kind != WORD_BCO || !local || local->kind != HV_EXPR_LOCAL ||
        argument_count >= activation->stack->len)
        return false;
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_set_size(arguments, (int)argument_count);
    if (!drop_words(activation, 1) ||
        !pop_values(activation, argument_count, (struct hv_expr **)arguments->pdata))
        return false;
    local->children[0] = decompile_closure(activation->decompiler, function.bco, arguments);
    return true;
}

static bool pack_constructor(struct activation *activation, uint16_t index, size_t word_count)
{
    if (index >= activation->literals.count || word_count > activation->stack->len)
        return false;
    const struct hv_info *info = hv_reader_get_info(
        activation->decompiler->reader, activation->literals.words[index], activation->addr, 0);
    if (!info || info->class != HV_CLASS_CONSTRUCTOR || !info->name)
        return drop_words(activation, word_count) &&
               push_value(activation, add_expr(activation, HV_EXPR_UNKNOWN, 0));
    struct hv_expr *value = add_expr(activation, HV_EXPR_CONSTRUCT, word_count);
    value->info = info;
    if (!pop_values(activation, word_count, value->children)) {
        value->kind = HV_EXPR_UNKNOWN;
        value->child_count = 0;
        return false;
    }
    return push_value(activation, info->record.ptrs ? add_local(activation, value) : value);
}

static bool execute_instruction(struct activation *activation,
                                const struct hv_instruction *instruction)
{
    const uint16_t *operands = instruction->operands;
    unsigned opcode = instruction->opcode;
    if (activation->padding_bytes && (opcode < HV_OP_PUSH_PAD8 || opcode > HV_OP_PUSH_UBX32))
        return false;
    switch (opcode) {
    case HV_OP_STKCHECK:
    case HV_OP_BRK_FUN:
    case HV_OP_BCO_NAME:
        return true;
    case HV_OP_PUSH_L ... HV_OP_PUSH_LLL:
        return push_copies(activation, instruction);
    case HV_OP_PUSH_G:
        return push_pointer(activation, operands[0]);
    case HV_OP_PUSH_ALTS ... HV_OP_PUSH_ALTS_N:
        return push_case_frame(activation, instruction);
    case HV_OP_PUSH_PAD8 ... HV_OP_PUSH_PAD32:
        activation->padding_bytes += 1u << (opcode - HV_OP_PUSH_PAD8);
        return true;
    case HV_OP_PUSH_UBX8 ... HV_OP_PUSH_UBX32:
        return push_literal(activation, operands[0], 1u << (opcode - HV_OP_PUSH_UBX8));
    case HV_OP_PUSH_UBX:
        return operands[1] == 1 && push_literal(activation, operands[0], 8);
    case HV_OP_PUSH_APPLY_N:
        return push_word(activation, (struct stack_word){WORD_APPLY_FRAME, 1});
    case HV_OP_PUSH_APPLY_P ... HV_OP_PUSH_APPLY_PPPPPP:
        return push_word(activation,
                         (struct stack_word){WORD_APPLY_FRAME, opcode - HV_OP_PUSH_APPLY_P + 1});
    case HV_OP_SLIDE:
        return slide_stack(activation, operands[0], operands[1]);
    case HV_OP_ALLOC_AP ... HV_OP_ALLOC_PAP:
        return push_value(activation,
                          add_local(activation, add_expr(activation, HV_EXPR_UNKNOWN, 0)));
    case HV_OP_MKAP:
    case HV_OP_MKPAP:
        return define_local(activation, operands[0], operands[1]);
    case HV_OP_PACK:
        return pack_constructor(activation, operands[0], operands[1]);
    default:
        return false;
    }
}

/* Case expressions. */

enum branch_status { BRANCH_FOUND, BRANCH_IMPOSSIBLE, BRANCH_UNKNOWN };

/* Advances through the tests at the start of the alternatives, as for a constructor with `tag`. A
 * test jumps if it fails. Jumps only go forwards. */
static enum branch_status select_branch(struct hv_instruction_cursor *cursor, unsigned tag)
{
    struct hv_instruction_cursor next = *cursor;
    for (struct hv_instruction instruction; hv_instruction_cursor_next(&next, &instruction);
         *cursor = next) {
        const uint16_t *operands = instruction.operands;
        size_t target = next.index;
        if (instruction.opcode == HV_OP_JMP) {
            target = operands[0];
        } else if (instruction.opcode == HV_OP_TESTLT_P || instruction.opcode == HV_OP_TESTEQ_P) {
            if (operands[0] >= HV_MAX_CASE_TAG)
                return BRANCH_UNKNOWN;
            if (instruction.opcode == HV_OP_TESTLT_P ? tag >= operands[0] : tag != operands[0])
                target = operands[1];
        } else if (instruction.opcode != HV_OP_STKCHECK && instruction.opcode != HV_OP_BCO_NAME) {
            return instruction.opcode == HV_OP_CASEFAIL ? BRANCH_IMPOSSIBLE : BRANCH_FOUND;
        }
        if (target < next.index)
            return BRANCH_UNKNOWN;
        next.index = target;
    }
    return BRANCH_UNKNOWN;
}

/* `outer` has the stack as it is when the scrutinee returns. Returns nullptr on failure. */
static struct hv_expr *decompile_alternative(const struct activation *outer, size_t floor,
                                             hv_addr addr, size_t start_index)
{
    AUTO_ACTIVATION activation = {};
    if (!open_activation(outer->decompiler, addr, &activation))
        return nullptr;
    outer->decompiler->remaining_steps -= outer->stack->len;
    g_array_append_vals(activation.stack, outer->stack->data, outer->stack->len);
    activation.floor = floor;
    activation.cursor.index = start_index;

    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    struct hv_instruction_cursor next = activation.cursor;
    struct hv_instruction first;
    if (hv_instruction_cursor_next(&next, &first) && first.opcode == HV_OP_UNPACK) {
        activation.cursor = next;
        if (!push_variables(&activation, first.operands[0], fields))
            return nullptr;
    }
    return add_compound(&activation, HV_EXPR_ALTERNATIVE, fields, run_activation(&activation));
}

/* Appends one alternative for each distinct branch. */
static bool decompile_alternatives(const struct activation *outer, size_t floor, hv_addr addr,
                                   GPtrArray *out)
{
    AUTO_ACTIVATION dispatch = {};
    if (!open_activation(outer->decompiler, addr, &dispatch))
        return false;
    size_t start_indices[HV_MAX_CASE_TAG + 1] = {};
    for (unsigned tag = 0; tag <= HV_MAX_CASE_TAG; tag++) {
        struct hv_instruction_cursor cursor = dispatch.cursor;
        enum branch_status status = select_branch(&cursor, tag);
        if (status == BRANCH_UNKNOWN)
            return false;
        if (status == BRANCH_IMPOSSIBLE)
            continue;
        guint index = 0;
        while (index < out->len && start_indices[index] != cursor.index)
            index++;
        if (index == out->len) {
            start_indices[index] = cursor.index;
            g_ptr_array_add(out, decompile_alternative(outer, floor, addr, cursor.index));
        }
        struct hv_expr *alternative = out->pdata[index];
        if (!alternative)
            return false;
        alternative->tag_mask |= 1u << tag;
    }
    return true;
}

/* Returns `scrutinee` to the case frame on top of the stack, and removes all that the alternatives
 * consume: the words down to the next case frame. */
static struct hv_expr *return_to_case(struct activation *activation, struct hv_expr *scrutinee)
{
    struct stack_word frame = peek_word(activation, 0);
    size_t floor = activation->stack->len - 1;
    g_array_index(activation->stack, struct stack_word, floor).kind = WORD_OPAQUE;
    while (floor > activation->floor &&
           g_array_index(activation->stack, struct stack_word, floor - 1).kind != WORD_CASE_FRAME)
        floor--;
    bool is_unboxed = scrutinee->kind == HV_EXPR_WORD;
    if (scrutinee->kind == HV_EXPR_APPLY || scrutinee->kind == HV_EXPR_CASE)
        scrutinee = add_local(activation, scrutinee);
    push_value(activation, scrutinee);
    if (frame.size_words > 1)
        push_word(activation, (struct stack_word){WORD_OPAQUE});

    g_autoptr(GPtrArray) alternatives = g_ptr_array_new();
    if (!decompile_alternatives(activation, floor, frame.bco, alternatives))
        g_ptr_array_set_size(alternatives, 0);
    g_array_set_size(activation->stack, floor);

    /* Evaluating a literal does nothing. */
    const struct hv_expr *only = alternatives->len == 1 ? alternatives->pdata[0] : nullptr;
    if (only && only->child_count == 1 && (is_unboxed || scrutinee->kind == HV_EXPR_CONSTRUCT))
        return only->children[0];
    struct hv_expr *result = add_expr(activation, HV_EXPR_CASE, 1 + alternatives->len);
    result->children[0] = scrutinee;
    for (guint i = 0; i < alternatives->len; i++)
        result->children[1 + i] = alternatives->pdata[i];
    return result;
}

/* Calls and returns. */

/* Only a string literal is passed as an unboxed word, unless the code uses MagicHash. */
static void read_string_literal(struct decompiler *decompiler, struct hv_expr *literal)
{
    struct hv_memory *memory = decompiler->reader->program->source->memory;
    char bytes[HV_MAX_LITERAL_BYTES + 2] = {};
    size_t size_bytes = 0;
    do {
        const char *byte = hv_memory_get_buffer_bytes(memory, literal->word + size_bytes, 1);
        if (!byte)
            return;
        bytes[size_bytes] = *byte;
    } while (bytes[size_bytes++] && size_bytes <= HV_MAX_LITERAL_BYTES);
    literal->string = g_string_chunk_insert(decompiler->code->strings, bytes);
    hv_extents_add(decompiler->code->literals, literal->word, literal->word + size_bytes);
}

/* Applies `function` to the arguments of the frame on top of the stack. */
static struct hv_expr *apply_frame(struct activation *activation, struct hv_expr *function)
{
    size_t argument_count = peek_word(activation, 0).size_words;
    struct hv_expr *arguments[HV_OP_PUSH_APPLY_PPPPPP - HV_OP_PUSH_APPLY_P + 1];
    if (!drop_words(activation, 1) || !pop_values(activation, argument_count, arguments))
        return nullptr;
    struct hv_expr *call = add_expr(activation, HV_EXPR_APPLY, 1 + argument_count);
    call->children[0] = function;
    for (size_t i = 0; i < argument_count; i++) {
        call->children[1 + i] = arguments[i];
        if (arguments[i]->kind == HV_EXPR_WORD)
            read_string_literal(activation->decompiler, arguments[i]);
    }
    return call;
}

/* Passes the top value through the frames below it. The compiler leaves nothing else on the stack,
 * so this also verifies that the size of every frame was right. Returns nullptr on failure. */
static struct hv_expr *unwind_stack(struct activation *activation)
{
    struct hv_expr *value = nullptr;
    if (!pop_values(activation, 1, &value))
        return nullptr;
    while (value && activation->stack->len > activation->floor) {
        if (peek_word(activation, 0).kind == WORD_APPLY_FRAME)
            value = apply_frame(activation, value);
        else if (peek_word(activation, 0).kind == WORD_CASE_FRAME)
            value = return_to_case(activation, value);
        else
            value = nullptr;
    }
    return value;
}

static struct hv_expr *execute_until_return(struct activation *activation)
{
    struct hv_instruction instruction;
    while (activation->decompiler->remaining_steps-- > 0 &&
           hv_instruction_cursor_next(&activation->cursor, &instruction)) {
        if (instruction.opcode >= HV_OP_ENTER && instruction.opcode <= HV_OP_RETURN_N)
            return unwind_stack(activation);
        if (!execute_instruction(activation, &instruction))
            break;
    }
    return nullptr;
}

static struct hv_expr *run_activation(struct activation *activation)
{
    struct decompiler *decompiler = activation->decompiler;
    struct hv_expr *result =
        ++decompiler->depth <= MAX_NESTING_DEPTH ? execute_until_return(activation) : nullptr;
    decompiler->depth--;
    if (!result)
        return add_expr(activation, HV_EXPR_UNKNOWN, 0);
    return activation->locals->len
               ? add_compound(activation, HV_EXPR_LET, activation->locals, result)
               : result;
}

// NOLINTEND(misc-no-recursion)

static void count_uses(struct hv_expr *result)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, result);
    while (pending->len) {
        struct hv_expr *expr = g_ptr_array_steal_index(pending, pending->len - 1);
        if (expr->use_count++)
            continue;
        bool is_binder = expr->kind == HV_EXPR_LAMBDA || expr->kind == HV_EXPR_LET ||
                         expr->kind == HV_EXPR_ALTERNATIVE;
        for (uint32_t i = is_binder ? expr->child_count - 1 : 0; i < expr->child_count; i++)
            g_ptr_array_add(pending, expr->children[i]);
    }
}

struct hv_decompilation *hv_decompile(struct hv_reader *reader, const struct hv_closure *bco,
                                      uint64_t argument_count)
{
    if (argument_count > MAX_STACK_WORDS)
        return nullptr;
    HV_AUTO(hv_decompilation) code = new_decompilation(argument_count);
    g_autoptr(GHashTable) globals = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) arguments = g_ptr_array_copy(code->operands, nullptr, nullptr);
    code->result = decompile_closure(&(struct decompiler){reader, code, globals, MAX_STEP_COUNT},
                                     bco->addr, arguments);
    const struct hv_expr *body =
        code->result->kind == HV_EXPR_LAMBDA ? hv_expr_get_body(code->result) : code->result;
    if (body->kind == HV_EXPR_UNKNOWN)
        return nullptr;
    count_uses(code->result);
    return g_steal_pointer(&code);
}

struct hv_decompilation *hv_decompilation_make_call(hv_addr function, uint32_t free_variable_count)
{
    struct hv_decompilation *code = new_decompilation(free_variable_count);
    code->result = new_expr(code, HV_EXPR_APPLY, free_variable_count + (function != 0));
    struct hv_expr **child = code->result->children;
    if (function)
        *child++ = add_global(code, function);
    for (uint32_t i = 0; i < free_variable_count; i++)
        *child++ = code->operands->pdata[i];
    count_uses(code->result);
    return code;
}
