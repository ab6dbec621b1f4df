#include "ghc/types/interfaces/compiler.h"

#include "base/limits.h"
#include "ghc/types/interfaces/cache.h"
#include "ghc/types/interfaces/search_path.h"
#include "ghc/types/interfaces/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

static const unsigned char READER_SOURCE[] = {
#embed "src/haskell/InterfaceReader.hs"
};

static const char BUILD_STAGE[] = "building the interface reader, once for this compiler";

/* `ghc --info` prints a Haskell list of pairs of strings. Other than in ASCII, a string's
 * characters are decimal escapes. */
static char *find_setting(const char *info, const char *name)
{
    g_autofree char *prefix = g_strdup_printf("(\"%s\",\"", name);
    const char *next = strstr(info, prefix);
    if (!next)
        return nullptr;
    GString *value = g_string_new(nullptr);
    for (next += strlen(prefix); *next && *next != '"';) {
        bool is_escape = next[0] == '\\' && next[1];
        next += is_escape;
        if (is_escape && g_ascii_isdigit(*next))
            g_string_append_unichar(value, (gunichar)g_ascii_strtoull(next, (char **)&next, 10));
        else if (is_escape && *next == '&')
            next++;
        else
            g_string_append_c(value, *next++);
    }
    return g_string_free(value, false);
}

static struct hv_error *read_info(const struct hv_compiler *compiler,
                                  const struct hv_monitor *monitor, char **out)
{
    g_autofree char *cached_path =
        hv_cache_make_path(compiler->cache_directory, "compiler", compiler->cache_key);
    g_autofree char *cached = nullptr;
    g_autofree char *library_directory = g_file_get_contents(cached_path, &cached, nullptr, nullptr)
                                             ? find_setting(cached, "LibDir")
                                             : nullptr;
    if (library_directory && g_file_test(library_directory, G_FILE_TEST_IS_DIR)) {
        *out = g_steal_pointer(&cached);
        return nullptr;
    }
    g_autoptr(GString) info = g_string_new(nullptr);
    const char *const argv[] = {compiler->path, "--info", nullptr};
    HV_TRY(hv_tool_run(&(struct hv_tool_call){argv, compiler->cache_directory, nullptr, monitor,
                                              "looking for the compiler"},
                       info));
    hv_cache_write(cached_path, info);
    *out = g_strdup(info->str);
    return nullptr;
}

/* Sets `*out` only if the program at `path` is GHC `version`. */
static struct hv_error *probe_compiler(const char *path, const char *version,
                                       const struct hv_monitor *monitor, struct hv_compiler **out)
{
    HV_AUTO(hv_compiler) compiler = g_new0(struct hv_compiler, 1);
    compiler->path = g_canonicalize_filename(path, nullptr);
    HV_TRY(hv_cache_open_directory(&compiler->cache_directory));
    g_autofree char *source_hash =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, READER_SOURCE, sizeof READER_SOURCE);
    GString *key = g_string_new(source_hash);
    hv_file_stamp_append(hv_file_stamp_read(path), compiler->path, g_string_append_c(key, ' '));
    compiler->cache_key = g_string_free(key, false);

    g_autofree char *info = nullptr;
    HV_TRY(read_info(compiler, monitor, &info));
    g_autofree char *actual_version = find_setting(info, "Project version");
    g_autofree char *dynamic = find_setting(info, "GHC Dynamic");
    compiler->library_directory = find_setting(info, "LibDir");
    compiler->global_database = find_setting(info, "Global Package DB");
    compiler->is_dynamic = g_strcmp0(dynamic, "YES") == 0;
    if (!actual_version || !compiler->library_directory || !compiler->global_database)
        return hv_error_new(HV_UNSUPPORTED, "%s is not GHC", path);
    if (!version || strcmp(actual_version, version) == 0)
        *out = g_steal_pointer(&compiler);
    return nullptr;
}

static GPtrArray *list_candidates(const char *version)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *versioned_name = g_strconcat("ghc-", version, nullptr);
    const char *const names[] = {versioned_name, "ghc"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        char *path = g_find_program_in_path(names[i]);
        if (path)
            g_ptr_array_add(paths, path);
    }
    g_autofree char *stack_root = hv_get_stack_root();
    hv_add_matching_paths(paths, stack_root, "programs/*/ghc*-%s/bin/ghc", version);
    return paths;
}

struct hv_error *hv_compiler_find(const char *version, const struct hv_monitor *monitor,
                                  struct hv_compiler **out)
{
    struct hv_compiler *compiler = nullptr;
    const char *configured = g_getenv("HEAPVIS_GHC");
    if (configured && *configured) {
        g_autofree char *path = g_find_program_in_path(configured);
        if (!path)
            return hv_error_new(HV_NOT_FOUND, "$HEAPVIS_GHC is '%s', which is not a program",
                                configured);
        HV_TRY(probe_compiler(path, version, monitor, &compiler));
    }
    g_autoptr(GPtrArray) candidates = compiler ? g_ptr_array_new() : list_candidates(version);
    HV_AUTO(hv_error) last_error = nullptr;
    for (unsigned i = 0; !compiler && i < candidates->len; i++) {
        struct hv_error *error = probe_compiler(candidates->pdata[i], version, monitor, &compiler);
        if (hv_error_code(error) == HV_CANCELLED)
            return error;
        if (error) {
            hv_error_free(last_error);
            last_error = error;
        }
    }
    if (!compiler && last_error)
        return g_steal_pointer(&last_error);
    if (!compiler)
        return hv_error_new(HV_NOT_FOUND, "GHC %s is neither on $PATH nor in $HEAPVIS_GHC",
                            version);
    *out = compiler;
    return nullptr;
}

void hv_compiler_free(struct hv_compiler *compiler)
{
    if (!compiler)
        return;
    g_free(compiler->path);
    g_free(compiler->cache_directory);
    g_free(compiler->library_directory);
    g_free(compiler->global_database);
    g_free(compiler->cache_key);
    g_free(compiler);
}

/* The lock only avoids duplicate work, so the build goes ahead without it if it cannot be had. */
static struct hv_error *wait_for_lock(int fd, const struct hv_monitor *monitor)
{
    constexpr int POLLS_PER_SECOND = 20;
    for (int i = 0; i < HV_MAX_COMPILER_SECONDS * POLLS_PER_SECOND; i++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        HV_TRY(hv_monitor_report_progress(monitor, BUILD_STAGE, -1));
        g_usleep(G_USEC_PER_SEC / POLLS_PER_SECOND);
    }
    return nullptr;
}

static struct hv_error *compile_reader(const struct hv_compiler *compiler, const char *path,
                                       const struct hv_monitor *monitor)
{
    HV_AUTO_TEMPORARY_DIRECTORY directory = nullptr;
    HV_TRY(hv_temporary_directory_create(&directory));
    g_autofree char *source = g_build_filename(directory, "InterfaceReader.hs", nullptr);
    GError *write_error = nullptr;
    if (!g_file_set_contents_full(source, (const char *)READER_SOURCE, sizeof READER_SOURCE,
                                  G_FILE_SET_CONTENTS_NONE, 0600, &write_error))
        return hv_error_from_glib(HV_SYSTEM, write_error);

    g_autofree char *staged = g_strdup_printf("%s.%08x", path, g_random_int());
    /* Dynamic linking takes a fraction of the time. The heap limit is for damaged interfaces. */
    // clang-format off
    const char *const argv[] = {
        compiler->path, "-v0", "-w", "-O0", compiler->is_dynamic ? "-dynamic" : "-static",
        "-package-env", "-", "-no-user-package-db", "-hide-all-packages",
        "-package", "base", "-package", "directory", "-package", "ghc", "-package", "ghc-boot",
        "-with-rtsopts=-A16m -M4g", "-rtsopts=ignoreAll",
        "-tmpdir", directory, source, "-o", staged, nullptr};
    // clang-format on
    g_autoptr(GString) output = g_string_new(nullptr);
    struct hv_error *error =
        hv_tool_run(&(struct hv_tool_call){argv, directory, nullptr, monitor, BUILD_STAGE}, output);
    if (!error && (chmod(staged, 0700) != 0 || rename(staged, path) != 0))
        error = hv_error_errno("cannot write %s", path);
    if (error)
        unlink(staged);
    return hv_error_prefix(error, "cannot build the interface reader");
}

struct hv_error *hv_compiler_build_reader(const struct hv_compiler *compiler,
                                          const struct hv_monitor *monitor, char **out)
{
    g_autofree char *path =
        hv_cache_make_path(compiler->cache_directory, "reader", compiler->cache_key);
    if (access(path, X_OK) != 0) {
        g_autofree char *lock_path = g_strconcat(path, ".lock", nullptr);
        HV_AUTO_FD lock_fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (lock_fd < 0)
            return hv_error_errno("set $XDG_CACHE_HOME, since %s cannot be written", lock_path);
        HV_TRY(wait_for_lock(lock_fd, monitor));
        if (access(path, X_OK) != 0)
            HV_TRY(compile_reader(compiler, path, monitor));
    }
    *out = g_steal_pointer(&path);
    return nullptr;
}

struct hv_error *hv_compiler_build_default_reader(const struct hv_monitor *monitor)
{
    const char *configured = g_getenv("HEAPVIS_GHC");
    g_autofree char *path = g_find_program_in_path(configured && *configured ? configured : "ghc");
    if (!path)
        return nullptr;
    HV_AUTO(hv_compiler) compiler = nullptr;
    HV_TRY(probe_compiler(path, nullptr, monitor, &compiler));
    g_autofree char *reader_path = nullptr;
    return hv_compiler_build_reader(compiler, monitor, &reader_path);
}
