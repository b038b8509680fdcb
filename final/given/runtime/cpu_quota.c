/* The default number of workers. A container's limit on CPU time does not show in the affinity
 * mask. A worker for each of the host's CPUs would use it up early in every period, and then all
 * would stand still. cgroups(7) and proc(5) describe these files. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include <weft/thread.h>

#include "state.h"

/* Each version of cgroups has a hierarchy of its own, and a system may mount both. */
typedef struct hierarchy {
    const char *file_system;
    const char *controller; /* version 2 names none */
    const char *quota_file, *period_file;
    const char *period_format;
} hierarchy;

static const hierarchy hierarchies[] = {
    {"cgroup", "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us", "%lld"},
    {"cgroup2", "", "cpu.max", "cpu.max", "%*s %lld"},
};

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static FILE *open_in(const char *folder, const char *name)
{
    char *path;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        return NULL;
    FILE *file = fopen(path, "rce");
    free(path);
    return file;
}

/* 0 if there is no such file, or no number in it. */
static long long number_in(const char *folder, const char *name, const char *format)
{
    long long number = 0;
    FILE *file = open_in(folder, name);
    if (file) {
        if (fscanf(file, format, &number) != 1)
            number = 0;
        fclose(file);
    }
    return number;
}

/* In CPUs, rounded up. "No limit" is -1 in version 1, and "max" in version 2. */
static unsigned quota_in(const hierarchy *kind, const char *folder)
{
    long long quota = number_in(folder, kind->quota_file, "%lld");
    long long period = quota > 0 ? number_in(folder, kind->period_file, kind->period_format) : 0;
    return period > 0 && quota / period < UINT_MAX ? (unsigned)((quota - 1) / period + 1)
                                                   : UINT_MAX;
}

static bool is_listed(const char *word, char *comma_separated)
{
    for (const char *each; (each = strsep(&comma_separated, ","));)
        if (strcmp(each, word) == 0)
            return true;
    return false;
}

/* The path of the process's group in this hierarchy, which the caller frees, or NULL. */
static char *find_group(const hierarchy *kind)
{
    FILE *file = open_in("/proc/self", "cgroup");
    if (!file)
        return NULL;
    char *line = NULL, *group = NULL;
    for (size_t size = 0; !group && getline(&line, &size, file) > 0;) {
        char *rest = line; /* number:controllers:path */
        strsep(&rest, ":");
        if (is_listed(kind->controller, strsep(&rest, ":")) && rest)
            group = strndup(rest, strcspn(rest, "\n"));
    }
    free(line);
    fclose(file);
    return group;
}

/* The least quota of the group and of those above it. A container's mount may begin at a `root`
 * below the hierarchy's own. */
static unsigned quota_under(const hierarchy *kind, const char *mount, const char *root,
                            const char *group)
{
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    char *folder;
    if (strncmp(group, root, hidden) != 0 || (group[hidden] != '/' && group[hidden] != '\0') ||
        asprintf(&folder, "%s%s", mount, group + hidden) < 0)
        return UINT_MAX;
    unsigned cpus = quota_in(kind, folder);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        cpus = least(cpus, quota_in(kind, folder));
    }
    free(folder);
    return cpus;
}

/* Tries every mount of the file system. Only the controller's has the files. */
static unsigned quota_of_group(const hierarchy *kind, const char *group)
{
    FILE *file = open_in("/proc/self", "mountinfo");
    if (!file)
        return UINT_MAX;
    unsigned cpus = UINT_MAX;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        char *root = NULL, *mount = NULL, *type = NULL;
        const char *tail = strstr(line, " - ");
        if (tail && sscanf(tail, " - %ms", &type) == 1 && strcmp(type, kind->file_system) == 0 &&
            sscanf(line, "%*s %*s %*s %ms %ms", &root, &mount) == 2)
            cpus = least(cpus, quota_under(kind, mount, root, group));
        free(root);
        free(mount);
        free(type);
    }
    free(line);
    fclose(file);
    return cpus;
}

unsigned weft__default_workers(void)
{
    int saved = errno;
    unsigned cpus = weft_cpu_count();
    for (size_t i = 0; i < WEFT__LENGTH(hierarchies); i++) {
        char *group = find_group(&hierarchies[i]);
        if (group)
            cpus = least(cpus, quota_of_group(&hierarchies[i], group));
        free(group);
    }
    errno = saved;
    return cpus;
}
