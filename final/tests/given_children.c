/* New threads and processes: what they inherit, fork handlers, and waiting for children. */
#include <fcntl.h>
#include <netdb.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <threads.h>

#include "given_sides.h"

/* ---- The mask. The program blocks SIGUSR2, and a task SIGHUP too. ---- */

#define HUP_AND_USR2 "^SigBlk:.0*801$"
static char *const grep[] = {"grep", "-q", HUP_AND_USR2, "/proc/self/status", NULL};

static int check_mask(void *unused)
{
    (void)unused;
    CHECK(is_blocked(SIGHUP) && is_blocked(SIGUSR2) && !is_blocked(SIGTERM));
    return 0;
}

TASK(check_mask_on_thread)
{
    return boxed(check_mask(NULL));
}

static void start_threads(void *unused)
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, check_mask_on_thread, unused));
    CHECK_OK(pthread_join(thread, NULL));
    /* The sanitizers do not see these. */
    if (!under_tsan() && !under_asan()) {
        CHECK_EQ(thrd_create(&thread, check_mask, unused), thrd_success);
        CHECK_EQ(thrd_join(thread, NULL), thrd_success);
    }
}

SIDES(start_threads_and_children)
{
    set_blocked(SIGHUP, true);
    start_threads(NULL);
    CHECK_EQ(weft_blocking(start_threads, NULL), sides.arrangement->shared_stack ? -ENOTSUP : 0);
    pid_t child;
    CHECK_OK(posix_spawnp(&child, "grep", NULL, NULL, grep, environ));
    CHECK_EQ(status_of(child), 0);
#if __GLIBC_PREREQ(2, 39)
    int fd, error = pidfd_spawnp(&fd, "grep", NULL, NULL, grep, environ);
    if (error != ENOSYS) {
        siginfo_t info;
        CHECK_OK(error);
        CHECK_OK(waitid(P_PIDFD, (id_t)fd, &info, WEXITED));
        CHECK_EQ(info.si_status, 0);
        close(fd);
    }
#endif
}

TEST(new_threads_and_processes_get_the_task_s_mask, .seconds = 20)
{
    set_blocked(SIGUSR2, true);
    run_sides(start_threads_and_children, NULL);
}

enum {
    EXEC_FORMS = 9
};

TASK(exec_grep)
{
    set_blocked(SIGHUP, true);
    CHECK_ERRNO(execl("/no/such/program", "none", NULL), ENOENT);
    intptr_t form = (intptr_t)arg;
    if (form == 0)
        execv("/bin/grep", grep);
    if (form == 1)
        execvp("grep", grep);
    if (form == 2)
        execve("/bin/grep", grep, environ);
    if (form == 3)
        execvpe("grep", grep, environ);
    if (form == 4)
        execl("/bin/grep", grep[0], grep[1], grep[2], grep[3], NULL);
    if (form == 5)
        execlp("grep", grep[0], grep[1], grep[2], grep[3], NULL);
    if (form == 6)
        execle("/bin/grep", grep[0], grep[1], grep[2], grep[3], NULL, environ);
    if (form == 7)
        fexecve(open("/bin/grep", O_RDONLY), grep, environ);
    if (form == 8)
        execveat(AT_FDCWD, "/bin/grep", grep, environ, 0);
    FAIL("form %td of exec failed", form);
}

static void exec_on_second_worker(void *form)
{
    joined(SPAWN(exec_grep, form, .pinned = true, .worker = 1));
}

static void run_and_exec(void *form)
{
    weft_run(2, exec_on_second_worker, form);
}

TEST(exec_keeps_the_task_s_mask)
{
    if (under_valgrind() || under_emulator())
        test_skip("the tool's own mask is inherited");
    set_blocked(SIGUSR2, true);
    for (intptr_t form = 0; form < EXEC_FORMS; form++) {
        test_note("form %td", form);
        struct child_result result;
        run_in_child(&result, run_and_exec, boxed(form));
        CHECK_EQ(result.status, 0);
    }
}

/* ---- Fork handlers that were registered before Weft's constructors ran ---- */

static atomic_bool handlers_wait;
static int closed_in_child[2];

static void before_fork(void)
{
    /* The new task needs a stack, whose lock Weft's own handler takes. */
    if (handlers_wait && weft_hooks_active())
        joined(SPAWN(give_back, NULL, .stack_size = 40 * 1024));
}

static void in_child(void)
{
    if (handlers_wait) {
        close(closed_in_child[0]);
        usleep(3000);
    }
}

__attribute__((constructor(101))) static void register_early(void)
{
    pthread_atfork(before_fork, NULL, in_child);
}

SIDES(fork_beside_other_work)
{
    pid_t parent = getpid();
    if (side == 0) {
        sides.step++;
        CHECK_EQ(read(closed_in_child[0], (char[1]){0}, 1), 1);
        if (getpid() != parent)
            end_child(false);
        return;
    }
    pid_t child = fork();
    if (child == 0)
        end_child(true);
    CHECK_EQ(status_of(child), 0);
    CHECK_EQ(write(closed_in_child[1], "", 1), 1);
}

TEST(fork_handlers_may_wait_and_never_run_the_parent_s_tasks_in_the_child)
{
    CHECK_OK(pipe(closed_in_child));
    handlers_wait = true;
    run_sides(fork_beside_other_work, NULL);
    close(closed_in_child[0]);
    close(closed_in_child[1]);
}

/* ---- waitpid and its kin. Side 1 lets each child end, so it has to run meanwhile. ---- */

static int gate[2];

static pid_t start_child(bool stops)
{
    pid_t child = fork();
    if (child == 0) {
        if (read(gate[0], (char[1]){0}, 1) == 1 && stops)
            kill(getpid(), SIGSTOP);
        end_child(false);
    }
    sides.step++;
    return child;
}

static void check_waitid(idtype_t type, id_t id, pid_t child)
{
    siginfo_t info;
    CHECK_OK(waitid(type, id, &info, WEXITED | WNOWAIT));
    CHECK(info.si_pid == child && info.si_code == CLD_EXITED && info.si_status == 1);
    CHECK_EQ(waitpid(child, NULL, WNOHANG), child);
}

enum {
    CHILDREN = 7
};

SIDES(wait_in_each_way)
{
    for (int step = 1; side == 1 && step <= CHILDREN; step++) {
        while (sides.step < step)
            give_way();
        CHECK_EQ(write(gate[1], "", 1), 1);
    }
    if (side == 1)
        return;
    int status = 0;
    struct rusage usage = {0};
    pid_t child = start_child(false);
    errno = EDOM;
    CHECK_EQ(wait(&status), child);
    CHECK(status == 1 << 8 && errno == EDOM);
    child = start_child(false);
    CHECK_EQ(wait3(NULL, 0, NULL), child);
    child = start_child(false);
    CHECK_EQ(wait4(child, &status, 0, &usage), child);
    CHECK_GT(usage.ru_maxrss, 0);

    child = start_child(true);
    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    CHECK(WIFSTOPPED(status));
    CHECK_OK(kill(child, SIGCONT));
    CHECK_EQ(waitpid(0, NULL, 0), child);

    child = start_child(false);
    check_waitid(P_PID, (id_t)child, child);
    child = start_child(false);
    check_waitid(P_ALL, 0, child);
    child = start_child(false);
    int fd = under_valgrind() ? -1 : (int)syscall(SYS_pidfd_open, child, 0);
    check_waitid(fd < 0 ? P_PID : (idtype_t)3, (id_t)(fd < 0 ? child : fd), child);
    if (fd >= 0)
        close(fd);

    CHECK_ERRNO(wait(NULL), ECHILD);
    CHECK_ERRNO(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED), ECHILD);
    CHECK_ERRNO(waitid(P_ALL, 0, &(siginfo_t){0}, 0), EINVAL);
}

TEST(waiting_for_a_child_lets_other_tasks_run, .seconds = 20)
{
    CHECK_OK(pipe(gate));
    run_sides(wait_in_each_way, NULL);
    close(gate[0]);
    close(gate[1]);
}

TASK(wait_for_child)
{
    return boxed(waitpid((pid_t)(intptr_t)arg, NULL, 0) < 0 ? -errno : 0);
}

TEST_ON(1, a_cancelled_waitpid_leaves_the_child_to_be_waited_for)
{
    CHECK_OK(pipe(gate));
    pid_t child = start_child(false);
    cancel_and_join(parked(SPAWN(wait_for_child, boxed(child))));
    CHECK_EQ(write(gate[1], "", 1), 1);
    CHECK_EQ(status_of(child), 1 << 8);
    close(gate[0]);
    close(gate[1]);
}

/* ---- Long waits hold up nothing else ---- */

enum {
    CROWD = WEFT_BLOCKING_THREADS + 1
};

static char fifo[] = "/tmp/weft-fifo-XXXXXX";

TASK(run_shell)
{
    char command[64];
    snprintf(command, sizeof command, "read line </dev/fd/%d", gate[0]);
    return boxed(system(command));
}

TASK(open_fifo)
{
    return boxed(close(open(fifo, O_RDONLY)));
}

static void release_shells(void *unused)
{
    (void)unused;
    for (int i = 0; i < CROWD; i++)
        CHECK_EQ(write(gate[1], "\n", 1), 1);
}

TEST_ON(1, shells_and_fifos_do_not_use_up_the_helpers, .seconds = 20)
{
    CHECK_OK(pipe(gate));
    close(mkstemp(fifo));
    unlink(fifo);
    CHECK_OK(mkfifo(fifo, 0600));
    weft_task *shells[CROWD], *openers[CROWD];
    for (int i = 0; i < CROWD; i++) {
        shells[i] = parked(SPAWN(run_shell, NULL));
        openers[i] = parked(SPAWN(open_fifo, NULL));
    }
    CHECK_OK(weft_blocking(release_shells, NULL));
    int writer = open(fifo, O_WRONLY);
    for (int i = 0; i < CROWD; i++) {
        CHECK_OK(joined(shells[i]));
        CHECK_OK(joined(openers[i]));
    }
    unlink(fifo);
    close(writer);
    close(gate[0]);
    close(gate[1]);
}

TASK(look_up_numbers)
{
    struct addrinfo *found;
    char host[64], service[8];
    CHECK_OK(getaddrinfo(arg, "80", &(struct addrinfo){0}, &found));
    CHECK_OK(getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, service,
                         sizeof service, NI_NUMERICHOST | NI_NUMERICSERV));
    freeaddrinfo(found);
    CHECK_NOT_NULL(gethostbyname("127.0.0.1"));
    return NULL;
}

TEST_ON(1, a_numeric_look_up_needs_no_helper_and_little_stack)
{
    static char *const nodes[] = {"127.0.0.1", "::1", NULL};
    for (size_t i = 0; i < WEFT__LENGTH(nodes); i++)
        joined(SPAWN(look_up_numbers, nodes[i], .stack_size = scaled(WEFT_STACK_MIN, 0)));
    CHECK_EQ(count_calls("pthread_create"), 0);
}
