/* Converts a sample to a path in the trie. The target must have been resumed. */
#ifndef HV_PROFILE_SAMPLER_STACK_BUILDER_H
#define HV_PROFILE_SAMPLER_STACK_BUILDER_H

#include "profile/sampler/take_sample.h"
#include "profile/trie.h"

struct hv_stack_builder;

/** `user_modules` is as in struct hv_profile_options. */
struct hv_stack_builder *hv_stack_builder_new(struct hv_probe *probe, struct hv_profile *profile,
                                              const char *const *user_modules);
void hv_stack_builder_free(struct hv_stack_builder *builder);
HV_DEFINE_AUTO(hv_stack_builder, hv_stack_builder_free)

/** The node at which one of the probe's samples is to be counted. */
uint32_t hv_stack_builder_add_sample(struct hv_stack_builder *builder,
                                     const struct hv_sample *sample);

/** Advice on building the program for better names, if many were missing; otherwise nullptr. */
const char *hv_stack_builder_get_advice(const struct hv_stack_builder *builder);

#endif
