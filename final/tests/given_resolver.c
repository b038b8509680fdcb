// Name resolution. Only numeric addresses and stand-ins for libc: no query is sent.
#include "given_hook_support.h"

#include <arpa/inet.h>
#include <netdb.h>

static const struct addrinfo numeric = {
    .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};

static struct sockaddr_in loopback_port_80(void)
{
    return (struct sockaddr_in){AF_INET, htons(80), {htonl(INADDR_LOOPBACK)}, {0}};
}

static void check_getaddrinfo(const char *node, const struct addrinfo *hints)
{
    struct addrinfo *found;
    struct sockaddr_in expected = loopback_port_80();
    CHECK_OK(getaddrinfo(node, "80", hints, &found));
    CHECK_MEM_EQ(found->ai_addr, &expected, sizeof expected);
    CHECK_NULL(found->ai_next);
    freeaddrinfo(found);
}

PARITY(getaddrinfo_answers)
{
    struct addrinfo *found;
    check_getaddrinfo("127.0.0.1", &numeric);
    CHECK_EQ(getaddrinfo("not a number", NULL, &numeric, &found), EAI_NONAME);
    CHECK_EQ(getaddrinfo(NULL, NULL, NULL, &found), EAI_NONAME);
}

static int name_into(char *host, socklen_t host_room, char *service)
{
    struct sockaddr_in address = loopback_port_80();
    return getnameinfo((struct sockaddr *)&address, sizeof address, host, host_room, service,
                       service ? 8 : 0, NI_NUMERICHOST | NI_NUMERICSERV);
}

PARITY(getnameinfo_answers)
{
    char host[32], service[8];
    CHECK_OK(name_into(host, sizeof host, service));
    CHECK_STR_EQ(host, "127.0.0.1");
    CHECK_STR_EQ(service, "80");
    CHECK_OK(name_into(NULL, 0, service));
    CHECK_OK(name_into(host, sizeof host, NULL));
    CHECK_EQ(name_into(host, 4, NULL), EAI_OVERFLOW);
    CHECK_EQ(getnameinfo(NULL, 0, host, sizeof host, NULL, 0, NI_NUMERICHOST), EAI_FAMILY);
}

static void check_host(const struct hostent *entry, const char *address)
{
    CHECK_NOT_NULL(entry);
    CHECK_STR_EQ(entry->h_name, address);
    CHECK_NULL(entry->h_aliases[0]);
    CHECK_EQ(memcmp(entry->h_addr_list[0], &(in_addr_t){inet_addr(address)}, 4), 0);
    CHECK_NULL(entry->h_addr_list[1]);
}

PARITY(gethostbyname_answers)
{
    check_host(gethostbyname("127.0.0.2"), "127.0.0.2");
    check_host(gethostbyname2("127.0.0.3", AF_INET), "127.0.0.3");
    h_errno = 0;
    CHECK_NULL(gethostbyname2("::1", AF_INET));
    CHECK_EQ(h_errno, HOST_NOT_FOUND);

    _Alignas(void *) char buffer[256];
    struct hostent entry, *result;
    int error;
    CHECK_OK(gethostbyname_r("127.0.0.4", &entry, buffer, sizeof buffer, &result, &error));
    CHECK_PTR_EQ(result, &entry);
    CHECK(entry.h_name >= buffer && entry.h_name < buffer + sizeof buffer);
    check_host(result, "127.0.0.4");
    CHECK_EQ(gethostbyname2_r("127.0.0.4", AF_INET, &entry, buffer, 8, &result, &error), ERANGE);
    CHECK_NULL(result);
    CHECK_EQ(error, NETDB_INTERNAL);
}

// libc answers the unspecified address without asking anybody.
PARITY(gethostbyaddr_answers)
{
    char buffer[256];
    struct hostent entry, *result;
    int error;
    CHECK_NULL(gethostbyaddr(&in6addr_any, sizeof in6addr_any, AF_INET6));
    CHECK_EQ(h_errno, HOST_NOT_FOUND);
    observe(gethostbyaddr_r(&in6addr_any, sizeof in6addr_any, AF_INET6, &entry, buffer,
                            sizeof buffer, &result, &error));
    CHECK_NULL(result);
    CHECK_EQ(error, HOST_NOT_FOUND);
}

static atomic_int asked, answered;
static atomic_bool may_answer;
static __typeof__(&getaddrinfo) real_getaddrinfo;

static int slow_getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                            struct addrinfo **found)
{
    asked++;
    while (!may_answer)
        test_sleep_ns(1000000);
    CHECK_STR_EQ(node, "stand.in");
    CHECK_NULL(hints);
    return real_getaddrinfo("127.0.0.1", service, &numeric, found);
}

static void resolve(void *unused MAYBE_UNUSED)
{
    check_getaddrinfo("stand.in", NULL);
    answered++;
}

static void slow_down_getaddrinfo(void)
{
    real_getaddrinfo = WEFT__LIBC(getaddrinfo);
    REPLACE_LIBC(getaddrinfo, slow_getaddrinfo);
}

TASK_TEST(lookups_overlap)
{
    slow_down_getaddrinfo();
    for (int i = 0; i < 8; i++)
        CHECK_OK(weft_go(resolve, NULL));
    SLEEP_UNTIL(asked == 8);
    may_answer = true;
    SLEEP_UNTIL(answered == 8);
}

static void cancel_once_asked(void *waiter)
{
    SLEEP_UNTIL(asked == 1);
    cancel_wait(waiter);
}

TASK_TEST(a_cancelled_lookup_leaves_nothing_behind)
{
    slow_down_getaddrinfo();
    char *node = strdup("stand.in");
    struct addrinfo *found = NULL;
    CHECK_OK(weft_go(cancel_once_asked, &weft__here.task->waiter));
    CHECK_EQ(getaddrinfo(node, "80", NULL, &found), EAI_SYSTEM);
    CHECK_EQ(errno, ECANCELED);
    node[0] = '\0';
    free(node);
    CHECK_NULL(found);
    may_answer = true;
}

// Wants a large buffer, and fails for any name but "big".
static int greedy_gethostbyname_r(const char *name, struct hostent *entry, char *buffer,
                                  size_t room, struct hostent **result, int *error)
{
    static char *none[] = {NULL};
    *result = NULL;
    if (room < 5000 || strcmp(name, "big") != 0) {
        *error = room < 5000 ? NETDB_INTERNAL : TRY_AGAIN;
        return errno = room < 5000 ? ERANGE : EAGAIN;
    }
    *entry = (struct hostent){strcpy(buffer + 4990, name), none, AF_INET, 4, none};
    *result = entry;
    return 0;
}

TASK_TEST(gethostbyname_grows_its_buffer_and_brings_errors_back)
{
    REPLACE_LIBC(gethostbyname_r, greedy_gethostbyname_r);
    errno = EDOM;
    CHECK_STR_EQ(gethostbyname("big")->h_name, "big");
    CHECK_EQ(errno, EDOM);
    CHECK_NULL(gethostbyname("other"));
    CHECK_EQ(h_errno, TRY_AGAIN);
    CHECK_EQ(errno, EAGAIN);
}

static __typeof__(&gethostbyname_r) real_gethostbyname_r;

// TSan cannot see the lock that libc takes inside.
static int locked_gethostbyname_r(const char *name, struct hostent *entry, char *buffer,
                                  size_t room, struct hostent **result, int *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int status = real_gethostbyname_r(name, entry, buffer, room, result, error);
    pthread_mutex_unlock(&lock);
    return status;
}

static void resolve_own_address(void *number)
{
    char address[16];
    snprintf(address, sizeof address, "127.1.%d", (int)(intptr_t)number & 127);
    // In this short form it goes to a helper.
    for (int round = 0; round < 5; round++)
        check_host(gethostbyname(address), address);
}

TASK_TEST(each_task_gets_its_own_static_result)
{
    real_gethostbyname_r = WEFT__LIBC(gethostbyname_r);
    REPLACE_LIBC(gethostbyname_r, locked_gethostbyname_r);
    for (intptr_t i = 0; i < 10; i++)
        CHECK_OK(weft_go(resolve_own_address, (void *)i));
}

TASK_TEST(lookups_without_memory_or_helpers)
{
    char buffer[256];
    struct addrinfo *found;
    struct hostent entry, *result;
    int error;
    fault_alloc(FAULT_EVERY);
    CHECK_EQ(getaddrinfo("127.0.0.1", "80", &numeric, &found), EAI_MEMORY);
    CHECK_EQ(name_into(buffer, sizeof buffer, NULL), EAI_MEMORY);
    CHECK_EQ(gethostbyname_r("127.0.0.1", &entry, buffer, sizeof buffer, &result, &error), ENOMEM);
    CHECK_NULL(gethostbyname("127.0.0.1"));
    CHECK_EQ(h_errno, NETDB_INTERNAL);
    fault_clear();
    fault_call("pthread_create", FAULT_EVERY, EAGAIN);
    may_answer = true;
    slow_down_getaddrinfo();
    check_getaddrinfo("stand.in", NULL);
    CHECK_EQ(system("exit 2"), 2 << 8);
}
