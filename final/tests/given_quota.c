/* The default number of workers, on a pretended machine with 16 CPUs and cgroups. */
#include <string.h>

#include "given_support.h"

#define MOUNTS "/proc/self/mountinfo"
#define GROUPS "/proc/self/cgroup"
#define DISK "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
#define V2_MOUNT "30 20 0:26 / /v2 rw shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNT(root) "31 20 0:27 " root " /v1 rw - cgroup cgroup rw,cpu,cpuacct\n"
#define V1_QUOTA(folder, quota)                 \
    {folder "/cpu.cfs_quota_us", quota "\n"},   \
    {                                           \
        folder "/cpu.cfs_period_us", "100000\n" \
    }

typedef struct file {
    const char *path, *text;
} file;

static const file *pretended; /* ends with an empty one */

FILE *__real_fopen(const char *path, const char *mode);
unsigned __real_weft_cpu_count(void);

FILE *__wrap_fopen(const char *path, const char *mode)
{
    if (!pretended)
        return __real_fopen(path, mode);
    for (const file *each = pretended; each->path; each++)
        if (strcmp(each->path, path) == 0)
            return fmemopen((void *)each->text, strlen(each->text), "r");
    errno = ENOENT;
    return NULL;
}

unsigned __wrap_weft_cpu_count(void)
{
    return pretended ? 16 : __real_weft_cpu_count();
}

static unsigned workers_with(unsigned wanted, const file *files)
{
    weft_scheduler *scheduler;
    pretended = files;
    CHECK_OK(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = wanted}));
    pretended = NULL;
    unsigned workers = weft_scheduler_workers(scheduler);
    weft_scheduler_destroy(scheduler);
    return workers;
}

#define WORKERS(wanted, ...) workers_with(wanted, (file[]){__VA_ARGS__, {NULL, NULL}})

static unsigned under_v2(unsigned wanted, const char *outer, const char *inner)
{
    return WORKERS(wanted, {MOUNTS, DISK V2_MOUNT}, {GROUPS, "0::/outer/middle/inner\n"},
                   {"/v2/outer/cpu.max", outer}, {"/v2/outer/middle/inner/cpu.max", inner});
}

TEST(default_workers_heed_the_least_quota_of_nested_cgroups)
{
    const char *none = "max 100000\n";
    CHECK_EQ(under_v2(0, none, none), 16);
    CHECK_EQ(under_v2(0, none, "50000 100000\n"), 1);
    CHECK_EQ(under_v2(0, "250000 100000\n", none), 3);
    CHECK_EQ(under_v2(0, "100000 50000\n", "400000 100000\n"), 2);
    CHECK_EQ(under_v2(0, "400000 100000\n", "200000 100000\n"), 2);
    CHECK_EQ(under_v2(0, "6400000 100000\n", "17592186044415 1000\n"), 16);
    CHECK_EQ(under_v2(5, none, "50000 100000\n"), 5);
}

TEST(default_workers_heed_a_containers_own_cgroup)
{
    CHECK_EQ(WORKERS(0, {MOUNTS, V2_MOUNT}, {GROUPS, "0::/\n"}, {"/v2/cpu.max", "200000 100000\n"}),
             2);
    CHECK_EQ(WORKERS(0, {MOUNTS, V1_MOUNT("/docker/a")}, {GROUPS, "3:cpu,cpuacct:/docker/a/job\n"},
                     V1_QUOTA("/v1", "400000"), V1_QUOTA("/v1/job", "300000")),
             3);
}

TEST(default_workers_heed_version_1_beside_version_2)
{
    CHECK_EQ(WORKERS(0, {MOUNTS, V2_MOUNT V1_MOUNT("/")},
                     {GROUPS, "4:cpuset:/other\n3:cpuacct,cpu:/outer/inner\n0::/other\n"},
                     V1_QUOTA("/v1/other", "100000"), V1_QUOTA("/v1/outer", "400000"),
                     V1_QUOTA("/v1/outer/inner", "-1")),
             4);
}

TEST(default_workers_are_one_for_each_cpu_where_no_quota_can_be_found)
{
    CHECK_EQ(WORKERS(0, {MOUNTS, V2_MOUNT}), 16);
    CHECK_EQ(WORKERS(0, {GROUPS, "0::/\n"}), 16);
    CHECK_EQ(WORKERS(0, {MOUNTS, V1_MOUNT("/docker/a")}, {GROUPS, "3:cpu:/docker/ab\n"},
                     V1_QUOTA("/v1", "100000")),
             16);
}
