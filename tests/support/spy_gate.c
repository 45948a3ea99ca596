/* Holds submissions back in a list on the host, so no driver sees a wait that it might time out on.
 * Work leaves the list in any order that Vulkan allows: after its queue's earlier work and after
 * the signals that it waits for. */
#include "tests/support/spy_hook.h"

#include <stdatomic.h>
#include <time.h>

#define SPY_LAYER SPY_LAYER_GATE

enum {
    MOST_HELD = 512,
    MOST_WAITS = 64,
    BILLION = 1000000000
};

typedef struct submission {
    VkQueue queue;
    VkCommandBuffer commands;
    VkFence fence;
    VkSemaphore signal;
    uint64_t signal_value;
    uint32_t wait_count;
    VkSemaphore waits[MOST_WAITS];
    uint64_t wait_values[MOST_WAITS];
    VkPipelineStageFlags wait_stages[MOST_WAITS];
    bool wanted;
} submission;

/* Guards all below, and the real queues too, which faked ones share. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static spy_gate_mode mode;
static submission held[MOST_HELD];
static size_t held_count;
static size_t sleeper_count;
static atomic_bool releasing;

static bool is_awaited(const submission *work, const VkSemaphore *timelines, const uint64_t *values,
                       uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (timelines[i] == work->signal && values[i] >= work->signal_value)
            return true;
    }
    return false;
}

static bool must_follow(const submission *later, const submission *earlier)
{
    return later->queue == earlier->queue ||
           is_awaited(earlier, later->waits, later->wait_values, later->wait_count);
}

static bool must_stay(const submission *work)
{
    bool stays = mode != SPY_GATE_AJAR;
    for (size_t i = 0; i < held_count; i++)
        stays |= must_follow(work, &held[i]);
    return stays;
}

static void hold(const submission *work)
{
    if (held_count == MOST_HELD)
        ck_abort_msg("the gate holds %d submissions already", MOST_HELD);
    held[held_count++] = *work;
    pthread_cond_broadcast(&changed);
}

static submission copy_submission(VkQueue queue, uint32_t count, const VkSubmitInfo *submit,
                                  VkFence fence)
{
    const VkTimelineSemaphoreSubmitInfo *values = spy_timeline_values(count, submit);
    submission work = {.queue = queue,
                       .commands = submit->pCommandBuffers[0],
                       .fence = fence,
                       .signal = submit->pSignalSemaphores[0],
                       .signal_value = values->pSignalSemaphoreValues[0],
                       .wait_count = submit->waitSemaphoreCount};
    if (work.wait_count > MOST_WAITS)
        ck_abort_msg("a submission has %u waits", work.wait_count);
    for (uint32_t i = 0; i < work.wait_count; i++) {
        work.waits[i] = submit->pWaitSemaphores[i];
        work.wait_values[i] = values->pWaitSemaphoreValues[i];
        work.wait_stages[i] = submit->pWaitDstStageMask[i];
    }
    return work;
}

HOOK(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *submit,
     VkFence fence)
{
    VkResult result = VK_SUCCESS;
    submission work = copy_submission(queue, count, submit, fence);
    pthread_mutex_lock(&lock);
    if (mode != SPY_GATE_OPEN && must_stay(&work))
        hold(&work);
    else
        result = NEXT(vkQueueSubmit)(queue, count, submit, fence);
    pthread_mutex_unlock(&lock);
    return result;
}

static void submit_held(const submission *work)
{
    VkTimelineSemaphoreSubmitInfo values = {.sType =
                                                VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .waitSemaphoreValueCount = work->wait_count,
                                            .pWaitSemaphoreValues = work->wait_values,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &work->signal_value};
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .pNext = &values,
                           .waitSemaphoreCount = work->wait_count,
                           .pWaitSemaphores = work->waits,
                           .pWaitDstStageMask = work->wait_stages,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &work->commands,
                           .signalSemaphoreCount = 1,
                           .pSignalSemaphores = &work->signal};
    releasing = true;
    VkResult result = NEXT(vkQueueSubmit)(work->queue, 1, &submit, work->fence);
    releasing = false;
    if (result != VK_SUCCESS)
        ck_abort_msg("the driver refused a held submission with %d", result);
}

/* Lets the wanted work through, with all that it must follow. */
static void release_wanted(void)
{
    for (size_t later = held_count; later-- > 0;) {
        for (size_t earlier = 0; held[later].wanted && earlier < later; earlier++)
            held[earlier].wanted |= must_follow(&held[later], &held[earlier]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < held_count; i++) {
        if (held[i].wanted)
            submit_held(&held[i]);
        else
            held[kept++] = held[i];
    }
    held_count = kept;
    pthread_cond_broadcast(&changed);
}

static void release_all(void)
{
    for (size_t i = 0; i < held_count; i++)
        held[i].wanted = true;
    release_wanted();
}

/* Returns whether the gate still holds work that `wait` needs; NULL needs all. */
static bool withholds(const VkSemaphoreWaitInfo *wait)
{
    bool needed = false;
    for (size_t i = 0; i < held_count; i++) {
        held[i].wanted =
            !wait || is_awaited(&held[i], wait->pSemaphores, wait->pValues, wait->semaphoreCount);
        needed |= held[i].wanted;
    }
    if (needed && mode == SPY_GATE_LAZY)
        release_wanted();
    return needed && mode != SPY_GATE_LAZY;
}

/* Returns false if time ran out. */
static bool sleep_at_gate(const VkSemaphoreWaitInfo *wait, uint64_t timeout_ns)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    uint64_t nanoseconds = end.tv_nsec + timeout_ns % BILLION;
    end.tv_sec += (time_t)(timeout_ns / BILLION + nanoseconds / BILLION);
    end.tv_nsec = (long)(nanoseconds % BILLION);

    bool in_time = true;
    while (in_time && withholds(wait)) {
        if (sleeper_count++ == 0)
            pthread_cond_broadcast(&changed);
        in_time = pthread_cond_timedwait(&changed, &lock, &end) == 0;
        sleeper_count--;
    }
    return in_time;
}

HOOK(VkResult, vkWaitSemaphores, VkDevice device, const VkSemaphoreWaitInfo *wait,
     uint64_t timeout_ns)
{
    pthread_mutex_lock(&lock);
    bool passed = sleep_at_gate(wait, timeout_ns);
    pthread_mutex_unlock(&lock);
    return passed ? NEXT(vkWaitSemaphores)(device, wait, timeout_ns) : VK_TIMEOUT;
}

/* Held work can end before the call that submits it returns, which for the library was long ago. */
HOOK(VkResult, vkGetFenceStatus, VkDevice device, VkFence fence)
{
    if (releasing) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
    return NEXT(vkGetFenceStatus)(device, fence);
}

/* The driver has not heard of a held submission's fence. */
HOOK(VkResult, vkWaitForFences, VkDevice device, uint32_t count, const VkFence *fences,
     VkBool32 all, uint64_t timeout_ns)
{
    bool is_held = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < held_count; i++)
        is_held |= held[i].fence == fences[0];
    pthread_mutex_unlock(&lock);
    return is_held ? VK_TIMEOUT : NEXT(vkWaitForFences)(device, count, fences, all, timeout_ns);
}

HOOK(VkResult, vkQueueWaitIdle, VkQueue queue)
{
    pthread_mutex_lock(&lock);
    sleep_at_gate(NULL, UINT64_MAX);
    VkResult result = NEXT(vkQueueWaitIdle)(queue);
    pthread_mutex_unlock(&lock);
    return result;
}

HOOK(VkResult, vkDeviceWaitIdle, VkDevice device)
{
    pthread_mutex_lock(&lock);
    sleep_at_gate(NULL, UINT64_MAX);
    VkResult result = NEXT(vkDeviceWaitIdle)(device);
    pthread_mutex_unlock(&lock);
    return result;
}

void spy_gate_drain(VkDevice device)
{
    pthread_mutex_lock(&lock);
    release_all();
    NEXT(vkDeviceWaitIdle)(device);
    pthread_mutex_unlock(&lock);
}

void spy_gate(spy_gate_mode new_mode)
{
    pthread_mutex_lock(&lock);
    mode = new_mode;
    if (mode == SPY_GATE_OPEN)
        release_all();
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static size_t await_at_least(const size_t *counter, size_t least)
{
    pthread_mutex_lock(&lock);
    while (*counter < least)
        pthread_cond_wait(&changed, &lock);
    size_t count = *counter;
    pthread_mutex_unlock(&lock);
    return count;
}

size_t spy_gate_held(void)
{
    return await_at_least(&held_count, 0);
}

void spy_gate_await_held(size_t count)
{
    await_at_least(&held_count, count);
}

void spy_gate_await_sleeper(void)
{
    await_at_least(&sleeper_count, 1);
}
