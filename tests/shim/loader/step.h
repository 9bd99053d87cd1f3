/* What each library that driver.c opens has to offer. */
#ifndef PGS_TESTS_SHIM_LOADER_STEP_H
#define PGS_TESTS_SHIM_LOADER_STEP_H

#include "core/base.h"

/* Does what `word` names, and tells whether the result is right. With a handle, it looks MPI's
 * functions up there. */
PGS_EXPORT bool step(const char *word, void *handle);

#endif
