// What the harness's files share. They make raw system calls throughout, because from lab 6 on
// read, write, close and their kin are the student's.
#ifndef HARNESS_INTERNAL_H
#define HARNESS_INTERNAL_H

#include "harness.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

// How a test ended. It lives in memory shared with the runner, so it survives a crash, needs no
// descriptor, and cannot be confused with what the test prints.
struct report {
    atomic_bool claimed; // the first verdict stands
    char verdict[16];    // a word that weftgrade/outcome.py knows; empty if the test never said
    char message[2048];
    char note[256];
    char waiting_for[256];
};

extern struct report *harness_report;

// verdict.c
void harness_open_report(void);
bool harness_set_verdict(const char *verdict, const char *message);
void harness_copy_text(volatile char *to, size_t capacity, const char *from);
_Noreturn void harness_end(const char *verdict, const char *message);
void harness_end_if_cunit_failed(void);

// serve.c: returns only in a child, with the name of the test to run.
const char *harness_serve(void);

// support.c
pid_t harness_fork_captured(int *output_fd);
ssize_t harness_read_file(const char *path, char *text, size_t capacity);

// faults.c
void harness_reset_counts(void);

// leaks.c
void harness_note_resources(void);
void harness_check_threads(void);
void harness_check_descriptors(void);

// coverage.c
void harness_prepare_coverage(void);
void harness_before_coverage_dump(void);
int harness_sigaction(int signal, const struct sigaction *action, struct sigaction *old);
_Noreturn void harness_exit(int status);

#endif
