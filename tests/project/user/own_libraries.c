/* Gives a program its own Vulkan instance, in use from before main until after it, and its own
 * cJSON, which Millrace must neither clash with nor call. */
#include <cjson/cJSON.h>
#include <millrace_vulkan.h>
#include <stdio.h>
#include <stdlib.h>

static VkInstance own_instance;

cJSON *cJSON_Parse(const char *value)
{
    (void)value;
    abort();
}

cJSON *cJSON_CreateObject(void)
{
    abort();
}

void cJSON_Delete(cJSON *item)
{
    (void)item;
    abort();
}

static void use_own_instance(void)
{
    uint32_t count = 0;
    if (vkEnumeratePhysicalDevices(own_instance, &count, NULL) == VK_SUCCESS && count > 0)
        puts("own instance kept");
    vkDestroyInstance(own_instance, NULL);
}

__attribute__((constructor)) static void open_own_instance(void)
{
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    if (vkCreateInstance(&info, NULL, &own_instance) != VK_SUCCESS)
        abort();
    uint32_t count = 0; /* loads the drivers, so that their exit handlers run after ours */
    if (vkEnumeratePhysicalDevices(own_instance, &count, NULL) != VK_SUCCESS ||
        atexit(use_own_instance) != 0)
        abort();
}
