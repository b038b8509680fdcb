/* An unmodified blocking library on fibers. A hundred tasks on one thread each ask Redis to wait a
 * second for an empty list. The waits overlap, so all of them together take about a second.
 *
 *     cc -O2 redis_client.c -o redis_client $(pkg-config --cflags --libs weft hiredis)
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hiredis/hiredis.h>
#include <weft/weft.h>

#define CLIENTS 100

/* One thread runs every task, so these need no lock. */
static int port, answered;
static char failure[200];

static void wait_for_item(void *arg)
{
    (void)arg;
    redisContext *redis = redisConnect("127.0.0.1", port);
    redisReply *reply = NULL;
    if (redis && !redis->err)
        reply = redisCommand(redis, "BLPOP weft:example:empty 1");
    if (reply && reply->type != REDIS_REPLY_ERROR)
        answered++;
    else
        snprintf(failure, sizeof failure, "%s",
                 reply ? reply->str : (redis ? redis->errstr : "out of memory"));
    freeReplyObject(reply);
    redisFree(redis);
}

static void note(int error)
{
    if (error)
        snprintf(failure, sizeof failure, "%s", strerror(-error));
}

static void start_clients(void *arg)
{
    for (int i = 0; i < CLIENTS; i++)
        note(weft_go(wait_for_item, arg));
}

int main(int argc, char **argv)
{
    char *rest = "";
    long number = argc > 1 ? strtol(argv[1], &rest, 10) : 6379;
    if (argc > 2 || *rest || number < 1 || number > UINT16_MAX) {
        fprintf(stderr, "usage: redis_client [PORT]\n"
                        "  PORT  of a Redis server on 127.0.0.1 (default 6379)\n");
        return 2;
    }
    port = number;
    signal(SIGPIPE, SIG_IGN); /* hiredis leaves this to the program */

    weft_time start = weft_now();
    note(weft_run(1, start_clients, NULL));
    if (answered < CLIENTS) {
        fprintf(stderr, "redis_client: 127.0.0.1:%d: %s\n", port, failure);
        return 1;
    }
    printf("%d waits of 1 s each took %.1f s on one thread\n", answered,
           (double)(weft_now() - start) / WEFT_SECOND);
    return 0;
}
