/* Heap metadata. src/ghc derives these records from a process or a core. A snapshot or ghc-debug
 * has no code memory, and supplies the records directly. */
#ifndef HV_TARGET_RECORDS_H
#define HV_TARGET_RECORDS_H

#include "base/base.h"

/** A pointer to a closure, without the tag in its low bits. */
static inline hv_addr hv_untag(uint64_t pointer)
{
    return pointer & ~UINT64_C(7);
}

/** GHC's closure types, in the order of rts/storage/ClosureTypes.h, which has only grown at its
 *  end since 8.10: CONTINUATION came with 9.6, and ANN_FRAME with 9.14. */
// clang-format off
#define HV_CLOSURE_TYPES(X) \
    X(INVALID_OBJECT) X(CONSTR) X(CONSTR_1_0) X(CONSTR_0_1) X(CONSTR_2_0) X(CONSTR_1_1) \
    X(CONSTR_0_2) X(CONSTR_NOCAF) X(FUN) X(FUN_1_0) X(FUN_0_1) X(FUN_2_0) X(FUN_1_1) X(FUN_0_2) \
    X(FUN_STATIC) X(THUNK) X(THUNK_1_0) X(THUNK_0_1) X(THUNK_2_0) X(THUNK_1_1) X(THUNK_0_2) \
    X(THUNK_STATIC) X(THUNK_SELECTOR) X(BCO) X(AP) X(PAP) X(AP_STACK) X(IND) X(IND_STATIC) \
    X(RET_BCO) X(RET_SMALL) X(RET_BIG) X(RET_FUN) X(UPDATE_FRAME) X(CATCH_FRAME) \
    X(UNDERFLOW_FRAME) X(STOP_FRAME) X(BLOCKING_QUEUE) X(BLACKHOLE) X(MVAR_CLEAN) X(MVAR_DIRTY) \
    X(TVAR) X(ARR_WORDS) X(MUT_ARR_PTRS_CLEAN) X(MUT_ARR_PTRS_DIRTY) X(MUT_ARR_PTRS_FROZEN_DIRTY) \
    X(MUT_ARR_PTRS_FROZEN_CLEAN) X(MUT_VAR_CLEAN) X(MUT_VAR_DIRTY) X(WEAK) X(PRIM) X(MUT_PRIM) \
    X(TSO) X(STACK) X(TREC_CHUNK) X(ATOMICALLY_FRAME) X(CATCH_RETRY_FRAME) X(CATCH_STM_FRAME) \
    X(WHITEHOLE) X(SMALL_MUT_ARR_PTRS_CLEAN) X(SMALL_MUT_ARR_PTRS_DIRTY) \
    X(SMALL_MUT_ARR_PTRS_FROZEN_DIRTY) X(SMALL_MUT_ARR_PTRS_FROZEN_CLEAN) X(COMPACT_NFDATA) \
    X(CONTINUATION) X(ANN_FRAME)

enum hv_type : uint32_t {
#define X(name) HV_##name,
    HV_CLOSURE_TYPES(X)
#undef X
    HV_TYPE_COUNT
};
// clang-format on

/** GHC's name for a closure type: "THUNK_1_0". */
const char *hv_type_get_name(enum hv_type type);

/** Closure types, grouped by role. */
enum hv_class {
    HV_CLASS_CONSTRUCTOR,
    HV_CLASS_FUNCTION,    /**< FUN*, PAP, BCO, CONTINUATION */
    HV_CLASS_THUNK,       /**< THUNK*, AP, AP_STACK */
    HV_CLASS_INDIRECTION, /**< IND, IND_STATIC, BLACKHOLE */
    HV_CLASS_MUTABLE,     /**< MUT_VAR*, MVAR*, TVAR */
    HV_CLASS_ARRAY,       /**< Of pointers, large or small. */
    HV_CLASS_BYTES,       /**< ARR_WORDS */
    HV_CLASS_RUNTIME,     /**< TSO, STACK, WEAK, PRIM and the rest. */
    HV_CLASS_FRAME,
};

enum hv_class hv_type_get_class(enum hv_type type);

static inline bool hv_type_has_frames(enum hv_type type)
{
    return type == HV_STACK || type == HV_AP_STACK || type == HV_CONTINUATION;
}

enum hv_way : unsigned {
    HV_WAY_THREADED = 1,
    HV_WAY_PROFILED = 2,
    HV_WAY_DYNAMIC = 4,
    HV_WAY_DEBUG = 8,
};

/** Which GHC built the program, and how. */
struct hv_build {
    unsigned version; /**< As GHC numbers them: 900 is 9.0, and 910 is 9.10. */
    unsigned patch;
    unsigned ways;
    unsigned mutex_bytes; /**< sizeof(pthread_mutex_t); 0 if the runtime's state is not read. */
};

/** Which words of a frame, or of a function's arguments, are pointers. */
struct hv_bitmap {
    uint32_t size_words;
    const uint64_t *bits; /**< As in GHC, a set bit is NOT a pointer. nullptr if it is not known. */
};

/** A decoded info table. Strings and bits are borrowed from the record's provider. */
struct hv_info_record {
    hv_addr addr; /**< The info pointer. */
    enum hv_type type;
    uint32_t ptrs, nptrs;    /**< Payload words. A selector's `ptrs` is its field index. */
    uint32_t tag;            /**< A constructor's number, or a function's arity (0 if unknown). */
    hv_addr srt;             /**< 0 for none. */
    struct hv_bitmap bitmap; /**< A frame's payload, or a function's arguments. */
    const char *constructor; /**< "main:Main.Order"; nullptr for other types. */
    bool nullary;            /**< A constructor whose one non-pointer word is padding. */
    /** A partial snapshot omits the non-pointer payload words of closures with this info table.
     *  They read as zeros, and must be treated as unknown. */
    bool has_omitted_words;
};

constexpr size_t HV_STANDARD_TABLE_BYTES = 16;

/** Decodes the standard info table, which precedes the info pointer: everything but a name, a
 *  function's arguments and a large bitmap. The record borrows `small_bits`. Returns false if
 *  `table` is not a valid info table. */
bool hv_info_record_parse(hv_addr info, const void *table, struct hv_info_record *out,
                          uint64_t *small_bits);

/** Unpacks a bitmap that GHC has packed into a word. It borrows `bits`. */
bool hv_bitmap_unpack(uint64_t packed, uint64_t *bits, struct hv_bitmap *out);

enum hv_origin_source : uint32_t {
    HV_ORIGIN_IPE = 1,
    HV_ORIGIN_COST_CENTRE,
    HV_ORIGIN_DWARF,
    HV_ORIGIN_SYMBOL,
    HV_ORIGIN_NEAR_SYMBOL, /**< Approximate, and always shown as such. */
    /** The runtime's code for a thunk that applies its first pointer to the others. It has no name.
     */
    HV_ORIGIN_APPLICATION,
};

/** The source of some code or of a static closure. Any string can be nullptr. */
struct hv_origin {
    enum hv_origin_source source;
    const char *name; /**< The binding, unqualified and decoded: "go", "$fShowInt". */
    const char *module, *package;
    const char *type; /**< Its Haskell type. */
    const char *file;
    uint32_t line;
    uint32_t column, end_line, end_column; /**< As in `struct hv_source_span`; 0 if unknown. */
};

/** A block's flags, from rts/storage/Block.h. */
enum hv_block_flag : uint32_t {
    HV_BLOCK_LARGE = 2,
    HV_BLOCK_PINNED = 4,
    HV_BLOCK_MARKED = 8, /**< The next major collection marks it in place, and copies nothing. */
    HV_BLOCK_COMPACT = 512,
    HV_BLOCK_NONMOVING = 1024,
    HV_BLOCK_FILLING = 1 << 16,  /**< Not GHC's: a capability's current pinned block. */
    HV_BLOCK_RETAINED = 1 << 17, /**< Not GHC's: part of a live compact region. */
};

enum { HV_BLOCK_BYTES = 4096, HV_MEGABLOCK_BYTES = 1 << 20, HV_NO_GENERATION = UINT16_MAX };

/** A group of blocks that is in use. */
struct hv_block_group {
    hv_addr start;
    uint64_t used_bytes; /**< Up to its fill pointer; all of it where that is not known. */
    uint32_t block_count;
    uint32_t flags;
    uint16_t generation;
};

enum hv_root_kind : uint32_t {
    HV_ROOT_THREAD, /**< `number` is its id. */
    HV_ROOT_STABLE, /**< `number` is the StablePtr's value. */
    HV_ROOT_SPARK,
    HV_ROOT_CAF,      /**< Retained permanently by the runtime, as in GHCi. */
    HV_ROOT_REGISTER, /**< In a register of running code; `number` is the thread id. */
    HV_ROOT_WEAK,     /**< A weak pointer: retains nothing unless its key is live. */
    HV_ROOT_SAVED,    /**< Passed to ghc-debug's saveClosures; `number` counts from 0. */
    HV_ROOT_NAMED,    /**< Requested by the user, or a root of a partial snapshot. */
    HV_ROOT_RUNTIME,  /**< Any other root of the runtime. */
    HV_ROOT_KIND_COUNT
};

struct hv_root {
    enum hv_root_kind kind;
    hv_addr addr; /**< Untagged. */
    uint64_t number;
    /** For HV_ROOT_NAMED: its display name, and its specification ("sp:23"). Both are from
     *  hv_string_intern(). */
    const char *name, *spec;
    /** For a root with a path: the unpacked field of the closure that it denotes, and its declared
     *  type. Either can be nullptr. See model/constructor_layout.h. */
    const struct hv_field *field;
    const struct hv_type_term *type;
};

#endif
