/* The file formats are in proc(5), and in the kernel's admin-guide/cgroup-v1/memory and
 * admin-guide/cgroup-v2. */
#include "base/available_memory.h"

constexpr uint64_t UNLIMITED = UINT64_MAX;

/* A file that cannot be read has no lines. */
static GStrv read_lines(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    g_autofree char *text = nullptr;
    return g_strsplit(g_file_get_contents(path, &text, nullptr, nullptr) ? text : "", "\n", -1);
}

/* The number after `prefix` at the start of a line. `fallback` if there is none, as for "max". */
static uint64_t find_number(GStrv lines, const char *prefix, uint64_t fallback)
{
    for (; *lines; lines++) {
        if (!g_str_has_prefix(*lines, prefix))
            continue;
        char *start = *lines + strlen(prefix), *end;
        uint64_t number = g_ascii_strtoull(start, &end, 10);
        return end == start ? fallback : number;
    }
    return fallback;
}

static uint64_t read_limit(const char *directory, const char *name)
{
    g_auto(GStrv) lines = read_lines(directory, name);
    return find_number(lines, "", UNLIMITED);
}

/* `usage_keys` are the counters in memory.stat of what cannot be reclaimed without swap. The rest
 * of a group's usage is cache, which the kernel evicts before it kills a process. */
static uint64_t subtract_usage(uint64_t limit, GStrv statistics, const char *const *usage_keys)
{
    for (; *usage_keys && limit != UNLIMITED; usage_keys++) {
        uint64_t usage = find_number(statistics, *usage_keys, 0);
        limit -= MIN(limit, usage);
    }
    return limit;
}

/* The hierarchical limit includes those of ancestors that a container cannot see. */
static uint64_t read_v1_headroom(const char *directory)
{
    static const char *const usage_keys[] = {"total_rss ", "total_shmem ", nullptr};
    g_auto(GStrv) statistics = read_lines(directory, "memory.stat");
    uint64_t limit = find_number(statistics, "hierarchical_memory_limit ", UNLIMITED);
    return subtract_usage(limit, statistics, usage_keys);
}

/* Above memory.high the kernel throttles the group, which would prolong a stop of the target. */
static uint64_t read_v2_headroom(const char *directory)
{
    static const char *const usage_keys[] = {
        "anon ", "shmem ", "kernel_stack ", "pagetables ", "sock ", "slab_unreclaimable ", nullptr};
    g_auto(GStrv) statistics = read_lines(directory, "memory.stat");
    uint64_t max = read_limit(directory, "memory.max"), high = read_limit(directory, "memory.high");
    return subtract_usage(MIN(max, high), statistics, usage_keys);
}

struct cgroup_version {
    const char *filesystem_type;
    const char *controller; /* In the mount options and in /proc/self/cgroup. Version 2 has none. */
    uint64_t (*read_headroom)(const char *directory);
};

static const struct cgroup_version VERSIONS[] = {
    {"cgroup", "memory", read_v1_headroom},
    {"cgroup2", nullptr, read_v2_headroom},
};

static bool list_contains(const char *list, const char *separator, const char *item)
{
    g_auto(GStrv) items = g_strsplit(list, separator, -1);
    return g_strv_contains((const char *const *)items, item);
}

/* `memberships` are the lines of /proc/self/cgroup: "ID:CONTROLLERS:PATH". */
static char *find_group_path(GStrv memberships, const struct cgroup_version *version)
{
    for (; *memberships; memberships++) {
        g_auto(GStrv) fields = g_strsplit(*memberships, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (version->controller ? list_contains(fields[1], ",", version->controller)
                                 : !*fields[1]))
            return g_strdup(fields[2]);
    }
    return nullptr;
}

struct mount {
    char *root; /* The group that appears at `point`. In a container, that is its own. */
    char *point;
};

/* Parses "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS", a line of /proc/self/mountinfo.
 * False unless it mounts the memory hierarchy of `version`. The caller frees the strings in `*out`.
 */
static bool parse_mount(const char *line, const struct cgroup_version *version, struct mount *out)
{
    const char *separator = strstr(line, " - ");
    g_auto(GStrv) filesystem = g_strsplit(separator ? separator + strlen(" - ") : "", " ", -1);
    if (g_strv_length(filesystem) != 3 || !g_str_equal(filesystem[0], version->filesystem_type) ||
        (version->controller && !list_contains(filesystem[2], ",", version->controller)))
        return false;
    g_auto(GStrv) fields = g_strsplit(line, " ", -1);
    if (g_strv_length(fields) < 5)
        return false;
    *out = (struct mount){g_strcompress(fields[3]), g_strcompress(fields[4])};
    return true;
}

/* `path` relative to `ancestor`, or nullptr if it lies outside. The kernel writes ".." in the path
 * of a group that is outside the reader's cgroup namespace. */
static const char *strip_ancestor(const char *path, const char *ancestor)
{
    size_t length = g_str_equal(ancestor, "/") ? 0 : strlen(ancestor);
    if (strncmp(path, ancestor, length) != 0 || (path[length] && path[length] != '/'))
        return nullptr;
    return list_contains(path + length, "/", "..") ? nullptr : path + length;
}

/* Each ancestor's limit applies to the usage of all its descendants, so each is checked. */
static uint64_t read_mount_headroom(const char *root_directory, const struct mount *mount,
                                    const char *group_path, const struct cgroup_version *version)
{
    g_autofree char *relative_path = g_strdup(strip_ancestor(group_path, mount->root));
    uint64_t minimum = UNLIMITED;
    for (char *end = relative_path ? strchr(relative_path, '\0') : nullptr; end;
         end = strrchr(relative_path, '/')) {
        *end = '\0';
        g_autofree char *directory =
            g_build_filename(root_directory, mount->point, relative_path, nullptr);
        uint64_t headroom = version->read_headroom(directory);
        minimum = MIN(minimum, headroom);
    }
    return minimum;
}

static uint64_t read_cgroup_headroom(const char *root_directory)
{
    g_auto(GStrv) memberships = read_lines(root_directory, "proc/self/cgroup");
    g_auto(GStrv) mounts = read_lines(root_directory, "proc/self/mountinfo");
    uint64_t minimum = UNLIMITED;
    for (size_t i = 0; i < G_N_ELEMENTS(VERSIONS); i++) {
        g_autofree char *group_path = find_group_path(memberships, &VERSIONS[i]);
        for (char **line = mounts; group_path && *line; line++) {
            struct mount mount;
            if (!parse_mount(*line, &VERSIONS[i], &mount))
                continue;
            uint64_t headroom =
                read_mount_headroom(root_directory, &mount, group_path, &VERSIONS[i]);
            minimum = MIN(minimum, headroom);
            g_free(mount.root);
            g_free(mount.point);
        }
    }
    return minimum;
}

uint64_t hv_read_available_memory(const char *root_directory)
{
    g_auto(GStrv) meminfo = read_lines(root_directory, "proc/meminfo");
    uint64_t machine_kib = find_number(meminfo, "MemAvailable:", UNLIMITED);
    uint64_t headroom = read_cgroup_headroom(root_directory);
    return machine_kib == UNLIMITED ? headroom : MIN(headroom, machine_kib * 1024);
}
