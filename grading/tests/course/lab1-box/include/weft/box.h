#ifndef BOX_H
#define BOX_H

int box_add(int left, int right);
int *box_new(int value);
void box_double(int *box);

const char *box_defaults(void);
long weft__syscall(long number, long a, long b, long c, long d, long e, long f);

#define WEFT_TODO(...) weft__todo(__VA_ARGS__)
_Noreturn void weft__todo(const char *task, ...);

#endif
