// Writing and sending.
#include "given_parity_case.h"

#include <sys/sendfile.h>
#include <sys/un.h>

static char sink[PATTERN_SIZE];

// The pattern in uneven parts, some of them empty.
static struct msghdr *pattern_in_parts(void)
{
    static struct iovec parts[4];
    static struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    char *pattern = (char *)parity_pattern();
    parts[0] = (struct iovec){pattern, 0};
    parts[1] = (struct iovec){pattern, 300001};
    parts[2] = (struct iovec){pattern, 0};
    parts[3] = (struct iovec){pattern + 300001, PATTERN_SIZE - 300001};
    return &message;
}

PARITY_OVER(a_large_write_moves_everything, OVER_STREAMS)
{
    meanwhile(peer_reads_pattern, near);
    errno = EDOM;
    CHECK_EQ(write(far, parity_pattern(), PATTERN_SIZE), PATTERN_SIZE);
    CHECK_EQ(errno, EDOM);
    join_peers();
    meanwhile(peer_reads_pattern, near);
    CHECK_EQ(pwritev2(far, pattern_in_parts()->msg_iov, 4, -1, 0), PATTERN_SIZE);
    CHECK_EQ(fcntl(far, F_GETFL) & O_NONBLOCK, 0);
}

PARITY_OVER(a_large_send_moves_everything, OVER_STREAM_SOCKETS | MADE_EARLY)
{
    meanwhile(peer_reads_pattern, near);
    CHECK_EQ(send(far, parity_pattern(), PATTERN_SIZE, 0), PATTERN_SIZE);
    join_peers();
    meanwhile(peer_reads_pattern, near);
    CHECK_EQ(sendmsg(far, pattern_in_parts(), 0), PATTERN_SIZE);
    join_peers();
    meanwhile(peer_reads_pattern, near);
    struct mmsghdr messages[] = {{*pattern_in_parts(), 0}, {{0}, 9}};
    CHECK_EQ(sendmmsg(far, messages, 2, 0), 2);
    CHECK_EQ(messages[0].msg_len, PATTERN_SIZE);
    CHECK_EQ(messages[1].msg_len, 0);
}

static void peer_reads_to_the_end(int fd)
{
    while (read(fd, sink, sizeof sink) > 0)
        continue;
}

PARITY_OVER(sixteen_megabytes, OVER_TCP)
{
    size_t size = scaled(16, 2) << 20;
    char *data = calloc(1, size);
    meanwhile(peer_reads_to_the_end, near);
    CHECK_EQ(write(far, data, size), size);
    CHECK_OK(shutdown(far, SHUT_WR));
    free(data);
}

static void check_partial(ssize_t sent)
{
    CHECK_GT(sent, 0);
    CHECK_LT(sent, PATTERN_SIZE);
}

PARITY_OVER(a_nonblocking_write_moves_what_fits, OVER_STREAMS)
{
    parity_set_nonblocking(far, true);
    ssize_t sent = write(far, parity_pattern(), PATTERN_SIZE);
    check_partial(sent);
    if (kind & (OVER_PIPES | OVER_UNIX)) {
        observe(sent);
        CHECK_ERRNO(writev(far, pattern_in_parts()->msg_iov, 4), EAGAIN);
    }
}

PARITY_OVER(send_timeout, OVER_STREAM_SOCKETS)
{
    parity_set_timeout(far, SO_SNDTIMEO, TIMEOUT_MS);
    ssize_t sent;
    TAKES(TIMEOUT_AT_LEAST_MS, sent = write(far, parity_pattern(), PATTERN_SIZE));
    check_partial(sent);
    while (sent > 0)
        sent = send(far, parity_pattern(), PATTERN_SIZE, 0);
    CHECK_ERRNO(sent, EAGAIN);
    if (kind == OVER_TCP) // where a late acknowledgement can still make room
        return;
    CHECK_ERRNO(sendmsg(far, pattern_in_parts(), MSG_DONTWAIT), EAGAIN);
    struct mmsghdr message = {*pattern_in_parts(), 0};
    CHECK_ERRNO(sendmmsg(far, &message, 1, 0), EAGAIN);
    CHECK_ERRNO(sendmmsg(far, &message, 1, MSG_DONTWAIT), EAGAIN);
}

PARITY_OVER(sendmmsg_stops_after_a_partial_message, OVER_UNIX)
{
    parity_set_timeout(far, SO_SNDTIMEO, 1);
    struct mmsghdr messages[] = {{*pattern_in_parts(), 0}, {*pattern_in_parts(), 0}};
    CHECK_EQ(sendmmsg(far, messages, 0, 0), 0);
    CHECK_EQ(sendmmsg(far, messages, 2, 0), 1);
    check_partial(messages[0].msg_len);
}

static void peer_takes_all_there_is(int fd)
{
    parity_set_nonblocking(fd, true);
    while (read(fd, sink, sizeof sink) > 0)
        continue;
}

PARITY_OVER(a_full_channel_waits_for_room,
            OVER_UNIX | OVER_UNIX_DGRAM | OVER_SEQPACKET | OVER_PIPES)
{
    parity_fill(far);
    meanwhile(peer_takes_all_there_is, near);
    CHECK_EQ(write(far, parity_pattern(), 4096), 4096);
}

PARITY_OVER(a_small_write_joins_the_last_page_of_a_full_pipe, OVER_PIPES)
{
    size_t room = (size_t)fcntl(far, F_GETPIPE_SZ);
    CHECK_EQ(write(far, parity_pattern(), room - 10), room - 10);
    peer_writes_abc(far);
    CHECK_EQ(write(far, "", 0), 0);
}

PARITY(a_datagram_to_a_named_full_socket_waits)
{
    int receiver = parity_bound(AF_UNIX, SOCK_DGRAM), sender = parity_bound(AF_UNIX, SOCK_DGRAM);
    struct sockaddr_un name;
    socklen_t size = sizeof name;
    CHECK_OK(getsockname(receiver, (struct sockaddr *)&name, &size));
    while (sendto(sender, "x", 1, MSG_DONTWAIT, (struct sockaddr *)&name, size) == 1)
        continue;
    parity_set_timeout(sender, SO_SNDTIMEO, TIMEOUT_MS);
    TAKES(TIMEOUT_AT_LEAST_MS,
          CHECK_ERRNO(sendto(sender, "x", 1, 0, (struct sockaddr *)&name, size), EAGAIN));
    parity_set_timeout(sender, SO_SNDTIMEO, 0);
    meanwhile(peer_takes_all_there_is, receiver);
    CHECK_EQ(sendto(sender, "x", 1, 0, (struct sockaddr *)&name, size), 1);
}

PARITY_OVER(too_large_a_packet_is_refused, OVER_PACKETS)
{
    CHECK_ERRNO(write(far, parity_pattern(), PATTERN_SIZE), EMSGSIZE);
    CHECK_ERRNO(writev(far, pattern_in_parts()->msg_iov, 4), EMSGSIZE);
}

PARITY_OVER(writing_to_nobody_raises_sigpipe, OVER_UNIX | OVER_PIPES)
{
    parity_count_signal(SIGPIPE);
    CHECK_OK(close(near));
    CHECK_ERRNO(write(far, "x", 1), EPIPE);
    CHECK_ERRNO(writev(far, &(struct iovec){"x", 1}, 1), EPIPE);
    if (kind == OVER_UNIX)
        CHECK_ERRNO(send(far, "x", 1, MSG_NOSIGNAL), EPIPE);
    CHECK_EQ(parity_signals, 2);
}

PARITY_OVER(the_reader_leaves_during_a_write, OVER_STREAM_SOCKETS | OVER_PIPES)
{
    parity_count_signal(SIGPIPE);
    meanwhile(peer_closes, near);
    check_partial(write(far, parity_pattern(), PATTERN_SIZE));
    join_peers();
    CHECK_EQ(parity_signals, kind & OVER_PIPES ? 1 : 0);
    CHECK_ERRNO(write(far, "x", 1), kind == OVER_TCP ? ECONNRESET : EPIPE);
}

PARITY_OVER(the_reader_leaves_before_anything_has_moved, OVER_UNIX | OVER_SEQPACKET | OVER_PIPES)
{
    parity_count_signal(SIGPIPE);
    parity_fill(far);
    meanwhile(peer_closes, near);
    CHECK_ERRNO(writev(far, &(struct iovec){sink, 4096}, 1),
                kind & OVER_PIPES ? EPIPE : ECONNRESET);
    CHECK_EQ(parity_signals, kind & OVER_PIPES ? 1 : 0);
}

static void peer_shuts_down(int fd)
{
    CHECK_OK(shutdown(fd, SHUT_WR));
}

PARITY_OVER(shutdown_ends_a_write, OVER_STREAM_SOCKETS)
{
    parity_count_signal(SIGPIPE);
    meanwhile(peer_shuts_down, far);
    check_partial(write(far, parity_pattern(), PATTERN_SIZE));
    CHECK_EQ(parity_signals, 0);
    CHECK_ERRNO(write(far, "x", 1), EPIPE);
    CHECK_EQ(parity_signals, 1);
}

static void peer_reads_and_answers(int fd)
{
    peer_reads_pattern(fd);
    peer_writes_abc(fd);
}

static void peer_writes_pattern(int fd)
{
    CHECK_EQ(write(fd, parity_pattern(), PATTERN_SIZE), PATTERN_SIZE);
}

PARITY_OVER(a_reader_and_a_writer_wait_on_one_socket, OVER_STREAM_SOCKETS)
{
    meanwhile(peer_writes_pattern, far);
    meanwhile(peer_reads_and_answers, near);
    CHECK_EQ(read(far, sink, 8), 3);
}

// ---- sendfile ----

PARITY_OVER(sendfile_moves_everything_and_the_right_offset, OVER_STREAM_SOCKETS | OVER_PTY)
{
    int file = parity_file();
    off_t offset = 0;
    meanwhile(peer_reads_pattern, near);
    if (kind == OVER_PTY && sendfile(far, file, &offset, 1) < 0)
        peer_writes_pattern(far);
    else
        CHECK_EQ(sendfile(far, file, &offset, 2 * PATTERN_SIZE), PATTERN_SIZE - (kind == OVER_PTY));
    observe(offset);
    CHECK_EQ(lseek(file, 0, SEEK_CUR), 0);
    join_peers();
    if (kind == OVER_PTY)
        return;
    meanwhile(peer_reads_pattern, near);
    CHECK_EQ(sendfile(far, file, NULL, 5), 5);
    CHECK_EQ(sendfile(far, file, NULL, PATTERN_SIZE), PATTERN_SIZE - 5);
    CHECK_EQ(lseek(file, 0, SEEK_CUR), PATTERN_SIZE);
    CHECK_EQ(sendfile(far, file, NULL, 5), 0);
}

PARITY_OVER(sendfile_counts_only_what_was_sent, OVER_STREAM_SOCKETS)
{
    int file = parity_file();
    parity_set_timeout(far, SO_SNDTIMEO, 5);
    ssize_t sent = sendfile(far, file, NULL, PATTERN_SIZE);
    check_partial(sent);
    CHECK_EQ(lseek(file, 0, SEEK_CUR), sent);
    parity_set_nonblocking(far, true);
    for (ssize_t more; (more = sendfile(far, file, NULL, PATTERN_SIZE)) > 0;)
        sent += more;
    CHECK_EQ(errno, EAGAIN);
    CHECK_EQ(lseek(file, 0, SEEK_CUR), sent);
}

PARITY_OVER(sendfile_gives_a_pipe_what_fits, OVER_PIPES)
{
    int file = parity_file();
    ssize_t sent = sendfile(far, file, NULL, PATTERN_SIZE);
    check_partial(sent);
    observe(sent);
    CHECK_ERRNO(sendfile(near, file, NULL, 5), EBADF);
    meanwhile(peer_takes_all_there_is, near);
    CHECK_EQ(sendfile(far, file, NULL, 5), 5);
    CHECK_EQ(lseek(file, 0, SEEK_CUR), sent + 5);
}

PARITY_OVER(sendfile_from_a_socket_waits_for_it, OVER_PIPE)
{
    ends source = parity_channel(OVER_TCP);
    meanwhile(peer_writes_abc, source.far);
    CHECK_EQ(sendfile(far, source.near, NULL, 8), 3);
    parity_set_timeout(source.near, SO_RCVTIMEO, 1);
    CHECK_ERRNO(sendfile(far, source.near, NULL, 8), EAGAIN);
}

PARITY_OVER(sendfile_refuses_what_the_kernel_does, OVER_TCP | OVER_PIPE)
{
    int file = parity_file();
    ends other = parity_channel(OVER_PIPE);
    CHECK_ERRNO(sendfile(far, 900, NULL, 5), EBADF);
    CHECK_ERRNO(sendfile(far, file, &(off_t){-1}, 5), EINVAL);
    CHECK_ERRNO(sendfile(far, other.near, &(off_t){0}, 5), ESPIPE);
    CHECK_ERRNO(sendfile(far, parity_keep(open("/", O_RDONLY)), NULL, 5), EINVAL);
    CHECK_EQ(sendfile(far, file, NULL, 0), 0);
    CHECK_EQ(sendfile(parity_file(), file, NULL, 5), 5);
}
