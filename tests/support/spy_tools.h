/* The spy's part for debugging aids. Fake things before the library first touches Vulkan. */
#ifndef TESTS_SUPPORT_SPY_TOOLS_H
#define TESTS_SUPPORT_SPY_TOOLS_H

#include "tests/support/spy.h"

/* Adapters report one tool with these purposes. */
void spy_fake_tool(VkToolPurposeFlags purposes);

/* Adapters report a validation layer of version 1.3.`version`, but only by the extension's call, as
 * Debian 12's layer does. */
void spy_fake_foreign_layer(unsigned version);

/* The first object names, as "<name>", and command labels, as "[label]", in the order of the calls.
 */
const char *spy_labels(void);

/* Adapters offer VK_EXT_device_fault. Its answer is "page fault": a write at 0x7654321, known to
 * 0x1000 bytes, and the vendor's "unit 3" with code 0x1f and data 0xabc. */
void spy_fake_device_fault(void);

#endif
