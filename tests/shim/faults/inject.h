/* Makes pgshim's own requests for memory and descriptors fail, and no one else's. The program
 * defines those functions of libc itself, and looks at who calls them. */
#ifndef PGS_TESTS_SHIM_FAULTS_INJECT_H
#define PGS_TESTS_SHIM_FAULTS_INJECT_H

#include <stdatomic.h>
#include <stdbool.h>

/* Fails the request after `skipped` others; with `fatal`, sends this process SIGKILL instead. */
void inject_arm(int skipped, bool fatal);

/* Returns the function that failed, or NULL if there were too few requests. */
const char *inject_disarm(void);

/* From now on pgshim may not touch another process's memory through the kernel. */
void inject_forbid_copies(void);

/* How often it has tried to. */
extern atomic_int inject_copies;

#endif
