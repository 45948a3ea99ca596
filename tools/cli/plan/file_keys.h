/* Reads the keys by which a batch says what a data file's name leaves open. */
#ifndef CLI_FILE_KEYS_H
#define CLI_FILE_KEYS_H

#include "tools/cli/batch/field.h"
#include "tools/cli/data/array_file.h"

/* Gives the format that `node` states, or if that is NULL the one that the path's suffix does. */
bool file_keys_format(const cJSON *node, const char *path, file_format *format);

/* Completes a request that has its path, from the object that has the "file" key. `is_input` says
 * that the path comes from --input instead. */
bool file_keys_read(arena *memory, const cJSON *object, const cJSON *format, bool is_input,
                    array_request *request);

#endif
