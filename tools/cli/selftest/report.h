/* Writes the self-test's report, as text or as JSON. */
#ifndef CLI_SELFTEST_REPORT_H
#define CLI_SELFTEST_REPORT_H

#include "tools/cli/selftest/child.h"

typedef struct setting {
    const char *name, *value;
    struct setting *next;
} setting;

/* Copies the environment variables that bear on the results. The retries change one of them. */
bool settings_read(arena *memory, setting **settings);

size_t count_outcome(const selftest *s, outcome wanted);

/* The text comes in three parts, so that the results are out before any slow retries. */
void print_results(const selftest *s, const setting *settings);
void print_verdict(const result *failed);
void print_summary(const selftest *s, double seconds);

/* `error` is NULL if the self-test succeeded. */
bool print_json_report(const selftest *s, const setting *settings, double seconds,
                       const failure *error);

#endif
