/* Several threads at one run queue. */
#ifndef QUEUE_CROWD_H
#define QUEUE_CROWD_H

#include <stdbool.h>

/* Two threads push, and perhaps steal, while the owner pushes and pops. Checks that every
 * job comes out exactly once, and that each thread's jobs come out in the order they went in. */
void crowd_a_queue(bool with_thieves);

#endif
