/* A profile is a table of what a faked device reports. The spy answers the library's queries from
 * it, and fails a test that goes past it, which the validation layer cannot do because that layer
 * sees the real device. The real device does the work, so a profile only ever takes away from it.
 */
#ifndef TESTS_SUPPORT_SPY_PROFILE_H
#define TESTS_SUPPORT_SPY_PROFILE_H

#include "tests/support/spy.h"

typedef enum spy_rule {
    SPY_END, /* ends a list of values */
    SPY_AT_MOST,
    SPY_AT_LEAST,
    SPY_ONLY_BITS,
    SPY_EXACTLY
} spy_rule;

/* A rule for one member, of 32 or 64 bits, of a struct of properties or features. */
typedef struct spy_value {
    spy_rule rule;
    VkStructureType in;
    size_t offset, size;
    uint64_t value;
    const char *name;
} spy_value;

/* NOLINTBEGIN(bugprone-macro-parentheses): a member's path cannot stand in parentheses. */
#define SPY_VALUE(Struct, TYPE, member, rule, value)                           \
    {                                                                          \
        SPY_##rule, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE,                  \
            offsetof(VkPhysicalDevice##Struct, member),                        \
            sizeof((VkPhysicalDevice##Struct *)NULL)->member, (value), #member \
    }
#define SPY_PROPERTY(member, value) \
    SPY_VALUE(Properties2, PROPERTIES_2, properties.member, EXACTLY, value)
#define SPY_LIMIT(member, rule, value) \
    SPY_VALUE(Properties2, PROPERTIES_2, properties.limits.member, rule, value)
/* NOLINTEND(bugprone-macro-parentheses) */
#define SPY_SUBGROUPS(member, rule, value) \
    SPY_VALUE(SubgroupSizeControlProperties, SUBGROUP_SIZE_CONTROL_PROPERTIES, member, rule, value)
#define SPY_FLOATS(member, rule, value) \
    SPY_VALUE(FloatControlsProperties, FLOAT_CONTROLS_PROPERTIES, member, rule, value)

/* Each memory type stands for a real one that can do as much. One that is visible to the host but
 * not coherent is mapped as a copy, which only invalidating brings up to date. */
typedef struct spy_memory {
    VkPhysicalDeviceMemoryProperties layout;
    uint32_t buffer_types, image_types;
    uint32_t page_padding; /* further bytes that a buffer needs if it ends on a page of 4 KiB */
} spy_memory;

/* A member that is zero leaves the real device as it is. */
typedef struct spy_profile {
    const char *name;
    const spy_value *values;
    const char *extensions; /* those that it may have, between spaces, less "VK_" */
    const spy_memory *memory;
    uint32_t queue_count;
    bool portability; /* as in spy_adapter */
} spy_profile;

/* The profile in force. It changes only before the library first touches Vulkan. */
extern spy_profile spy_faked;

/* Adds a list of values to the profile in force. */
void spy_fake_values(const spy_value *values);

/* What the library was told of a device. A struct that it did not ask for is zero. */
typedef struct spy_reported {
    uint32_t vendor_difference; /* the bits in which its vendor's ID is not the real one */
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceVulkan11Properties version11;
    VkPhysicalDeviceSubgroupSizeControlProperties subgroups;
    VkPhysicalDevicePushDescriptorPropertiesKHR push;
    VkPhysicalDeviceMaintenance4Properties maintenance4;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host;
} spy_reported;

/* Takes a device or one of its command buffers. Returns NULL if no value is faked. */
const spy_reported *spy_reported_by(const void *handle);

/* As spy_notes, but apart from the notes that other layers keep about the same object. */
#define SPY_PROFILE_NOTES(Type, TYPE, handle) \
    ((Type *)spy_notes(VK_OBJECT_TYPE_MAX_ENUM - VK_OBJECT_TYPE_##TYPE, handle, sizeof(Type)))

/* Fails the test unless the library has kept to the profile. `what` completes "the library has". */
#define SPY_DEMAND(condition, ...) \
    ((condition) ? (void)0         \
                 : (void)ck_abort_msg("against the profile, the library has " __VA_ARGS__))

#endif
