// Leaked descriptors and threads, found by comparing /proc before and after the test.
#include "internal.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum {
    MAX_LISTED = 256,
    MAX_SHOWN = 5
};

struct listing {
    size_t count; // may exceed MAX_LISTED
    int numbers[MAX_LISTED];
};

static struct listing first_descriptors, first_threads, leaked;
static struct rlimit first_limit;
static char message[1024];

static bool is_listed(const struct listing *listing, int number)
{
    for (size_t i = 0; i < listing->count && i < MAX_LISTED; i++)
        if (listing->numbers[i] == number)
            return true;
    return false;
}

// Lists the numbered entries of a folder in /proc, except those that are `known`.
static void list_new(struct listing *found, const char *folder, const struct listing *known)
{
    static _Alignas(struct dirent64) char entries[4096];
    long fd = syscall(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno == EMFILE)
        harness_end("descriptor", "Every descriptor that the process may have is still open.");
    if (fd < 0)
        harness_end("broken", "cannot read /proc/self, which the leak checks need");

    bool lists_itself = strcmp(folder, "/proc/self/fd") == 0;
    found->count = 0;
    for (long size; (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            at += entry->d_reclen;
            int number = (int)strtol(entry->d_name, NULL, 10);
            if (entry->d_name[0] == '.' || (lists_itself && number == fd) ||
                (known && is_listed(known, number)))
                continue;
            if (found->count < MAX_LISTED)
                found->numbers[found->count] = number;
            found->count++;
        }
    }
    syscall(SYS_close, fd);
}

void harness_note_resources(void)
{
    getrlimit(RLIMIT_NOFILE, &first_limit);
    list_new(&first_descriptors, "/proc/self/fd", NULL);
    list_new(&first_threads, "/proc/self/task", NULL);
}

size_t harness_signal_other_threads(int signal)
{
    static struct listing threads;
    setrlimit(RLIMIT_NOFILE, &first_limit);
    list_new(&threads, "/proc/self/task", NULL);
    size_t sent = 0;
    for (size_t i = 0; i < threads.count && i < MAX_LISTED; i++)
        if (threads.numbers[i] != test_thread_id())
            sent += syscall(SYS_tgkill, getpid(), threads.numbers[i], signal) == 0;
    return sent;
}

// Not harness_end(): the process exits normally, so that Valgrind can say where they came from.
static void report_leaked(const char *kind, const char *state,
                          void (*describe)(int number, char *text, size_t capacity))
{
    int size = snprintf(message, sizeof message, "%zu %s%s still %s after the test:", leaked.count,
                        kind, leaked.count == 1 ? " was" : "s were", state);
    for (size_t i = 0; i < leaked.count && i < MAX_SHOWN; i++) {
        char description[128] = "";
        describe(leaked.numbers[i], description, sizeof description);
        size += snprintf(message + size, sizeof message - (size_t)size, "\n  %s %d: %s", kind,
                         leaked.numbers[i], description);
    }
    harness_set_verdict(kind, message);
}

static void describe_descriptor(int number, char *text, size_t capacity)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", number);
    syscall(SYS_readlinkat, AT_FDCWD, path, text, capacity - 1);
}

static void describe_thread(int number, char *text, size_t capacity)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", number);
    harness_read_file(path, text, capacity);
    text[strcspn(text, "\n")] = '\0';
}

void harness_check_descriptors(void)
{
    list_new(&leaked, "/proc/self/fd", &first_descriptors);
    if (leaked.count > 0)
        report_leaked("descriptor", "open", describe_descriptor);
}

static double cpu_seconds_of_other_threads(void)
{
    struct timespec all, own;
    syscall(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &all);
    syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &own);
    return (double)(all.tv_sec - own.tv_sec) + (double)(all.tv_nsec - own.tv_nsec) / 1e9;
}

// A detached thread may be on its way out, which takes any time on a busy machine. So only time
// in which the remaining threads sleep or run counts against them, not time spent waiting for a
// CPU.
void harness_check_threads(void)
{
    setrlimit(RLIMIT_NOFILE, &first_limit); // the test may have lowered it
    if (under_tsan())                       // which has a thread, and a check, of its own
        return;
    double cpu_limit = cpu_seconds_of_other_threads() + 1;
    for (int quiet_looks = 0; quiet_looks < 500 && cpu_seconds_of_other_threads() < cpu_limit;) {
        list_new(&leaked, "/proc/self/task", &first_threads);
        if (leaked.count == 0)
            return;
        // Not harness_pause: this wait ends by itself, so it must not be taken for a deadlock.
        test_sleep_ns(PAUSE_NS);
        bool quiet = true;
        for (size_t i = 0; quiet && i < leaked.count && i < MAX_SHOWN; i++)
            quiet = thread_is_asleep(leaked.numbers[i]);
        quiet_looks += quiet;
    }
    report_leaked("thread", "running", describe_thread);
}
