/* pgshim-run --compare: runs a job with and without pgshim in turns, and prints the gain. */
#ifndef PGS_TOOLS_COMPARE_H
#define PGS_TOOLS_COMPARE_H

/* As env(1) has them. */
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

#define MOST_RUNS 1000

struct comparison {
    char **command; /* starts with the launcher */
    int runs;       /* of each kind */
    /* Replaces the process by the command, with `library` preloaded unless that is NULL. */
    void (*execute)(char **command, char *library);
    char *library;
};

/* Returns the exit status: that of the first run to fail. */
int compare(const struct comparison *comparison);

#endif
