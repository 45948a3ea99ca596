/* Keeps files off the descriptors of standard input, output and error. */
#ifndef RUNTIME_BASE_DESCRIPTORS_H
#define RUNTIME_BASE_DESCRIPTORS_H

#include <fcntl.h>
#include <unistd.h>

/* Call this before opening a file, or having the driver open one. If a standard stream is closed,
 * that file would take its descriptor, and get whatever is printed. So this puts a placeholder
 * there, on which reads and writes fail as they did before, and which a new program does not
 * inherit. */
static inline void descriptors_reserve_standard(void)
{
    int descriptor;
    do
        descriptor = open("/", O_PATH | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

#endif
