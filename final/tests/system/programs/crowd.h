/* A hundred clients on one worker. Nobody's wait can end until a conductor has seen that all of
 * them are waiting, so the program ends only if the waits overlap. */
#ifndef CROWD_H
#define CROWD_H

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <weft/weft.h>

#include "check.h"

#define CLIENTS 100

/* Each program defines these. `id` counts from 0. */
static void client(int id);
static int count_waiting(void);
static void release_all(void);

static int finished;

static void run_client(void *id)
{
    client((int)(intptr_t)id);
    finished++;
}

static void conduct(void *arg)
{
    (void)arg;
    for (intptr_t id = 0; id < CLIENTS; id++)
        CHECK(weft_go(run_client, (void *)id) == 0);
    while (count_waiting() < CLIENTS)
        usleep(20 * 1000);
    CHECK(finished == 0);
    release_all();
}

static void run_crowd(void)
{
    signal(SIGPIPE, SIG_IGN);
    CHECK(weft_run(1, conduct, NULL) == 0);
    CHECK(finished == CLIENTS);
}

#endif
