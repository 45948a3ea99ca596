/* Which adapter is best, and which one a name means. The list is made once and never changes. */
#include "runtime/adapter.h"

#include "runtime/desc.h"
#include "runtime/process.h"
#include "runtime/vulkan/backend.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A longer number is part of a name, such as "4090". A shorter one never is: the "1" of an adapter
 * that is not there would match the version number of one that is. */
enum {
    MOST_INDEX_DIGITS = 2
};

static struct {
    pthread_mutex_t lock; /* guards the rest until `adapters` is set */
    adapter *adapters;
    uint32_t count;
} list = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_better(const millrace_adapter_info *one, const millrace_adapter_info *other)
{
    if (!one->unusable != !other->unusable)
        return !one->unusable;
    if (one->kind != other->kind)
        return one->kind < other->kind;
    return one->memory_size > other->memory_size;
}

void adapter_rank(adapter *adapters, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        adapter moved = adapters[i];
        uint32_t place = i;
        for (; place > 0 && is_better(&moved.info, &adapters[place - 1].info); place--)
            adapters[place] = adapters[place - 1];
        adapters[place] = moved;
    }
    for (uint32_t i = 0; i < count; i++)
        adapters[i].info.index = i;
}

static bool is_named(const millrace_adapter_info *info, const char *wanted)
{
    size_t digits = strspn(wanted, "0123456789");
    if (digits > 0 && digits <= MOST_INDEX_DIGITS && wanted[digits] == '\0')
        return strtoul(wanted, NULL, 10) == info->index;
    return strcasestr(info->name, wanted) || strcasestr(info->driver, wanted);
}

millrace_status adapter_match(const adapter *adapters, uint32_t count, const char *wanted,
                              const adapter **result)
{
    char choices[STATUS_TEXT_SIZE] = "";
    for (uint32_t i = 0; i < count; i++) {
        const millrace_adapter_info *info = &adapters[i].info;
        if (is_named(info, wanted)) {
            if (info->unusable)
                return FAIL(MILLRACE_ERROR_NO_DEVICE, "adapter %u, \"%s\" (%s), is unusable: %s", i,
                            info->name, info->driver, info->unusable);
            *result = &adapters[i];
            return MILLRACE_OK;
        }
        text_append(choices, sizeof choices, "%s%u: \"%s\" (%s%s)", i ? ", " : "", i, info->name,
                    info->driver, info->unusable ? "; unusable" : "");
    }
    return FAIL(MILLRACE_ERROR_NO_DEVICE, "no adapter matches \"%.200s\"; the choices are %s",
                wanted, choices);
}

static millrace_status make_list(void)
{
    process_watch_forks();
    millrace_status status = MILLRACE_OK;
    pthread_mutex_lock(&list.lock);
    if (!list.adapters) {
        status = gpu_list_adapters(&list.adapters, &list.count);
        if (status == MILLRACE_OK)
            adapter_rank(list.adapters, list.count);
    }
    pthread_mutex_unlock(&list.lock);
    return status;
}

millrace_status adapter_select(const char *wanted, const adapter **result)
{
    TRY(process_check());
    const char *source = "the device description";
    if (!wanted || !*wanted) {
        source = "MILLRACE_DEVICE";
        wanted = getenv(source);
    }
    if (wanted && strcasecmp(wanted, "none") == 0)
        return FAIL(MILLRACE_ERROR_NO_DEVICE, "the GPU is turned off: %s names adapter \"none\"",
                    source);
    TRY(make_list());
    return adapter_match(list.adapters, list.count, wanted ? wanted : "", result);
}

millrace_status millrace_adapter_count(uint32_t *count)
{
    TRY(process_check());
    if (!count)
        return FAIL_NULL(count);
    *count = 0;
    TRY(make_list());
    *count = list.count;
    return MILLRACE_OK;
}

millrace_status millrace_adapter_describe(uint32_t index, millrace_adapter_info *info)
{
    TRY(process_check());
    TRY(make_list());
    if (index >= list.count)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "there is no adapter %u; the last one is %u",
                    index, list.count - 1);
    return DESC_WRITE(millrace_adapter_info, info, &list.adapters[index].info);
}
