/* Whether the hooks are on for a thread, and whether the program's calls reach them at all. */
#include "call.h"

#include <dlfcn.h>

#include "presence.h"

WEFT__THREAD_LOCAL bool weft__hooks_off;

/* Only its address matters: no other caller of getsockopt can have it. */
static int probe;

bool weft_hooks_enabled(void)
{
    return !weft__hooks_off;
}

bool weft_hooks_active(void)
{
    return weft__hooked();
}

bool weft_hooks_enable(bool on)
{
    bool was_on = !weft__hooks_off;
    weft__hooks_off = !on;
    return was_on;
}

bool weft__answer_probe(int fd, const void *value)
{
    return fd == -1 && value == &probe;
}

/* Calls what the program's other libraries would call. Comparing addresses would not do, because
 * another interposer may stand in front of Weft and pass calls on. */
int weft__check_hooks(void)
{
    weft__on_run();
    int saved = errno;
    __typeof__(&getsockopt) theirs = (__typeof__(&getsockopt))dlsym(RTLD_DEFAULT, "getsockopt");
    socklen_t size = 0;
    bool reached = theirs && theirs(-1, SOL_SOCKET, SO_TYPE, &probe, &size) == 0;
    Dl_info found = {.dli_fname = "libc"};
    if (!reached)
        dladdr((void *)theirs, &found);
    errno = saved;
    if (reached)
        return 0;
    weft__warn(
        "the hooks are not active: this program finds its socket calls in %s before it finds "
        "Weft's. Link the program itself with -lweft, ahead of libc and without hiding its "
        "symbols, or start it with LD_PRELOAD=libweft.so",
        found.dli_fname);
    return -ENOSYS;
}
