/* Shields a block of code from the program's locale, in which a number may have a decimal comma and
 * the lower case of "I" may not be "i". */
#ifndef RUNTIME_BASE_PLAIN_LOCALE_H
#define RUNTIME_BASE_PLAIN_LOCALE_H

#include "runtime/base/system/system.h"

static inline void plain_locale_end(void *const *before)
{
    system_restore_locale(*before);
}

/* Gives this thread the "C" locale for the rest of the enclosing block. */
#define PLAIN_LOCALE()                                                          \
    __attribute__((cleanup(plain_locale_end), unused)) void *const own_locale = \
        system_use_plain_locale()

#endif
