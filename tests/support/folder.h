/* Files for one test. */
#ifndef TESTS_SUPPORT_FOLDER_H
#define TESTS_SUPPORT_FOLDER_H

#include <stddef.h>

/* Moves the test's process to a folder of its own, with the folders a, b and c in it. */
void enter_folder(void);

void write_bytes(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *text);

#endif
