/* The GLSL files that the library carries inside itself, such as <millrace/math.glsl>. */
#ifndef RUNTIME_SHADER_BUILT_IN_H
#define RUNTIME_SHADER_BUILT_IN_H

/* Returns the path of the built-in file that an #include of `name` means, or NULL if there is none.
 * Such a path serves in messages, and names nothing on disk. */
const char *built_in_path(const char *name);

/* Returns the text of the built-in file at `path`, or NULL if the path is any other file's. */
const char *built_in_text(const char *path);

#endif
