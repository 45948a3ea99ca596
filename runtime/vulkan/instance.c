/* Finding the loader and turning validation on. A missing layer never costs the user the device. */
#include "runtime/vulkan/instance.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const validation_layer = "VK_LAYER_KHRONOS_validation";

static VKAPI_ATTR VkBool32 VKAPI_CALL print_message(
    VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT types,
    const VkDebugUtilsMessengerCallbackDataEXT *data, void *context)
{
    (void)severity, (void)types, (void)context;
    /* The loader files some of its own remarks under validation. */
    if (!data->pMessageIdName || strcmp(data->pMessageIdName, "Loader Message") != 0)
        fprintf(stderr, "millrace: validation: %s\n", data->pMessage);
    return VK_FALSE;
}

static const VkDebugUtilsMessengerCreateInfoEXT messenger_info = {
    .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                   VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
    .pfnUserCallback = print_message,
};

static millrace_status load_loader(uint32_t *version)
{
    if (volkInitialize() != VK_SUCCESS)
        return FAIL(MILLRACE_ERROR_NO_DEVICE,
                    "there is no Vulkan loader (libvulkan.so.1); install it and a driver (Debian: "
                    "libvulkan1 and mesa-vulkan-drivers, or your GPU's driver)");
    uint32_t offered = VK_API_VERSION_1_0;
    if (vkEnumerateInstanceVersion)
        TRY(vulkan_check_listing(vkEnumerateInstanceVersion(&offered), "read Vulkan's version"));
    if (offered < VK_API_VERSION_1_2)
        return FAIL(MILLRACE_ERROR_NO_DEVICE,
                    "the Vulkan loader has version 1.%u; install 1.2 or later (Debian: libvulkan1)",
                    VK_API_VERSION_MINOR(offered));
    *version = offered < VK_API_VERSION_1_3 ? VK_API_VERSION_1_2 : VK_API_VERSION_1_3;
    return MILLRACE_OK;
}

static millrace_status find_validation_layer(uint32_t *version)
{
    const char *action = "list Vulkan's layers";
    uint32_t count = 0;
    TRY(vulkan_check_listing(vkEnumerateInstanceLayerProperties(&count, NULL), action));
    VkLayerProperties *layers = calloc(count + 1, sizeof *layers);
    if (!layers)
        return FAIL_HOST_MEMORY("the list of layers");
    millrace_status status =
        vulkan_check_listing(vkEnumerateInstanceLayerProperties(&count, layers), action);
    for (uint32_t i = 0; status == MILLRACE_OK && i < count && !*version; i++) {
        if (strcmp(layers[i].layerName, validation_layer) == 0)
            *version = layers[i].specVersion;
    }
    free(layers);
    return status;
}

static millrace_status find_portability(bool *found)
{
    const char *action = "list the Vulkan loader's extensions";
    uint32_t count = 0;
    TRY(vulkan_check_listing(vkEnumerateInstanceExtensionProperties(NULL, &count, NULL), action));
    VkExtensionProperties *offered = calloc(count + 1, sizeof *offered);
    if (!offered)
        return FAIL_HOST_MEMORY("the loader's extensions");
    millrace_status status =
        vulkan_check_listing(vkEnumerateInstanceExtensionProperties(NULL, &count, offered), action);
    *found = status == MILLRACE_OK &&
             vulkan_has_extension(offered, count, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    free(offered);
    return status;
}

static VkResult create_instance(vulkan_instance *instance, bool portability)
{
    const char *extensions[3];
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo =
            &(VkApplicationInfo){
                .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                .pEngineName = "Millrace",
                .engineVersion = VK_MAKE_API_VERSION(
                    0, MILLRACE_VERSION_MAJOR, MILLRACE_VERSION_MINOR, MILLRACE_VERSION_PATCH),
                .apiVersion = instance->version,
            },
        .ppEnabledExtensionNames = extensions,
    };
    if (portability) {
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
        extensions[info.enabledExtensionCount++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    }
    VkValidationFeatureEnableEXT synchronization =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT checks = {
        .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
        .pNext = &messenger_info,
        .enabledValidationFeatureCount = 1,
        .pEnabledValidationFeatures = &synchronization,
    };
    if (instance->layer_version) {
        info.pNext = &checks;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &validation_layer;
        extensions[info.enabledExtensionCount++] = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
        extensions[info.enabledExtensionCount++] = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
    }
    return vkCreateInstance(&info, NULL, &instance->native);
}

static void report_missing_layer(void)
{
    static bool reported; /* the adapter list's lock guards it */
    if (!reported)
        fprintf(stderr,
                "millrace: MILLRACE_VALIDATE is set, but %s is not installed (Debian: "
                "vulkan-validationlayers); going on without it\n",
                validation_layer);
    reported = true;
}

millrace_status instance_open(vulkan_instance *instance)
{
    const char *setting = getenv("MILLRACE_VALIDATE");
    bool validate = setting && *setting && strcmp(setting, "0") != 0;
    bool portability = false;
    *instance = (vulkan_instance){0};
    TRY(load_loader(&instance->version));
    TRY(find_portability(&portability));
    if (validate)
        TRY(find_validation_layer(&instance->layer_version));

    VkResult result = create_instance(instance, portability);
    if (result == VK_ERROR_LAYER_NOT_PRESENT && instance->layer_version) {
        instance->layer_version = 0; /* its manifest is there, but its library does not load */
        result = create_instance(instance, portability);
    }
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return FAIL_NO_DRIVER();
    TRY(vulkan_check_as(result, "start Vulkan", MILLRACE_ERROR_NO_DEVICE));
    volkLoadInstanceOnly(instance->native);

    if (instance->layer_version) {
        VkDebugUtilsMessengerEXT messenger;
        result =
            vkCreateDebugUtilsMessengerEXT(instance->native, &messenger_info, NULL, &messenger);
        if (result == VK_SUCCESS)
            instance->messenger = messenger;
        else
            instance_close(instance);
    } else if (validate) {
        report_missing_layer();
    }
    return vulkan_check(result, "listen to the validation layer");
}

void instance_close(vulkan_instance *instance)
{
    if (instance->messenger)
        vkDestroyDebugUtilsMessengerEXT(instance->native, instance->messenger, NULL);
    vkDestroyInstance(instance->native, NULL);
    *instance = (vulkan_instance){0};
}
