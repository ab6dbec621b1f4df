/* Memory limits, read from synthetic /proc and control-group trees. */
#include "base/available_memory.h"
#include "base/page_allocator.h"
#include "test/support/support.h"

#define V1_UNLIMITED "9223372036854771712"
#define V1_MOUNT(root) \
    "40 36 0:36 " root " /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory\n"
#define V2_MOUNT(root) "30 25 0:26 " root " /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n"

constexpr uint64_t MACHINE_BYTES = 8000 * UINT64_C(1024);

static void write_file(const char *directory, const char *name, const char *contents)
{
    assert_int_equal(g_mkdir_with_parents(get_temp_path(directory), 0700), 0);
    write_temp_file(format_text("%s/%s", directory, name), contents, -1);
}

static void write_proc(const char *memberships, const char *mounts)
{
    write_file("proc", "meminfo", "MemTotal:  9000 kB\nMemFree:  10 kB\nMemAvailable:  8000 kB\n");
    write_file("proc/self", "cgroup", memberships);
    write_file("proc/self", "mountinfo",
               format_text("25 1 8:1 / / rw - ext4 /dev/sda1 rw\n%s", mounts));
}

static void write_v1_group(const char *path, const char *limit, int rss, int shmem)
{
    write_file(
        format_text("sys/fs/cgroup/memory%s", path), "memory.stat",
        format_text("cache 1\nrss 2\nshmem 3\nhierarchical_memory_limit %s\ntotal_cache 900\n"
                    "total_rss_huge 4\ntotal_rss %d\ntotal_shmem %d\n",
                    limit, rss, shmem));
}

static void write_v2_group(const char *path, const char *max, const char *high, int anon, int shmem)
{
    const char *directory = format_text("sys/fs/cgroup%s", path);
    write_file(directory, "memory.max", format_text("%s\n", max));
    write_file(directory, "memory.high", format_text("%s\n", high));
    write_file(
        directory, "memory.stat",
        format_text("inactive_anon 1\nanon %d\nfile 900\nshmem_thp 2\nshmem %d\n", anon, shmem));
}

static uint64_t read_available(void)
{
    return hv_read_available_memory(get_temp_path(""));
}

static void test_missing_proc_means_no_limit(void **)
{
    assert_int_equal(read_available(), UINT64_MAX);
}

static void test_unlimited_groups_leave_machine_limit(void **)
{
    write_proc("4:memory:/a\n0::/a\n", V1_MOUNT("/") V2_MOUNT("/"));
    write_v1_group("/a", V1_UNLIMITED, 100, 10);
    write_v2_group("/a", "max", "max", 100, 10);
    assert_int_equal(read_available(), MACHINE_BYTES);
}

static void test_v1_limit_applies_on_hybrid_host(void **)
{
    write_proc("5:cpu,cpuacct:/other\n4:memory:/a/b\n0::/\n",
               "39 36 0:35 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
               "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" V1_MOUNT("/"));
    write_v1_group("/other", "1", 0, 0);
    write_v1_group("/a/b", "1000", 300, 50);
    assert_int_equal(read_available(), 650);
}

static void test_v1_ancestor_counts_sibling_usage(void **)
{
    write_proc("4:memory:/a/b\n", V1_MOUNT("/"));
    write_v1_group("/a/b", "1000", 100, 0);
    write_v1_group("/a", "1000", 800, 0);
    assert_int_equal(read_available(), 200);
}

static void test_v1_container_group_is_at_mount_point(void **)
{
    write_proc("4:memory:/docker/abc\n", V1_MOUNT("/docker/abc"));
    write_v1_group("", "1000", 300, 0);
    write_v1_group("/docker/abc", "1", 0, 0); /* A nested container's. */
    assert_int_equal(read_available(), 700);
}

static void test_v2_counts_shared_and_kernel_memory(void **)
{
    write_proc("0::/a\n", V2_MOUNT("/"));
    write_v2_group("/a", "1000", "max", 300, 50);
    assert_int_equal(read_available(), 650);
    write_file("sys/fs/cgroup/a", "memory.stat", "anon 300\npagetables 20\nslab_reclaimable 7\n");
    assert_int_equal(read_available(), 680);
}

static void test_v2_uses_lower_of_high_and_max(void **)
{
    write_proc("0::/a\n", V2_MOUNT("/"));
    write_v2_group("/a", "1000", "800", 300, 0);
    assert_int_equal(read_available(), 500);
    write_v2_group("/a", "max", "200", 300, 0);
    assert_int_equal(read_available(), 0);
}

static void test_v2_ancestor_limit_applies(void **)
{
    write_proc("0::/a/b:c/d\n", V2_MOUNT("/"));
    write_v2_group("/a/b:c/d", "5000", "max", 100, 0);
    write_v2_group("/a", "1000", "max", 900, 0);
    assert_int_equal(read_available(), 100);
}

static void test_v2_container_group_is_namespace_root(void **)
{
    write_proc("0::/\n", V2_MOUNT("/"));
    write_v2_group("", "1000", "max", 300, 0);
    assert_int_equal(read_available(), 700);
}

static void test_limit_of_unrelated_group_is_ignored(void **)
{
    write_proc("4:memory:/docker/abcd\n0::/../host\n", V1_MOUNT("/docker/abc") V2_MOUNT("/"));
    write_v1_group("", "1000", 0, 0);
    write_v2_group("", "1000", "max", 0, 0);
    assert_int_equal(read_available(), MACHINE_BYTES);
}

static void test_mount_paths_are_unescaped(void **)
{
    write_proc("0::/a\\x2db/c\n", "30 25 0:26 /a\\134x2db /my\\040groups rw - cgroup2 none rw\n");
    write_file("my groups/c", "memory.max", "1000\n");
    assert_int_equal(read_available(), 1000);
}

static void test_request_above_physical_memory_fails(void **)
{
    size_t physical_bytes = sysconf(_SC_PHYS_PAGES) * hv_pages_get_host_size();
    HV_AUTO(hv_error) error = hv_pages_check_available(physical_bytes + 1, "the test");
    assert_int_equal(hv_error_code(error), HV_NO_MEMORY);
    assert_ok(hv_pages_check_available(1, "the test"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_missing_proc_means_no_limit),
        TEST(test_unlimited_groups_leave_machine_limit),
        TEST(test_v1_limit_applies_on_hybrid_host),
        TEST(test_v1_ancestor_counts_sibling_usage),
        TEST(test_v1_container_group_is_at_mount_point),
        TEST(test_v2_counts_shared_and_kernel_memory),
        TEST(test_v2_uses_lower_of_high_and_max),
        TEST(test_v2_ancestor_limit_applies),
        TEST(test_v2_container_group_is_namespace_root),
        TEST(test_limit_of_unrelated_group_is_ignored),
        TEST(test_mount_paths_are_unescaped),
        TEST(test_request_above_physical_memory_fails),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
