/* AddressSanitizer's shared runtime refuses to start behind another library, which might take the
 * functions of libc that it wants to wrap. pgshim takes none, so it tells the runtime not to look.
 * A program's own definition of this function wins, and pgshim-run covers that case. */
#include "core/base.h"

/* The runtime calls it before it can check anything. */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
PGS_EXPORT __attribute__((no_sanitize("address", "undefined"))) const char *
__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
