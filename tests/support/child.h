/* Runs a function or a test in a child process.
 *
 * A child is forked where the system can do that. On Windows it is the same program started again.
 * So a child may count on the environment, the working folder and the shared memory, but on no
 * variable that its parent has changed. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

#include "tests/support/test.h"

/* Starts a child that calls `run` and then exit. It writes to this process's current_report. */
intptr_t child_start(void (*run)(int argument), int argument);

/* Waits for the child to end, and returns whether it exited with 0. */
bool child_succeeds(intptr_t child);

/* ---- For the runner ------------------------------------------------------------------------- */

/* Returns the memory that the runner shares with all its descendants, in which every report lies.
 * The runner calls this once, when it is ready to work. A child that had to begin at main goes on
 * to its own function from here, after it has set `*memory`. Where children are forked, this also
 * starts the shader compiler, so that each of them inherits it ready. */
void child_share(void **memory, size_t size);

/* Runs one repeat of a test between test_begin and test_end, for at most so many seconds. If it
 * fails, that is written to current_report. */
void child_run_test(const TTest *test, int repeat, const char *name, unsigned long seconds);

#endif
