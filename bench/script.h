/* A Python script that lies beside the program, and answers each line with a line. */
#ifndef BENCH_SCRIPT_H
#define BENCH_SCRIPT_H

#include <stdio.h>
#include <sys/types.h>

typedef struct script {
    const char *name;
    pid_t process;
    FILE *answers; /* a socket, which unlike a pipe can be written without risking SIGPIPE */
    char answer[512];
} script;

/* Starts it, and does not wait for its imports. */
void script_start(script *self);

/* Like script_start, for any program that answers in the same way. */
void script_start_program(script *self, char **arguments);

/* Sends the first request. Returns NULL if the answer is "ready", or else why it cannot run. */
const char *script_open(script *self, const char *request);

/* Returns the number that answers a request, or fails. */
__attribute__((format(printf, 2, 3))) double script_ask(script *self, const char *format, ...);

/* Ends the process, if there is one. */
void script_stop(script *self);

#endif
