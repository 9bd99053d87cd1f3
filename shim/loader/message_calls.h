/* A message that one rank sends through pgshim cannot be received around it, and the host does not
 * know pgshim's requests. So pgshim looks for code that would reach the host's calls directly. */
#ifndef PGS_SHIM_LOADER_MESSAGE_CALLS_H
#define PGS_SHIM_LOADER_MESSAGE_CALLS_H

#include "core/base.h"

/* Whether a loaded object sends, receives or completes under a name that pgshim does not see. */
bool pgs_message_calls_go_around(void);

#endif
