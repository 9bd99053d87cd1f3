/* Moving messages: taking in what has come, and working off the channels' lines. */
#ifndef PGS_ALGOS_MESSAGES_PROGRESS_H
#define PGS_ALGOS_MESSAGES_PROGRESS_H

#include "algos/messages/prepare.h"

/* Takes the lock. Returns whether anything moved. */
bool pgs_messages_sweep(void);

/* Like a sweep, but it costs only a few loads when there is nothing to do. */
PGS_INLINE bool pgs_messages_poll(void)
{
    if (pgs_channels_peek() || pgs_channels_need_a_sweep())
        return pgs_messages_sweep();
    pgs_prepare_while_idle();
    return false;
}

/* Needs the lock. Writes what the lines hold, as far as the rings have room. It fetches nothing, so
 * that a program can start its own sends first. */
void pgs_messages_push(void);

/* Polls for as long as that is of use to the peers and no thread of the program does. */
void pgs_messages_help(void);

#endif
