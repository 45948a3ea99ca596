/* Runs checks in this process, as `millrace selftest --worker`. It writes one JSON object a line:
 *
 *   {"device": {...}}                 first, once the device is open
 *   {"check": NAME, "case": TEXT}     before each case
 *   {"check": NAME, "outcome": ...}   after the check's last case, or its first failure
 *   {"error": TEXT, "exit_code": N}   if the device cannot be opened */
#ifndef CLI_SELFTEST_WORKER_H
#define CLI_SELFTEST_WORKER_H

#include "tools/cli/selftest/checks.h"

typedef enum outcome {
    NOT_RUN,
    PASSED,
    FAILED_CHECK,
    SKIPPED,
    TIMED,
    OUTCOME_COUNT
} outcome;

extern const char *const outcome_names[OUTCOME_COUNT];

bool worker_run(const options *given, const check_list *checks);
void worker_send_failure(const check *c, exit_code code, const char *message);

#endif
