/* Task 6.6: sending in pieces, on two workers at once. */
#include "explore_support.h"

enum {
    WORDS = 1000 /* a few times what the smallest socket buffer holds */
};

static struct stream {
    pair ends;
    uint64_t sent[WORDS], received[WORDS];
    size_t size;
    ssize_t sent_count, received_count;
} streams[2];

static void send_own_stream(int worker)
{
    struct stream *own = &streams[worker];
    own->sent_count = write(own->ends.ours, own->sent, own->size);
    CHECK_OK(WEFT__SYSCALL(SYS_shutdown, own->ends.ours, SHUT_WR));
}

static void receive_the_other_stream(int worker)
{
    struct stream *other = &streams[!worker];
    other->received_count = recv(other->ends.peer, other->received, other->size, MSG_WAITALL);
}

GRADED_EXPLORED_TEST(
    sends_on_two_workers_share_nothing, "6.6", 1,
    "Each worker sends in pieces while the other receives, and one's time may run out. Is every "
    "call's progress its own, and its result exactly what has moved?")
{
    for (size_t i = 0; i < 2; i++) {
        streams[i].ends = open_pair(SOCK_STREAM);
        streams[i].size = sizeof streams[i].sent - 1000 * i;
        CHECK_OK(setsockopt(streams[i].ends.ours, SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)));
        for (size_t word = i; word < WORDS; word += 25)
            streams[i].sent[word] = word + 1;
    }
    bool is_limited = by_chance();
    limit_waits(streams[0].ends.ours, SO_SNDTIMEO, is_limited ? A_MOMENT : 0);
    const role *both = ROLES(send_own_stream, receive_the_other_stream);
    run_on_two_workers(both, both);
    for (size_t i = 0; i < 2; i++) {
        if (i == 1 || !is_limited)
            CHECK_EQ(streams[i].sent_count, streams[i].size);
        CHECK_GT(streams[i].sent_count, 0);
        CHECK_EQ(streams[i].received_count, streams[i].sent_count);
        CHECK_MEM_EQ(streams[i].received, streams[i].sent, (size_t)streams[i].sent_count);
        close_pair(streams[i].ends);
    }
}

static pair shared;
static char packet[1500];

static void send_two_packets(int worker)
{
    for (size_t i = 0; i < 2; i++) {
        size_t size = sizeof packet - 2 * (size_t)worker - i;
        CHECK_EQ(send(shared.ours, packet, size, 0), size);
    }
}

static void receive_four_packets(int worker)
{
    (void)worker;
    char room[sizeof packet];
    unsigned seen = 0;
    for (int i = 0; i < 4; i++) {
        if (WEFT__SYSCALL(SYS_fcntl, shared.ours, F_GETFL) & O_NONBLOCK)
            FAIL("the socket is non-blocking during a send, which other threads can see");
        ssize_t size = recv(shared.peer, room, sizeof room, 0);
        CHECK_GT(size, sizeof packet - 4);
        seen |= 1u << (sizeof packet - (size_t)size);
    }
    CHECK_EQ(seen, 0xf);
}

GRADED_EXPLORED_TEST(
    senders_share_a_socket, "6.6", 1,
    "Two workers send on one socket that is nearly full. The other may take the room between your "
    "look and your call, and would see any O_NONBLOCK that you set.")
{
    shared = open_pair(SOCK_SEQPACKET);
    CHECK_OK(setsockopt(shared.ours, SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)));
    run_on_two_workers(ROLES(send_two_packets), ROLES(send_two_packets, receive_four_packets));
    close_pair(shared);
}
