/* Usage: with_hiredis PORT. Redis itself counts the blocked pops. */
#include <hiredis/hiredis.h>

#include "crowd.h"

static int port;
static redisContext *conductor;
static bool popped[CLIENTS];

static redisContext *open_connection(void)
{
    redisContext *redis = redisConnect("localhost", port);
    CHECK(redis);
    CHECK_SAYING(!redis->err, redis->errstr);
    return redis;
}

static void client(int id)
{
    (void)id;
    redisContext *redis = open_connection();
    redisReply *reply = redisCommand(redis, "BLPOP items 0");
    CHECK_SAYING(reply && reply->type == REDIS_REPLY_ARRAY && reply->elements == 2, redis->errstr);
    int item = atoi(reply->element[1]->str);
    CHECK(item >= 0 && item < CLIENTS && !popped[item]);
    popped[item] = true;
    freeReplyObject(reply);
    redisFree(redis);
}

static int count_waiting(void)
{
    redisReply *reply = redisCommand(conductor, "INFO clients");
    CHECK_SAYING(reply && reply->str, conductor->errstr);
    const char *line = strstr(reply->str, "\nblocked_clients:");
    CHECK(line);
    int count = atoi(strchr(line, ':') + 1);
    freeReplyObject(reply);
    return count;
}

static void release_all(void)
{
    for (int item = 0; item < CLIENTS; item++)
        freeReplyObject(redisCommand(conductor, "RPUSH items %d", item));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    port = atoi(argv[1]);
    conductor = open_connection();
    run_crowd();
    redisFree(conductor);
    return 0;
}
