/* Preloaded into the benchmark, this loses one launch and the end of each copy. */
#include "runtime/millrace.h"

#include <dlfcn.h>

enum {
    LOST_LAUNCH = 5
};

millrace_status millrace_launch(millrace_stream stream, millrace_kernel kernel,
                                millrace_grid groups, const millrace_arg *args, size_t arg_count,
                                const void *push, size_t push_size)
{
    static unsigned launches;
    if (++launches == LOST_LAUNCH)
        return MILLRACE_OK;
    __typeof__(millrace_launch) *real = dlsym(RTLD_NEXT, "millrace_launch");
    return real(stream, kernel, groups, args, arg_count, push, push_size);
}

millrace_status millrace_copy(millrace_stream stream, millrace_buffer to, uint64_t to_offset,
                              millrace_buffer from, uint64_t from_offset, uint64_t size)
{
    __typeof__(millrace_copy) *real = dlsym(RTLD_NEXT, "millrace_copy");
    return real(stream, to, to_offset, from, from_offset, size - sizeof(uint32_t));
}
