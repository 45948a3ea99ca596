/* Shields a block of code from the program's locale, in which a number may have a decimal comma and
 * the lower case of "I" may not be "i". */
#ifndef RUNTIME_BASE_PLAIN_LOCALE_H
#define RUNTIME_BASE_PLAIN_LOCALE_H

#include <locale.h>

static inline void plain_locale_end(const locale_t *before)
{
    freelocale(uselocale(*before));
}

/* Gives this thread the "C" locale for the rest of the enclosing block. That locale is a static
 * object of the C library, so nothing is allocated and nothing can fail. */
#define PLAIN_LOCALE()                                                     \
    __attribute__((cleanup(plain_locale_end))) const locale_t own_locale = \
        uselocale(newlocale(LC_ALL_MASK, "C", NULL))

#endif
