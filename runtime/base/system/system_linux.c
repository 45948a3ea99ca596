/* Implements the part of system.h that is particular to Linux with glibc. */
#include "runtime/base/system/system.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <unistd.h>

const system_conventions this_system = {
    .path_separators = "/",
    .cache_variable = "HOME",
    .cache_subfolder = "/.cache",
    .vulkan_loaders = (const char *const[]){"libvulkan.so.1", "libvulkan.so", NULL},
    .vulkan_advice = "Debian: libvulkan1 and mesa-vulkan-drivers, or your GPU's driver",
    .renderdoc_library = "librenderdoc.so",
};

void system_name_thread(uv_thread_t thread, const char *name)
{
    pthread_setname_np(thread, name);
}

bool system_is_privileged(void)
{
    return getauxval(AT_SECURE);
}

void system_trim_heap(void)
{
    malloc_trim(0);
}

/* ---- The end of a thread, and of the process ------------------------------------------------ */

/* These are glibc's interface for the destructors of C++. A handler that is registered with an
 * `owner` can be run and removed early, by run_exit_handlers_of. */
extern int at_thread_exit(void (*run)(void *), void *argument,
                          void *in_library) __asm__("__cxa_thread_atexit_impl")
    __attribute__((weak));
extern int at_exit_for(void (*run)(void *), void *argument, void *owner) __asm__("__cxa_atexit");
extern void run_exit_handlers_of(void *owner) __asm__("__cxa_finalize");

static pthread_key_t thread_key;
static bool has_thread_key;
static _Atomic(void (*)(void *)) thread_end_handler;
static _Atomic(void (*)(void)) first_exit_handler;
static _Thread_local bool has_first_handler, has_ended;

/* The handler ignores the argument, as those of atexit do. It has no owner, so that it runs in exit
 * and never when a library is unloaded. */
bool system_at_exit(void (*run)(void))
{
    return at_exit_for((void (*)(void *))run, NULL, NULL) == 0;
}

static void call_first_handler(void *unused)
{
    (void)unused;
    if (!has_ended)
        atomic_load (&first_exit_handler)();
}

/* Exit handlers run newest first, and `exit` runs the calling thread's destructors before any of
 * them. So this destructor makes our handler the newest. It also runs if its thread merely ends. */
static void register_first_handler(void *owner)
{
    (void)at_exit_for(call_first_handler, NULL, owner);
}

void system_first_at_exit(void (*run)(void))
{
    atomic_store(&first_exit_handler, run);
    if (at_thread_exit && !has_ended)
        has_first_handler =
            at_thread_exit(register_first_handler, system_thread_memory(), &thread_key) == 0;
}

/* This destructor runs only when its thread merely ends, after register_first_handler. */
static void end_thread(void *memory)
{
    has_ended = true;
    atomic_load (&thread_end_handler)(memory);
    if (has_first_handler)
        run_exit_handlers_of(memory);
}

static void create_thread_key(void)
{
    has_thread_key = pthread_key_create(&thread_key, end_thread) == 0;
}

bool system_at_thread_end(void (*run)(void *memory))
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, create_thread_key);
    atomic_store(&thread_end_handler, run);
    return has_thread_key && pthread_setspecific(thread_key, system_thread_memory()) == 0;
}

/* ---- Loaded binaries ------------------------------------------------------------------------ */

static bool holds_this_code(const struct dl_phdr_info *binary)
{
    for (size_t i = 0; i < binary->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &binary->dlpi_phdr[i];
        uintptr_t start = binary->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)&this_system - start < segment->p_memsz)
            return true;
    }
    return false;
}

/* Passes on the build ID among a segment's ELF notes. Returns false if they hold none. */
static bool find_build_id(const binary_walk *walk, const char *notes, size_t size, size_t alignment)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        size_t value = (at + sizeof note + note.n_namesz + alignment - 1) & -alignment;
        if (value + note.n_descsz > size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            walk->take_build_id(notes + value, note.n_descsz);
            return true;
        }
        at = (value + note.n_descsz + alignment - 1) & -alignment;
    }
    return false;
}

/* Returns 1, which ends the walk of dl_iterate_phdr, if a wanted binary cannot be identified. */
static int identify_binary(struct dl_phdr_info *binary, size_t size, void *context)
{
    (void)size;
    const binary_walk *walk = context;
    if (!holds_this_code(binary) && !walk->is_wanted(binary->dlpi_name))
        return 0;
    for (size_t i = 0; i < binary->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &binary->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE &&
            find_build_id(walk, (const char *)(binary->dlpi_addr + segment->p_vaddr),
                          segment->p_memsz, segment->p_align == 8 ? 8 : 4))
            return 0;
    }
    return !walk->take_file(binary->dlpi_name[0] ? binary->dlpi_name : "/proc/self/exe");
}

bool system_identify_binaries(const binary_walk *walk)
{
    return dl_iterate_phdr(identify_binary, (void *)walk) == 0;
}

/* ---- A doorbell is an eventfd --------------------------------------------------------------- */

int doorbell_open(doorbell *bell)
{
    bell->readable = bell->writable = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return bell->readable < 0 ? uv_translate_sys_error(errno) : 0;
}

void doorbell_ring(const doorbell *bell)
{
    eventfd_write((int)bell->writable, 1);
}

void doorbell_clear(const doorbell *bell)
{
    eventfd_read((int)bell->readable, &(eventfd_t){0});
}

void doorbell_close(const doorbell *bell)
{
    close((int)bell->readable);
}
