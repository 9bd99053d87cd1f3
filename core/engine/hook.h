/* A hook in the host's progress loop. It keeps pgshim's messages moving. While, and only while,
 * this thread is in a blocking call, it also yields, sleeps and watches the clock. */
#ifndef PGS_CORE_ENGINE_HOOK_H
#define PGS_CORE_ENGINE_HOOK_H

#include "core/engine/backoff.h"

struct pgs_blocked_wait {
    unsigned turns;
    struct pgs_backoff backoff;
};

/* An error handler may throw or jump out of a bracket, whose memory is then the program's again. So
 * the hook writes only to the thread's own storage, and trusts only a bracket that is sealed. */
struct pgs_blocked {
    /* Optional. Called again and again from inside the host, so it must not call MPI. */
    void (*watch)(struct pgs_blocked *blocked, int64_t now);
    uintptr_t seal;
    bool counted;
    struct pgs_blocked *outer;
    struct pgs_blocked_wait outer_wait;
};

/* The innermost bracket that this thread is in, or NULL. */
extern PGS_THREAD_LOCAL struct pgs_blocked *pgs_blocked_now;

/* Bracket a blocking call of the host, with `blocked` zeroed but for `watch`. Brackets nest. */
void pgs_blocked_enter(struct pgs_blocked *blocked);
void pgs_blocked_leave(struct pgs_blocked *blocked);

/* The value of a blocking call of the host, made politely: PGS_POLITELY(PMPI(Barrier)(comm)). */
#define PGS_POLITELY(call)                 \
    __extension__({                        \
        struct pgs_blocked blocked_ = {0}; \
        pgs_blocked_enter(&blocked_);      \
        int code_ = (call);                \
        pgs_blocked_leave(&blocked_);      \
        code_;                             \
    })

/* The hook itself, for one turn of the host's loop. `busy` tells that the turn did something. */
void pgs_hook_turn(bool busy);

/* Put the hook into the host's loop and take it out. Both are local and may be repeated. */
void pgs_hook_install(void);
void pgs_hook_remove(void);

/* Turn the host's progress engine once; and until it has likely taken in what has arrived. */
void pgs_host_progress(void);
void pgs_host_catch_up(void);

/* Counts calls that need no turn of the host for themselves, while its peers may. */
struct pgs_pace {
    int left, calls; /* until the next turn, and from the last to the next */
    int urgent;      /* calls that must each catch up with the host */
    int64_t last_turn;
};

PGS_INLINE bool pgs_pace_is_due(struct pgs_pace *pace)
{
    return PGS_UNLIKELY(--pace->left <= 0);
}

/* Turns the host. Up to `most` calls share the next turn if they have come less than `gap` apart.
 * With more work between them, each gets its own. */
void pgs_host_keep_pace(struct pgs_pace *pace, int64_t gap, int most);

/* Of collectives and completions, in which a rank that always comes last never waits. */
extern PGS_THREAD_LOCAL struct pgs_pace pgs_pace_of_calls;

PGS_INLINE void pgs_host_keep_pace_of_calls(void)
{
    pgs_host_keep_pace(&pgs_pace_of_calls, 50 * PGS_MICROSECOND, 256);
}

/* For work of the host that goes on in the background, and that the next calls would have ended if
 * the host had run them. */
void pgs_host_hurry(void);

/* Must precede the host's MPI_Finalize: MPICH 5 waits there for the hook to say that it is done,
 * before the attribute callback that would remove it. */
void pgs_hook_before_finalize(void);

/* Whether the host survives a test of a request from this thread now, even from inside the hook. */
bool pgs_hook_allows_tests(void);

/* How the hook gets called ("MPIX_Async_start", ...), or NULL if this host offers no way in. */
const char *pgs_hook_kind(void);

#endif
