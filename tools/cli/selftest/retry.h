/* Looks for a value of MILLRACE_DISABLE with which a failed check passes. */
#ifndef CLI_SELFTEST_RETRY_H
#define CLI_SELFTEST_RETRY_H

#include "tools/cli/selftest/child.h"

/* Gives `failed` its verdict. It starts no check after `deadline`, which is a time of uv_hrtime. */
bool retry(selftest *s, result *failed, const char *users_value, double deadline);

#endif
