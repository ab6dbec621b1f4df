/* Time and allocation profiles.
 *
 * A profile is a tree of call paths with counts. It comes from one of GHC's reports (+RTS -p, -P,
 * -pa or -pj), an eventlog or folded stacks, with the format detected from the content; from
 * sampling a running program; or from a heap's dominator tree. <heapvis/flame.h> draws one. */
#ifndef HEAPVIS_PROFILE_H
#define HEAPVIS_PROFILE_H

#include <heapvis/heap.h>

struct hv_profile;

/** Which frames include their source location. CAFs never do. */
enum hv_sourced { HV_SOURCE_NONE, HV_SOURCE_USER, HV_SOURCE_ALL };
/** Which frames include their module. MAIN never does. */
enum hv_qualified { HV_QUALIFY_OTHERS, HV_QUALIFY_NONE, HV_QUALIFY_ALL };

struct hv_profile_options {
    size_t size;
    const char *path; /**< NULL or "-" is standard input. */
    bool alloc;       /**< Count a report's bytes, and not its ticks. */
    /** User modules, in addition to Main. Submodules are included. NULL-terminated. */
    const char *const *user_modules;
    enum hv_sourced sourced;
    enum hv_qualified qualified;
    bool no_annotations; /**< When folding, omit _[i], _[k] and _[j]. */
    struct hv_monitor monitor;
};

/** Writes a report as folded stacks, one line for each row that has a count, in the report's order.
 *  The rounding error of the percentages of +RTS -p goes to frames named "[rounding]". Nothing is
 *  written if this fails. */
HV_API HV_MUST_USE struct hv_error *hv_profile_fold(const struct hv_profile_options *options,
                                                    FILE *out);

/** Reads a report or folded stacks. The wakeups of folded stacks are read from the file of the same
 *  name plus ".wakeup", if there is one. */
HV_API HV_MUST_USE struct hv_error *hv_profile_read(const struct hv_profile_options *options,
                                                    struct hv_profile **out);
/** Whether `path` is a file that, of the formats that heapvis reads, can only be a heap. For
 *  "-", this waits for the first bytes of standard input, and leaves them unread. */
HV_API bool hv_profile_path_is_heap(const char *path);

/** Captures the heap, and returns the retained sizes of its dominator tree: of all live closures,
 *  or of those reachable from `roots` if that is not NULL. The profile does not reference the
 *  heap. */
HV_API HV_MUST_USE struct hv_error *
hv_profile_retained(struct hv_heap *heap, const char *const *roots, struct hv_profile **out);

struct hv_sample_options {
    size_t size;
    double seconds; /**< The default is until the process exits, or the monitor cancels. */
    double rate;    /**< Samples per second. The default is 100. */
    /** As in struct hv_profile_options. The main package, and those of a Cabal project, are too. */
    const char *const *user_modules;
    struct hv_monitor monitor;
};

/** Fails with HV_USAGE if a field is out of range. Sampling checks this too. */
HV_API HV_MUST_USE struct hv_error *hv_sample_check(const struct hv_sample_options *options);

/** Samples the stacks of a running process. Each sampling round briefly stops its running threads,
 *  and records one sample for each. Cancellation and process exit are not errors: both keep the
 *  samples collected. The monitor is called from another thread. The profile does not reference the
 *  heap. */
HV_API HV_MUST_USE struct hv_error *hv_profile_sample(struct hv_heap *heap,
                                                      const struct hv_sample_options *options,
                                                      struct hv_profile **out);

HV_API void hv_profile_free(struct hv_profile *profile);

/** Each path has two counts. */
enum hv_count {
    HV_COUNT_ALL,
    HV_COUNT_WAKEUPS, /**< Those samples that were the first after a thread had been waiting. */
};

HV_API uint64_t hv_profile_total(const struct hv_profile *profile, enum hv_count count);
/** Whether wakeups were counted, even if there were none. */
HV_API bool hv_profile_has_wakeups(const struct hv_profile *profile);

/** Writes one count as folded stacks, sorted by name. */
HV_API void hv_profile_write_folded(const struct hv_profile *profile, enum hv_count count,
                                    FILE *out);

enum hv_profile_report {
    HV_PROFILE_MINI, /**< The tree, pruned to the hot spots and their ancestors. */
    HV_PROFILE_FULL, /**< The hot spots, then the full tree. */
    HV_PROFILE_HOT,  /**< Only the hot spots. */
};

/** The default number of hot spots: the names with the highest local counts. */
enum { HV_HOT_SPOTS = 25 };

/** Prints a report for each count that the profile has. */
HV_API void hv_profile_print(const struct hv_profile *profile, enum hv_profile_report report,
                             size_t hot_spots, FILE *out);

/** One count's report as a table, with the fields "unit" and "total". The rows of HV_PROFILE_HOT
 *  have "name" and "local". The others are the tree, parents first, and also have "depth" and
 *  "inherited". */
HV_API HV_MUST_USE struct hv_table *hv_profile_table(const struct hv_profile *profile,
                                                     enum hv_count count,
                                                     enum hv_profile_report report,
                                                     size_t hot_spots);

#endif
