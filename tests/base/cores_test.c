/* Reads the quota from folders that are laid out as the kernel lays out /proc and control groups.
 */
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/cores.h"
#include "base/memory.h"
#include "tests/unit_support/random.h"
#include "tests/unit_support/run_tests.h"

#define VERSION_2_MOUNT "30 23 0:26 / groups rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static char scratch[] = "/tmp/cores_test.XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void enter_scratch(void)
{
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0 && atexit(remove_scratch) == 0);
}

static void put(const char *path, const char *text)
{
    AUTO_FREE char *folder = memory_string(path);
    for (char *slash = folder; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(folder, S_IRWXU);
    }
    AUTO_FCLOSE FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0);
}

START_TEST(version_2_takes_the_least_of_a_group_and_its_ancestors)
{
    enter_scratch();
    put("proc/cgroup", "0::/pods/a:b/c\n");
    put("proc/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" VERSION_2_MOUNT);
    put("groups/pods/other/cpu.max", "1000 100000\n");
    put("groups/pods/a:b/c/cpu.max", "max 100000\n");
    ck_assert_uint_eq(cores_in_quota("proc"), UINT_MAX);
    put("groups/pods/a:b/c/cpu.max", "400000 50000\n");
    ck_assert_uint_eq(cores_in_quota("proc"), 8);
    put("groups/pods/cpu.max", "250000 100000\n");
    ck_assert_uint_eq(cores_in_quota("proc"), 3);
    put("groups/cpu.max", "1000 100000\n");
    ck_assert_uint_eq(cores_in_quota("proc"), 1);
}
END_TEST

START_TEST(version_1_in_a_container_that_mounts_only_its_own_group)
{
    enter_scratch();
    put("proc/cgroup", "5:cpuset:/docker/one\n4:cpuacct,cpu:/docker/one/job\n0::/\n");
    put("proc/mountinfo",
        "40 36 0:35 /docker/one sets rw - cgroup cgroup rw,cpuset\n"
        "41 36 0:36 /docker/on near rw - cgroup cgroup rw,cpuacct,cpu\n"
        "42 36 0:36 /docker/one cpu\\040time rw - cgroup cgroup rw,cpuacct,cpu\n");
    const char *const folders[] = {"sets", "near", "neare/job", "cpu time", "cpu time/job"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *quota = memory_format("%s/cpu.cfs_quota_us", folders[i]);
        AUTO_FREE char *period = memory_format("%s/cpu.cfs_period_us", folders[i]);
        put(quota, strstr(folders[i], "cpu") ? "-1\n" : "1000\n");
        put(period, "100000\n");
    }
    ck_assert_uint_eq(cores_in_quota("proc"), UINT_MAX);
    put("cpu time/job/cpu.cfs_quota_us", "500000\n");
    ck_assert_uint_eq(cores_in_quota("proc"), 5);
    put("cpu time/cpu.cfs_quota_us", "200000\n");
    ck_assert_uint_eq(cores_in_quota("proc"), 2);
}
END_TEST

START_TEST(a_group_outside_the_namespace_has_no_known_quota)
{
    enter_scratch();
    put("proc/cgroup", "0::/../elsewhere\n");
    put("proc/mountinfo", VERSION_2_MOUNT);
    put("groups/cpu.max", "100000 100000\n");
    ck_assert_uint_eq(cores_in_quota("proc"), UINT_MAX);
    ck_assert_uint_eq(cores_in_quota("missing"), UINT_MAX);
}
END_TEST

START_TEST(damaged_files_never_give_zero_cores)
{
    enter_scratch();
    static const char BYTES[] = " :/\\-,.0179\nm";
    const char *const files[][2] = {{"proc/cgroup", "0::/a/b\n"},
                                    {"proc/mountinfo", VERSION_2_MOUNT},
                                    {"groups/a/cpu.max", "200000 100000\n"}};
    uint64_t random = 1;
    unsigned intact = 0;
    for (unsigned round = 0; round < 500; round++) {
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            AUTO_FREE char *text = memory_string(files[i][1]);
            if (random_below(&random, 2))
                text[random_below(&random, (uint32_t)strlen(text))] =
                    BYTES[random_below(&random, sizeof BYTES)];
            put(files[i][0], text);
        }
        unsigned cores = cores_in_quota("proc");
        ck_assert_uint_gt(cores, 0);
        intact += cores == 2;
    }
    ck_assert_uint_gt(intact, 0);
}
END_TEST

START_TEST(the_affinity_mask_counts_too)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_uint_eq(cores_available(), 1);
}
END_TEST

int main(void)
{
    return RUN_TESTS("cores", version_2_takes_the_least_of_a_group_and_its_ancestors,
                     version_1_in_a_container_that_mounts_only_its_own_group,
                     a_group_outside_the_namespace_has_no_known_quota,
                     damaged_files_never_give_zero_cores, the_affinity_mask_counts_too);
}
