/* Ends a test that runs for too long, after printing the stack of each of its threads. */
#ifndef TESTS_SUPPORT_TIMEOUT_H
#define TESTS_SUPPORT_TIMEOUT_H

#include <stdbool.h>

/* The runner calls these two around a test. The second returns whether time ran out. */
void timeout_start(const char *test_name, unsigned long seconds);
bool timeout_stop(void);

/* The test's own process calls this before the test begins. */
void timeout_enrol(void);

#endif
