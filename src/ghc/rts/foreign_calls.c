#include "ghc/rts/foreign_calls.h"

#include "target/elf/call_sites.h"

constexpr size_t MAX_C_STACK_WORDS = 32768; /* GMP has very large frames. */
constexpr size_t BATCH_WORDS = 512;

/* Haskell's C stack pointer if `top` is the top of StgRun's frame; otherwise 0. */
static hv_addr match_stg_run_frame(struct hv_memory *memory, const struct hv_cpu *cpu,
                                   struct hv_frame_top top)
{
    hv_addr callee = hv_find_call_target(memory, hv_cpu_strip_signature(cpu, top.words[0]));
    struct hv_machine_code prologue;
    return callee && hv_call_sites_get_code(memory, callee, memory->arch->stg_run_prologue_bytes,
                                            &prologue)
               ? memory->arch->find_stg_run_frame(prologue, top)
               : 0;
}

/* Searches the thread's stack upwards for StgRun's return address, and returns the C stack pointer
 * of the Haskell code in that frame, or 0. The return address is nearly always in the first batch,
 * and the frame's spill area is not read, which keeps the stop short. */
static hv_addr find_haskell_c_sp(struct hv_source *source, const struct hv_cpu *cpu)
{
    hv_addr sp = hv_cpu_get_register(cpu, HV_REGISTER_C_SP);
    uint64_t batch[HV_FRAME_TOP_WORDS + BATCH_WORDS];
    size_t word_count = G_N_ELEMENTS(batch);
    for (size_t depth = source->memory->arch->min_stg_run_frame_words;
         word_count == G_N_ELEMENTS(batch) && depth < MAX_C_STACK_WORDS; depth += BATCH_WORDS) {
        hv_addr start = sp + sizeof *batch * (depth - HV_FRAME_TOP_WORDS);
        word_count = source->methods->read(source, start, batch, sizeof batch) / sizeof *batch;
        for (size_t i = HV_FRAME_TOP_WORDS; i < word_count; i++) {
            struct hv_frame_top top = {start + sizeof *batch * i, batch + i};
            hv_addr haskell_sp = match_stg_run_frame(source->memory, cpu, top);
            if (haskell_sp && haskell_sp >= sp)
                return haskell_sp;
        }
    }
    return 0;
}

bool hv_foreign_call_read_stack(struct hv_source *source, const struct hv_cpu *cpu, GArray *words)
{
    hv_addr sp = hv_cpu_get_register(cpu, HV_REGISTER_C_SP);
    hv_addr haskell_sp = find_haskell_c_sp(source, cpu);
    size_t word_count = haskell_sp ? (haskell_sp - sp) / sizeof(uint64_t) : MAX_C_STACK_WORDS;
    g_array_set_size(words, word_count);
    size_t size_bytes =
        word_count ? source->methods->read(source, sp, words->data, sizeof(uint64_t) * word_count)
                   : 0;
    g_array_set_size(words, size_bytes / sizeof(uint64_t));
    return haskell_sp;
}
