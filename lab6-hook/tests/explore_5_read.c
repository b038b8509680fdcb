/* Task 6.5: receiving on two workers and a plain thread at once. */
#include "explore_support.h"

static pair pairs[2];
static char received[3];

static void receive_a_byte(int reader)
{
    errno = EDOM + reader;
    CHECK_EQ(read(pairs[0].ours, &received[reader], 1), 1);
    CHECK_EQ(errno, EDOM + reader);
}

static void receive_on_a_thread(void *unused)
{
    (void)unused;
    char byte;
    CHECK_EQ(read(pairs[0].ours, &byte, 1), 1);
    received[2] = byte;
}

static void send_three_bytes(int worker)
{
    (void)worker;
    for (const char *next = "\1\2\4"; *next; next++) {
        CHECK_EQ(weft__sys_write(pairs[0].peer, next, 1), 1);
        weft_yield();
    }
}

GRADED_EXPLORED_TEST(
    receivers_share_a_socket, "6.5", 1,
    "Two workers and a plain thread receive from one socket. Another may take the data between "
    "your look and your call, and would see any O_NONBLOCK that you set.",
    .schedules = 300)
{
    pairs[0] = open_pair(by_chance() ? SOCK_STREAM : SOCK_DGRAM);
    int thread = explore_start("plain thread", receive_on_a_thread, NULL);
    run_on_two_workers(ROLES(receive_a_byte), ROLES(receive_a_byte, send_three_bytes));
    explore_join(thread);
    CHECK_EQ(received[0] | received[1] | received[2], 1 | 2 | 4);
    close_pair(pairs[0]);
}

static bool is_limited, ends_the_stream;

/* The two calls differ in every argument. Only worker 0's peeks, and may time out. */
static void receive_from_own_socket(int worker)
{
    char text[4] = "";
    ssize_t result = worker ? read(pairs[1].ours, text, 3) : recv(pairs[0].ours, text, 2, MSG_PEEK);
    if (result < 0 && worker == 0 && is_limited) {
        CHECK_ERRNO(result, EAGAIN);
        return;
    }
    const char *expected = worker == 0 ? "ab" : ends_the_stream ? "" : "xyz";
    CHECK_EQ(result, strlen(expected));
    CHECK_STR_EQ(text, expected);
}

static void feed_the_other_worker(int worker)
{
    if (worker == 0 && ends_the_stream)
        CHECK_OK(WEFT__SYSCALL(SYS_shutdown, pairs[1].peer, SHUT_WR));
    else
        CHECK_EQ(weft__sys_write(pairs[!worker].peer, worker ? "abc" : "xyz", 3), 3);
}

GRADED_EXPLORED_TEST(
    receives_on_two_workers_share_nothing, "6.5", 1,
    "Each call has its own buffer, size, flags and outcome. Is any of them in a static variable, "
    "even for a moment?")
{
    pairs[0] = open_pair(SOCK_STREAM);
    pairs[1] = open_pair(SOCK_STREAM);
    ends_the_stream = by_chance();
    is_limited = by_chance();
    limit_waits(pairs[0].ours, SO_RCVTIMEO, is_limited ? A_MOMENT : 0);
    const role *both = ROLES(receive_from_own_socket, feed_the_other_worker);
    run_on_two_workers(both, both);
    CHECK_EQ(weft__sys_read(pairs[0].ours, received, 3), 3);
    close_pair(pairs[0]);
    close_pair(pairs[1]);
}
