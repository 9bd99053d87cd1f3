/* What a process can tell of itself, and of another on its machine. */
#ifndef PGS_CORE_MACHINE_PROCESS_H
#define PGS_CORE_MACHINE_PROCESS_H

#include "core/base.h"

/* Two processes that get the same number here mean the same by a pid. */
uint64_t pgs_pid_namespace(void);

/* It may change errno. */
bool pgs_process_has_died(int pid);

bool pgs_process_has_one_thread(void);

#endif
