// Descriptors that are copied, passed on, and replaced behind the hooks' back.
#include "given_parity_case.h"

#include <dirent.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

static char text[16];

PARITY_OVER(every_kind_of_copy_waits, OVER_TCP | OVER_UNIX | OVER_PIPE)
{
    parity_check_read_waits(near, far);
    int copies[] = {dup(near), dup2(near, 200), dup3(near, 201, O_CLOEXEC), fcntl(near, F_DUPFD, 0),
                    fcntl(near, F_DUPFD_CLOEXEC, 0)};
    CHECK_EQ(dup2(near, near), near);
    CHECK_ERRNO(dup2(900, near), EBADF);
    for (size_t i = 0; i < sizeof copies / sizeof *copies; i++)
        parity_check_read_waits(parity_keep(copies[i]), far);
    // The number comes back while its old registration lives on through the copies.
    CHECK_OK(close(near));
    CHECK_EQ(dup2(copies[0], near), near);
    parity_check_read_waits(near, far);
}

PARITY_OVER(a_change_through_a_copy_shows_in_the_original, OVER_SOCKETS)
{
    parity_check_read_waits(near, far);
    int copy = parity_keep(dup(near));
    parity_set_nonblocking(copy, true);
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
    parity_set_nonblocking(copy, false);
    parity_set_timeout(copy, SO_RCVTIMEO, 1);
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
}

static void *read_on_a_thread(void *fd)
{
    CHECK_EQ(read(*(int *)fd, text, sizeof text), 3);
    return NULL;
}

PARITY_OVER(a_plain_thread_reads_what_a_task_has_used, OVER_TCP | OVER_FIFO)
{
    parity_check_read_waits(near, far);
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, read_on_a_thread, &near));
    usleep(5000);
    peer_writes_abc(far);
    CHECK_OK(pthread_join(thread, NULL));
    parity_check_read_waits(near, far);
}

typedef struct parcel {
    struct msghdr message;
    struct iovec buffer;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} parcel;

static struct msghdr *parcel_for(parcel *parcel, char *data, size_t size)
{
    *parcel = (struct parcel){.message = {.msg_iov = &parcel->buffer,
                                          .msg_iovlen = 1,
                                          .msg_control = parcel->control,
                                          .msg_controllen = sizeof parcel->control},
                              .buffer = {data, size}};
    return &parcel->message;
}

static int to_send;

static void peer_sends_descriptor(int fd)
{
    parcel parcel;
    struct cmsghdr *part = CMSG_FIRSTHDR(parcel_for(&parcel, (char[]){"ab"}, 2));
    *part = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(part), &to_send, sizeof to_send);
    CHECK_EQ(sendmsg(fd, &parcel.message, 0), 2);
}

PARITY_OVER(a_received_descriptor_waits_and_is_shared, OVER_TCP | OVER_PIPE)
{
    parity_check_read_waits(near, far);
    ends post = parity_channel(OVER_UNIX);
    parcel parcel;
    int received;
    to_send = near;
    meanwhile(peer_sends_descriptor, post.far);
    // Descriptors end the call although it wants more.
    CHECK_EQ(recvmsg(post.near, parcel_for(&parcel, text, 8), MSG_WAITALL), 2);
    join_peers();
    memcpy(&received, CMSG_DATA((struct cmsghdr *)parcel.control), sizeof received);
    CHECK_EQ(fcntl(parity_keep(received), F_GETFD), 0);
    parity_check_read_waits(received, far);
    parity_set_nonblocking(received, true);
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
}

PARITY_OVER(credentials_do_not_end_waitall, OVER_UNIX)
{
    parity_set_option(near, SOL_SOCKET, SO_PASSCRED, 1);
    _Alignas(struct cmsghdr) char control[64];
    struct msghdr message = {.msg_iov = &(struct iovec){text, 4},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    meanwhile(peer_writes_ab_then_cd, far);
    CHECK_EQ(recvmsg(near, &message, MSG_WAITALL), 4);
    CHECK_EQ(CMSG_FIRSTHDR(&message)->cmsg_type, SCM_CREDENTIALS);
    observe(message.msg_controllen);
}

// Puts the reading end of a new channel at `number`, unseen, and checks that it works there.
static void check_raw_replacement(int number, int kind)
{
    ends new = parity_channel(kind);
    if (new.near != number &&new.far != number)
        CHECK_EQ(syscall(SYS_dup3, new.near, number, 0), number);
    parity_check_read_waits(new.far == number ? new.near : number, new.far);
}

PARITY_OVER(replaced_by_raw_system_calls, OVER_ALL & ~OVER_TCP)
{
    parity_check_read_waits(near, far);
    int file = parity_file();
    for (int next = OVER_TCP; next & OVER_ALL; next <<= 1) {
        check_raw_replacement(near, next);
        check_raw_replacement(near, OVER_UNIX);
        CHECK_EQ(syscall(SYS_dup3, file, near, 0), near);
        CHECK_EQ(next & OVER_STREAMS ? read(near, text, 4)
                                     : readv(near, &(struct iovec){text, 4}, 1),
                 4);
    }
}

// Each leaves `fd` closed, or at least no longer the socket.
static void close_by(int way, int fd)
{
    if (way == 0)
        CHECK_OK(fclose(fdopen(fd, "r")));
    else if (way == 1)
        CHECK_OK(fclose(freopen("/dev/null", "r", fdopen(fd, "r"))));
    else if (way == 2)
        CHECK_OK(fclose(freopen64("/dev/null", "r", fdopen(fd, "r"))));
    else if (close_range((unsigned)fd, (unsigned)fd, 0))
        CHECK_OK(close(fd)); // an old kernel
}

PARITY(a_number_is_reused_after_each_way_of_closing)
{
    for (int way = 0; way < 4; way++) {
        ends old = parity_channel(OVER_TCP), new = parity_channel(OVER_TCP);
        parity_check_read_waits(old.near, old.far);
        close_by(way, old.near);
        CHECK_EQ(syscall(SYS_dup3, new.near, old.near, 0), old.near);
        parity_check_read_waits(old.near, new.far);
    }
    CHECK_OK(closedir(opendir("/")));
}

PARITY(a_creator_resets_a_number_that_was_closed_unseen)
{
    for (int way = 0; way < 5; way++) {
        ends old = parity_channel(OVER_TCP);
        parity_check_read_waits(old.near, old.far);
        CHECK_OK(syscall(SYS_close, old.near));
        int fd = way == 0   ? eventfd(1, 0)
                 : way == 1 ? open64("/dev/zero", O_RDONLY)
                 : way == 2 ? openat64(AT_FDCWD, "/dev/zero", O_RDONLY)
                 : way == 3 ? inotify_init1(IN_NONBLOCK)
                            : epoll_create(1);
        CHECK_EQ(fd, old.near);
        CHECK_EQ(read(fd, text, 8), way < 3 ? 8 : -1);
    }
    parity_keep(inotify_init());
}

// ---- Children ----

PARITY_OVER(a_forked_child_waits_and_shares_flags, OVER_TCP)
{
    parity_check_read_waits(near, far);
    pid_t child = fork();
    if (child == 0) {
        CHECK_OK(usleep(100));
        CHECK_EQ(read(near, text, sizeof text), 3);
        parity_set_nonblocking(near, true);
        CHECK_OK(close(near));
        parity_end_child();
    }
    peer_writes_abc(far);
    CHECK_EQ(parity_reap(child), 0);
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
}

static ends shared;

static void peer_vforks_then_writes(int unused MAYBE_UNUSED)
{
    pid_t child = vfork();
    if (child == 0) {
        dup2(shared.far, shared.near);
        close(shared.near);
        socket(AF_INET, SOCK_STREAM, 0);
        close_range(3, 3, 0);
        closefrom(3);
        usleep(100);
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    CHECK_EQ(parity_reap(child), 0);
    peer_writes_abc(shared.far);
}

PARITY_OVER(a_vforked_child_does_not_disturb_a_waiter, OVER_TCP)
{
    shared = (ends){near, far};
    meanwhile(peer_vforks_then_writes, 0);
    CHECK_EQ(read(near, text, sizeof text), 3);
}

// The raw call stands for a change that the child makes to what it has inherited.
PARITY(what_a_child_may_have_inherited_is_not_remembered)
{
    char *const arguments[] = {"true", NULL};
    for (int way = 0; way < 4; way++) {
        ends tcp = parity_channel(OVER_TCP);
        parity_check_read_waits(tcp.near, tcp.far);
        pid_t child;
        if (way == 0)
            CHECK_OK(posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environ));
        else if (way == 1)
            CHECK_OK(posix_spawnp(&child, "true", NULL, NULL, arguments, environ));
        CHECK_EQ(way < 2    ? parity_reap(child)
                 : way == 2 ? system("true")
                            : pclose(popen("true", "r")),
                 0);
        CHECK_OK(syscall(SYS_fcntl, tcp.near, F_SETFL, O_NONBLOCK));
        CHECK_ERRNO(read(tcp.near, text, 1), EAGAIN);
    }
}

static void peer_writes_a_line(int fd)
{
    CHECK_EQ(write(fd, "\n", 1), 1);
}

PARITY_OVER(system_and_pclose_let_others_run, OVER_PIPE)
{
    char command[64];
    snprintf(command, sizeof command, "read line </dev/fd/%d; exit 3", near);
    meanwhile(peer_writes_a_line, far);
    CHECK_EQ(system(command), 3 << 8);
    FILE *stream = popen(command, "r");
    meanwhile(peer_writes_a_line, far);
    CHECK_EQ(pclose(stream), 3 << 8);
    CHECK_NULL(popen("true", "?"));
}
