/* Suballocates buffers and images from blocks of Vulkan memory, and enforces the memory limit. */
#include "runtime/memory_pool.h"

#include "runtime/base/status.h"

#include <inttypes.h>
#include <stdlib.h>

/* Under a memory limit, a block is at most 1/256 of the limit, or else just holds its one
 * allocation. Otherwise the empty space in blocks could crowd out a request that fits the limit. */
#define BLOCKS_IN_A_LIMIT 256
/* How many free ranges of about the right size an allocation tries before it takes a larger one. */
#define MOST_LOOKS 8

/* A block is either shared, or dedicated to one allocation and freed with it. */
struct memory_block {
    gpu_memory_kind kind;
    free_list *free; /* where a shared block's free ranges are listed */
    gpu_block native;
    gpu_buffer whole; /* covers the block, unless its allocations have buffers of their own */
    block_range *first_range; /* NULL if the block is dedicated */
    list_link link;
};

void memory_init(memory_pool *pool, gpu *device, const adapter *on, bool robust)
{
    /* robustBufferAccess only keeps a stray write inside its VkBuffer, where it could hit another
     * allocation. It takes robustBufferAccess2 to keep the write inside the bound range. */
    bool contained = !robust || on->features.has[FEATURE_robustBufferAccess2];
    *pool = (memory_pool){.gpu = device,
                          .shares_buffers = contained,
                          .maps_device = on->features.has[FEATURE_mappedDeviceMemory],
                          .largest = on->info.max_buffer_size};
    INVARIANT(uv_mutex_init(&pool->lock) == 0);
}

static void destroy_block(memory_pool *pool, memory_block *block)
{
    gpu_buffer_destroy(pool->gpu, &block->whole);
    gpu_block_free(pool->gpu, &block->native);
    free(block);
}

typedef enum block_purpose {
    BLOCK_ORDINARY, /* holds buffers, and the images that suit the same memory type */
    BLOCK_MAPPED, /* holds only buffers, as a driver may allow no images in mapped device memory */
    BLOCK_FOR_IMAGE, /* holds one image that is large, is exportable or needs another memory type */
    BLOCK_FOR_BUFFER /* holds one buffer that is exportable or has more usages */
} block_purpose;

typedef struct block_request {
    block_purpose purpose;
    gpu_memory_kind kind;
    uint64_t size;
    const gpu_image *image;     /* BLOCK_FOR_IMAGE: the image */
    gpu_object_options options; /* BLOCK_FOR_BUFFER: the buffer's */
} block_request;

static millrace_status allocate_from_driver(memory_pool *pool, const block_request *wanted,
                                            memory_block *block)
{
    if (wanted->purpose == BLOCK_FOR_IMAGE)
        return gpu_block_allocate_for_image(pool->gpu, wanted->image, wanted->size, &block->native);
    if (wanted->purpose == BLOCK_FOR_BUFFER)
        return gpu_block_allocate_for_buffer(pool->gpu, wanted->kind, wanted->size, wanted->options,
                                             &block->native, &block->whole);
    uint64_t size = wanted->size;
    if (pool->shares_buffers)
        TRY(gpu_buffer_create(pool->gpu, wanted->size, false, &block->whole, &size));
    TRY(wanted->purpose == BLOCK_MAPPED
            ? gpu_block_allocate_mapped(pool->gpu, size, &block->native)
            : gpu_block_allocate(pool->gpu, wanted->kind, size, &block->native));
    return pool->shares_buffers ? gpu_buffer_bind(pool->gpu, &block->whole, &block->native, 0)
                                : MILLRACE_OK;
}

static millrace_status check_limit(const memory_pool *pool, gpu_memory_kind kind, uint64_t size)
{
    uint64_t limit = atomic_load(&pool->limit);
    if (kind == GPU_MEMORY_DEVICE && limit != 0 && pool->reserved[kind] + size > limit)
        return FAIL(MILLRACE_ERROR_OUT_OF_MEMORY,
                    "its limit is %" PRIu64 " bytes; destroy buffers, or raise the limit", limit);
    return MILLRACE_OK;
}

/* Reserves a new block. The caller holds the pool's lock. */
static millrace_status add_block(memory_pool *pool, const block_request *wanted,
                                 memory_block **result)
{
    gpu_memory_kind kind = wanted->kind;
    TRY(check_limit(pool, kind, wanted->size));
    memory_block *block = calloc(1, sizeof *block);
    if (!block)
        return FAIL_HOST_MEMORY("a block");
    millrace_status status = allocate_from_driver(pool, wanted, block);
    /* The driver may have wanted more bytes for the block's buffer than that buffer has. */
    if (status == MILLRACE_OK)
        status = check_limit(pool, kind, block->native.size);
    if (status != MILLRACE_OK) {
        destroy_block(pool, block);
        return status;
    }
    block->kind = kind;
    *result = block;
    pool->reserved[kind] += block->native.size;
    pool->peak_reserved = larger(pool->peak_reserved, pool->reserved[GPU_MEMORY_DEVICE]);
    return MILLRACE_OK;
}

static void remove_block(memory_pool *pool, memory_block *block)
{
    pool->reserved[block->kind] -= block->native.size;
    destroy_block(pool, block);
}

uint64_t memory_slack(const memory_pool *pool, gpu_memory_kind kind)
{
    uint64_t limit = atomic_load_explicit(&pool->limit, memory_order_relaxed);
    return kind == GPU_MEMORY_DEVICE && limit != 0 ? limit / BLOCKS_IN_A_LIMIT : UINT64_MAX;
}

/* Returns the size of the shared block to make for a piece. Blocks double in size with the memory
 * in use, up to 16 times the first size. So a small program stays small, and a large one makes few
 * calls to the driver. */
static uint64_t next_block_size(const memory_pool *pool, gpu_memory_kind kind, uint64_t piece_size)
{
    /* Host blocks start smaller, because host memory takes 0.4 ms a MiB to allocate, twenty times
     * as long as device memory. */
    uint64_t size = kind == GPU_MEMORY_DEVICE ? 16 * MIB : 2 * MIB;
    uint64_t most = smaller(16 * size, pool->largest);
    while (size < pool->reserved[kind] && 2 * size <= most)
        size *= 2;
    /* Under a limit, a block holds a whole number of such pieces, so that equal buffers leave none
     * of it over. */
    uint64_t slack = memory_slack(pool, kind);
    return slack == UINT64_MAX ? size : smaller(size, slack) / piece_size * piece_size;
}

static free_list *free_list_for(memory_pool *pool, const block_request *wanted)
{
    return wanted->purpose == BLOCK_MAPPED ? &pool->mapped_free : &pool->free[wanted->kind];
}

/* Adds a shared block, and gives the free range that is the whole of it. */
static millrace_status add_shared_block(memory_pool *pool, const block_request *wanted,
                                        block_range **whole)
{
    memory_block *block;
    TRY(add_block(pool, wanted, &block));
    block->free = free_list_for(pool, wanted);
    *whole = block->first_range = free_list_add_block(block->free, block, wanted->size);
    if (!*whole) {
        remove_block(pool, block);
        return FAIL_HOST_MEMORY("a block's free list");
    }
    list_prepend(&pool->shared_blocks, &block->link);
    return MILLRACE_OK;
}

/* Gives a free range of a shared block for a piece, in a new block if need be. It gives NULL if the
 * piece had better have a dedicated block: it would fill a shared one, or there is no memory for
 * one of those. */
static millrace_status find_range(memory_pool *pool, const block_request *piece,
                                  block_range **range)
{
    *range = free_list_find(free_list_for(pool, piece), piece->size, MOST_LOOKS);
    if (*range)
        return MILLRACE_OK;
    block_request shared = *piece;
    shared.size = next_block_size(pool, piece->kind, piece->size);
    if (shared.size <= piece->size)
        return MILLRACE_OK;
    millrace_status status = add_shared_block(pool, &shared, range);
    if (status != MILLRACE_ERROR_OUT_OF_MEMORY)
        return status;
    *range = free_list_find(free_list_for(pool, piece), piece->size, SIZE_MAX);
    return MILLRACE_OK;
}

/* Finds `piece` a range of a shared block, or a dedicated block. The caller holds the pool's
 * lock. */
static millrace_status find_room(memory_pool *pool, const block_request *wanted, allocation *piece)
{
    bool may_share = wanted->purpose == BLOCK_ORDINARY || wanted->purpose == BLOCK_MAPPED;
    if (may_share && wanted->size < MEMORY_DEDICATED_SIZE)
        TRY(find_range(pool, wanted, &piece->range));
    if (!piece->range)
        return add_block(pool, wanted, &piece->block);
    piece->block = piece->range->block;
    return free_list_take(piece->block->free, piece->range, wanted->size)
               ? MILLRACE_OK
               : FAIL_HOST_MEMORY("a block's free list");
}

static uint64_t offset_in_block(const allocation *piece)
{
    return piece->range ? piece->range->offset : 0;
}

static uint64_t host_reserved(const memory_pool *pool)
{
    uint64_t total = 0;
    for (int kind = 0; kind < GPU_MEMORY_KIND_COUNT; kind++)
        total += kind == GPU_MEMORY_DEVICE ? 0 : pool->reserved[kind];
    return total;
}

static uint64_t aligned_size(const memory_pool *pool, uint64_t size)
{
    return round_up(larger(size, 1), gpu_memory_alignment(pool->gpu));
}

/* Gives an allocation of at least `wanted.size` bytes, to which nothing has been bound but its
 * block's buffer. `asked` is the size that the user knows it by, for the message. */
static millrace_status reserve(memory_pool *pool, block_request wanted, uint64_t asked,
                               allocation *result)
{
    wanted.size = aligned_size(pool, wanted.size);
    allocation piece = {.size = wanted.size};
    uv_mutex_lock(&pool->lock);
    millrace_status status = find_room(pool, &wanted, &piece);
    if (status == MILLRACE_ERROR_OUT_OF_MEMORY)
        status_set_text(
            "no room for %" PRIu64 " bytes beside the %" PRIu64 " that this device holds: %s",
            asked,
            wanted.kind == GPU_MEMORY_DEVICE ? pool->reserved[wanted.kind] : host_reserved(pool),
            millrace_last_error());
    uv_mutex_unlock(&pool->lock);
    TRY(status);

    const gpu_block *native = &piece.block->native;
    piece.buffer = piece.block->whole;
    piece.offset = offset_in_block(&piece);
    piece.mapped = native->mapped ? native->mapped + piece.offset : NULL;
    piece.uncached = native->uncached;
    *result = piece;
    return MILLRACE_OK;
}

/* The buffer is created first, because only then does the driver tell how much room it takes. */
static millrace_status allocate_with_own_buffer(memory_pool *pool, block_request wanted,
                                                allocation *result)
{
    uint64_t asked = wanted.size, size = aligned_size(pool, asked);
    gpu_buffer own;
    allocation piece = {0};
    TRY(gpu_buffer_create(pool->gpu, size, false, &own, &wanted.size));
    millrace_status status = reserve(pool, wanted, asked, &piece);
    if (status == MILLRACE_OK)
        status = gpu_buffer_bind(pool->gpu, &own, &piece.block->native, piece.offset);
    if (status != MILLRACE_OK) {
        gpu_buffer_destroy(pool->gpu, &own);
        memory_free(pool, &piece);
        return status;
    }
    piece.buffer = own;
    piece.offset = 0;
    piece.size = size;
    *result = piece;
    return MILLRACE_OK;
}

millrace_status memory_allocate(memory_pool *pool, gpu_memory_kind kind, uint64_t size,
                                allocation *result)
{
    bool mapped = kind == GPU_MEMORY_DEVICE && pool->maps_device;
    block_request wanted = {mapped ? BLOCK_MAPPED : BLOCK_ORDINARY, kind, .size = size};
    return pool->shares_buffers ? reserve(pool, wanted, size, result)
                                : allocate_with_own_buffer(pool, wanted, result);
}

static millrace_status reserve_for_image(memory_pool *pool, const gpu_image *image,
                                         allocation *result)
{
    block_request own = {BLOCK_FOR_IMAGE, GPU_MEMORY_DEVICE, image->memory_size, .image = image};
    if (own.size >= MEMORY_DEDICATED_SIZE || image->exportable)
        return reserve(pool, own, own.size, result);
    /* In a shared block, the image needs slack in which to move up to its own alignment. */
    block_request shared = {BLOCK_ORDINARY, GPU_MEMORY_DEVICE,
                            .size = own.size + image->alignment - gpu_memory_alignment(pool->gpu)};
    allocation piece;
    TRY(reserve(pool, shared, own.size, &piece));
    if (image->memory_types >> piece.block->native.type & 1) {
        *result = piece;
        return MILLRACE_OK;
    }
    memory_free(pool, &piece);
    return reserve(pool, own, own.size, result);
}

millrace_status memory_place_image(memory_pool *pool, const gpu_image *image, allocation *result)
{
    TRY(reserve_for_image(pool, image, result));
    result->mapped = NULL;
    millrace_status status = gpu_image_bind(pool->gpu, image, &result->block->native,
                                            round_up(offset_in_block(result), image->alignment));
    if (status != MILLRACE_OK)
        memory_free(pool, result);
    return status;
}

millrace_status memory_allocate_apart(memory_pool *pool, gpu_memory_kind kind, uint64_t size,
                                      gpu_object_options options, allocation *result)
{
    block_request own = {BLOCK_FOR_BUFFER, kind, size, .options = options};
    return reserve(pool, own, size, result);
}

const gpu_block *allocation_block(const allocation *piece)
{
    return &piece->block->native;
}

static millrace_status import_block(memory_pool *pool, void *memory, uint64_t size,
                                    memory_block *block)
{
    uint64_t needed;
    TRY(gpu_block_import(pool->gpu, memory, size, &block->native));
    TRY(gpu_buffer_create(pool->gpu, size, true, &block->whole, &needed));
    if (needed > size)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "cannot import %" PRIu64 " bytes: the driver wants %" PRIu64
                    " for a buffer of that size; use an upload or readback buffer",
                    size, needed);
    return gpu_buffer_bind(pool->gpu, &block->whole, &block->native, 0);
}

millrace_status memory_import(memory_pool *pool, void *memory, uint64_t size, allocation *result)
{
    memory_block *block = calloc(1, sizeof *block);
    if (!block)
        return FAIL_HOST_MEMORY("a block");
    millrace_status status = import_block(pool, memory, size, block);
    if (status != MILLRACE_OK) {
        destroy_block(pool, block);
        return status;
    }
    *result = (allocation){.buffer = block->whole, .size = size, .mapped = memory, .block = block};
    return MILLRACE_OK;
}

void memory_free(memory_pool *pool, allocation *piece)
{
    if (!piece->block)
        return;
    if (piece->block->native.imported) {
        destroy_block(pool, piece->block);
        *piece = (allocation){0};
        return;
    }
    if (piece->buffer.native != piece->block->whole.native)
        gpu_buffer_destroy(pool->gpu, &piece->buffer);
    uv_mutex_lock(&pool->lock);
    if (piece->range)
        free_list_give(piece->block->free, piece->range);
    else
        remove_block(pool, piece->block);
    uv_mutex_unlock(&pool->lock);
    *piece = (allocation){0};
}

void memory_trim(memory_pool *pool)
{
    uv_mutex_lock(&pool->lock);
    for (list_link *link = pool->shared_blocks.first, *next; link; link = next) {
        memory_block *block = LIST_ITEM(link, memory_block, link);
        next = link->next;
        if (!free_list_block_is_empty(block->first_range))
            continue;
        free_list_remove_block(block->free, block->first_range);
        list_remove(&pool->shared_blocks, link);
        remove_block(pool, block);
    }
    uv_mutex_unlock(&pool->lock);
    gpu_secondary_trim(pool->gpu);
}

bool memory_set_limit(memory_pool *pool, uint64_t limit)
{
    uv_mutex_lock(&pool->lock);
    atomic_store(&pool->limit, limit);
    bool within = limit == 0 || pool->reserved[GPU_MEMORY_DEVICE] <= limit;
    uv_mutex_unlock(&pool->lock);
    return within;
}

millrace_memory_info memory_describe(memory_pool *pool)
{
    millrace_memory_info info = {.struct_size = sizeof info,
                                 .budget = gpu_memory_budget(pool->gpu)};
    uv_mutex_lock(&pool->lock);
    info.used = atomic_load(&pool->device_used);
    info.reserved = pool->reserved[GPU_MEMORY_DEVICE];
    info.peak_reserved = pool->peak_reserved;
    info.limit = atomic_load(&pool->limit);
    info.host_used = atomic_load(&pool->host_used);
    info.host_reserved = host_reserved(pool);
    uv_mutex_unlock(&pool->lock);
    return info;
}

void memory_finish(memory_pool *pool)
{
    memory_trim(pool);
    INVARIANT(pool->reserved[GPU_MEMORY_DEVICE] == 0 && host_reserved(pool) == 0);
    uv_mutex_destroy(&pool->lock);
}

millrace_status memory_invalidate(memory_pool *pool, const allocation *piece, uint64_t size)
{
    return gpu_block_invalidate(pool->gpu, &piece->block->native, offset_in_block(piece), size);
}
