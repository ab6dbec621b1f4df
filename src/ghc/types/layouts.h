/* The constructor layout of an info table, from the first of these that has it:
 *
 *  1. the snapshot being read;
 *  2. the `type_paths` of struct hv_heap_options;
 *  3. EXE.hvtypes;
 *  4. the GHCi being read, or the interface files that are found without help;
 *  5. the built-in table.
 *
 * A layout is used only if it matches the info table. Loading may read files and run the compiler,
 * so it is a separate step, for when the target is not stopped. Its results are remembered by
 * info pointer, so they also apply to the info tables of later epochs. Layouts live as long as the
 * program. */
#ifndef HV_GHC_TYPES_LAYOUTS_H
#define HV_GHC_TYPES_LAYOUTS_H

#include "ghc/program.h"
#include "model/constructor_layout.h"

/** nullptr if `info` is not a constructor, or if its layout is unknown or pending. It reads a
 * field, so it is safe from any thread and while the target is stopped. */
static inline const struct hv_constructor_layout *hv_info_get_layout(const struct hv_info *info)
{
    return info->constructor_layout;
}

/** Whether hv_program_load_layouts() has yet to look for this constructor's layout. An inspection
 *  whose result depends on such a layout sets `needs_layouts` in its status: hv_heap_inspect() then
 *  resumes the target, loads all pending layouts, and repeats the inspection. */
static inline bool hv_info_is_layout_pending(const struct hv_info *info)
{
    return info->is_layout_pending;
}

/** Loads the pending layouts of `infos`, in one batch. Other info tables are ignored. The target
 *  must not be stopped, and no other thread may be using the program. A layout that cannot be found
 *  is no failure; it fails only with HV_CANCELLED. */
[[nodiscard]] struct hv_error *hv_program_load_layouts(struct hv_program *program,
                                                       const struct hv_info *const *infos,
                                                       size_t info_count);

/** The same for every info table that the program has resolved so far. */
[[nodiscard]] struct hv_error *hv_program_load_all_layouts(struct hv_program *program);

/** Call this for a constructor that is shown without a layout, when the target is not stopped. The
 *  first call for a program sends the monitor a note that says why, and how to supply types. It
 *  does nothing for a known layout, for the runtime's own constructors, or with `no_types`. */
void hv_program_report_unknown_layout(struct hv_program *program, const struct hv_info *info);

/** Whether `package` is part of the compiler, and so has no version in its name. */
bool hv_package_is_wired_in(const char *package);

/** The sources of layouts that other modules implement. */
enum hv_layout_provider_kind : uint8_t {
    /** Asked once for each info table, as it is resolved, so it must not block. */
    HV_LAYOUT_PROVIDER_SNAPSHOT,
    /** Asked during a load, once for each info pointer. It is skipped with `no_types`. */
    HV_LAYOUT_PROVIDER_GHCI,
    /** Must not block either. It is asked first for the packages whose layouts the compiler's
     * version determines (ghc-prim, ghc-bignum, ghc-internal, base), so that they need no compiler.
     */
    HV_LAYOUT_PROVIDER_BUILTIN,
    HV_LAYOUT_PROVIDER_COUNT
};

struct hv_layout_provider {
    /** Optional, for GHCi: called with the pending info tables at the end of a stop, and before
     *  `find` in a load. It may resolve further info tables. */
    void (*prepare)(void *data, const struct hv_info *const *infos, size_t info_count);
    /** A layout that lives until `free` is called, or nullptr. The caller checks that it matches.
     *  Calls never overlap. The program's lock may be held, so it must not resolve info tables,
     *  except during a load. */
    const struct hv_constructor_layout *(*find)(void *data, const struct hv_info *info);
    void (*free)(void *data); /**< Optional. */
    void *data;
};

/** Sets a provider once, before the first load. It applies to pending info tables too. */
void hv_program_set_layout_provider(struct hv_program *program, enum hv_layout_provider_kind kind,
                                    struct hv_layout_provider provider);

#endif
