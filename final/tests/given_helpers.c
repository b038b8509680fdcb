/* Lab 6's helper threads, with shared stacks and cancellation. */
#include "libc.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/wait.h>

#include "given_support.h"

static atomic_bool entered, released;

static void block_until_released(void *unused)
{
    (void)unused;
    entered = true;
    WAIT_UNTIL(released);
}

TASK(call_blocking)
{
    int error = weft_blocking(block_until_released, NULL);
    CHECK(!weft_shield(false));
    return boxed(error);
}

static void await_helper(void)
{
    while (!entered)
        weft_sleep(BRIEFLY);
}

TEST_ON(1, blocking_refuses_a_shared_stack)
{
    CHECK_EQ(joined(SPAWN(call_blocking, NULL, .shared_stack = true)), -ENOTSUP);
    CHECK(!entered);
}

TEST_ON(1, a_cancelled_task_waits_quietly_for_its_blocking_function)
{
    weft_task *task = SPAWN(call_blocking, NULL);
    await_helper();
    uint64_t ticket = task->waiter->ticket;
    weft_cancel(task);
    weft_sleep(BRIEFLY);
    CHECK_EQ(task->waiter->ticket, ticket);
    released = true;
    CHECK_OK(joined(task));
}

TASK(use_the_shared_stack)
{
    while (!weft_cancelled()) {
        volatile char bytes[8192];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = 0x55;
        weft_sleep(BRIEFLY / 50);
    }
    return boxed(-ECANCELED);
}

/* No name server is asked. An address in short form is not known for a number in advance, and so
 * goes to a helper. */
TASK(resolve_into_locals)
{
    char node[] = "127.1", service[] = "80", host[64], port[8], room[1024];
    struct addrinfo hints = {.ai_family = AF_INET}, *found;
    int status = getaddrinfo(node, service, &hints, &found);
    if (status)
        return boxed(status == EAI_SYSTEM ? -errno : status);
    CHECK_OK(getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, port, sizeof port,
                         NI_NUMERICHOST | NI_NUMERICSERV));
    freeaddrinfo(found);
    CHECK_STR_EQ(host, "127.0.0.1");
    CHECK_STR_EQ(port, service);

    struct hostent entry, *result;
    CHECK_OK(gethostbyname_r(node, &entry, room, sizeof room, &result, &(int){0}));
    CHECK_PTR_EQ(result, &entry);
    CHECK_MEM_EQ(entry.h_addr_list[0], "\177\0\0\1", 4);
    CHECK_STR_EQ(gethostbyname(node)->h_name, node);
    return NULL;
}

TEST_ON(1, resolver_hooks_work_on_a_shared_stack)
{
    weft_task *rival = SPAWN(use_the_shared_stack, NULL, .shared_stack = true);
    CHECK_OK(joined(SPAWN(resolve_into_locals, NULL, .shared_stack = true)));
    cancel_and_join(rival);
}

static __typeof__(&getaddrinfo) libcs_getaddrinfo;

static int slow_getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                            struct addrinfo **found)
{
    block_until_released(NULL);
    CHECK_STR_EQ(node, "127.1");
    return libcs_getaddrinfo(node, service, hints, found);
}

TEST_ON(1, a_cancelled_look_up_returns_at_once_and_leaks_nothing)
{
    libcs_getaddrinfo = WEFT__LIBC(getaddrinfo);
    weft__libc_replace("getaddrinfo", (void *)slow_getaddrinfo);
    weft_task *task = SPAWN(resolve_into_locals, NULL, .shared_stack = true);
    await_helper();
    cancel_and_join(task);
    released = true;
}

static int to_shell[2];

TASK(run_a_shell_that_reads)
{
    char command[64];
    snprintf(command, sizeof command, "read status </dev/fd/%d; exit $status", to_shell[0]);
    return boxed(system(command));
}

TEST_ON(1, system_parks_a_task_on_a_shared_stack)
{
    CHECK_OK(pipe(to_shell));
    weft_task *rival = SPAWN(use_the_shared_stack, NULL, .shared_stack = true);
    weft_task *task = parked(SPAWN(run_a_shell_that_reads, NULL, .shared_stack = true));
    CHECK_EQ(write(to_shell[1], "7\n", 2), 2);
    int status = (int)joined(task);
    CHECK_EQ(WEXITSTATUS(status), 7);
    cancel_and_join(rival);
    close(to_shell[0]);
    close(to_shell[1]);
}
