#ifndef WEFT__PROCESS_H
#define WEFT__PROCESS_H

/* Takes the calling thread's signal mask as the program's, which children will get. */
void weft__remember_signal_mask(void);

#endif
