/* Keeps track of a command buffer's open gates, and cuts their memory from pages. */
#include "streams/core/gates.h"

#include "streams/core/device.h"

#include <stdlib.h>

enum {
    GATES_IN_PAGE = 32
};

typedef struct gate_page {
    allocation sources, targets;
} gate_page;

static millrace_status add_page(device *d, gates *set)
{
    const uint64_t size = (uint64_t)GATES_IN_PAGE * GATE_SIZE;
    gate_page *pages = realloc(set->pages, (set->page_count + 1) * sizeof *pages), added = {0};
    if (!pages)
        return FAIL_HOST_MEMORY("a conditional section");
    set->pages = pages;
    TRY(memory_allocate(&d->memory, GPU_MEMORY_UPLOAD, size, &added.sources));
    millrace_status status = memory_allocate(&d->memory, GPU_MEMORY_DEVICE, size, &added.targets);
    if (status == MILLRACE_OK)
        pages[set->page_count++] = added;
    else
        memory_free(&d->memory, &added.sources);
    return status;
}

millrace_status gates_reserve(device *d, gates **set, bool with_memory)
{
    if (!*set)
        *set = calloc(1, sizeof **set);
    if (!*set)
        return FAIL_HOST_MEMORY("a conditional section");
    bool is_full = (*set)->taken_count == (*set)->page_count * GATES_IN_PAGE;
    return with_memory && is_full ? add_page(d, *set) : MILLRACE_OK;
}

gate_memory gates_take_memory(gates *set)
{
    const gate_page *page = &set->pages[set->taken_count / GATES_IN_PAGE];
    size_t offset = set->taken_count++ % GATES_IN_PAGE * GATE_SIZE;
    return (gate_memory){(millrace_grid *)(page->sources.mapped + offset),
                         allocation_range(&page->sources, offset, GATE_SIZE),
                         allocation_range(&page->targets, offset, GATE_SIZE)};
}

gate *gates_find(gates *set, const byte_access *word)
{
    for (gate *each = set->open; each < set->open + set->open_count; each++) {
        if (each->word.on == word->on && each->word.begin == word->begin)
            return each;
    }
    return NULL;
}

gate *gates_open(gates *set, const byte_access *word, gate_memory memory)
{
    gates_close(set, word);
    if (set->open_count == GATES_MOST_OPEN) {
        byte_access oldest = set->open[0].word;
        gates_close(set, &oldest);
    }
    set->open[set->open_count] = (gate){*word, memory, 0};
    return &set->open[set->open_count++];
}

void gates_close(gates *set, const byte_access *written)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < set->open_count; i++) {
        const byte_access *word = &set->open[i].word;
        if (word->on != written->on || word->end <= written->begin || written->end <= word->begin)
            set->open[kept++] = set->open[i];
    }
    set->open_count = kept;
}

void gates_reset(gates *set)
{
    if (set)
        set->taken_count = set->open_count = 0;
}

void gates_free(device *d, gates **set)
{
    if (!*set)
        return;
    for (size_t i = 0; i < (*set)->page_count; i++) {
        memory_free(&d->memory, &(*set)->pages[i].sources);
        memory_free(&d->memory, &(*set)->pages[i].targets);
    }
    free((*set)->pages);
    free(*set);
    *set = NULL;
}
