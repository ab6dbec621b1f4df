/* The words that can be local variables of a stopped thread's C code. Some of the collector's state
 * is nowhere else. */
#ifndef HV_GHC_RTS_C_VARIABLES_H
#define HV_GHC_RTS_C_VARIABLES_H

#include "target/source.h"

/** Several times the distance from the innermost frame of a collection to the outermost. */
constexpr size_t HV_C_STACK_WORDS = 512;

/** One thread's general-purpose registers, and then the top of its stack, red zone first. */
struct hv_c_variables {
    size_t register_count; /**< 0 for a thread that is left blocked in a system call. */
    size_t count;
    uint64_t words[2 * HV_MAX_REGISTER_COUNT + HV_C_STACK_WORDS];
};

/** Sets `threads`, an array of `struct hv_c_variables`, from the source's `cpus` and the blocked
 *  threads of a process, which must be paused. */
void hv_c_variables_read(struct hv_source *source, GArray *threads);

#endif
