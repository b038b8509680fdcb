// Seeded random operations on one channel. A model of how much it holds says when a call has to
// wait; a peer then supplies what it waits for. Every result is observed.
#include "given_parity_case.h"

#include <sys/select.h>

enum {
    MAX_COPIES = 3,
    MAX_HELD = 8 // writes that have not been read in full
};

typedef struct model {
    int kind, far;
    int copies[MAX_COPIES]; // of the near end
    size_t copy_count;
    size_t sizes[MAX_HELD], held;
    size_t written;
    bool nonblocking, timed;
} model;

static int any_copy(const model *model)
{
    return model->copies[test_random_below(model->copy_count)];
}

static size_t bytes_held(const model *model)
{
    size_t total = 0;
    for (size_t i = 0; i < model->held; i++)
        total += model->sizes[i];
    return total;
}

static void take(model *model, size_t size)
{
    while (size > 0) {
        if (size < model->sizes[0] && !(model->kind & OVER_PACKETS)) {
            model->sizes[0] -= size;
            return;
        }
        size -= size < model->sizes[0] ? size : model->sizes[0];
        memmove(model->sizes, model->sizes + 1, --model->held * sizeof *model->sizes);
    }
}

// Loopback may deliver a moment after the call has returned.
static void settle(const model *model)
{
    int there = 0;
    size_t expected = model->kind == OVER_UDP ? model->sizes[0] : bytes_held(model);
    if (model->kind & (OVER_TCP | OVER_UDP | OVER_PTY))
        WAIT_UNTIL(ioctl(model->copies[0], FIONREAD, &there) == 0 && (size_t)there >= expected);
}

static void write_some(model *model)
{
    size_t size = 1 + test_random_below(40);
    char *data = (char *)parity_pattern() + model->written;
    struct iovec parts[] = {{data, size / 2}, {data + size / 2, size - size / 2}};
    if (model->held == MAX_HELD)
        return;
    CHECK_EQ(test_random_below(2) ? write(model->far, data, size) : writev(model->far, parts, 2),
             size);
    model->written += size;
    model->sizes[model->held++] = size;
    settle(model);
}

static void expect_abc(model *model)
{
    meanwhile(peer_writes_abc, model->far);
    model->sizes[model->held++] = 3;
}

static void read_some(model *model)
{
    static const int all_flags[] = {0, MSG_PEEK, MSG_DONTWAIT, MSG_WAITALL};
    unsigned char data[64];
    size_t size = 1 + test_random_below(sizeof data);
    uint64_t way = test_random_below(model->kind & OVER_SOCKETS ? 4 : 2);
    int fd = any_copy(model), flags = way >= 2 ? all_flags[test_random_below(4)] : 0;
    if (!model->nonblocking && !model->timed && flags != MSG_DONTWAIT) {
        if (model->held == 0)
            expect_abc(model);
        if (flags == MSG_WAITALL && size > bytes_held(model))
            size = bytes_held(model);
    }
    struct iovec buffer = {data, size};
    errno = EDOM;
    ssize_t result =
        way == 0   ? read(fd, data, size)
        : way == 1 ? readv(fd, &buffer, 1)
        : way == 2 ? recv(fd, data, size, flags)
                   : recvmsg(fd, &(struct msghdr){.msg_iov = &buffer, .msg_iovlen = 1}, flags);
    CHECK_EQ(errno, model->held ? EDOM : EAGAIN);
    observe(result);
    join_peers();
    if (result <= 0)
        return;
    observe(data[0] << 8 | data[result - 1]);
    if (flags != MSG_PEEK)
        take(model, (size_t)result);
    if (model->held)
        settle(model);
}

static void look(model *model)
{
    struct pollfd entry = {any_copy(model), POLLIN, 0};
    bool wait = test_random_below(2);
    if (wait && model->held == 0)
        expect_abc(model);
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(entry.fd, &reads);
    int ready = test_random_below(2) ? poll(&entry, 1, wait ? -1 : 0)
                                     : select(entry.fd + 1, &reads, NULL, NULL,
                                              wait ? NULL : &(struct timeval){0, 100});
    CHECK_EQ(ready, model->held > 0);
    join_peers();
}

static void change_settings(model *model)
{
    bool on = test_random_below(3) == 0;
    uint64_t way = test_random_below(model->kind & OVER_SOCKETS ? 3 : 2);
    if (way == 0)
        parity_set_nonblocking(any_copy(model), model->nonblocking = on);
    else if (way == 1)
        CHECK_OK(ioctl(any_copy(model), FIONBIO, &(int){model->nonblocking = on}));
    else
        parity_set_timeout(any_copy(model), SO_RCVTIMEO, model->timed = on);
    CHECK_EQ(!!(fcntl(any_copy(model), F_GETFL) & O_NONBLOCK), model->nonblocking);
}

static void copy_or_close(model *model)
{
    if (model->copy_count < MAX_COPIES) {
        int copy = parity_keep(dup(any_copy(model)));
        model->copies[model->copy_count++] = copy;
        return;
    }
    size_t which = test_random_below(model->copy_count);
    CHECK_OK(close(model->copies[which]));
    model->copies[which] = model->copies[--model->copy_count];
}

// The first half makes no copies, so that a TCP socket is still the hooks' own.
PARITY_OVER(random_operations, OVER_ALL)
{
    test_random_seed((uint64_t)kind);
    model model = {.kind = kind, .far = far, .copies = {near}, .copy_count = 1};
    size_t steps = scaled(400, 100);
    for (size_t step = 0; step < steps; step++) {
        uint64_t choice = test_random_below(step < steps / 2 ? 9 : 10);
        if (choice < 3)
            write_some(&model);
        else if (choice < 7)
            read_some(&model);
        else if (choice == 7)
            look(&model);
        else if (choice == 8)
            change_settings(&model);
        else
            copy_or_close(&model);
    }
}
