// Running one instruction at a time, to force a race in code that calls nothing.
#include "internal.h"

#include <string.h>

#if defined(__x86_64__)

bool can_single_step(void)
{
    char status[512]; // a debugger would take every step for its own
    harness_read_file("/proc/self/status", status, sizeof status);
    return strstr(status, "\nTracerPid:\t0\n") && scaled(true, false);
}

void single_step(bool on)
{
    const uint64_t trap_flag = 0x100;
    __asm__ volatile("pushfq; andq %0, (%%rsp); orq %1, (%%rsp); popfq"
                     :
                     : "r"(~trap_flag), "r"(on ? trap_flag : 0)
                     : "memory", "cc");
}

#else

bool can_single_step(void)
{
    return false;
}

void single_step(bool on)
{
    (void)on;
}

#endif
