/* An MPI installs signal handlers as it loads and starts. A program that saves a checkpoint on
 * SIGUSR1 or SIGHUP, and may not know that it uses an MPI, must not lose its own to them. */
#include "python/native/native.h"

void signals_save(struct signals *saved)
{
    *saved = (struct signals){0};
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        sigaction(number, NULL, &saved->actions[number]);
}

/* UCX takes SIGHUP as a request to log, so a rank would outlive its terminal. */
void signals_restore(const struct signals *saved)
{
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        if (saved->actions[number].sa_handler != SIG_DFL || number == SIGHUP)
            sigaction(number, &saved->actions[number], NULL);
}
