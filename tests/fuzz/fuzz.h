/* What libFuzzer calls. A target aborts when something that must always hold does not. */
#ifndef PGS_TESTS_FUZZ_FUZZ_H
#define PGS_TESTS_FUZZ_FUZZ_H

#include <stdlib.h>

#include "core/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *what)
{
    if (holds)
        return;
    pgs_say("this must hold, but does not: %s", what);
    abort();
}

#endif
