/* How the spy's parts hook Vulkan functions. Each part is a layer, and a call goes down through
 * every layer that hooks it. A file defines SPY_LAYER before it uses HOOK. */
#ifndef TESTS_SUPPORT_SPY_HOOK_H
#define TESTS_SUPPORT_SPY_HOOK_H

#include "tests/support/spy.h"
#include "tests/support/test.h"

#include <pthread.h>
#include <stdlib.h>

/* From the driver up to the library. */
typedef enum spy_layer {
    SPY_LAYER_LOADER,
    SPY_LAYER_PROFILE,
    SPY_LAYER_QUEUES,
    SPY_LAYER_ADAPTERS,
    SPY_LAYER_GATE,
    SPY_LAYER_OBJECTS,
    SPY_LAYER_FAULTS,
    SPY_LAYER_RECORD,
    SPY_LAYER_TEST,        /* hooks that only one file of tests needs */
    SPY_LAYER_APPLICATION, /* only the application's calls pass this */
    SPY_LAYER_COUNT
} spy_layer;

void spy_register(spy_layer layer, const char *name, PFN_vkVoidFunction hook,
                  PFN_vkVoidFunction *next);

/* Starts the definition of a hook, in which NEXT(name) is the layer below. */
#define HOOK(type, name, ...)                                                      \
    static PFN_vkVoidFunction next_##name;                                         \
    static type hook_##name(__VA_ARGS__);                                          \
    __attribute__((constructor)) static void register_##name(void)                 \
    {                                                                              \
        PFN_##name checked = hook_##name;                                          \
        spy_register(SPY_LAYER, #name, (PFN_vkVoidFunction)checked, &next_##name); \
    }                                                                              \
    static type hook_##name(__VA_ARGS__)

#define NEXT(name) ((PFN_##name)next_##name)

/* These serve macros that define many hooks alike. */
#define PARAMETERS_1(A) A a
#define PARAMETERS_2(A, B) A a, B b
#define PARAMETERS_3(A, B, C) A a, B b, C c
#define PARAMETERS_4(A, B, C, D) A a, B b, C c, D d
#define PARAMETERS_5(A, B, C, D, E) A a, B b, C c, D d, E e
#define PARAMETERS_6(A, B, C, D, E, F) A a, B b, C c, D d, E e, F f
#define PARAMETERS_7(A, B, C, D, E, F, G) A a, B b, C c, D d, E e, F f, G g
#define PARAMETERS_8(A, B, C, D, E, F, G, H) A a, B b, C c, D d, E e, F f, G g, H h
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c
#define ARGUMENTS_4 a, b, c, d
#define ARGUMENTS_5 a, b, c, d, e
#define ARGUMENTS_6 a, b, c, d, e, f
#define ARGUMENTS_7 a, b, c, d, e, f, g
#define ARGUMENTS_8 a, b, c, d, e, f, g, h

typedef const VkAllocationCallbacks *spy_allocator;

/* Set while this thread is in one of the application's calls that spy_application.c lists. */
extern _Thread_local bool spy_in_application;

/* Whether a hook stands in for a function that the driver may lack. */
bool spy_supplies(const char *name);
bool spy_supplies_cuda(const char *name);

/* The callback of every messenger. */
VkBool32 spy_fail_on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                             VkDebugUtilsMessageTypeFlagsEXT types,
                             const VkDebugUtilsMessengerCallbackDataEXT *data, void *user);

/* Finds a struct in a pNext chain; NULL if there is none. */
void *spy_find_in_chain(const void *chain, VkStructureType type);

/* Answers by Vulkan's rule for lists: without `items` it gives the count. */
VkResult spy_give_list(const void *all, uint32_t total, size_t item_size, uint32_t *count,
                       void *items);

/* Returns a submission's timeline values, having checked that it has the one shape that the spy
 * understands: one command buffer, one signal, timelines only. */
const VkTimelineSemaphoreSubmitInfo *spy_timeline_values(uint32_t count,
                                                         const VkSubmitInfo *submit);

/* The loader's dispatch table, which a device shares with its queues and command buffers. */
static inline void *spy_dispatch_key(const void *handle)
{
    return *(void *const *)handle;
}

/* Starts the checks that spy_separate_families describes. */
void spy_check_ownership(void);

/* Returns the family of the pool that a command buffer is from. */
uint32_t spy_family_of(VkCommandBuffer commands);

/* Lets all held work through, and waits for the device. */
void spy_gate_drain(VkDevice device);

/* Returns a copy of the commands that were recorded in a command buffer. The caller frees it. */
spy_command *spy_copy_commands(VkCommandBuffer buffer, size_t *count);

/* Takes the commands that were recorded in a command buffer. The caller frees them. */
spy_command *spy_take_commands(VkCommandBuffer buffer, size_t *count);
spy_command *spy_add_command(VkCommandBuffer buffer, spy_command_kind kind);

/* What a buffer's range, an image or a descriptor covers, as a read. */
spy_access spy_bytes(VkBuffer buffer, uint64_t offset, uint64_t size);
spy_access spy_whole_image(VkImage image);
spy_access spy_descriptor_access(VkDescriptorType type, const void *descriptor);

bool spy_is_recording(void);

/* Returns the `size` bytes that the spy keeps about an object, zeroed at first. */
void *spy_notes(VkObjectType type, const void *handle, size_t size);

/* The same, but apart from the notes that other layers keep about the object. */
#define SPY_LAYER_NOTES(Type, TYPE, handle)                                                      \
    ((Type *)spy_notes(VK_OBJECT_TYPE_MAX_ENUM - 64 * SPY_LAYER - VK_OBJECT_TYPE_##TYPE, handle, \
                       sizeof(Type)))

/* Returns a number that was never returned before. */
uint64_t spy_new_number(void);

#endif
