/* Holds the texts of the files under runtime/shader/millrace/, and finds them by name. */
#include "runtime/shader/built_in.h"

#include <string.h>

#define FOLDER "<built-in>/"

static const struct built_in_file {
    const char *path, *text;
} files[] = {
#include "built_in_files.inc"
    {NULL, NULL}};

const char *built_in_path(const char *name)
{
    const struct built_in_file *file = files;
    while (file->path && strcmp(file->path + strlen(FOLDER), name) != 0)
        file++;
    return file->path;
}

const char *built_in_text(const char *path)
{
    const struct built_in_file *file = files;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    return file->text;
}
