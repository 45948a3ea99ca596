/* Includes Debian 12's VkFFT, 1.2.26, in a way that compiles with Debian 12's glslang.
 *
 * VkFFT fills in glslang's limits by position, and glslang 12 has put new members among them. So
 * VkFFT is given a type that accepts its list, and whose address is that of glslang's defaults. */
#ifndef VKFFT_DEBIAN_H
#define VKFFT_DEBIAN_H

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <initializer_list>

struct default_limits {
    struct ignored {
        ignored(int)
        {
        }
        ignored(std::initializer_list<int>)
        {
        }
    };
    default_limits(std::initializer_list<ignored>)
    {
    }
    const glslang_resource_t *operator&() const
    {
        return glslang_default_resource();
    }
};

#define VKFFT_BACKEND 0 /* Vulkan */
#define glslang_resource_t default_limits
#include <vkFFT.h>
#undef glslang_resource_t

#endif
