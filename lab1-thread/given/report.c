#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sys.h"
#include "todo.h"
#include "util.h"

static void print_line(const char *format, va_list arguments)
{
    char line[512] = "weft: ";
    size_t length = strlen(line);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    weft__sys_write(STDERR_FILENO, line, length);
}

void weft__warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void weft__panic(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    abort();
}

void weft__todo(const char *task, ...)
{
    weft__panic("task %s is not implemented", task);
}
