/* Names the addresses in a sample, with a cache. This loads symbols, so the target must have been
 * resumed. */
#ifndef HV_PROFILE_SAMPLER_SYMBOLIZER_H
#define HV_PROFILE_SAMPLER_SYMBOLIZER_H

#include "ghc/program.h"
#include "profile/trie.h"

enum hv_language {
    HV_HASKELL,
    HV_CMM, /**< The runtime's updates, applications and primitives. */
    HV_C,
};

enum hv_name_confidence {
    HV_NAME_EXACT,
    HV_NAME_GUESSED,
    HV_NAME_MISSING,
    HV_NAME_CONFIDENCE_COUNT
};

/** The `struct hv_symbolizer` owns it. */
struct hv_location {
    enum hv_language language;
    enum hv_name_confidence confidence;
    uint32_t name;   /**< In the profile. */
    uint32_t callee; /**< For a call: the name of what it calls, or HV_NO_NAME. */
};

#define HV_NO_NAME UINT32_MAX

struct hv_symbolizer;

/** `user_modules` is as in struct hv_profile_options. */
struct hv_symbolizer *hv_symbolizer_new(struct hv_program *program, struct hv_profile *profile,
                                        const char *const *user_modules);
void hv_symbolizer_free(struct hv_symbolizer *symbolizer);

/** The code to which a frame on a Haskell stack returns. */
const struct hv_location *hv_symbolize_frame(struct hv_symbolizer *symbolizer, hv_addr info);
/** The code that an instruction pointer is in. */
const struct hv_location *hv_symbolize_code(struct hv_symbolizer *symbolizer, hv_addr ip);
/** The call of which `word`, from a C stack, is the return address; nullptr if it is none. */
const struct hv_location *hv_symbolize_call(struct hv_symbolizer *symbolizer, uint64_t word);

#endif
