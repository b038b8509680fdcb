/* Name resolution. libc makes its socket calls from the inside, where no hook sees them, so the
 * whole look-up goes to a helper thread. Arguments and results travel through the heap, which lets
 * a cancelled caller leave. The worker does the look-up itself if it only converts numbers,
 * which never waits, or if no helper can be had. */
#include "call.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>

#include "helpers.h"
#include "thread_exit.h"

/* What every look-up begins with. It is one block, with copies of its arguments at the end. */
typedef struct lookup {
    void (*run)(struct lookup *lookup);
    struct addrinfo *found; /* getaddrinfo's; freed with the look-up unless it is taken */
    bool is_numeric;
    int status;
    int h_error; /* h_errno, on its way there and back */
    char *unused_room;
} lookup;

static void *new_lookup(size_t size, size_t room, void (*run)(lookup *))
{
    int saved = errno;
    lookup *new = room < PTRDIFF_MAX - size ? calloc(1, size + room) : NULL;
    errno = new ? saved : ENOMEM;
    if (new)
        *new = (lookup){.run = run, .h_error = h_errno, .unused_room = (char *)new + size};
    return new;
}

static void *take_room(lookup *lookup, size_t size)
{
    lookup->unused_room += size;
    return lookup->unused_room - size;
}

static void *copy_of(lookup *lookup, const void *original, size_t size)
{
    return original ? memcpy(take_room(lookup, size), original, size) : NULL;
}

static size_t size_of_text(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static bool is_address(const char *text, int family)
{
    struct in6_addr unused;
    return inet_pton(family, text, &unused) == 1;
}

static void free_lookup(void *arg)
{
    lookup *lookup = arg;
    if (lookup->found)
        freeaddrinfo(lookup->found);
    free(lookup);
}

static void run_lookup(void *arg)
{
    lookup *lookup = arg;
    h_errno = lookup->h_error;
    lookup->run(lookup);
    lookup->h_error = h_errno;
}

/* False, with errno set, if it was cancelled. The look-up is then no longer the caller's. */
static bool perform(lookup *lookup, const char *reason)
{
    int error =
        lookup->is_numeric ? -ENOTSUP : weft__offload(run_lookup, lookup, free_lookup, reason);
    if (error == -ECANCELED) {
        errno = ECANCELED;
        return false;
    }
    if (error)
        run_lookup(lookup);
    h_errno = lookup->h_error;
    return true;
}

static int finish(lookup *lookup)
{
    int status = lookup->status;
    free_lookup(lookup);
    return status;
}

/* ---- getaddrinfo ---- */

typedef struct address_lookup {
    lookup base;
    const char *node, *service;
    const struct addrinfo *hints;
} address_lookup;

static void find_addresses(lookup *base)
{
    address_lookup *job = WEFT__CONTAINER(base, address_lookup, base);
    base->status = WEFT__LIBC(getaddrinfo)(job->node, job->service, job->hints, &base->found);
}

static bool names_nothing(const char *node, const char *service, int flags)
{
    return (!node || (flags & AI_NUMERICHOST) || is_address(node, AF_INET) ||
            is_address(node, AF_INET6)) &&
           (!service || (flags & AI_NUMERICSERV) || !service[strspn(service, "0123456789")]);
}

WEFT__HOOK int getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                           struct addrinfo **result)
{
    if (!weft__hooked())
        return WEFT__LIBC(getaddrinfo)(node, service, hints, result);
    size_t room = sizeof *hints + size_of_text(node) + size_of_text(service);
    address_lookup *job = new_lookup(sizeof *job, room, find_addresses);
    if (!job)
        return EAI_MEMORY;
    job->hints = copy_of(&job->base, hints, sizeof *hints);
    job->node = copy_of(&job->base, node, size_of_text(node));
    job->service = copy_of(&job->base, service, size_of_text(service));
    job->base.is_numeric = names_nothing(node, service, hints ? hints->ai_flags : 0);
    if (!perform(&job->base, "getaddrinfo"))
        return EAI_SYSTEM;
    if (job->base.status == 0)
        *result = job->base.found;
    job->base.found = NULL;
    return finish(&job->base);
}

/* ---- getnameinfo ---- */

typedef struct name_lookup {
    lookup base;
    const struct sockaddr *address;
    char *host, *service;
    socklen_t address_size, host_room, service_room;
    int flags;
} name_lookup;

static void find_names(lookup *base)
{
    name_lookup *job = WEFT__CONTAINER(base, name_lookup, base);
    base->status =
        WEFT__LIBC(getnameinfo)(job->address, job->address_size, job->host, job->host_room,
                                job->service, job->service_room, job->flags);
}

static void copy_text(char *to, const char *from, size_t room)
{
    if (to && room > 0)
        weft__copy_name(to, room, from);
}

WEFT__HOOK int getnameinfo(const struct sockaddr *address, socklen_t address_size, char *host,
                           socklen_t host_room, char *service, socklen_t service_room, int flags)
{
    if (!weft__hooked())
        return WEFT__LIBC(getnameinfo)(address, address_size, host, host_room, service,
                                       service_room, flags);
    /* No address is longer, and the room after it ends a Unix socket's path. */
    const socklen_t longest = sizeof(struct sockaddr_storage);
    name_lookup *job =
        new_lookup(sizeof *job, (size_t)longest + 1 + host_room + service_room, find_names);
    if (!job)
        return EAI_MEMORY;
    job->address_size = address_size < longest ? address_size : longest;
    job->address = copy_of(&job->base, address, job->address_size);
    take_room(&job->base, 1);
    job->host = host ? take_room(&job->base, host_room) : NULL;
    job->service = service ? take_room(&job->base, service_room) : NULL;
    job->host_room = host_room;
    job->service_room = service_room;
    job->flags = flags;
    job->base.is_numeric =
        (!host || (flags & NI_NUMERICHOST)) && (!service || (flags & NI_NUMERICSERV));
    if (!perform(&job->base, "getnameinfo"))
        return EAI_SYSTEM;
    if (job->base.status == 0) {
        copy_text(host, job->host, host_room);
        copy_text(service, job->service, service_room);
    }
    return finish(&job->base);
}

/* ---- gethostbyname and its kin ---- */

typedef struct host_query {
    enum {
        BY_NAME,
        BY_NAME_AND_FAMILY,
        BY_ADDRESS
    } kind;
    const void *key;
    size_t key_size;
    int family;
} host_query;

typedef struct host_lookup {
    lookup base;
    host_query query;
    struct hostent entry, *result;
    char *buffer;
    size_t room;
    int error;
} host_lookup;

enum {
    FIRST_HOST_ROOM = 1024,
    HOST_ALIGNMENT = _Alignof(max_align_t)
};

static int ask_libc(host_query query, struct hostent *entry, char *buffer, size_t room,
                    struct hostent **result, int *error)
{
    if (query.kind == BY_NAME)
        return WEFT__LIBC(gethostbyname_r)(query.key, entry, buffer, room, result, error);
    if (query.kind == BY_NAME_AND_FAMILY)
        return WEFT__LIBC(gethostbyname2_r)(query.key, query.family, entry, buffer, room, result,
                                            error);
    return WEFT__LIBC(gethostbyaddr_r)(query.key, (socklen_t)query.key_size, query.family, entry,
                                       buffer, room, result, error);
}

static void find_host(lookup *base)
{
    host_lookup *job = WEFT__CONTAINER(base, host_lookup, base);
    base->status =
        ask_libc(job->query, &job->entry, job->buffer, job->room, &job->result, &job->error);
}

/* The answer is in a buffer that is aligned as `like` is. NULL, with errno set, on failure. */
static host_lookup *look_up_host(host_query query, const char *like, size_t room)
{
    size_t needed = room < PTRDIFF_MAX ? query.key_size + HOST_ALIGNMENT + room : room;
    host_lookup *job = new_lookup(sizeof *job, needed, find_host);
    if (!job)
        return NULL;
    job->query = query;
    job->query.key = copy_of(&job->base, query.key, query.key_size);
    take_room(&job->base, ((uintptr_t)like - (uintptr_t)job->base.unused_room) % HOST_ALIGNMENT);
    job->buffer = take_room(&job->base, room);
    job->room = room;
    job->base.is_numeric =
        query.kind != BY_ADDRESS && query.key && is_address(query.key, query.family);
    return perform(&job->base, "gethostbyname") ? job : NULL;
}

/* Where `pointer` points in a copy of the look-up's buffer. */
static void *moved(const host_lookup *job, char *copy, void *pointer)
{
    uintptr_t offset = (uintptr_t)pointer - (uintptr_t)job->buffer;
    return offset < job->room ? copy + offset : pointer;
}

static char **moved_list(const host_lookup *job, char *copy, char **list)
{
    list = moved(job, copy, list);
    for (char **item = list; item && *item; item++)
        *item = moved(job, copy, *item);
    return list;
}

static int host_into(host_query query, struct hostent *entry, char *buffer, size_t room,
                     struct hostent **result, int *error)
{
    if (!weft__hooked())
        return ask_libc(query, entry, buffer, room, result, error);
    *result = NULL;
    host_lookup *job = look_up_host(query, buffer, room);
    if (!job) {
        *error = NETDB_INTERNAL;
        return errno;
    }
    if (job->result) {
        memcpy(buffer, job->buffer, room);
        *entry = job->entry;
        entry->h_name = moved(job, buffer, entry->h_name);
        entry->h_aliases = moved_list(job, buffer, entry->h_aliases);
        entry->h_addr_list = moved_list(job, buffer, entry->h_addr_list);
        *result = entry;
    }
    *error = job->error;
    return finish(&job->base);
}

WEFT__HOOK int gethostbyname_r(const char *name, struct hostent *entry, char *buffer, size_t room,
                               struct hostent **result, int *error)
{
    host_query query = {BY_NAME, name, size_of_text(name), AF_INET};
    return host_into(query, entry, buffer, room, result, error);
}

WEFT__HOOK int gethostbyname2_r(const char *name, int family, struct hostent *entry, char *buffer,
                                size_t room, struct hostent **result, int *error)
{
    host_query query = {BY_NAME_AND_FAMILY, name, size_of_text(name), family};
    return host_into(query, entry, buffer, room, result, error);
}

WEFT__HOOK int gethostbyaddr_r(const void *address, socklen_t size, int family,
                               struct hostent *entry, char *buffer, size_t room,
                               struct hostent **result, int *error)
{
    host_query query = {BY_ADDRESS, address, size, family};
    return host_into(query, entry, buffer, room, result, error);
}

/* In place of libc's static result. A task replaces it only once it runs again, so each can use its
 * own until it next lets another run. */
static WEFT__THREAD_LOCAL host_lookup *latest;
static WEFT__THREAD_LOCAL weft__exit_hook latest_exit;

static void drop_latest(void)
{
    free(latest);
    latest = NULL;
}

static struct hostent *host_in_static(host_query query)
{
    int saved = errno;
    host_lookup *job;
    for (size_t room = FIRST_HOST_ROOM; (job = look_up_host(query, NULL, room)); room *= 2) {
        if (job->base.status != ERANGE || job->error != NETDB_INTERNAL)
            break;
        free(job);
        errno = saved;
    }
    if (!job) {
        h_errno = NETDB_INTERNAL;
        return NULL;
    }
    drop_latest();
    latest = job;
    weft__at_thread_exit(&latest_exit, drop_latest);
    if (!job->result)
        h_errno = job->error;
    return job->result;
}

WEFT__HOOK struct hostent *gethostbyname(const char *name)
{
    if (!weft__hooked())
        return WEFT__LIBC(gethostbyname)(name);
    return host_in_static((host_query){BY_NAME, name, size_of_text(name), AF_INET});
}

WEFT__HOOK struct hostent *gethostbyname2(const char *name, int family)
{
    if (!weft__hooked())
        return WEFT__LIBC(gethostbyname2)(name, family);
    return host_in_static((host_query){BY_NAME_AND_FAMILY, name, size_of_text(name), family});
}

WEFT__HOOK struct hostent *gethostbyaddr(const void *address, socklen_t size, int family)
{
    if (!weft__hooked())
        return WEFT__LIBC(gethostbyaddr)(address, size, family);
    return host_in_static((host_query){BY_ADDRESS, address, size, family});
}
