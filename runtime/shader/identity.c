/* Identifies the GLSL compiler by hashing the build IDs of the binaries that it is made of.
 *
 * Those are the binary that holds Millrace, with any archives linked into it, and the shared
 * libraries of shaderc, glslang and SPIRV-Tools. A binary without a build ID is known by its file's
 * inode, size and time of change. */
#include "runtime/shader/identity.h"

#include "runtime/base/files.h"
#include "runtime/base/system/system.h"

#include <string.h>

static hasher parts;
static digest identity;
static bool is_known;

static bool is_part_of_compiler(const char *path)
{
    const char *name = path_file_name(path);
    return strstr(name, "libshaderc") || strstr(name, "libglslang") || strstr(name, "libSPIRV");
}

static void hash_build_id(const void *id, size_t size)
{
    hash_field(&parts, id, size);
}

static bool hash_file_version(const char *path)
{
    uv_stat_t file;
    if (!file_describe(path, &file))
        return false;
    const uint64_t version[] = {file.st_ino, file.st_size, (uint64_t)file.st_ctim.tv_sec,
                                (uint64_t)file.st_ctim.tv_nsec};
    hash_field(&parts, version, sizeof version);
    return true;
}

static void identify(void)
{
    parts = hash_start();
    is_known = system_identify_binaries(
        &(binary_walk){is_part_of_compiler, hash_build_id, hash_file_version});
    identity = hash_finish(parts);
}

const digest *identity_of_compiler(void)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, identify);
    return is_known ? &identity : NULL;
}
