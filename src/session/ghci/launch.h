/* Starting GHCi: its command line, directly or through cabal or stack, and the statements of a GHCi
 * that heapvis controls.
 *
 * Such a GHCi runs with -e, so that it exits at the first error. Its one expression is a
 * synchronization point: a bare :heapvis, which sends an empty line. The reply to that is the next
 * statement and another synchronization point. */
#ifndef HV_SESSION_GHCI_LAUNCH_H
#define HV_SESSION_GHCI_LAUNCH_H

#include "session/ghci/subprocess.h"

#define HV_SYNC_COMMAND ":heapvis"

/** Every pointer can be nullptr. */
struct hv_launch_options {
    const char *const *files;     /**< To load. Their directories are searched for imports. */
    const char *interpreted_file; /**< To load as bytecode, even if it has an object file. */
    const char *source_root;      /**< Another directory to search for imports. */
    const char *directory;        /**< GHCi's working directory. */
    const char *const *ghc_options;
    bool use_project; /**< Use the cabal or stack project of the current directory. */
    bool optimize;    /**< Compile the loaded modules with -O. */
    /** Keep the collector from merging adjacent update frames, which makes one thunk an alias of
     *  another at an arbitrary step of a trace. An interpreted loop then needs a stack frame for
     * each iteration. */
    bool keep_update_frames;
    double timeout_seconds; /**< For each line from GHCi; 0 for the default. */
};

/** Starts a GHCi that ignores .ghci files. On return it waits for the reply to its first line,
 *  "hello"; it then loads the files and reaches the first synchronization point. */
[[nodiscard]] struct hv_error *hv_ghci_launch(const struct hv_launch_options *options,
                                              struct hv_subprocess **out);
/** Replies to a synchronization point with `statement`, which is GHCi input of any number of lines.
 */
void hv_ghci_send_statement(struct hv_subprocess *ghci, const char *statement);
/** Runs `command`, which must not be one of heapvis's, with its output discarded. An error names
 * `description`, or the command if that is nullptr. Sets
 *  `*byte_count`, unless that is nullptr, to the size of the output. */
[[nodiscard]] struct hv_error *hv_ghci_run_muted(struct hv_subprocess *ghci, const char *command,
                                                 const char *description, uint64_t *byte_count);
/** Fails if `statement`, which has just run, was an unknown command or a :load that failed. GHCi
 *  9.0 does not exit after those. */
[[nodiscard]] struct hv_error *hv_ghci_check_command(struct hv_subprocess *ghci,
                                                     const char *statement);

#endif
