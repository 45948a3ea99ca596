/* Preloaded into the CLI, this plants the fault that $FAULT names, as a bad driver would have it.
 * The fault is absent if MILLRACE_DISABLE holds all the features that $CURE lists. The test appends
 * a wrapper for each numeric function, which calls spoil(). */
#include "kernels/millrace_kernels.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool is_cured(void)
{
    const char *disabled = getenv("MILLRACE_DISABLE"), *cure = getenv("CURE");
    char names[256], all[1024], one[64], *rest;
    snprintf(names, sizeof names, "%s", cure ? cure : "");
    snprintf(all, sizeof all, ",%s,", disabled ? disabled : "");
    for (char *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        snprintf(one, sizeof one, ",%s,", name);
        if (!strstr(all, one))
            return false;
    }
    return cure != NULL;
}

static bool has(const char *fault)
{
    const char *planted = getenv("FAULT");
    return planted && strcmp(planted, fault) == 0 && !is_cured();
}

/* The letters of $RUNS say, process by process, whether the fault shows: F if so, and else not. */
static bool shows_in_this_run(void)
{
    const char *runs = getenv("RUNS");
    static off_t run;
    if (runs && !run) {
        int file = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
        run = write(file, ".", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 1;
        close(file);
    }
    return !runs || runs[(size_t)(run - 1) % strlen(runs)] == 'F';
}

millrace_status millrace_device_open(const millrace_device_desc *desc, millrace_device *device)
{
    if (has("opening"))
        raise(SIGKILL);
    fputs("a driver's chatter, with no newline", stdout);
    return REAL(millrace_device_open)(desc, device);
}

millrace_status millrace_fill(millrace_stream stream, millrace_buffer buffer, uint64_t offset,
                              uint64_t size, const void *pattern, size_t pattern_size)
{
    if (has("crash")) {
        fputs("the driver gives up\n", stderr);
        raise(SIGKILL);
    }
    while (has("hang"))
        pause();
    if (has("loss")) {
        millrace_set_last_error("the device is lost");
        return MILLRACE_ERROR_DEVICE_LOST;
    }
    size -= has("short fill") && shows_in_this_run();
    return REAL(millrace_fill)(stream, buffer, offset, size, pattern, pattern_size);
}

millrace_status millrace_buffer_wait(millrace_buffer buffer, uint64_t offset, uint64_t size,
                                     uint32_t access, uint64_t timeout_ns)
{
    return has("no wait") ? MILLRACE_OK
                          : REAL(millrace_buffer_wait)(buffer, offset, size, access, timeout_ns);
}

/* A CPU driver runs one command at a time, so a missing semaphore cannot show on it. Here a launch
 * is held back until the host waits, so that a launch on another stream overtakes it. */
static struct {
    millrace_stream stream;
    millrace_kernel kernel;
    millrace_grid groups;
    millrace_arg args[2];
    char push[128];
    size_t push_size;
} held;

static millrace_status release(void)
{
    millrace_stream stream = held.stream;
    held.stream.id = 0;
    return stream.id ? REAL(millrace_launch)(stream, held.kernel, held.groups, held.args, 2,
                                             held.push, held.push_size)
                     : MILLRACE_OK;
}

millrace_status millrace_launch(millrace_stream stream, millrace_kernel kernel,
                                millrace_grid groups, const millrace_arg *args, size_t arg_count,
                                const void *push, size_t push_size)
{
    if (has("no semaphore") && !held.stream.id && arg_count == 2) {
        held = (__typeof__(held)){stream, kernel, groups, {args[0], args[1]}, {0}, push_size};
        memcpy(held.push, push, push_size);
        return MILLRACE_OK;
    }
    millrace_status status = held.stream.id == stream.id ? release() : MILLRACE_OK;
    return status ? status
                  : REAL(millrace_launch)(stream, kernel, groups, args, arg_count, push, push_size);
}

millrace_status millrace_device_synchronize(millrace_device device)
{
    millrace_status status = release();
    return status ? status : REAL(millrace_device_synchronize)(device);
}

millrace_status millrace_graph_update(millrace_graph graph, const millrace_graph_update_desc *desc)
{
    return has("no update") ? MILLRACE_OK : REAL(millrace_graph_update)(graph, desc);
}

millrace_status millrace_condition_begin(millrace_stream stream, millrace_buffer buffer,
                                         uint64_t offset)
{
    return REAL(millrace_condition_begin)(stream, buffer, offset + (has("wrong word") ? 4 : 0));
}

/* Flips a bit in the highest byte of the last element of an output. */
millrace_status spoil(millrace_view out, millrace_status status)
{
    static const uint8_t sizes[] = {
        [MILLRACE_F32] = 4, [MILLRACE_F64] = 8, [MILLRACE_BF16] = 2, [MILLRACE_I32] = 4,
        [MILLRACE_U32] = 4, [MILLRACE_C64] = 8, [MILLRACE_C128] = 16};
    uint64_t last = out.offset;
    uint8_t byte;
    for (uint32_t axis = 0; axis < out.rank; axis++)
        last += (out.shape[axis] - 1) * (uint64_t)out.strides[axis];
    uint64_t at = (last + 1) * sizes[out.dtype] - 1;
    if (status || !has("wrong element") || millrace_buffer_read(out.buffer, at, &byte, 1))
        return status;
    byte ^= 1;
    return millrace_buffer_write(out.buffer, at, &byte, 1);
}
