/* Asks NVML, which comes with the driver, about NVLink: distributions build hwloc without it. */
#ifndef PGS_GPU_NVML_H
#define PGS_GPU_NVML_H

#include <stdbool.h>

/* NULL if NVML is missing or does not start. */
struct pgs_nvml *pgs_nvml_open(void);
void pgs_nvml_close(struct pgs_nvml *nvml);

/* Whether NVLink joins the GPUs at two PCI addresses, directly or through a switch. */
bool pgs_nvml_joined(const struct pgs_nvml *nvml, const char *a, const char *b);

#endif
