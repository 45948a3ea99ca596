/* Lists the process's adapters, sorts them best first, and finds the one that the user named. */
#include "runtime/adapter.h"

#include "runtime/base/desc.h"
#include "runtime/base/environment.h"
#include "runtime/base/exit_guard.h"
#include "runtime/base/monitor.h"
#include "runtime/base/plain_locale.h"
#include "runtime/base/process.h"
#include "runtime/base/system/system.h"
#include "runtime/local_rank.h"
#include "runtime/vulkan/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A number of up to this many digits is an index, and a longer one is part of a name, such as
 * "4090". A short number is never matched against names: the "1" of an adapter that is not there
 * would match the version number of one that is. */
enum {
    MOST_INDEX_DIGITS = 2
};

/* The list is made on first use and never changes, so it is read without the lock after that. */
static struct {
    monitor lock; /* guards the making of the list, and with it the start of Vulkan */
    adapter *adapters;
    uint32_t count;
} list;

static int compare_uuids(const adapter *one, const adapter *other)
{
    return memcmp(one->info.uuid, other->info.uuid, sizeof one->info.uuid);
}

/* Breaks a tie by PCI address, UUID and driver. The drivers' own order will not do, because it may
 * differ from one process to the next. */
static bool is_first_among_equals(const adapter *one, const adapter *other)
{
    if (one->pci_address != other->pci_address)
        return one->pci_address < other->pci_address;
    int order = compare_uuids(one, other);
    return (order ? order : strcmp(one->info.driver, other->info.driver)) < 0;
}

static bool is_better(const adapter *first, const adapter *second)
{
    const millrace_adapter_info *one = &first->info, *other = &second->info;
    if (!one->unusable != !other->unusable)
        return !one->unusable;
    if (one->kind != other->kind)
        return one->kind < other->kind;
    if (one->memory_size != other->memory_size)
        return one->memory_size > other->memory_size;
    return is_first_among_equals(first, second);
}

void adapter_rank(adapter *adapters, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        adapter moved = adapters[i];
        uint32_t place = i;
        for (; place > 0 && is_better(&moved, &adapters[place - 1]); place--)
            adapters[place] = adapters[place - 1];
        adapters[place] = moved;
    }
    for (uint32_t i = 0; i < count; i++)
        adapters[i].info.index = i;
}

/* Whether two adapters are one GPU. UUIDs alone cannot tell: two drivers need not give one GPU the
 * same UUID, and one driver may give the same UUID to two GPUs. Addresses alone cannot either,
 * because the partitions of a GPU share its address and its driver. */
static bool is_same_gpu(const adapter *one, const adapter *other)
{
    bool same_uuid = compare_uuids(one, other) == 0;
    if (!one->pci_address || !other->pci_address)
        return same_uuid;
    return one->pci_address == other->pci_address &&
           (same_uuid || strcmp(one->info.driver, other->info.driver) != 0);
}

/* Whether ranks are dealt to this adapter: it is usable, of the best kind, and the best adapter of
 * its GPU. */
static bool takes_ranks(const adapter *adapters, uint32_t index)
{
    const adapter *candidate = &adapters[index];
    for (const adapter *better = adapters; better < candidate; better++) {
        if (is_same_gpu(better, candidate))
            return false;
    }
    return !candidate->info.unusable && candidate->info.kind == adapters->info.kind;
}

/* Deals ranks round-robin to the GPUs of the best kind. If none is usable it returns 0, and the
 * caller refuses that adapter with its reason. */
static uint32_t index_for_rank(const adapter *adapters, uint32_t count, uint32_t rank)
{
    uint32_t gpu_count = 0;
    for (uint32_t i = 0; i < count; i++)
        gpu_count += takes_ranks(adapters, i);
    for (uint32_t i = 0, passed = 0; gpu_count > 0 && i < count; i++) {
        if (takes_ranks(adapters, i) && passed++ == rank % gpu_count)
            return i;
    }
    return 0;
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* Whether `text` is the adapter's UUID in hexadecimal. It may be written as nvidia-smi prints it,
 * with "GPU-" before it and dashes between the bytes. */
static bool has_uuid(const millrace_adapter_info *info, const char *text)
{
    text = skip_prefix(text, "GPU-");
    for (size_t i = 0; i < sizeof info->uuid; i++, text += 2) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", info->uuid[i]);
        text = skip_prefix(text, "-");
        if (strncasecmp(text, digits, 2) != 0)
            return false;
    }
    return *text == '\0';
}

static bool is_named(const millrace_adapter_info *info, const char *wanted)
{
    const char *uuid = skip_prefix(wanted, "uuid:");
    if (uuid != wanted)
        return has_uuid(info, uuid);
    size_t digits = strspn(wanted, "0123456789");
    if (digits > 0 && digits <= MOST_INDEX_DIGITS && wanted[digits] == '\0')
        return strtoul(wanted, NULL, 10) == info->index;
    return strcasestr(info->name, wanted) || strcasestr(info->driver, wanted);
}

millrace_status adapter_match(const adapter *adapters, uint32_t count, const char *wanted,
                              const adapter **result)
{
    PLAIN_LOCALE();
    uint32_t rank = 0;
    bool by_rank = local_rank_is_selector(wanted);
    if (by_rank)
        TRY(local_rank_parse(wanted, &rank));
    char choices[STATUS_TEXT_SIZE] = "";
    for (uint32_t i = 0; i < count; i++) {
        const millrace_adapter_info *info = &adapters[i].info;
        if (by_rank ? i == index_for_rank(adapters, count, rank) : is_named(info, wanted)) {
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
    EXIT_GUARD();
    process_watch_forks();
    millrace_status status = MILLRACE_OK;
    monitor_enter(&list.lock);
    if (!list.adapters) {
        EXIT_RENEWAL();
        system_reserve_standard_streams();
        status = gpu_list_adapters(&list.adapters, &list.count);
        if (status == MILLRACE_OK)
            adapter_rank(list.adapters, list.count);
    }
    monitor_leave(&list.lock);
    return status;
}

millrace_status adapter_resolve_name(const char **wanted, environment_value *storage)
{
    PLAIN_LOCALE();
    const char *source = "the device description";
    *storage = environment_get("MILLRACE_DEVICE");
    if (!*wanted || !**wanted) {
        source = "MILLRACE_DEVICE";
        *wanted = storage->text;
    }
    if (strcasecmp(*wanted, "none") == 0)
        return FAIL(MILLRACE_ERROR_NO_DEVICE, "the GPU is turned off: %s names adapter \"none\"",
                    source);
    return MILLRACE_OK;
}

millrace_status adapter_select(const char *wanted, const adapter **result)
{
    PLAIN_LOCALE();
    environment_value chosen;
    TRY(process_check());
    TRY(adapter_resolve_name(&wanted, &chosen));
    TRY(make_list());
    return adapter_match(list.adapters, list.count, wanted, result);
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
