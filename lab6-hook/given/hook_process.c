/* Starting other processes. A child may inherit any descriptor, so none is our own afterwards. And
 * it should have the program's signal mask, not that of a worker or a helper. */
#include "call.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>

#include "helpers.h"
#include "process.h"

atomic_uint weft__epoch;

/* Bit n - 1 is set if Weft's threads block signal n and the program does not. */
static _Atomic uint64_t blocked_by_weft = UINT64_MAX;

static WEFT__THREAD_LOCAL bool forking_from_wefts_thread;

void weft__remember_signal_mask(void)
{
    if (weft__is_helper())
        return;
    uint64_t blocked = 0;
    WEFT__SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    blocked_by_weft = ~blocked;
}

static bool on_wefts_thread(void)
{
    return weft__is_helper() || (weft__here.worker && weft__here.worker->thread);
}

static sigset_t mask_for_child(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number <= 64; number++) {
        if (blocked_by_weft >> (number - 1) & 1 && sigismember(&mask, number) == 1)
            sigdelset(&mask, number);
    }
    return mask;
}

static void take_childs_mask(void)
{
    sigset_t mask = mask_for_child();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* Both before and after, because another thread may make a socket in between. */
static void disown_descriptors(void)
{
    weft__epoch++;
}

/* ---- fork and vfork ---- */

static void before_fork(void)
{
    disown_descriptors();
    forking_from_wefts_thread = on_wefts_thread();
}

static void in_child(void)
{
    if (forking_from_wefts_thread)
        take_childs_mask();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, disown_descriptors, in_child);
}

/* A true vfork's child would run hooks on its parent's table, and return through this very frame.
 * POSIX allows it to be a fork. */
WEFT__HOOK pid_t vfork(void)
{
    return fork();
}

/* ---- posix_spawn ---- */

static int spawn(__typeof__(&posix_spawn) libcs, pid_t *pid, const char *program,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const arguments[], char *const environment[])
{
    /* glibc's attributes are plain data: they can be copied, and need no destroying. */
    posix_spawnattr_t ours;
    if (attributes)
        ours = *attributes;
    else
        posix_spawnattr_init(&ours);
    short flags;
    posix_spawnattr_getflags(&ours, &flags);
    if (on_wefts_thread() && !(flags & POSIX_SPAWN_SETSIGMASK)) {
        sigset_t mask = mask_for_child();
        posix_spawnattr_setsigmask(&ours, &mask);
        posix_spawnattr_setflags(&ours, (short)(flags | POSIX_SPAWN_SETSIGMASK));
    }
    disown_descriptors();
    int error = libcs(pid, program, actions, &ours, arguments, environment);
    disown_descriptors();
    return error;
}

#define SPAWN_HOOK(name)                                                                           \
    WEFT__HOOK int name(                                                                           \
        pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,                \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        return spawn(WEFT__LIBC(name), pid, program, actions, attributes, arguments, environment); \
    }

SPAWN_HOOK(posix_spawn)
SPAWN_HOOK(posix_spawnp)

/* ---- system, popen and pclose. Their child can only get its mask from the calling thread. ---- */

static sigset_t before_shell(void)
{
    sigset_t previous;
    pthread_sigmask(SIG_BLOCK, NULL, &previous);
    if (on_wefts_thread())
        take_childs_mask();
    disown_descriptors();
    return previous;
}

static void after_shell(const sigset_t *previous)
{
    disown_descriptors();
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

typedef struct shell {
    const char *command;
    FILE *stream;
    int status;
} shell;

static void run_command(void *arg)
{
    shell *shell = arg;
    sigset_t previous = before_shell();
    shell->status = WEFT__LIBC(system)(shell->command);
    after_shell(&previous);
}

static void close_stream(void *arg)
{
    shell *shell = arg;
    shell->status = WEFT__LIBC(pclose)(shell->stream);
}

/* The helper gets a copy, since the caller's stack may be a shared one. Where no helper can be had,
 * the worker waits: the result is still right. */
static int wait_for_shell(weft_fn fn, shell job)
{
    size_t size = job.command ? strlen(job.command) + 1 : 0;
    shell *copy = weft__hooked() ? malloc(sizeof *copy + size) : NULL;
    if (copy) {
        *copy = job;
        copy->command = job.command ? memcpy(copy + 1, job.command, size) : NULL;
    }
    if (copy && weft__offload(fn, copy, NULL, "waiting for a shell") == 0)
        job.status = copy->status;
    else
        fn(&job);
    free(copy);
    return job.status;
}

WEFT__HOOK int system(const char *command)
{
    return wait_for_shell(run_command, (shell){.command = command});
}

WEFT__HOOK FILE *popen(const char *command, const char *mode)
{
    sigset_t previous = before_shell();
    FILE *stream = WEFT__LIBC(popen)(command, mode);
    after_shell(&previous);
    if (stream)
        weft__forget_stream(stream);
    return stream;
}

WEFT__HOOK int pclose(FILE *stream)
{
    weft__forget_stream(stream);
    return wait_for_shell(close_stream, (shell){.stream = stream});
}
