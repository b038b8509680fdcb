/* Uses the hooks at each point in a process's life, and prints each that it has passed. */
#include <stdlib.h>
#include <sys/wait.h>

#include "handover.h"
#include "waits.h"

int library_wait(int fd);

static void try_hooks(const char *when)
{
    CHECK_SAYING(hand_over(by_read) == 0, when);
    CHECK_SAYING(hand_over(library_wait) == 0, when);
    dprintf(STDOUT_FILENO, "%s\n", when);
}

static void await(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* The child of a task is a plain thread, whose calls block. Its parent's go on parking. */
static void fork_in_task(void *arg)
{
    (void)arg;
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(!weft_hooks_active());
        CHECK(by_read(ends[1]) == 'x' && write(ends[1], "y", 1) == 1);
        _exit(0);
    }
    usleep(1000);
    CHECK(write(ends[0], "x", 1) == 1 && by_read(ends[0]) == 'y');
    await(child);
    dprintf(STDOUT_FILENO, "task's child\n");
}

__attribute__((constructor)) static void before_main(void)
{
    try_hooks("constructor");
}

static void at_exit(void)
{
    try_hooks("atexit");
}

__attribute__((destructor)) static void after_main(void)
{
    try_hooks("destructor");
}

int main(void)
{
    try_hooks("main");
    pid_t child = fork();
    if (child == 0) {
        try_hooks("child");
        _exit(0);
    }
    await(child);
    CHECK(weft_run(2, fork_in_task, NULL) == 0);
    return atexit(at_exit);
}
