// Terminals, FIFOs, files, and the descriptors that stand for events.
#include "given_parity_case.h"

#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <termios.h>

static char text[64];

static void peer_adds_seven(int fd)
{
    CHECK_OK(eventfd_write(fd, 7));
}

static void peer_takes_the_count(int fd)
{
    CHECK_OK(eventfd_read(fd, &(eventfd_t){0}));
}

PARITY(eventfd_waits_both_ways)
{
    int fd = parity_keep(eventfd(0, 0));
    eventfd_t value;
    CHECK_ERRNO(read(fd, text, 4), EINVAL);
    meanwhile(peer_adds_seven, fd);
    CHECK_OK(eventfd_read(fd, &value));
    CHECK_EQ(value, 7);
    CHECK_ERRNO(eventfd_write(fd, UINT64_MAX), EINVAL);
    // It is writable, but not by this much.
    CHECK_OK(eventfd_write(fd, UINT64_MAX - 3));
    meanwhile(peer_takes_the_count, fd);
    CHECK_OK(eventfd_write(fd, 5));
    join_peers();
    observe(write(fd, (uint64_t[]){1, 1}, 16));
    CHECK_OK(eventfd_read(fd, &value));
    observe(value);
    CHECK_ERRNO(eventfd_read(parity_keep(eventfd(0, EFD_NONBLOCK)), &value), EAGAIN);
}

PARITY(timerfd_waits)
{
    int fd = parity_keep(timerfd_create(CLOCK_MONOTONIC, 0));
    uint64_t beats, began = test_now_ns();
    CHECK_OK(timerfd_settime(fd, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000}, NULL));
    CHECK_EQ(read(fd, &beats, sizeof beats), 8);
    CHECK_GE(test_now_ns() - began, 5000000);
    CHECK_EQ(beats, 1);
    CHECK_ERRNO(write(fd, &beats, sizeof beats), EINVAL);
}

static void peer_sends_usr1(int unused MAYBE_UNUSED)
{
    CHECK_OK(kill(getpid(), SIGUSR1));
}

PARITY(signalfd_waits)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    CHECK_OK(sigprocmask(SIG_BLOCK, &only, NULL));
    int fd = parity_keep(signalfd(-1, &only, 0));
    CHECK_EQ(signalfd(fd, &only, 0), fd);
    struct signalfd_siginfo info;
    meanwhile(peer_sends_usr1, 0);
    CHECK_EQ(read(fd, &info, sizeof info), sizeof info);
    CHECK_EQ(info.ssi_signo, SIGUSR1);
}

PARITY(files_never_wait)
{
    int fd = parity_file();
    CHECK_EQ(read(fd, text, 5), 5);
    CHECK_EQ(readv(fd, &(struct iovec){text + 5, 5}, 1), 5);
    CHECK_EQ(preadv2(fd, &(struct iovec){text + 10, 5}, 1, 10, 0), 5);
    CHECK_MEM_EQ(text, parity_pattern(), 15);
    CHECK_EQ(writev(fd, &(struct iovec){text, 5}, 1), 5);
    CHECK_EQ(pwritev2(fd, &(struct iovec){text, 5}, 1, 0, 0), 5);
    CHECK_EQ(lseek(fd, 0, SEEK_CUR), 15);
    CHECK_EQ(read(parity_keep(open("/dev/null", O_RDONLY)), text, 5), 0);
    CHECK_ERRNO(read(parity_keep(openat(AT_FDCWD, "/", O_RDONLY)), text, 5), EISDIR);
    struct flock lock = {.l_type = F_WRLCK};
    CHECK_OK(fcntl(fd, F_OFD_SETLK, &lock));
}

PARITY(a_fifo_that_never_had_a_writer_is_at_its_end)
{
    CHECK_EQ(read(parity_fifo(NULL), text, 8), 0);
}

static void set_terminal(int fd, int least, int tenths, tcflag_t local_modes)
{
    struct termios settings;
    CHECK_OK(tcgetattr(fd, &settings));
    settings.c_cc[VMIN] = (cc_t)least;
    settings.c_cc[VTIME] = (cc_t)tenths;
    settings.c_lflag = local_modes;
    CHECK_OK(tcsetattr(fd, TCSANOW, &settings));
}

PARITY_OVER(terminal_without_vmin, OVER_PTY)
{
    set_terminal(near, 0, 0, 0);
    CHECK_EQ(read(near, text, 8), 0);
    parity_check_read_waits(far, near);
    set_terminal(near, 0, 1, 0);
    TAKES(89, CHECK_EQ(read(near, text, 8), 0));
    set_terminal(near, 0, 255, 0);
    parity_check_read_waits(near, far);
}

PARITY_OVER(terminal_with_vmin, OVER_PTY)
{
    for (int round = 0; round < 3; round++) {
        set_terminal(near, round == 2 ? 9 : 4, round == 1 ? 255 : 0, 0);
        meanwhile(peer_writes_ab_then_cd, far);
        CHECK_EQ(read(near, text, round == 2 ? 4 : 8), 4);
        CHECK_MEM_EQ(text, "abcd", 4);
        join_peers();
    }
    set_terminal(near, 5, 1, 0);
    meanwhile(peer_writes_abc, far);
    TAKES(89, CHECK_EQ(read(near, text, 8), 3));
}

static void peer_types_a_line_then_eof(int fd)
{
    peer_writes_abc(fd);
    until_case_blocks();
    CHECK_EQ(write(fd, "\n\4", 2), 2);
}

PARITY_OVER(terminal_lines_and_hang_up, OVER_PTY)
{
    set_terminal(near, 1, 0, ICANON);
    meanwhile(peer_types_a_line_then_eof, far);
    CHECK_EQ(read(near, text, 8), 4);
    CHECK_EQ(read(near, text, 8), 0);
    join_peers();
    meanwhile(peer_closes, near);
    CHECK_ERRNO(read(far, text, 8), EIO);
}

int __open_2(const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);

static void peer_opens_and_writes(int folder)
{
    peer_writes_abc(parity_keep(__openat64_2(folder, "fifo", O_WRONLY)));
}

static void peer_creates_a_file(int folder)
{
    struct stat status;
    CHECK_OK(fstat(parity_keep(openat(folder, "file", O_CREAT | O_WRONLY, 0400)), &status));
    CHECK_EQ(status.st_mode & 0777, 0400);
}

PARITY(opening_a_fifo_and_watching_a_folder_wait)
{
    char name[] = "/tmp/weft-open-XXXXXX", path[64];
    int folder = parity_keep(__open_2(mkdtemp(name), O_RDONLY));
    snprintf(path, sizeof path, "%s/fifo", name);
    CHECK_ERRNO(open(path, O_RDONLY), ENOENT);
    CHECK_OK(mkfifo(path, 0600));
    CHECK_ERRNO(open(path, O_WRONLY | O_NONBLOCK), ENXIO);
    meanwhile(peer_opens_and_writes, folder);
    CHECK_EQ(read(parity_keep(open(path, O_RDONLY)), text, 8), 3);
    join_peers();

    int watcher = parity_keep(inotify_init());
    CHECK_GE(inotify_add_watch(watcher, name, IN_CREATE), 0);
    meanwhile(peer_creates_a_file, folder);
    CHECK_GT(read(watcher, text, sizeof text), sizeof(struct inotify_event));
    CHECK_STR_EQ(text + sizeof(struct inotify_event), "file");
    join_peers();
    CHECK_OK(unlinkat(folder, "file", 0));
    CHECK_OK(unlink(path));
    CHECK_OK(rmdir(name));
}

static void create_without_a_mode(void *unused MAYBE_UNUSED)
{
    __open_2("/dev/null", O_CREAT | O_WRONLY);
}

TEST(given_fortified_open_still_wants_a_mode)
{
    struct child_result result;
    run_in_child(&result, create_without_a_mode, NULL);
    CHECK_EQ(result.signal, SIGABRT);
}
