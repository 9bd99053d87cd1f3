#ifndef PGS_TESTS_ALGOS_SHM_TABLE_H
#define PGS_TESTS_ALGOS_SHM_TABLE_H

/* Prints the counts of the call that the options describe, by each algorithm, with a star beside
 * the rules' choice. Returns main's exit status. */
int print_counts(void);

#endif
