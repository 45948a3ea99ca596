/* Records submissions, each with a vector clock of the batches that are known to precede it. */
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_RECORD

typedef struct timeline_notes {
    uint64_t number;
    uint64_t submitted;
} timeline_notes;

static bool recording;
static _Thread_local size_t sleep_count, poll_count;

/* Guards all below. It is held across a submission, so that none is seen complete before it is in
 * the record. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static spy_batch **batches;
static size_t batch_count;
static VkQueue queues[SPY_MOST_QUEUES];
static size_t queue_clocks[SPY_MOST_QUEUES][SPY_MOST_QUEUES];
static size_t host_clock[SPY_MOST_QUEUES];

void spy_record_start(void)
{
    recording = true;
}

bool spy_is_recording(void)
{
    return recording;
}

void spy_record_forget(void)
{
    pthread_mutex_lock(&lock);
    while (batch_count > 0) {
        free(batches[--batch_count]->commands);
        free(batches[batch_count]);
    }
    memset(queue_clocks, 0, sizeof queue_clocks);
    memset(host_clock, 0, sizeof host_clock);
    pthread_mutex_unlock(&lock);
}

size_t spy_batch_count(void)
{
    pthread_mutex_lock(&lock);
    size_t count = batch_count;
    pthread_mutex_unlock(&lock);
    return count;
}

const spy_batch *spy_batch_at(size_t index)
{
    pthread_mutex_lock(&lock);
    const spy_batch *batch = index < batch_count ? batches[index] : NULL;
    pthread_mutex_unlock(&lock);
    if (!batch)
        ck_abort_msg("there is no batch %zu", index);
    return batch;
}

size_t spy_count_in(const spy_batch *batch, spy_command_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->command_count; i++)
        count += batch->commands[i].kind == kind;
    return count;
}

size_t spy_count(spy_command_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < spy_batch_count(); i++) {
        if (spy_batch_at(i)->result == VK_SUCCESS)
            count += spy_count_in(spy_batch_at(i), kind);
    }
    return count;
}

size_t spy_sleep_count(void)
{
    return sleep_count;
}

size_t spy_poll_count(void)
{
    return poll_count;
}

/* Those of the device that this thread is opening, by family and index. */
static _Thread_local float priorities[SPY_MOST_QUEUES][SPY_MOST_QUEUES];

static float *priority_of(VkQueue queue)
{
    return spy_notes(VK_OBJECT_TYPE_DEVICE, queue, sizeof(float));
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    for (uint32_t i = 0; recording && i < info->queueCreateInfoCount; i++) {
        const VkDeviceQueueCreateInfo *family = &info->pQueueCreateInfos[i];
        ck_assert_uint_le(family->queueCount, SPY_MOST_QUEUES);
        memcpy(priorities[family->queueFamilyIndex], family->pQueuePriorities,
               family->queueCount * sizeof(float));
    }
    return NEXT(vkCreateDevice)(adapter, info, allocator, device);
}

HOOK(void, vkGetDeviceQueue, VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    NEXT(vkGetDeviceQueue)(device, family, index, queue);
    if (recording)
        *priority_of(*queue) = priorities[family][index];
}

static timeline_notes *notes_of(VkSemaphore timeline)
{
    return spy_notes(VK_OBJECT_TYPE_SEMAPHORE, timeline, sizeof(timeline_notes));
}

static uint32_t number_of(VkQueue queue)
{
    uint32_t number = 0;
    while (queues[number] && queues[number] != queue) {
        if (++number == SPY_MOST_QUEUES)
            ck_abort_msg("the spy records at most %d queues", SPY_MOST_QUEUES);
    }
    queues[number] = queue;
    return number;
}

static void merge(size_t *clock, const size_t *other)
{
    for (size_t queue = 0; queue < SPY_MOST_QUEUES; queue++)
        clock[queue] = other[queue] > clock[queue] ? other[queue] : clock[queue];
}

/* A signal comes after all earlier work on its queue, and after all that this work followed. */
static void learn(size_t *clock, VkSemaphore timeline, uint64_t value)
{
    uint64_t number = notes_of(timeline)->number;
    for (size_t end = batch_count; end > 0; end--) {
        const spy_batch *batch = batches[end - 1];
        if (batch->result != VK_SUCCESS || batch->timeline != number || batch->value > value)
            continue;
        merge(clock, batch->follows);
        clock[batch->queue] = end > clock[batch->queue] ? end : clock[batch->queue];
        return;
    }
}

static void expect_submitted(VkSemaphore timeline, uint64_t value)
{
    if (value > notes_of(timeline)->submitted)
        ck_abort_msg("a wait is for timeline value %ju, but only %ju has been submitted",
                     (uintmax_t)value, (uintmax_t)notes_of(timeline)->submitted);
}

static bool holds_back_all_work(VkPipelineStageFlags stages)
{
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT |
                                     VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT |
                                     VK_PIPELINE_STAGE_TRANSFER_BIT;
    return (stages & all) == all || stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
}

HOOK(VkResult, vkCreateSemaphore, VkDevice device, const VkSemaphoreCreateInfo *info,
     spy_allocator allocator, VkSemaphore *timeline)
{
    VkResult result = NEXT(vkCreateSemaphore)(device, info, allocator, timeline);
    if (recording && result == VK_SUCCESS)
        *notes_of(*timeline) = (timeline_notes){.number = spy_new_number()};
    return result;
}

HOOK(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *submit,
     VkFence fence)
{
    if (!recording)
        return NEXT(vkQueueSubmit)(queue, count, submit, fence);

    const VkTimelineSemaphoreSubmitInfo *values = spy_timeline_values(count, submit);
    timeline_notes *signalled = notes_of(submit->pSignalSemaphores[0]);
    spy_batch *batch = test_allocate(sizeof *batch);
    batch->by_application = spy_in_application;
    /* Only the application submits a command buffer more than once. */
    batch->commands = (batch->by_application ? spy_copy_commands : spy_take_commands)(
        submit->pCommandBuffers[0], &batch->command_count);
    batch->priority = *priority_of(queue);
    batch->wait_count = submit->waitSemaphoreCount;
    batch->timeline = signalled->number;
    batch->value = values->pSignalSemaphoreValues[0];

    pthread_mutex_lock(&lock);
    batch->queue = number_of(queue);
    merge(batch->follows, queue_clocks[batch->queue]);
    merge(batch->follows, host_clock);
    for (uint32_t i = 0; i < batch->wait_count; i++) {
        expect_submitted(submit->pWaitSemaphores[i], values->pWaitSemaphoreValues[i]);
        if (holds_back_all_work(submit->pWaitDstStageMask[i]))
            learn(batch->follows, submit->pWaitSemaphores[i], values->pWaitSemaphoreValues[i]);
    }
    VkResult result = NEXT(vkQueueSubmit)(queue, count, submit, fence);
    batch->result = result;
    if (result == VK_SUCCESS) {
        merge(queue_clocks[batch->queue], batch->follows);
        signalled->submitted = batch->value;
    }
    batches = test_grow(batches, batch_count, sizeof *batches);
    batches[batch_count++] = batch;
    pthread_mutex_unlock(&lock);
    return result;
}

HOOK(VkResult, vkSignalSemaphore, VkDevice device, const VkSemaphoreSignalInfo *signal)
{
    if (recording) {
        pthread_mutex_lock(&lock);
        timeline_notes *notes = notes_of(signal->semaphore);
        notes->submitted = signal->value > notes->submitted ? signal->value : notes->submitted;
        pthread_mutex_unlock(&lock);
    }
    return NEXT(vkSignalSemaphore)(device, signal);
}

static void host_learns(VkSemaphore timeline, uint64_t value)
{
    pthread_mutex_lock(&lock);
    learn(host_clock, timeline, value);
    pthread_mutex_unlock(&lock);
}

HOOK(VkResult, vkGetSemaphoreCounterValue, VkDevice device, VkSemaphore timeline, uint64_t *value)
{
    poll_count += !spy_in_application;
    VkResult result = NEXT(vkGetSemaphoreCounterValue)(device, timeline, value);
    if (recording && result == VK_SUCCESS)
        host_learns(timeline, *value);
    return result;
}

HOOK(VkResult, vkWaitSemaphores, VkDevice device, const VkSemaphoreWaitInfo *wait,
     uint64_t timeout_ns)
{
    uint32_t count = recording ? wait->semaphoreCount : 0;
    for (uint32_t i = 0; i < count; i++) {
        pthread_mutex_lock(&lock);
        expect_submitted(wait->pSemaphores[i], wait->pValues[i]);
        pthread_mutex_unlock(&lock);
    }
    sleep_count += timeout_ns > 0 && !spy_in_application;
    poll_count += timeout_ns == 0 && !spy_in_application;
    VkResult result = NEXT(vkWaitSemaphores)(device, wait, timeout_ns);
    bool all_reached = result == VK_SUCCESS && !(wait->flags & VK_SEMAPHORE_WAIT_ANY_BIT);
    for (uint32_t i = 0; all_reached && i < count; i++)
        host_learns(wait->pSemaphores[i], wait->pValues[i]);
    return result;
}
