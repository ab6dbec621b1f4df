#include "ghc/types/interfaces/search_path.h"

#include "base/mapped_file.h"
#include "ghc/layout.h"
#include "ghc/types/interfaces/cache.h"
#include "ghc/types/interfaces/object_match.h"

#include <glob.h>

/* A directory with more candidates than this, such as /tmp, is no build tree. */
constexpr unsigned MAX_CANDIDATE_COUNT = 64;

struct discovery {
    struct hv_search_path *result;
    const char *name;    /* Of the executable, escaped for glob(3); "*" if it is unknown. */
    const char *version; /* Of GHC. */
    /* Directories that may hold the program's modules, or another program's. */
    GPtrArray *candidates;
};

static char *escape_pattern(const char *text)
{
    GString *escaped = g_string_new(nullptr);
    for (; *text; text++)
        g_string_append_c(strchr("\\*?[]{},", *text) ? g_string_append_c(escaped, '\\') : escaped,
                          *text);
    return g_string_free(escaped, false);
}

static void add_unique_path(GPtrArray *paths, const char *path)
{
    char *canonical = g_canonicalize_filename(path, nullptr);
    if (strpbrk(canonical, "\r\n") ||
        g_ptr_array_find_with_equal_func(paths, canonical, g_str_equal, nullptr))
        g_free(canonical);
    else
        g_ptr_array_add(paths, canonical);
}

void hv_add_matching_paths(GPtrArray *paths, const char *directory, const char *pattern_format, ...)
{
    va_list arguments;
    va_start(arguments, pattern_format);
    g_autofree char *relative = g_strdup_vprintf(pattern_format, arguments);
    va_end(arguments);
    g_autofree char *escaped = escape_pattern(directory);
    g_autofree char *pattern = g_strconcat(escaped, "/", relative, nullptr);
    glob_t matches = {};
    if (glob(pattern, GLOB_BRACE, nullptr, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc && matches.gl_pathc <= MAX_CANDIDATE_COUNT; i++)
            add_unique_path(paths, matches.gl_pathv[i]);
    globfree(&matches);
}

static char *get_user_directory(const char *variable, const char *default_in_home)
{
    const char *value = g_getenv(variable);
    return value && g_path_is_absolute(value)
               ? g_strdup(value)
               : g_build_filename(g_get_home_dir(), default_in_home, nullptr);
}

char *hv_get_stack_root(void)
{
    return get_user_directory("STACK_ROOT", ".stack");
}

static void add_user_databases(const struct discovery *discovery)
{
    /* From Cabal 3.12, a store's name may end in the compiler's ABI tag. */
    static const struct {
        const char *variable, *default_in_home, *prefix, *suffix;
    } locations[] = {
        {"HOME", "", ".ghc/*-", "/package.conf.d"},
        {"XDG_DATA_HOME", ".local/share", "ghc/*-", "/package.conf.d"},
        {"XDG_STATE_HOME", ".local/state", "cabal/store/ghc-", "{,-*}/package.db"},
        {"CABAL_DIR", ".cabal", "store/ghc-", "{,-*}/package.db"},
    };
    GPtrArray *databases = discovery->result->databases;
    for (size_t i = 0; i < G_N_ELEMENTS(locations); i++) {
        g_autofree char *root =
            get_user_directory(locations[i].variable, locations[i].default_in_home);
        hv_add_matching_paths(databases, root, "%s%s%s", locations[i].prefix, discovery->version,
                              locations[i].suffix);
    }
    /* `stack exec` sets this. In it, earlier databases override later ones. */
    const char *package_path = g_getenv("GHC_PACKAGE_PATH");
    g_auto(GStrv) listed = g_strsplit(package_path ? package_path : "", ":", 0);
    for (unsigned i = g_strv_length(listed); i-- > 0;)
        if (*listed[i] && g_file_test(listed[i], G_FILE_TEST_IS_DIR))
            add_unique_path(databases, listed[i]);
}

/* `root` is dist-newstyle, or what --builddir named. A component's directory has a further level
 * unless it was built with -O1, and a package with a custom Setup.hs has no such directories. */
static void add_cabal_project(const struct discovery *discovery, const char *root)
{
    hv_add_matching_paths(discovery->result->databases, root, "packagedb/ghc-%s",
                          discovery->version);
    hv_add_matching_paths(discovery->candidates, root,
                          "build/*/ghc-%s/*/{[xtb]/*/,}{,opt/,noopt/}build/%s/*-tmp",
                          discovery->version, discovery->name);
}

/* A local database, install/PLATFORM/HASH/VERSION/pkgdb, has the same path below snapshots/ in the
 * stack root as the database of its dependencies. */
static void add_stack_project(const struct discovery *discovery, const char *project)
{
    g_autofree char *install = g_build_filename(project, ".stack-work", "install", nullptr);
    g_autoptr(GPtrArray) local_databases = g_ptr_array_new_with_free_func(g_free);
    hv_add_matching_paths(local_databases, install, "*/*/%s/pkgdb", discovery->version);
    g_autofree char *stack_root = hv_get_stack_root();
    for (unsigned i = 0; i < local_databases->len; i++) {
        const char *local = local_databases->pdata[i];
        g_autofree char *relative = escape_pattern(local + strlen(install));
        hv_add_matching_paths(discovery->result->databases, stack_root, "snapshots%s", relative);
        add_unique_path(discovery->result->databases, local);
    }
    GPtrArray *builds = discovery->result->stack_build_directories;
    hv_add_matching_paths(builds, project, "{,*/,*/*/}.stack-work/dist/*/*/build");
    for (unsigned i = 0; i < builds->len; i++)
        hv_add_matching_paths(discovery->candidates, builds->pdata[i], "%s/*-tmp", discovery->name);
}

static bool has_entry(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    return access(path, F_OK) == 0;
}

/* Each package of a stack project has a .stack-work, and only the project's has databases. */
static void add_enclosing_projects(const struct discovery *discovery, const char *start)
{
    bool is_in_project = false;
    g_autofree char *directory = g_strdup(start);
    for (char *slash; !is_in_project && (slash = strrchr(directory, '/')); *slash = '\0') {
        g_autofree char *cabal_root = has_entry(directory, "packagedb")
                                          ? g_strdup(directory)
                                          : g_build_filename(directory, "dist-newstyle", nullptr);
        bool is_cabal = has_entry(cabal_root, "packagedb");
        bool is_stack = has_entry(directory, ".stack-work/install");
        if (is_cabal)
            add_cabal_project(discovery, cabal_root);
        if (is_stack)
            add_stack_project(discovery, directory);
        is_in_project = is_cabal || is_stack;
    }
}

/* nullptr if it cannot be read. */
static GBytes *map_file(const char *path)
{
    GBytes *bytes = nullptr;
    hv_error_free(hv_file_map(path, &bytes));
    return bytes;
}

static bool have_equal_contents(const char *left_path, const char *right_path)
{
    g_autoptr(GBytes) left = map_file(left_path);
    g_autoptr(GBytes) right = left ? map_file(right_path) : nullptr;
    return right && g_bytes_equal(left, right);
}

/* "Main.p_hi" goes with "Main.p_o". */
static char *make_object_path(const char *interface)
{
    return g_strdup_printf("%.*so", (int)(strlen(interface) - strlen("hi")), interface);
}

static enum hv_object_match match_interface(const struct hv_search_path *search_path,
                                            const char *interface)
{
    g_autofree char *object = make_object_path(interface);
    return search_path->executable
               ? hv_object_match_executable(object, search_path->executable->module)
               : HV_OBJECT_UNKNOWN;
}

/* Only the object of a program's main module defines this symbol. */
static bool is_main_module(const char *interface)
{
    static const char SYMBOL[] = "ZCMain_main_closure";
    g_autofree char *path = make_object_path(interface);
    g_autoptr(GBytes) object = map_file(path);
    return object && g_bytes_get_size(object) &&
           memmem(g_bytes_get_data(object, nullptr), g_bytes_get_size(object), SYMBOL,
                  sizeof SYMBOL);
}

/* The name and directory of these make them the program's, unless their objects prove otherwise. */
static void consider_conventional_interfaces(struct hv_search_path *result, const GPtrArray *paths)
{
    for (unsigned i = 0; !result->main_interface && i < paths->len; i++) {
        if (match_interface(result, paths->pdata[i]) != HV_OBJECT_NOT_LINKED)
            result->main_interface = g_strdup(paths->pdata[i]);
        else if (!result->foreign_main_interface)
            result->foreign_main_interface = g_strdup(paths->pdata[i]);
    }
}

/* Any other needs its object as proof. Labels leave no trace in code, so two such must agree. */
static void consider_other_interfaces(struct hv_search_path *result, const GPtrArray *paths)
{
    const char *linked = nullptr;
    for (unsigned i = 0; !result->main_interface && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (!is_main_module(path) || match_interface(result, path) != HV_OBJECT_LINKED)
            continue;
        if (linked && !have_equal_contents(linked, path))
            return;
        linked = linked ? linked : path;
    }
    if (linked)
        result->main_interface = g_strdup(linked);
}

static GPtrArray *list_interfaces(const GPtrArray *directories, const char *stem,
                                  const char *suffix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < directories->len; i++)
        hv_add_matching_paths(paths, directories->pdata[i], "%s.%s", stem, suffix);
    return paths;
}

static void find_main_interface(const struct discovery *discovery, const GPtrArray *subdirectories,
                                const char *suffix)
{
    const GPtrArray *directories = discovery->result->directories;
    g_autofree char *stem = discovery->result->executable
                                ? g_strdup_printf("{%s,Main}", discovery->name)
                                : g_strdup("Main");
    g_autoptr(GPtrArray) beside = list_interfaces(directories, stem, suffix);
    consider_conventional_interfaces(discovery->result, beside);
    g_autoptr(GPtrArray) in_projects = list_interfaces(discovery->candidates, "Main", suffix);
    if (in_projects->len == 1)
        consider_conventional_interfaces(discovery->result, in_projects);
    else
        consider_other_interfaces(discovery->result, in_projects);
    const GPtrArray *const elsewhere[] = {directories, subdirectories};
    for (size_t i = 0; !discovery->result->main_interface && i < G_N_ELEMENTS(elsewhere); i++) {
        g_autoptr(GPtrArray) others = list_interfaces(elsewhere[i], "*", suffix);
        consider_other_interfaces(discovery->result, others);
    }
}

/* Main's directory comes first. With `ghc -isrc`, other modules are in a subdirectory; one that has
 * a Main of its own is another program's. */
static void complete_directories(const struct discovery *discovery, const GPtrArray *subdirectories)
{
    struct hv_search_path *result = discovery->result;
    g_autoptr(GPtrArray) conventional = result->directories;
    result->directories = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *main_directory =
        result->main_interface ? g_path_get_dirname(result->main_interface) : nullptr;
    if (main_directory)
        add_unique_path(result->directories, main_directory);
    else if (discovery->candidates->len == 1 && !result->foreign_main_interface)
        add_unique_path(result->directories, discovery->candidates->pdata[0]); /* With -main-is. */
    for (unsigned i = 0; i < conventional->len; i++)
        add_unique_path(result->directories, conventional->pdata[i]);
    g_autofree char *main_name = g_strconcat("Main.", result->suffix, nullptr);
    for (unsigned i = 0; main_directory && i < subdirectories->len; i++)
        if (!has_entry(subdirectories->pdata[i], main_name))
            add_unique_path(result->directories, subdirectories->pdata[i]);
    for (unsigned i = result->directories->len; i-- > 0;)
        if (strchr(result->directories->pdata[i], ':')) /* GHC would split its -i flag there. */
            g_ptr_array_remove_index(result->directories, i);
}

struct hv_search_path *hv_search_path_discover(const char *directory,
                                               const struct hv_executable *executable,
                                               const struct hv_build *build)
{
    struct hv_search_path *result = g_new0(struct hv_search_path, 1);
    result->directories = g_ptr_array_new_with_free_func(g_free);
    result->databases = g_ptr_array_new_with_free_func(g_free);
    result->stack_build_directories = g_ptr_array_new_with_free_func(g_free);
    result->executable = executable;
    g_autofree char *start = g_canonicalize_filename(directory, nullptr);
    g_autofree char *name =
        executable ? escape_pattern(strrchr(executable->path, '/') + 1) : g_strdup("*");
    g_autofree char *version = hv_build_format_version(build);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    struct discovery discovery = {result, name, version, candidates};

    add_user_databases(&discovery);
    add_enclosing_projects(&discovery, start);
    if (executable && candidates->len == 0) { /* It may have been renamed. */
        struct discovery any_name = discovery;
        any_name.name = "*";
        add_enclosing_projects(&any_name, start);
    }
    if (executable) /* NAME-tmp is Cabal's, in any build directory. */
        hv_add_matching_paths(result->directories, start, "%s{.o,-tmp}/", name);
    add_unique_path(result->directories, start);
    g_autoptr(GPtrArray) subdirectories = g_ptr_array_new_with_free_func(g_free);
    hv_add_matching_paths(subdirectories, start, "*/");

    /* Cabal names interfaces after the way. ghc does so only if it is told to. */
    result->suffix = g_strconcat(build->ways & HV_WAY_PROFILED ? "p_" : "",
                                 build->ways & HV_WAY_DYNAMIC ? "dyn_" : "", "hi", nullptr);
    find_main_interface(&discovery, subdirectories, result->suffix);
    if (!result->main_interface && strcmp(result->suffix, "hi") != 0) {
        find_main_interface(&discovery, subdirectories, "hi");
        if (result->main_interface)
            g_strlcpy(result->suffix, "hi", sizeof "hi");
    }
    complete_directories(&discovery, subdirectories);
    return result;
}

void hv_search_path_free(struct hv_search_path *search_path)
{
    if (!search_path)
        return;
    g_ptr_array_unref(search_path->directories);
    g_ptr_array_unref(search_path->databases);
    g_ptr_array_unref(search_path->stack_build_directories);
    g_free(search_path->suffix);
    g_free(search_path->main_interface);
    g_free(search_path->foreign_main_interface);
    g_free(search_path);
}

char *hv_search_path_find_interface(const struct hv_search_path *search_path, const char *module)
{
    if (strcmp(module, "Main") == 0)
        return g_strdup(search_path->main_interface);
    g_autofree char *relative = g_strdelimit(g_strdup(module), ".", '/');
    for (unsigned i = 0; i < search_path->directories->len; i++) {
        g_autofree char *path = g_strdup_printf(
            "%s/%s.%s", (char *)search_path->directories->pdata[i], relative, search_path->suffix);
        /* Beside another program's Main, any module may be that program's. */
        bool is_suspect = search_path->foreign_main_interface && !search_path->main_interface;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            (!is_suspect || match_interface(search_path, path) == HV_OBJECT_LINKED))
            return g_steal_pointer(&path);
    }
    return nullptr;
}

int64_t hv_search_path_get_compile_time(const struct hv_search_path *search_path, const char *path,
                                        int64_t modification_time)
{
    if (!search_path->executable || modification_time <= search_path->executable->modification_time)
        return modification_time;
    /* The rest is PLATFORM/HASH/VERSION/lib/PLATFORM/UNIT/ and the module's path. */
    enum { MODULE_PATH_INDEX = 8 };
    const char *installed = strstr(path, ".stack-work/install/");
    g_auto(GStrv) parts = g_strsplit(installed ? installed : "", "/", MODULE_PATH_INDEX + 1);
    const GPtrArray *builds = search_path->stack_build_directories;
    for (unsigned i = 0; g_strv_length(parts) > MODULE_PATH_INDEX && i < builds->len; i++) {
        g_autofree char *original =
            g_build_filename(builds->pdata[i], parts[MODULE_PATH_INDEX], nullptr);
        if (have_equal_contents(original, path))
            return MIN(modification_time, hv_file_stamp_read(original).modification_time);
    }
    return modification_time;
}
