/* Three tasks of plain blocking C on one thread, with a chart of when each was in its call.
 * The other end of each socket is a slow plain thread, so nothing deadlocks with the hooks off. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <weft/hook.h>

enum {
    DELAY_MS = 120,
    MS_PER_COLUMN = 10,
    WIDEST_CHART = 50,
    LARGE = 8 << 20,
    JOBS = 3
};

typedef struct job {
    const char *name;
    void (*work)(int fd);
    void *(*peer)(void *fd); /* NULL if it needs nobody at the other end */
    weft_time began, ended;
} job;

typedef struct scene {
    const char *title;
    bool hooks;
    job jobs[JOBS];
} scene;

static void require(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "demo: %s did not give what it should (errno: %s)\n", what,
                strerror(errno));
        exit(1);
    }
}

/* ---- What the tasks do. None of it knows about Weft. ---- */

static void take_a_nap(int fd)
{
    (void)fd;
    require(usleep(DELAY_MS * 1000) == 0, "usleep");
}

static void send_a_lot(int fd)
{
    static char data[LARGE];
    require(write(fd, data, sizeof data) == sizeof data, "write");
}

static void receive_a_line(int fd)
{
    char line[16];
    require(read(fd, line, sizeof line) > 0, "read");
}

static void receive_through_stdio(int fd)
{
    char line[16];
    FILE *stream = fdopen(dup(fd), "r");
    require(stream && fgets(line, sizeof line, stream), "fgets");
    fclose(stream);
}

static void compute(int fd)
{
    (void)fd;
    for (clock_t start = clock(); clock() - start < DELAY_MS * (CLOCKS_PER_SEC / 1000);)
        continue;
}

/* ---- The other ends. ---- */

static void *read_late(void *fd)
{
    static char piece[1 << 16];
    take_a_nap(-1);
    while (read(*(int *)fd, piece, sizeof piece) > 0)
        continue;
    return NULL;
}

static void *answer_late(void *fd)
{
    take_a_nap(-1);
    require(write(*(int *)fd, "hello\n", 6) == 6, "write");
    return NULL;
}

/* ---- Running and drawing. ---- */

static void run_job(void *arg)
{
    job *job = arg;
    int fds[2];
    pthread_t peer;
    bool has_peer = job->peer;
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0, "socketpair");
    job->began = weft_now();
    if (has_peer)
        require((errno = pthread_create(&peer, NULL, job->peer, &fds[1])) == 0, "pthread_create");
    job->work(fds[0]);
    job->ended = weft_now();
    close(fds[0]);
    if (has_peer)
        pthread_join(peer, NULL);
    close(fds[1]);
}

static void start_jobs(void *arg)
{
    scene *scene = arg;
    weft_hooks_enable(scene->hooks);
    for (int i = 0; i < JOBS; i++)
        require((errno = -weft_go(run_job, &scene->jobs[i])) == 0, "weft_go");
}

static void play(scene *scene)
{
    weft_time start = weft_now();
    require((errno = -weft_run(1, start_jobs, scene)) == 0, "weft_run");
    int total = (int)((weft_now() - start) / WEFT_MILLISECOND);
    int scale = total > WIDEST_CHART * MS_PER_COLUMN ? total / WIDEST_CHART : MS_PER_COLUMN;

    printf("\n%s: %d ms\n", scene->title, total);
    for (const job *job = scene->jobs; job < scene->jobs + JOBS; job++) {
        int from = (int)((job->began - start) / WEFT_MILLISECOND);
        int to = (int)((job->ended - start) / WEFT_MILLISECOND);
        printf("  %-11s %3d to %3d ms  |", job->name, from, to);
        for (int column = 0; column < to / scale; column++)
            putchar(column < from / scale ? ' ' : '#');
        putchar('\n');
    }
}

int main(void)
{
    const job nap = {.name = "usleep", .work = take_a_nap};
    const job sending = {.name = "write 8 MiB", .work = send_a_lot, .peer = read_late};
    const job receiving = {.name = "read", .work = receive_a_line, .peer = answer_late};
    const job stdio = {.name = "fgets", .work = receive_through_stdio, .peer = answer_late};
    const job computing = {.name = "compute", .work = compute};

    printf("Three tasks on one thread. Alone, each takes about %d ms.\n", DELAY_MS);
    play(&(scene){"Hooks off", false, {nap, sending, receiving}});
    play(&(scene){"Hooks on, the same code", true, {nap, sending, receiving}});
    play(&(scene){"Hooks on, but out of their reach", true, {stdio, computing, nap}});
    return 0;
}
