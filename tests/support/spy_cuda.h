/* Lets the spy fake VK_NVX_binary_import, and shows the CUDA launches that reach it. */
#ifndef TESTS_SUPPORT_SPY_CUDA_H
#define TESTS_SUPPORT_SPY_CUDA_H

#include "tests/support/spy.h"

/* PCI device IDs. */
enum {
    SPY_A100 = 0x20b0,
    SPY_H100 = 0x2330,
    SPY_UNKNOWN_GPU = 0xffff
};

enum {
    SPY_MULTIPROCESSORS = 132,
    SPY_MOST_CUDA_PARAMETERS = 96
};

/* The adapters seem to be NVIDIA's GPU of this ID, with cudaKernels and SPY_MULTIPROCESSORS. No
 * CUDA code runs, even on a real one. Call it before the library first touches Vulkan. */
void spy_fake_cuda(uint32_t device_id);

/* Leaves NVIDIA's GPUs as they are, and fakes cudaKernels on any other, with no architecture. */
void spy_supply_cuda(void);

/* Whether the device that was opened last has only the fake. */
bool spy_is_faking_cuda(void);

/* An entry whose parameters are some pointers and then one 32-bit value. */
typedef struct spy_stand_in {
    const char *entry;
    const char *pointers; /* for each, 'r' if the entry only reads through it, or else 'w' */
    uint64_t bytes;       /* that it touches through each */
    const char *glsl;     /* does the same, with the parameters as its push block */
} spy_stand_in;

/* The entry's launches become dispatches in the spy's record, and if faked they run the GLSL. */
void spy_set_stand_in(const spy_stand_in *stand_in);

/* All that this points to lasts until the test ends. */
typedef struct spy_cuda_launch {
    const char *code; /* as the driver got it, followed by a 0 */
    const char *entry;
    uint32_t grid[3], block[3], shared_size;
    size_t parameter_count;
    /* Copies of the parameters, whose sizes the spy reads from the PTX. A cubin's are left out. */
    const void *parameters[SPY_MOST_CUDA_PARAMETERS];
    size_t parameter_sizes[SPY_MOST_CUDA_PARAMETERS];
} spy_cuda_launch;

/* The faked launches, in the order in which they were recorded into command buffers. */
size_t spy_cuda_launch_count(void);
const spy_cuda_launch *spy_cuda_launch_at(size_t index);

#endif
