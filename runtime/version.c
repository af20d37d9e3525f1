#include <clika/clika.h>

const char *clika_version(void)
{
    return CLIKA_VERSION;
}
