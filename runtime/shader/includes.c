/* Resolves #include lines: searches for the file, reads it, and honours #pragma once. */
#include "runtime/shader/includes.h"

#include "runtime/base/files.h"
#include "runtime/shader/built_in.h"

#include <stdio.h>
#include <string.h>

/* Looks for the file `name` in the folder that the first `length` bytes of `folder` spell. It sets
 * `path` if the file is there, and leaves it alone otherwise. */
static millrace_status look_in(includes *state, const char *folder, size_t length, const char *name,
                               const char **path)
{
    size_t size = length + strlen(name) + sizeof "/";
    char *joined;
    TRY(ALLOCATE(state->scratch, joined, size));
    snprintf(joined, size, "%.*s%s%s", (int)length, folder,
             length > 0 && !path_is_separator(folder[length - 1]) ? "/" : "", name);
    uv_stat_t found;
    if (file_describe(joined, &found) && file_is_regular(&found))
        *path = joined;
    return MILLRACE_OK;
}

static millrace_status find(includes *state, const char *name, const char *from, size_t depth,
                            const char **path)
{
    const millrace_kernel_desc *desc = state->desc;
    char searched[STATUS_TEXT_SIZE / 4] = "";
    /* The built-in files belong together, so no user's file may stand in for one of their parts. */
    *path = built_in_text(from) ? built_in_path(name) : NULL;
    if (*path)
        return MILLRACE_OK;
    if (path_is_absolute(name)) {
        TRY(look_in(state, "", 0, name, path));
        return *path ? MILLRACE_OK : FAIL(MILLRACE_ERROR_COMPILE, "there is no file %s", name);
    }
    if (depth > 1 || desc->file) {
        TRY(look_in(state, from, (size_t)(path_file_name(from) - from), name, path));
        text_append(searched, sizeof searched, " beside %s or", from);
    }
    text_append(searched, sizeof searched, " in the include folders (%s",
                desc->include_folder_count ? "" : "none are given");
    for (size_t i = 0; !*path && i < desc->include_folder_count; i++) {
        const char *folder = desc->include_folders[i];
        TRY(look_in(state, folder, strlen(folder), name, path));
        text_append(searched, sizeof searched, "%s%s", i ? ", " : "", folder);
    }
    if (!*path)
        *path = built_in_path(name);
    return *path ? MILLRACE_OK : FAIL(MILLRACE_ERROR_COMPILE, "%s is not%s)", name, searched);
}

/* Returns the identity of the file at `path`, which is all zero if the file has gone. */
static file_identity identify(const char *path)
{
    uv_stat_t found;
    return file_describe(path, &found) ? (file_identity){found.st_dev, found.st_ino}
                                       : (file_identity){0};
}

static bool is_same_file(file_identity a, file_identity b)
{
    return a.inode != 0 && a.device == b.device && a.inode == b.inode;
}

/* Explains an include past the depth limit. As in C, a file may include itself if a guard ends the
 * cycle, so a cycle is reported only here. */
static millrace_status refuse_depth(const includes *state, const char *name, const char *path)
{
    for (size_t depth = 1; depth <= INCLUDES_DEEPEST; depth++) {
        if (is_same_file(identify(state->open[depth]), identify(path)))
            return FAIL(MILLRACE_ERROR_COMPILE,
                        "%s includes itself in a cycle; give it #pragma once or an #ifndef guard",
                        name);
    }
    return FAIL(MILLRACE_ERROR_COMPILE, "includes are nested more than %d deep", INCLUDES_DEEPEST);
}

/* Reads an included file. The compiler does not know #pragma once, so a file that has it is given
 * to the compiler as empty from the second time on. */
static millrace_status read_text(includes *state, const char *path, const char **text)
{
    *text = built_in_text(path);
    if (*text)
        return MILLRACE_OK;
    file_identity file = identify(path);
    *text = "\n";
    for (size_t i = 0; i < state->once_count; i++) {
        if (is_same_file(state->once[i], file))
            return MILLRACE_OK;
    }
    source_bytes bytes;
    TRY(source_read_file(path, state->scratch, &bytes));
    state->total_size += bytes.size;
    if (state->total_size > SOURCE_LARGEST_SIZE)
        return FAIL(MILLRACE_ERROR_COMPILE, "with its includes the text is larger than %d MiB",
                    SOURCE_LARGEST_MIB);
    TRY(source_clean_text(path, bytes, state->scratch, text));
    char *pragma = (char *)source_find_directive(*text, "pragma", "once");
    if (pragma) {
        state->once[state->once_count++] = file;
        /* The pragma is blanked out, or the compiler would warn of it. */
        memset(pragma, ' ', (size_t)(strstr(pragma, "once") - pragma) + strlen("once"));
    }
    return MILLRACE_OK;
}

millrace_status includes_follow(includes *state, const char *name, const char *from, size_t depth,
                                const char **path, const char **text)
{
    if (state->count == INCLUDES_MOST)
        return FAIL(MILLRACE_ERROR_COMPILE, "there are more than %d includes", INCLUDES_MOST);
    TRY(find(state, name, from, depth, path));
    if (depth > INCLUDES_DEEPEST)
        return refuse_depth(state, name, *path);
    TRY(read_text(state, *path, text));
    include_request request = {arena_copy_text(state->scratch, name),
                               arena_copy_text(state->scratch, from), depth};
    if (!request.name || !request.from)
        return FAIL_HOST_MEMORY("a shader");
    state->requests[state->count] = request;
    state->texts[state->count] = *text;
    state->open[depth] = state->paths[state->count++] = *path;
    return MILLRACE_OK;
}

millrace_status includes_list(const includes *state, arena *kept, source_output *output)
{
    const char **files;
    TRY(ALLOCATE(kept, files, output->file_count + state->count));
    for (size_t i = 0; i < output->file_count; i++)
        files[i] = output->files[i];
    output->files = files;
    for (size_t i = 0; i < state->count; i++) {
        size_t place = 0;
        while (place < output->file_count && strcmp(files[place], state->paths[i]) != 0)
            place++;
        if (place < output->file_count || built_in_text(state->paths[i]))
            continue;
        files[output->file_count++] = arena_copy_text(kept, state->paths[i]);
        if (!files[place])
            return FAIL_HOST_MEMORY("a shader");
    }
    return MILLRACE_OK;
}
