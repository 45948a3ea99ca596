/* The spy stands between the library and the Vulkan loader, where a test can watch and disturb it.
 * Unless the environment says otherwise, tests run with MILLRACE_VALIDATE=1, and a validation
 * message fails the test. */
#ifndef TESTS_SUPPORT_SPY_H
#define TESTS_SUPPORT_SPY_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- The machine: call these before the library first touches Vulkan ------------------------ */

/* Runs this test without the validation layer. */
void spy_skip_validation(void);

void spy_hide_loader(void);
void spy_hide_drivers(void);

typedef struct spy_adapter {
    const char *name;
    const char *driver;
    VkPhysicalDeviceType type;
    uint8_t uuid;         /* every byte of the device's UUID */
    uint32_t api_version; /* 0: the real one */
    bool portability;     /* listed and opened only by the rules for portability drivers */
} spy_adapter;

/* Lists these in place of the real adapters. The first real one does the work of all. */
void spy_fake_adapters(const spy_adapter *adapters, uint32_t count);

/* Puts each faked adapter on a PCI bus; otherwise they tell no address. For listing them only. */
void spy_fake_pci_buses(const uint8_t *buses);

/* These give the faked adapters a vendor, and a driver's ID. */
void spy_fake_vendor(uint32_t vendor_id);
void spy_fake_driver_id(VkDriverId driver_id);

/* Takes flags out of a format's VkFormatProperties3, or for VK_FORMAT_UNDEFINED out of all. */
void spy_fake_format_lacks(VkFormat format, VkFormatFeatureFlags2 in_images,
                           VkFormatFeatureFlags2 in_buffers);

/* Gives every queue family `count` queues, which all lead to its first real one. With 0 it has the
 * profile's number, or else the real one. */
void spy_fake_queues(uint32_t count);

/* Fakes them only on a driver that has just one queue, so that a GPU runs the test on its own. It
 * outlasts a later spy_fake_queues(0). */
void spy_fake_queues_if_single(uint32_t count);

/* Shows a driver that has one queue family as a GPU with two: family 0 is for graphics and family 1
 * only computes. Each has two queues, unless another number is faked. On any driver, the test then
 * fails if a transfer of ownership is acquired without an equal release before it, or if what was
 * released is released again without an acquire. */
void spy_separate_families(void);

/* How many transfers between two families have been both released and acquired, and how many have
 * only been released, of objects that still exist. Both count what has passed the gate. */
size_t spy_completed_transfers(void);
size_t spy_pending_transfers(void);

/* Timelines seem exportable on a driver where they are not. The descriptors are /dev/null. */
void spy_fake_exportable_timelines(void);

/* Fakes the limits, features and memory of "moltenvk", "apu" or "raspberry-pi", in place of those
 * that were faked so far. $MILLRACE_TEST_PROFILE names one for every test. The next four functions
 * change the same profile, which spy_profile.h describes. */
void spy_fake_profile(const char *name);

/* Images need a type of memory that no buffer can have. */
void spy_keep_images_apart(void);

/* Lowers the limits on kernels and their arguments to the least that Vulkan 1.2 allows, which for
 * `storage_buffers` is 4. $MILLRACE_TEST_LEAST_LIMITS gives that number for every test. */
void spy_fake_least_limits(uint32_t storage_buffers);

/* Lowers maxStorageBufferRange, even to less than Vulkan allows. */
void spy_fake_binding_limit(uint32_t bytes);

/* Cached host memory is not coherent: the host sees the device's writes only by invalidating. */
void spy_fake_incoherent_memory(void);

/* The clock has so many bits, and wraps just after the first time that is read. */
void spy_fake_timestamp_bits(uint32_t bits);

/* ---- A test that uses Vulkan itself: see application.h -------------------------------------- */

/* Returns the vkGetInstanceProcAddr to give to the library, which leads through the whole spy. */
PFN_vkGetInstanceProcAddr spy_library_entry(void);

/* Returns the one for the test's own calls, which get no faults and are not counted. */
PFN_vkGetInstanceProcAddr spy_application_entry(void);

/* How many devices that were created through it are live. */
long spy_application_devices(void);

/* ---- Validation ----------------------------------------------------------------------------- */

/* Skips the test unless the validation layer listens. Call it once a device is open, in a test
 * that would prove nothing without the layer. */
void spy_require_validation(void);

/* ---- Faults --------------------------------------------------------------------------------- */

/* A fault that is planned must happen. If it has not by the time that the test plans another, stops
 * failing or ends, the test fails. Only a test that has asked spy_has_failed is left to judge for
 * itself, as one does that fails each call in turn until there are no more. */

/* Makes the `nth` call from now (1 is the next) of `function` return `result` without reaching the
 * driver. NULL counts all calls that can fail. VK_ERROR_DEVICE_LOST loses the device for good,
 * and with NULL counts only the submissions and waits. */
void spy_fail(const char *function, unsigned nth, VkResult result);

/* Makes every call of `function` fail, until spy_stop_failing. */
void spy_keep_failing(const char *function, VkResult result);

/* The same for all calls that can fail, from the `nth` on. */
void spy_fail_from(unsigned nth, VkResult result);
void spy_stop_failing(void);

/* Whether the fault that was last planned has happened. */
bool spy_has_failed(void);

/* How many calls have counted towards it. */
unsigned spy_counted_calls(void);

/* Loses the device that was opened last. */
void spy_lose_device(void);

/* From now on timelines seem never to advance, and report no loss, as after a loss on NVIDIA. */
void spy_stall_timelines(void);

/* Calls `act` at the start of each vkCreateComputePipelines and vkCreateCuModuleNVX, on that
 * thread. NULL ends this. */
void spy_during_pipeline_creation(void (*act)(void));

/* ---- Live objects --------------------------------------------------------------------------- */

/* Counts the library's live objects of a type. VK_OBJECT_TYPE_UNKNOWN counts devices and all that
 * they own, but not instances. */
long spy_live(VkObjectType type);
uint64_t spy_live_bytes(void);

/* Returns the live bytes in a heap of the profile's faked memory. */
uint64_t spy_heap_use(uint32_t heap);

/* Returns the further bytes that the profile's driver wants for a buffer of whole pages. */
uint64_t spy_buffer_padding(void);

/* Makes vkAllocateMemory fail where the live bytes would pass `limit`. */
void spy_limit_memory(uint64_t limit);

/* ---- The gate: submissions succeed, but the driver gets them only when the test says so ----- */

typedef enum spy_gate_mode {
    SPY_GATE_OPEN,   /* lets all through, what was held too */
    SPY_GATE_CLOSED, /* holds all */
    SPY_GATE_AJAR,   /* keeps what it holds, and lets new work pass that need not follow it */
    SPY_GATE_LAZY    /* holds all, until a thread sleeps on it or on work that must follow it */
} spy_gate_mode;

void spy_gate(spy_gate_mode mode);
size_t spy_gate_held(void);

/* These return once so many submissions are held, or a thread sleeps on one. */
void spy_gate_await_held(size_t count);
void spy_gate_await_sleeper(void);

/* ---- The record ----------------------------------------------------------------------------- */

enum {
    SPY_MOST_ACCESSES = 8,
    SPY_MOST_QUEUES = 64
};

/* Bytes of a VkDeviceMemory, which is numbered because drivers reuse handles. */
typedef struct spy_access {
    uint64_t memory, begin, end;
    bool writes;
    bool mapped;
    bool grid;      /* read by an indirect dispatch, before its kernel starts */
    bool condition; /* the word that decides whether a dispatch runs */
} spy_access;

typedef enum spy_command_kind {
    SPY_DISPATCH,
    SPY_COPY,
    SPY_FILL,
    SPY_BARRIER
} spy_command_kind;

typedef struct spy_command {
    spy_command_kind kind;
    spy_access accesses[SPY_MOST_ACCESSES];
    size_t access_count;
    uint64_t replay; /* numbers the run of a secondary command buffer that it is in; else 0 */
    VkPipelineStageFlags from_stages, to_stages; /* of a barrier, like the next two */
    VkAccessFlags from_access, to_access;
} spy_command;

typedef struct spy_batch {
    spy_command *commands;
    size_t command_count;
    VkResult result;
    bool by_application;
    uint32_t queue; /* numbered in the order of first use */
    float priority; /* of that queue */
    uint32_t wait_count;
    uint64_t timeline, value; /* what it signals; timelines are numbered like memory */
    /* On each queue, the batches with a lower index than this were complete before this one began:
     * a chain of semaphore waits and of completions that the host saw says so. */
    size_t follows[SPY_MOST_QUEUES];
} spy_batch;

/* Call before the device is opened. */
void spy_record_start(void);

/* Drops the batches so far. The device must be idle. */
void spy_record_forget(void);

/* The batches in the order of submission, failed ones included. */
size_t spy_batch_count(void);
const spy_batch *spy_batch_at(size_t index);

size_t spy_count_in(const spy_batch *batch, spy_command_kind kind);

/* Counts over all batches that reached the driver. */
size_t spy_count(spy_command_kind kind);

/* How often this thread has asked the driver to wait, and how often only whether work is done. */
size_t spy_sleep_count(void);
size_t spy_poll_count(void);

#endif
