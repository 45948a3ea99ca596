/* Under the leak checker, libraries stay loaded: what an unloaded driver kept in its variables
 * would count as lost, with no name to suppress it by. */
#include "tests/support/sanitizers.h"

#include <dlfcn.h>

#ifdef UNDER_ADDRESS_SANITIZER
__attribute__((visibility("default"))) int dlclose(void *library)
{
    (void)library;
    return 0;
}
#endif
