/* What went wrong, in a form that each door can turn into its own kind of error. */
#ifndef PGS_CORE_ERROR_H
#define PGS_CORE_ERROR_H

#include "core/base.h"

enum pgs_code {
    PGS_OK,
    PGS_ERR_INVALID, /* an argument or a setting */
    PGS_ERR_NO_MEMORY,
    PGS_ERR_TRUNCATED, /* a peer sent more than this rank has room for */
    PGS_ERR_MISMATCH,  /* the ranks disagree on the collective, its size, its root or its op */
    PGS_ERR_TIMEOUT,
    PGS_ERR_CANCELLED,
    PGS_ERR_TEAM_FAILED, /* an earlier collective failed */
    PGS_ERR_PEER,        /* a peer died or gave up */
    PGS_ERR_HOST,        /* the host failed; see host_code */
    PGS_ERR_DEVICE,      /* CUDA or NCCL failed */
    PGS_ERR_SYSTEM
};

#define PGS_ERROR_TEXT 480

struct pgs_error {
    enum pgs_code code; /* the other members are set only when this is not PGS_OK */
    int host_code;
    bool raised; /* the host has already called the error handler */
    char text[PGS_ERROR_TEXT];
};

/* Records a failure. Returns false, so that `return pgs_fail(...)` ends a function. */
PGS_COLD PGS_PRINTF(3, 4) bool pgs_fail(struct pgs_error *error, enum pgs_code code,
                                        const char *format, ...);

/* Writes all of the text, or fails and sets errno. It raises neither SIGPIPE nor SIGXFSZ, which
 * would end the program. */
bool pgs_write(int fd, const char *text, size_t bytes);

/* Writes "pgshim: ...\n" to stderr in one piece. */
PGS_COLD PGS_PRINTF(1, 2) void pgs_say(const char *format, ...);

/* A list of ranks for a message. Zero it, add ranks in rising order, then ask for the text. */
struct pgs_rank_list {
    int count; /* of all that were added; only the first few are kept */
    int first[16];
    char text[224];
};

static inline int pgs_rank_list_kept(const struct pgs_rank_list *list)
{
    return (int)pgs_min((size_t)list->count, PGS_COUNT_OF(list->first));
}

void pgs_rank_list_add(struct pgs_rank_list *list, int rank);
void pgs_rank_list_merge(struct pgs_rank_list *list, const struct pgs_rank_list *more);

/* "rank 2", "ranks 2, 5", "ranks 2, 5, ... and 40 more", or "other ranks" when empty. */
const char *pgs_rank_list_text(struct pgs_rank_list *list);

#endif
