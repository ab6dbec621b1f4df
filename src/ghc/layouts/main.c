/* Prints the layout of the threaded, unprofiled runtime whose headers it is compiled with.
 * `make layouts` runs it. */
#define THREADED_RTS
#include <Rts.h>
/* Capability.h is not installed, but this has most of its offsets. */
#include <DerivedConstants.h>
#include <stddef.h>

#define PUT(field, value) printf(".%s = %zu,\n", #field, (size_t)(value))
#define FIELD_BYTES(type, field) sizeof(((type *)nullptr)->field)

static void put_closures(void)
{
    PUT(header_words, sizeofW(StgHeader));
    PUT(info_table_bytes, sizeof(StgInfoTable));
    PUT(type_count, N_CLOSURE_TYPES);
    PUT(trec_entry_words, sizeofW(TRecEntry));
}

static void put_tso(void)
{
    PUT(tso.size, sizeof(StgTSO));
    PUT(tso.link, offsetof(StgTSO, _link));
    PUT(tso.global_link, offsetof(StgTSO, global_link));
    PUT(tso.stack, offsetof(StgTSO, stackobj));
    PUT(tso.what_next, offsetof(StgTSO, what_next));
    PUT(tso.why_blocked, offsetof(StgTSO, why_blocked));
    PUT(tso.why_blocked_bytes, FIELD_BYTES(StgTSO, why_blocked));
    PUT(tso.block_info, offsetof(StgTSO, block_info));
    PUT(tso.id, offsetof(StgTSO, id));
    PUT(tso.id_bytes, FIELD_BYTES(StgTSO, id));
    PUT(tso.capability, offsetof(StgTSO, cap));
    PUT(tso.trec, offsetof(StgTSO, trec));
#ifdef OFFSET_StgTSO_label
    PUT(tso.label, offsetof(StgTSO, label));
#endif
    PUT(tso.blocked_exceptions, offsetof(StgTSO, blocked_exceptions));
    PUT(tso.queues, offsetof(StgTSO, bq));
}

/* Some fields are placed by their neighbours, as rts/Capability.h has them in every release. */
static void put_capability(void)
{
    PUT(capability.registers, OFFSET_Capability_r);
    PUT(capability.current_tso, OFFSET_Capability_r + offsetof(StgRegTable, rCurrentTSO));
    PUT(capability.number, OFFSET_Capability_no);
    PUT(capability.in_haskell, OFFSET_Capability_no + 16); /* After `node` and `running_task`. */
    PUT(capability.remembered_set, OFFSET_Capability_mut_lists + 16); /* After the saved ones. */
#ifdef OFFSET_Capability_pinned_object_block
    PUT(capability.pinned_block, OFFSET_Capability_pinned_object_block);
#else /* Before `pinned_object_blocks`, and `pinned_object_empty` since 9.2. */
    PUT(capability.pinned_block,
        OFFSET_Capability_weak_ptr_list_hd - (__GLASGOW_HASKELL__ >= 902 ? 24 : 16));
#endif
    PUT(capability.weak_pointers, OFFSET_Capability_weak_ptr_list_hd);
    PUT(capability.inbox, OFFSET_Capability_sparks - 16); /* Before `putMVars`. */
    PUT(capability.sparks, OFFSET_Capability_sparks);
}

static void put_generation(void)
{
    PUT(generation.size, sizeof(generation));
    PUT(generation.threads, offsetof(generation, threads));
    PUT(generation.weak_pointers, offsetof(generation, weak_ptr_list));
    PUT(generation.next, offsetof(generation, to));
    PUT(generation.collections, offsetof(generation, collections));
    PUT(generation.old_blocks, offsetof(generation, old_blocks));
    PUT(generation.old_threads, offsetof(generation, old_threads));
}

int main(void)
{
    puts("/* Made by `make layouts` from GHC's headers. Do not edit. */");
    put_closures();
    put_tso();
    put_capability();
    put_generation();
    return 0;
}
