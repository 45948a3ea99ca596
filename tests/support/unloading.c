/* Under the leak checker, libraries stay loaded: what an unloaded driver kept in its variables
 * would count as lost, with no name to suppress it by. */
#include <dlfcn.h>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
__attribute__((visibility("default"))) int dlclose(void *library)
{
    (void)library;
    return 0;
}
#endif
#endif
