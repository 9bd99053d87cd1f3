#include "core/report/names.h"

#include <stdlib.h>
#include <string.h>

#include "core/base.h"

const char *pgs_names_keep(struct pgs_names *names, const char *name)
{
    size_t hash = 0;
    for (const char *c = name; *c; c++)
        hash = hash * 31 + (unsigned char)*c;
    for (size_t tries = 0; *name && tries < PGS_COUNT_OF(names->places); tries++) {
        char *_Atomic *place = &names->places[(hash + tries) % PGS_COUNT_OF(names->places)];
        char *kept = *place;
        if (!kept) {
            char *copy = names->count < PGS_MOST_NAMES ? strdup(name) : NULL;
            if (!copy || atomic_compare_exchange_strong(place, &kept, copy)) {
                names->count += copy != NULL;
                return copy;
            }
            free(copy);
        }
        if (strcmp(kept, name) == 0)
            return kept;
    }
    return NULL;
}
