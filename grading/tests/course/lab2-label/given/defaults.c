#include <weft/box.h>

const char *box_defaults(void)
{
    return "lab 2";
}
