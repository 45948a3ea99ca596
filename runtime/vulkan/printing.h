/* What kernels print with debugPrintfEXT, which the validation layer carries to the host. */
#ifndef RUNTIME_VULKAN_PRINTING_H
#define RUNTIME_VULKAN_PRINTING_H

#include "runtime/vulkan/api.h"

/* Replaces `words`, a whole module from malloc, by one whose output will carry `label`. */
millrace_status printing_label_module(const char *label, uint32_t **words, size_t *word_count);

/* Passes on a message of the layer's if a kernel printed it. */
void printing_deliver(const char *message);

#endif
