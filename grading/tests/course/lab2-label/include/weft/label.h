#ifndef LABEL_H
#define LABEL_H

#include <weft/box.h>

int label_back_end(void); // 1 in assembly, 2 in C
int label_next(int number);

#endif
