/* Ends a test that crashes or runs for too long, after printing the stack of each of its threads.
 */
#ifndef TESTS_SUPPORT_WATCHDOG_H
#define TESTS_SUPPORT_WATCHDOG_H

/* The runner calls these two around a test. The second returns why the watchdog ended the test, or
 * NULL if it did not. */
void watchdog_start(const char *test_name, unsigned long seconds);
const char *watchdog_stop(void);

/* The test's own process calls this before the test begins. */
void watchdog_enrol(void);

#endif
