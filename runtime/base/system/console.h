/* Declares what a command-line program needs of the operating system, beyond system.h. Only the CLI
 * uses it. */
#ifndef RUNTIME_BASE_SYSTEM_CONSOLE_H
#define RUNTIME_BASE_SYSTEM_CONSOLE_H

#include <stdbool.h>

/* Makes the arguments UTF-8 and the standard streams binary, and makes a failed write an error
 * rather than a signal. Call it first in main. Returns false if there is no memory. */
bool console_prepare(int *argc, char ***argv);

/* Has `last_act` called when the user or the system ends the program, with the name of the cause,
 * such as "SIGINT". It may run in a signal handler or on a thread of its own. The program then ends
 * as it would have, since only that stops the script that started it. A signal that the parent
 * ignores, as nohup does, stays ignored. */
void console_before_ending(void (*last_act)(const char *cause));

/* Has `handler` called, in the same way, in place of ending by Ctrl-C or a request to terminate. */
void console_instead_of_ending(void (*handler)(void));

/* Writes to standard error from such a handler, unless that could block. */
void console_write_last_words(const char *text);

/* Creates a file in `folder` that has no name, and so vanishes even if the program is killed.
 * Returns its descriptor, or -1 where the system or the file system cannot. */
int console_create_nameless_file(const char *folder);

/* Gives such a file a name. Returns false, and sets errno, if that fails. */
bool console_name_file(int descriptor, const char *path);

#endif
