/* waitpid and its kin. Each attempt is libc's call with WNOHANG.
 *
 * A pidfd tells when one particular child has ended. Nothing tells of any child, or of one that has
 * stopped, except SIGCHLD, which is the program's. So the task also looks again after each nap. */
#include "query.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "descriptors.h"

/* With a pidfd, naps are only for a debugger, whose child can stop unasked. */
#define LONGEST_NAP_WITH_PIDFD WEFT_SECOND

/* glibc names it from 2.36 on. */
#define BY_PIDFD ((idtype_t)3)

typedef struct child_query {
    weft__query query;
    pid_t child;
    int options;
    int *status;          /* wait4's */
    struct rusage *usage; /* wait4's */
    idtype_t type;        /* waitid's */
    siginfo_t *info;      /* waitid's */
} child_query;

static int ask_wait4(weft__query *base)
{
    const child_query *it = WEFT__CONTAINER(base, child_query, query);
    return (int)weft__result(
        WEFT__LIBC(wait4)(it->child, it->status, it->options | WNOHANG, it->usage));
}

static int ask_waitid(weft__query *base)
{
    const child_query *it = WEFT__CONTAINER(base, child_query, query);
    siginfo_t unwanted, *info = it->info ? it->info : &unwanted;
    if (WEFT__LIBC(waitid)(it->type, (id_t)it->child, info, it->options | WNOHANG))
        return -errno;
    return info->si_pid;
}

/* A new descriptor, or an error. Valgrind 3.19 lacks the call, and complains of it aloud. */
static int open_pidfd(const child_query *it)
{
    if (it->type == BY_PIDFD)
        return (int)WEFT__SYSCALL(SYS_fcntl, it->child, F_DUPFD_CLOEXEC, 0);
    if (it->type != P_PID || weft__under_valgrind())
        return -ENOSYS;
    return (int)WEFT__SYSCALL(SYS_pidfd_open, it->child, 0);
}

static int await_child(child_query *it)
{
    weft__query *query = &it->query;
    int answer = query->ask(query);
    if (answer != 0)
        return answer;
    struct pollfd pidfd = {.fd = open_pidfd(it), .events = POLLIN};
    weft__record_internal(pidfd.fd);
    query->fds = &pidfd;
    query->count = 1;
    query->restarts = true;
    bool pidfd_tells_all = pidfd.fd >= 0 && !(it->options & (WSTOPPED | WCONTINUED));
    query->longest_nap = pidfd_tells_all ? LONGEST_NAP_WITH_PIDFD : WEFT__LONGEST_NAP;
    query->deadline = WEFT_NEVER;
    answer = weft__await_answer(query);
    query->fds = NULL;
    weft__close_internal(pidfd.fd);
    return answer;
}

WEFT__HOOK pid_t wait4(pid_t child, int *status, int options, struct rusage *usage)
{
    if (!weft__hooked() || (options & WNOHANG))
        return WEFT__LIBC(wait4)(child, status, options, usage);
    int saved = errno;
    child_query query = {.query = {.name = "waitpid", .ask = ask_wait4},
                         .child = child,
                         .options = options,
                         .status = status,
                         .usage = usage,
                         .type = child > 0 ? P_PID : P_ALL};
    return (pid_t)weft__to_libc(await_child(&query), saved);
}

WEFT__HOOK pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

WEFT__HOOK pid_t waitpid(pid_t child, int *status, int options)
{
    return wait4(child, status, options, NULL);
}

WEFT__HOOK pid_t wait(int *status)
{
    return wait4(-1, status, 0, NULL);
}

WEFT__HOOK int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    if (!weft__hooked() || (options & WNOHANG) ||
        (type == BY_PIDFD && weft__ask_wait_limit((int)id, WEFT_READ) == 0))
        return WEFT__LIBC(waitid)(type, id, info, options);
    int saved = errno;
    child_query query = {.query = {.name = "waitid", .ask = ask_waitid},
                         .child = (pid_t)id,
                         .options = options,
                         .type = type,
                         .info = info};
    int answer = await_child(&query);
    return (int)weft__to_libc(answer < 0 ? answer : 0, saved);
}
