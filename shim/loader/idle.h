/* Says why pgshim does nothing in a job where it never starts, or finds no peers. */
#ifndef PGS_SHIM_LOADER_IDLE_H
#define PGS_SHIM_LOADER_IDLE_H

/* The program has called an MPI that this build cannot run on. Says so once in a job. */
void pgs_idle_beside_other_mpi(void);

/* pg_init has started MPI, and got a job of one rank. Says so if the launcher meant more. */
void pgs_idle_if_cut_off(void);

/* The program has called a function that only pgshim defines. Says so once in a process. */
void pgs_idle_without_mpi(const char *function);

/* This process has loaded a real MPI. If it then runs that without pgshim, its exit will say so. */
void pgs_idle_expect_start(void);

/* pgshim is starting, so the report or an error will speak for it. */
void pgs_idle_end(void);

#endif
