/* Holds the lock that keeps calls on CUDA modules from overlapping those on devices. */
#include "runtime/vulkan/module_guard.h"

#include "runtime/base/status.h"

#include <uv.h>

static uv_once_t once = UV_ONCE_INIT;
static uv_rwlock_t lock;

static void make_lock(void)
{
    int error = uv_rwlock_init(&lock);
    INVARIANT(error == 0);
}

void module_guard_enter_shared(void)
{
    uv_once(&once, make_lock);
    uv_rwlock_rdlock(&lock);
}

void module_guard_leave_shared(void)
{
    uv_rwlock_rdunlock(&lock);
}

void module_guard_enter_exclusive(void)
{
    uv_once(&once, make_lock);
    uv_rwlock_wrlock(&lock);
}

void module_guard_leave_exclusive(void)
{
    uv_rwlock_wrunlock(&lock);
}
