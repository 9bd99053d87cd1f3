/* Reduces a pipeline's pieces where they cut through operands. The parts of such an operand are
 * carried over, in private memory, until its last has come. So the rounds need not know the size
 * of an operand. */
#ifndef PGS_ALGOS_SHM_CARRY_H
#define PGS_ALGOS_SHM_CARRY_H

#include "algos/kernels/operands.h"
#include "core/shm/board.h"

/* pgs_reduce into the receive buffer, for each range of it in turn. Sets task->error if it fails.
 */
void pgs_reduce_carrying(struct pgs_task *task, struct pgs_operands piece);

#endif
