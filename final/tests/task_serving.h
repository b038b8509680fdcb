/* What the tests of task 7.4 run on: a server, its clients, and ways to give it a bad day. */
#ifndef TASK_SERVING_H
#define TASK_SERVING_H

#include "task_support.h"

/* ---- A small HTTP server, on the listener that was opened last. ---- */

extern int listener;
extern uint16_t port;
extern atomic_int served; /* how many connections */

void open_listener(void);
void answer_requests(int fd, void *arg);

/* weft_serve, which must leave the shield on or off as it found it. */
int serve(int64_t shielded);

/* Shuts the listener down, expects the server to return 0, and closes the listener. */
void stop(pending_call *server);

/* ---- Its clients. ---- */

int connect_client(void);

/* False if the server has closed the connection. */
bool ask(int fd, int page);

/* Says that there are no more requests, and waits for the server to close its end. */
void hang_up(int fd);

/* Connects, asks for a few pages and hangs up. */
int browse(int64_t first_page);

/* ---- Interfering with it. ---- */

extern struct accepts {
    bool watched;       /* the rest works only with this, and on one worker */
    const int *script;  /* errors to fail with one after another, up to a 0 */
    int error;          /* to fail with until the test clears it */
    atomic_int starved; /* how many more calls find that there is no memory at all */
    int failures;       /* injected or real */
    bool paced;         /* after a failure, the next may not come within a millisecond */
    bool hurried;       /* the server's sleeps take no time */

    /* After the next success. */
    bool then_cancel;
    unsigned then_fail_alloc_at; /* for fault_alloc */
} accepts;

/* The server must still be running after that many more. */
void wait_for_failures(pending_call *server, int count);

/* The next weft_go or weft_spawn fails, and clears this. */
extern bool refuse_a_task;

/* While this is set, those two return only when the new task has done all that it can. */
extern bool new_tasks_run_first;

#endif
