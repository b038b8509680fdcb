// Reading and receiving.
#include "given_parity_case.h"

static char text[64];

static struct msghdr *message_into(struct msghdr *message, struct iovec *buffer, char *to,
                                   size_t size)
{
    *buffer = (struct iovec){to, size};
    *message = (struct msghdr){.msg_iov = buffer, .msg_iovlen = 1};
    return message;
}

#define INTO_TEXT(size) message_into(&(struct msghdr){0}, &(struct iovec){0}, text, size)

PARITY_OVER(read_waits_and_leaves_flags_alone, OVER_ALL)
{
    parity_check_read_waits(near, far);
    parity_check_read_waits(near, far);
    CHECK_EQ(fcntl(near, F_GETFL) & O_NONBLOCK, 0);
}

PARITY_OVER(read_of_a_descriptor_older_than_the_runtime, OVER_ALL | MADE_EARLY)
{
    parity_check_read_waits(near, far);
}

PARITY_OVER(readv_and_preadv2_scatter, OVER_ALL)
{
    struct iovec buffers[] = {{text, 1}, {text + 8, 0}, {text + 16, 8}};
    for (int round = 0; round < 2; round++) {
        memset(text, 0, sizeof text);
        meanwhile(peer_writes_abc, far);
        CHECK_EQ(round ? preadv2(near, buffers, 3, -1, 0) : readv(near, buffers, 3), 3);
        CHECK_STR_EQ(text, "a");
        CHECK_STR_EQ(text + 16, "bc");
        join_peers();
    }
}

PARITY_OVER(reading_nothing_does_not_wait, OVER_ALL)
{
    CHECK_EQ(read(near, text, 0), 0);
    CHECK_EQ(readv(near, &(struct iovec){text, 0}, 1), 0);
    CHECK_EQ(readv(near, &(struct iovec){text, 0}, 0), 0);
}

PARITY_OVER(bad_reads_fail_at_once, OVER_ALL)
{
    CHECK_ERRNO(read(-1, text, 1), EBADF);
    CHECK_ERRNO(read(900, text, 1), EBADF);
    CHECK_ERRNO(readv(900, &(struct iovec){text, 1}, 1), EBADF);
    CHECK_ERRNO(recv(900, text, 1, 0), EBADF);
    static struct iovec many[1025];
    CHECK_ERRNO(readv(near, many, 1025), EINVAL);
    if (kind & OVER_SOCKETS) {
        CHECK_ERRNO(recvmsg(near, &(struct msghdr){.msg_iov = many, .msg_iovlen = 1025}, 0),
                    EMSGSIZE);
    } else {
        CHECK_ERRNO(recv(near, text, 1, 0), ENOTSOCK);
        CHECK_ERRNO(recv(near, text, 1, MSG_WAITALL), ENOTSOCK);
    }
    if (kind & OVER_PIPES) {
        CHECK_ERRNO(read(far, text, 1), EBADF);
        CHECK_ERRNO(write(near, text, 1), EBADF);
    }
    CHECK_ERRNO(read(parity_listener(AF_INET, 1), text, 1), ENOTCONN);
}

PARITY_OVER(nonblocking_comes_and_goes, OVER_ALL)
{
    parity_set_nonblocking(near, true);
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
    parity_set_nonblocking(near, false);
    parity_check_read_waits(near, far);
    CHECK_OK(ioctl(near, FIONBIO, &(int){1}));
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
    CHECK_OK(ioctl(near, FIONBIO, &(int){0}));
    parity_check_read_waits(near, far);
}

PARITY_OVER(dontwait_does_not_wait, OVER_SOCKETS)
{
    CHECK_ERRNO(recv(near, text, 1, MSG_DONTWAIT), EAGAIN);
    CHECK_ERRNO(recv(near, text, 4, MSG_DONTWAIT | MSG_WAITALL), EAGAIN);
    CHECK_ERRNO(recvmsg(near, INTO_TEXT(1), MSG_DONTWAIT), EAGAIN);
    if (kind & (OVER_TCP | OVER_UDP))
        CHECK_ERRNO(recv(near, text, 1, MSG_ERRQUEUE), EAGAIN);
}

PARITY(sock_nonblock_does_not_wait)
{
    int listener = parity_listener(AF_INET, 1), fds[2];
    parity_client_of(listener);
    CHECK_ERRNO(read(parity_keep(accept4(listener, NULL, NULL, SOCK_NONBLOCK)), text, 1), EAGAIN);
    CHECK_ERRNO(read(parity_keep(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0)), text, 1), EAGAIN);
    CHECK_OK(pipe2(fds, O_NONBLOCK));
    parity_keep(fds[1]);
    CHECK_ERRNO(read(parity_keep(fds[0]), text, 1), EAGAIN);
}

PARITY_OVER(receive_timeout, OVER_SOCKETS)
{
    parity_set_timeout(near, SO_RCVTIMEO, TIMEOUT_MS);
    TAKES(TIMEOUT_AT_LEAST_MS, CHECK_ERRNO(read(near, text, 1), EAGAIN));
    TAKES(TIMEOUT_AT_LEAST_MS, CHECK_ERRNO(readv(near, &(struct iovec){text, 1}, 1), EAGAIN));
    parity_set_timeout(near, SO_RCVTIMEO, 0);
    parity_check_read_waits(near, far);
    parity_set_timeout(near, SO_RCVTIMEO, -1000);
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
}

PARITY_OVER(waitall_gathers_a_stream_but_not_packets, OVER_SOCKETS)
{
    for (int round = 0; round < 2; round++) {
        meanwhile(peer_writes_ab_then_cd, far);
        ssize_t size =
            round ? recvmsg(near, INTO_TEXT(4), MSG_WAITALL) : recv(near, text, 4, MSG_WAITALL);
        CHECK_EQ(size, kind & OVER_PACKETS ? 2 : 4);
        if (size == 2)
            CHECK_EQ(read(near, text + 2, 4), 2);
        CHECK_MEM_EQ(text, "abcd", 4);
        join_peers();
    }
}

PARITY_OVER(waitall_ends_early_with_its_count, OVER_STREAM_SOCKETS)
{
    parity_set_timeout(near, SO_RCVTIMEO, TIMEOUT_MS);
    peer_writes_abc(far);
    TAKES(TIMEOUT_AT_LEAST_MS, CHECK_EQ(recv(near, text, 8, MSG_WAITALL), 3));
    parity_set_timeout(near, SO_RCVTIMEO, 0);
    peer_writes_abc(far);
    meanwhile(peer_closes, far);
    CHECK_EQ(recvmsg(near, INTO_TEXT(8), MSG_WAITALL), 3);
    CHECK_EQ(read(near, text, 1), 0);
}

PARITY_OVER(a_reset_after_part_is_kept_for_the_next_call, OVER_TCP)
{
    peer_writes_abc(far);
    meanwhile(peer_resets, far);
    CHECK_EQ(recv(near, text, 8, MSG_WAITALL), 3);
    CHECK_ERRNO(read(near, text, 1), ECONNRESET);
}

PARITY_OVER(peek_leaves_the_data, OVER_SOCKETS)
{
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(recv(near, text, 8, MSG_PEEK), 3);
    CHECK_EQ(read(near, text, 8), 3);
}

PARITY_OVER(peek_with_waitall, OVER_STREAM_SOCKETS)
{
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(recv(near, text, 3, MSG_PEEK | MSG_WAITALL), 3);
    parity_set_timeout(near, SO_RCVTIMEO, TIMEOUT_MS);
    CHECK_EQ(recv(near, text, 8, MSG_PEEK | MSG_WAITALL), 3);
    parity_set_timeout(near, SO_RCVTIMEO, 0);
    join_peers();
    meanwhile(peer_writes_abc, far);
    if (kind == OVER_TCP)
        CHECK_EQ(recv(near, text, 6, MSG_PEEK | MSG_WAITALL), 6);
}

PARITY_OVER(low_water_mark, OVER_STREAM_SOCKETS)
{
    parity_set_option(near, SOL_SOCKET, SO_RCVLOWAT, 4);
    meanwhile(peer_writes_ab_then_cd, far);
    CHECK_EQ(read(near, text, 8), 4);
    join_peers();
    meanwhile(peer_writes_ab_then_cd, far);
    CHECK_EQ(readv(near, &(struct iovec){text, 8}, 1), 4);
    join_peers();
    peer_writes_abc(far);
    CHECK_OK(shutdown(far, SHUT_WR));
    CHECK_EQ(read(near, text, 8), 3);
}

static void peer_sends_empty_then_abc(int fd)
{
    CHECK_EQ(write(fd, "", 0), 0);
    peer_writes_abc(fd);
}

PARITY_OVER(packets_may_be_empty_or_cut, OVER_PACKETS)
{
    meanwhile(peer_sends_empty_then_abc, far);
    CHECK_EQ(read(near, text, 8), 0);
    struct msghdr *message = INTO_TEXT(2);
    CHECK_EQ(recvmsg(near, message, MSG_TRUNC), 3);
    CHECK_EQ(message->msg_flags & MSG_TRUNC, MSG_TRUNC);
}

PARITY_OVER(recvfrom_names_the_sender, OVER_UDP)
{
    struct sockaddr_storage sender, expected;
    socklen_t size = sizeof sender, expected_size = sizeof expected;
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(recvfrom(near, text, 8, 0, (struct sockaddr *)&sender, &size), 3);
    CHECK_OK(getsockname(far, (struct sockaddr *)&expected, &expected_size));
    CHECK_EQ(size, expected_size);
    CHECK_MEM_EQ(&sender, &expected, size);
}

PARITY_OVER(a_refused_datagram_ends_a_read, OVER_UDP)
{
    CHECK_OK(close(far));
    meanwhile(peer_writes_abc, near);
    CHECK_ERRNO(read(near, text, 8), ECONNREFUSED);
}

PARITY_OVER(the_end_of_the_stream_ends_a_read, OVER_STREAM_SOCKETS | OVER_SEQPACKET | OVER_PIPES)
{
    meanwhile(peer_closes, far);
    CHECK_EQ(read(near, text, 8), 0);
    CHECK_EQ(read(near, text, 8), 0);
}

static void peer_shuts_reading(int fd)
{
    CHECK_OK(shutdown(fd, SHUT_RD));
}

PARITY_OVER(shutdown_ends_a_read, OVER_SOCKETS)
{
    meanwhile(peer_shuts_reading, near);
    CHECK_EQ(read(near, text, 8), 0);
    CHECK_EQ(recvmsg(near, INTO_TEXT(8), 0), 0);
    CHECK_EQ(readv(near, &(struct iovec){text, 8}, 1), 0);
}

static atomic_int bytes_shared;

static void peer_reads_one(int fd)
{
    char byte;
    CHECK_EQ(read(fd, &byte, 1), 1);
    bytes_shared += byte;
}

PARITY_OVER(readers_share_what_arrives, OVER_STREAMS)
{
    bytes_shared = 0;
    meanwhile(peer_reads_one, near);
    meanwhile(peer_reads_one, near);
    meanwhile(peer_writes_abc, far);
    peer_reads_one(near);
    join_peers();
    CHECK_EQ(bytes_shared, 'a' + 'b' + 'c');
}

// ---- After a short read of its own TCP socket, a worker may leave out the next. ----

static void short_read(int near)
{
    CHECK_EQ(read(near, text, sizeof text), 3);
}

static void peer_writes_and_closes(int fd)
{
    peer_writes_abc(fd);
    peer_closes(fd);
}

PARITY_OVER(short_read_then_the_end, OVER_SOCKETS & ~OVER_UDP & ~OVER_UNIX_DGRAM)
{
    meanwhile(peer_writes_and_closes, far);
    short_read(near);
    CHECK_EQ(read(near, text, sizeof text), 0);
}

PARITY_OVER(short_read_then_more_that_is_there, OVER_ALL)
{
    parity_check_read_waits(near, far);
    peer_writes_abc(far);
    short_read(near);
    peer_writes_abc(far);
    CHECK_EQ(poll(&(struct pollfd){near, POLLIN, 0}, 1, -1), 1);
    parity_set_nonblocking(near, true);
    short_read(near);
    CHECK_ERRNO(read(near, text, 1), EAGAIN);
}

PARITY_OVER(short_read_then_a_reset, OVER_TCP)
{
    parity_check_read_waits(near, far);
    peer_resets(far);
    CHECK_ERRNO(read(near, text, 1), ECONNRESET);
}

static void peer_sends_urgent_in_between(int fd)
{
    CHECK_EQ(send(fd, "abc!", 4, MSG_OOB), 4);
    peer_writes_abc(fd);
}

PARITY_OVER(short_read_stops_at_urgent_data, OVER_TCP)
{
    meanwhile(peer_sends_urgent_in_between, far);
    short_read(near);
    short_read(near);
    CHECK_ERRNO(recv(near, text, 1, MSG_OOB), EINVAL);
}

PARITY_OVER(short_read_before_the_first_wait, OVER_TCP)
{
    peer_sends_urgent_in_between(far);
    CHECK_OK(shutdown(far, SHUT_WR));
    short_read(near);
    short_read(near);
    CHECK_EQ(read(near, text, 1), 0);
}

PARITY_OVER(waitall_stops_at_urgent_data, OVER_TCP)
{
    meanwhile(peer_sends_urgent_in_between, far);
    CHECK_EQ(recv(near, text, 6, MSG_WAITALL), 3);
    short_read(near);
}

PARITY_OVER(short_read_then_shutdown, OVER_TCP)
{
    parity_check_read_waits(near, far);
    peer_shuts_reading(near);
    CHECK_EQ(read(near, text, 1), 0);
}

PARITY_OVER(receiving_nothing_waits, OVER_SOCKETS)
{
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(recv(near, text, 0, 0), 0);
    join_peers();
    observe(recv(near, text, 8, MSG_DONTWAIT));
}

// ---- recvmmsg ----

static struct mmsghdr *batch(void)
{
    static struct mmsghdr messages[3];
    static struct iovec buffers[3];
    if (under_emulator())
        test_skip("qemu has a recvmmsg of its own, which is not the kernel's");
    for (size_t i = 0; i < 3; i++)
        message_into(&messages[i].msg_hdr, &buffers[i], text + 2 * i, 2);
    return messages;
}

PARITY_OVER(recvmmsg_waits_for_all_or_one, OVER_PACKETS)
{
    struct mmsghdr *messages = batch();
    struct timespec timeout = {.tv_sec = 1000};
    meanwhile(peer_writes_ab_then_cd, far);
    CHECK_EQ(recvmmsg(near, messages, 2, 0, &timeout), 2);
    CHECK_MEM_EQ(text, "abcd", 4);
    CHECK_EQ(messages[1].msg_len, 2);
    CHECK_LT(timeout.tv_sec, 1000);
    join_peers();
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(recvmmsg(near, batch(), 3, MSG_WAITFORONE, NULL), 1);
    join_peers();
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(recvmmsg(near, batch(), 3, 0, &(struct timespec){0}), 1);
    CHECK_ERRNO(recvmmsg(near, batch(), 3, MSG_DONTWAIT, NULL), EAGAIN);
    CHECK_ERRNO(recvmmsg(near, batch(), 3, 0, &(struct timespec){.tv_nsec = -1}), EINVAL);
    CHECK_EQ(recvmmsg(near, batch(), 0, 0, NULL), 0);
    parity_set_timeout(near, SO_RCVTIMEO, 1);
    CHECK_ERRNO(recvmmsg(near, batch(), 3, 0, NULL), EAGAIN);
    peer_writes_abc(far);
    CHECK_EQ(recvmmsg(near, batch(), 3, 0, NULL), 1);
}

/* A task whose time slice is over gives way before it has taken the first datagram. */
static void write_once_emptied(int fd)
{
    for (int waiting; ioctl(fd, FIONREAD, &waiting) == 0 && waiting > 0;)
        usleep(200);
    peer_writes_abc(fd);
}

PARITY_OVER(recvmmsg_keeps_a_late_error, OVER_UDP)
{
    peer_writes_abc(far);
    CHECK_OK(close(far));
    meanwhile(write_once_emptied, near);
    CHECK_EQ(recvmmsg(near, batch(), 3, 0, NULL), 1);
    CHECK_ERRNO(read(near, text, 1), ECONNREFUSED);
}
