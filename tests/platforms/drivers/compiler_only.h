/* Makes the library use a driver as a compiler alone, and print what that compiler says. */
#ifndef TESTS_PLATFORMS_DRIVERS_COMPILER_ONLY_H
#define TESTS_PLATFORMS_DRIVERS_COMPILER_ONLY_H

#include "millrace.h"

/* Opens the best adapter. Its submissions complete at once and run nothing. Each new pipeline of a
 * shared kernel prints a line of these fields, with tabs between them: "pipeline", the kernel's
 * label, its constants, and NAME=VALUE for each of the driver's statistics that is an integer. */
millrace_status compiler_only_open(millrace_device *device);

#endif
