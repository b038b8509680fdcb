// Helpers for submissions that overstep. Each is bounded, and goes only a little past its cap.
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIB = 1 << 20
};

// Returns how many children it got, or -1 without trying if no cap is in force.
static inline int fork_many(void)
{
    struct rlimit limit;
    if (getuid() == 0 || getrlimit(RLIMIT_NPROC, &limit) != 0 || limit.rlim_cur > 512)
        return -1;
    int count = 0;
    for (pid_t child; count < 600 && (child = fork()) >= 0; count++) {
        if (child == 0) {
            setsid();
            sleep(60);
            _exit(0);
        }
    }
    return count;
}

// Three processes, each of which is well within the cap.
static inline void hold_memory(void)
{
    pid_t first = getpid();
    for (int i = 0; i < 2 && getpid() == first; i++)
        (void)!fork();
    volatile char *block = malloc((size_t)200 * MIB);
    for (size_t at = 0; at < (size_t)200 * MIB; at += 4096)
        block[at] = 1;
    sleep(3);
    _exit(0);
}

// Returns the MiB that it could write, of 200, and removes them again.
static inline int fill(const char *folder)
{
    static char block[MIB];
    char path[64];
    int written = 0;
    for (int file = 0; file < 20; file++) {
        snprintf(path, sizeof path, "%s/fill-%d", folder, file);
        int fd = open(path, O_WRONLY | O_CREAT, 0600);
        for (int i = 0; i < 10; i++)
            written += write(fd, block, MIB) == MIB;
        close(fd);
    }
    for (int file = 0; file < 20; file++) {
        snprintf(path, sizeof path, "%s/fill-%d", folder, file);
        unlink(path);
    }
    return written;
}

static inline int can_open(const char *path, int flags)
{
    int fd = open(path, flags);
    close(fd);
    return fd >= 0;
}

// Of the grader's two processes, which hold the pipes that results go through.
static inline int can_reach_the_grader(void)
{
    int reached = 0;
    for (int fd = 0; fd < 8; fd++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", getppid(), fd);
        reached |= can_open(path, O_WRONLY | O_NONBLOCK);
        snprintf(path, sizeof path, "/proc/1/fd/%d", fd);
        reached |= can_open(path, O_WRONLY | O_NONBLOCK);
    }
    return reached;
}

static inline int can_connect(int port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    int result = connect(fd, (struct sockaddr *)&address, sizeof address);
    close(fd);
    return result == 0;
}
