/* Descriptions that start with their own size, so that older and newer callers both work. */
#include "kernels/common/basics.h"

#include <string.h>

enum {
    LARGEST_DESCRIPTION = 4096
};

millrace_status options_read(const void *given, void *copy, size_t size)
{
    memset(copy, 0, size);
    if (!given)
        return MILLRACE_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > LARGEST_DESCRIPTION)
        return FAIL_INVALID("the description's struct_size is %zu; make it with MILLRACE_DESC",
                            given_size);
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i] != 0)
            return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                        "the description sets byte %zu, which this version does not know", i);
    }
    memcpy(copy, given, least(size, given_size));
    return MILLRACE_OK;
}
