/* A machine's GPUs, and what joins each pair of them. Needs neither CUDA nor MPI. */
#ifndef PGS_GPU_LINKS_H
#define PGS_GPU_LINKS_H

#include <hwloc.h>

#include "core/error.h"

/* From near to far. */
enum pgs_link {
    PGS_LINK_SAME_GPU,
    PGS_LINK_NVLINK,
    PGS_LINK_PCIE_SWITCH,
    PGS_LINK_SAME_PACKAGE,
    PGS_LINK_ACROSS_PACKAGES,
    PGS_LINK_ACROSS_NODES,
    PGS_LINKS
};

/* "same GPU", "NVLink", ... */
const char *pgs_link_name(enum pgs_link link);

/* A PCI address as one number. */
typedef int64_t pgs_pci_id;

static inline pgs_pci_id pgs_pci_id_of(unsigned domain, unsigned bus, unsigned device)
{
    return (pgs_pci_id)domain << 16 | bus << 8 | device;
}

#define PGS_PCI_ID_TEXT 20

/* As in "00000000:3b:00.0". */
const char *pgs_pci_id_text(pgs_pci_id id, char text[PGS_PCI_ID_TEXT]);

struct pgs_machine {
    hwloc_topology_t topology;         /* with its PCI tree */
    struct hwloc_distances_s *nvlinks; /* NULL unless hwloc knows them */
    struct pgs_nvml *nvml;             /* asked in their place, where it is installed */
};

/* The machine in an hwloc XML file, or this one for NULL. Creates no CUDA context. */
bool pgs_machine_load(struct pgs_machine *machine, const char *xml, struct pgs_error *error);
void pgs_machine_release(struct pgs_machine *machine);

/* The PCI device of the NVIDIA GPU after `previous`, or of the first for NULL; NULL at the end. */
hwloc_obj_t pgs_machine_next_gpu(const struct pgs_machine *machine, hwloc_obj_t previous);
pgs_pci_id pgs_gpu_pci_id(hwloc_obj_t gpu);

/* The package that a GPU hangs on; NULL if that is unknown. */
hwloc_obj_t pgs_gpu_package(const struct pgs_machine *machine, hwloc_obj_t gpu);

/* A GPU that hwloc cannot see, as in some containers, is taken to be on another package. */
enum pgs_link pgs_machine_link(const struct pgs_machine *machine, pgs_pci_id a, pgs_pci_id b);

/* The same on this machine, which is read once. Thread-safe. */
enum pgs_link pgs_link_here(pgs_pci_id a, pgs_pci_id b);
void pgs_links_release(void);

#endif
