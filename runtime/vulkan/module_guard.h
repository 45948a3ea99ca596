/* Keeps the loading and unloading of CUDA modules apart from the creation and destruction of
 * devices, throughout the process.
 *
 * NVIDIA's driver 580 takes a lock of its Vulkan part and one of libcuda in opposite orders in
 * vkCreateDevice and vkDestroyCuModuleNVX, so those deadlock if they overlap. A program with one
 * thread is at risk too, because the maintenance thread frees kernels. Loading a module and
 * destroying a device also use both parts of the driver, so they are guarded as well. */
#ifndef RUNTIME_VULKAN_MODULE_GUARD_H
#define RUNTIME_VULKAN_MODULE_GUARD_H

/* These enclose calls on modules and their functions. Any number of threads may make those at once.
 */
void module_guard_enter_shared(void);
void module_guard_leave_shared(void);

/* These enclose vkCreateDevice or vkDestroyDevice. */
void module_guard_enter_exclusive(void);
void module_guard_leave_exclusive(void);

#endif
