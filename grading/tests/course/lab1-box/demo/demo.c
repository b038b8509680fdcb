#include <stdio.h>
#include <weft/box.h>

int main(void)
{
    printf("2 + 2 = %d\n", box_add(2, 2));
}
