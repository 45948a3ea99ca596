/* Declares the binding of arguments that are not plain buffers: images, samplers and texel
 * buffers. */
#ifndef STREAMS_LAUNCHER_TEXEL_BINDING_H
#define STREAMS_LAUNCHER_TEXEL_BINDING_H

#include "streams/launcher/binding.h"

/* Checks an argument against a parameter that `has_texels`, and fills in its binding and its
 * descriptor. The command's resources are locked. A refusal's message is meant to follow "argument
 * 1". */
millrace_status texel_binding_make(binding_storage *storage, const command *c, size_t index,
                                   const parameter *p);

/* Makes the descriptor for a binding whose resource is locked. A graph's update calls this after
 * replacing the resource. */
millrace_status texel_binding_describe(const device *d, const parameter *p, const binding *bound,
                                       bool stored, gpu_descriptor *descriptor);

#endif
