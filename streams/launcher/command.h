/* Defines a command: one piece of stream work, as plain data. Every public call that queues work
 * describes it as commands, and hands those to the launcher.
 *
 * A command starts out naming its kernel and its arguments by their handles. The launcher finds the
 * kernel, and binding (binding.h) finds and checks the arguments. Prepared launches and graphs keep
 * commands in the bound form. */
#ifndef STREAMS_LAUNCHER_COMMAND_H
#define STREAMS_LAUNCHER_COMMAND_H

#include "streams/resources/kernel.h"
#include "streams/resources/resource.h"

/* The comment on each kind gives the member of the command's union that it uses, and its arguments.
 * A transfer's arguments state their access, and their sizes are neither 0 nor MILLRACE_WHOLE. */
typedef enum command_kind {
    COMMAND_LAUNCH,           /* `launch`; the kernel's arguments, then any that are only tracked */
    COMMAND_GRAPH_LAUNCH,     /* `graph`; already bound to all that the graph touches */
    COMMAND_COPY,             /* no member; the target buffer, then the source buffer */
    COMMAND_FILL,             /* `fill_word`; a range of whole words */
    COMMAND_UPLOAD,           /* `staged`; a range of a buffer */
    COMMAND_DOWNLOAD,         /* `staged`; a range of a buffer */
    COMMAND_UPLOAD_IMAGE,     /* `staged`; an image */
    COMMAND_DOWNLOAD_IMAGE,   /* `staged`; an image */
    COMMAND_COPY_TO_IMAGE,    /* `texels`; the image, then the buffer */
    COMMAND_COPY_FROM_IMAGE,  /* `texels`; the buffer, then the image */
    COMMAND_COPY_IMAGE,       /* `image_copy`; the target image, then the source image */
    COMMAND_INITIALIZE_IMAGE, /* no member; a new image, which this gives its layout */
    COMMAND_WAIT,             /* `earlier`, the batch that later work must follow; no arguments */
    COMMAND_CALLBACK,         /* `callback`; whatever the application says that its commands use */
    COMMAND_RELEASE,          /* `handover`; what goes to another API or to the application */
    COMMAND_ACQUIRE,          /* `handover`; what comes back */
    COMMAND_CHECK             /* no member; any arguments. It is only for launcher_check. */
} command_kind;

/* One argument, after it has been found and checked. */
typedef struct binding {
    resource *resource; /* NULL if the argument names no buffer and no image */
    uint64_t id;        /* the resource's handle */
    byte_access access; /* Its `on` is NULL if the command does not touch the resource. */
    bool held;          /* The resource is destroyed, and a graph's hold keeps it usable. */
    uint8_t format;     /* the millrace_format of a texel buffer */
    gpu_sampling sampling;
} binding;

typedef struct command {
    command_kind kind;
    /* This launch reads its grid from a buffer, which is bound after its arguments. */
    bool indirect;
    /* It runs only if a word is not zero. Binding sets this, and makes that word the last binding.
     */
    bool conditional;
    /* This download reads a graph's own buffer, so it can run after the rest of the graph. */
    bool trailing;
    bool stored; /* A graph or a prepared launch keeps it, bound, for later. */

    union {
        struct {
            millrace_kernel kernel;
            millrace_grid groups;
            const millrace_arg *grid; /* where an indirect launch finds its grid, until bound */
            const void *push;
            size_t push_size;
        } launch;
        struct {
            const gpu_commands *secondary;
            const millrace_counters_info *counters; /* what one run of the secondary counts as */
        } graph;
        uint32_t fill_word;
        /* A transfer of at most STAGING_CHUNK bytes, through the slot's staging memory. */
        struct {
            void *host;            /* An upload only reads this memory. */
            pitched_layout layout; /* in the host's memory; plain bytes are a single row */
            millrace_region box;   /* in the image, if there is one */
        } staged;
        struct {
            millrace_region box;   /* in the image */
            pitched_layout layout; /* in the buffer */
        } texels;
        struct {
            millrace_region to, from;
        } image_copy;
        ticket earlier;
        struct {
            gpu_callback records;
            char label[48]; /* short enough to keep a command, which each launch copies, small */
        } callback;
        struct {
            const gpu_handover *barriers;
            gpu_point awaited; /* by an acquire; all zero for no wait */
            /* The other side is the application, and the resources note which side has them. */
            bool with_application;
            ticket *batch; /* receives the batch that holds the handover, unless that has failed */
        } handover;
    };

    /* The kernel or the compiled graph. A bound command's owner has it pinned. For a new launch it
     * is NULL, and the launcher finds and pins it. */
    runnable *runs;

    /* The arguments as the caller names them. */
    const millrace_arg *args;
    size_t arg_count;
    /* The word of the section that it joins, until that is bound. The rest may be bound already. */
    const millrace_arg *condition;

    /* What binding makes of them. */
    const device *bound_on; /* NULL until the command is bound */
    const binding *bindings;
    const gpu_descriptor *descriptors;
    size_t binding_count;
} command;

static inline bool command_is_upload(const command *c)
{
    return c->kind == COMMAND_UPLOAD || c->kind == COMMAND_UPLOAD_IMAGE;
}

static inline bool command_is_download(const command *c)
{
    return c->kind == COMMAND_DOWNLOAD || c->kind == COMMAND_DOWNLOAD_IMAGE;
}

static inline bool command_is_staged(const command *c)
{
    return command_is_upload(c) || command_is_download(c);
}

static inline bool command_is_staged_image(const command *c)
{
    return c->kind == COMMAND_UPLOAD_IMAGE || c->kind == COMMAND_DOWNLOAD_IMAGE;
}

/* The transfers stand together in command_kind. */
static inline bool command_is_transfer(const command *c)
{
    return c->kind >= COMMAND_COPY && c->kind <= COMMAND_COPY_IMAGE;
}

static inline bool command_is_handover(const command *c)
{
    return c->kind == COMMAND_RELEASE || c->kind == COMMAND_ACQUIRE;
}

/* Returns whether the command may use memory that it does not declare. No other command may pass
 * it, and the back end puts a barrier on either side of it. */
static inline bool command_is_isolated(const command *c)
{
    return c->kind == COMMAND_CALLBACK && !c->callback.records.may_overlap;
}

/* Returns whether the command only orders other work, and computes or moves nothing itself. */
static inline bool command_only_orders(const command *c)
{
    return c->kind == COMMAND_WAIT || command_is_handover(c);
}

/* Returns whether the command is a launch of no workgroups, which is checked and then dropped. */
static inline bool command_is_empty(const command *c)
{
    return c->kind == COMMAND_LAUNCH &&
           (c->launch.groups.x == 0 || c->launch.groups.y == 0 || c->launch.groups.z == 0);
}

/* Returns how many of a bound command's bindings are its arguments. */
static inline size_t command_argument_count(const command *c)
{
    return c->binding_count - c->indirect - c->conditional;
}

/* Returns where a bound indirect launch finds its grid. */
static inline gpu_descriptor command_grid(const command *c)
{
    return c->descriptors[command_argument_count(c)];
}

/* Returns the workgroups of a launch, for estimating its time. A graph launch counts as one. */
static inline float command_groups(const command *c)
{
    if (c->kind != COMMAND_LAUNCH)
        return 1;
    return (float)c->launch.groups.x * (float)c->launch.groups.y * (float)c->launch.groups.z;
}

/* Returns the program of a launch whose kernel has been found. */
static inline const program *command_program(const command *c)
{
    return &((const kernel *)c->runs)->program;
}

/* Returns the kernel's parameter that an argument is bound to, or NULL if there is none. */
static inline const parameter *command_parameter(const command *c, size_t index)
{
    const program *p = c->kind == COMMAND_LAUNCH ? command_program(c) : NULL;
    return p && index < p->parameter_count ? &p->parameters[index] : NULL;
}

#endif
