/* Guards. Linux 6.13 can mark them in the page tables, at no other cost. Before that it takes
 * mprotect, where each guard splits a mapping, and a process may have only so many of those. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "annotate.h"
#include "guard.h"
#include "sys.h"
#include "util.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* Names the calling thread to process_madvise, from Linux 6.14. */
#define PIDFD_OF_SELF (-10000)

static atomic_bool markers_proved;

/* Emulators accept the advice and do nothing, so have the kernel try to read the guard. */
static bool kernel_faults_on(void *guard)
{
    int pipe[2];
    if (WEFT__SYSCALL(SYS_pipe2, pipe, O_CLOEXEC) < 0)
        return false;
    weft__annotate_readable(guard, 1);
    bool faults = weft__sys_write(pipe[1], guard, 1) == -EFAULT;
    weft__annotate_unused(guard, 1);
    weft__sys_close(pipe[0]);
    weft__sys_close(pipe[1]);
    return faults;
}

static bool advise_each(char *first, size_t stride, size_t size, size_t count, int advice)
{
    struct iovec ranges[64];
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct iovec){first + i * stride, size};
    return WEFT__SYSCALL(SYS_process_madvise, PIDFD_OF_SELF, ranges, count, advice) ==
           (long)(size * count);
}

bool weft__prepare_stacks(char *start, size_t stride, size_t count)
{
    size_t page = weft__page_size();
    if (!markers_proved || weft__under_valgrind() ||
        !advise_each(start, stride, weft__guard_size(), count, MADV_GUARD_INSTALL))
        return false;
    advise_each(start + stride - page, stride, page, count, MADV_POPULATE_WRITE);
    return true;
}

/* Valgrind stops a program at about 14,000 mprotect guards, but from 3.27 at 60 marked ones. */
static bool prefers_mprotect(void)
{
    return weft__under_valgrind() && weft__pages_mapped() <= 12000;
}

static bool install_markers(void *start, size_t size)
{
    if (start == weft__guarded_already && size <= weft__guard_size())
        return true;
    if (prefers_mprotect())
        return false;
    if (madvise(start, size, MADV_GUARD_INSTALL))
        markers_proved = false;
    else if (!markers_proved && kernel_faults_on(start))
        markers_proved = true;
    return markers_proved;
}

int weft__pages_guard(void *start, size_t size)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    int saved = errno;
    bool guarded = install_markers(start, size) || mprotect(start, size, PROT_NONE) == 0;
    errno = saved;
    weft__annotate_unused(start, size);
    if (!guarded && !atomic_flag_test_and_set(&warned))
        weft__warn("cannot guard another stack, with %zu in use: raise the sysctl vm.max_map_count "
                   "(each stack takes 2), or use Linux 6.13 or later",
                   weft__pages_mapped());
    return guarded ? 0 : -ENOMEM;
}
