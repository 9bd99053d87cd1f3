#include "gpu/links.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/machine/topology.h"
#include "gpu/nvml.h"

enum {
    VENDOR_NVIDIA = 0x10de,
    CLASS_VGA = 0x0300,
    CLASS_3D = 0x0302
};

const char *pgs_link_name(enum pgs_link link)
{
    static const char *const names[PGS_LINKS] = {
        [PGS_LINK_SAME_GPU] = "same GPU",
        [PGS_LINK_NVLINK] = "NVLink",
        [PGS_LINK_PCIE_SWITCH] = "PCIe switch",
        [PGS_LINK_SAME_PACKAGE] = "same package",
        [PGS_LINK_ACROSS_PACKAGES] = "across packages",
        [PGS_LINK_ACROSS_NODES] = "across nodes",
    };
    return names[link];
}

const char *pgs_pci_id_text(pgs_pci_id id, char text[PGS_PCI_ID_TEXT])
{
    snprintf(text, PGS_PCI_ID_TEXT, "%08x:%02x:%02x.0", (unsigned)(id >> 16),
             (unsigned)(id >> 8) & 0xff, (unsigned)id & 0xff);
    return text;
}

bool pgs_machine_load(struct pgs_machine *machine, const char *xml, struct pgs_error *error)
{
    *machine = (struct pgs_machine){0};
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory for the machine's topology");
    pgs_topology_keep_quiet(topology);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    /* Older versions of hwloc do not count an NVSwitch as important. */
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if ((xml && hwloc_topology_set_xml(topology, xml) != 0) || hwloc_topology_load(topology) != 0) {
        pgs_fail(error, PGS_ERR_INVALID, "hwloc cannot read %s: %s", xml ? xml : "this machine",
                 strerror(errno));
        hwloc_topology_destroy(topology);
        return false;
    }
    machine->topology = topology;
    unsigned count = 1;
    if (hwloc_distances_get_by_name(topology, "NVLinkBandwidth", &count, &machine->nvlinks, 0) !=
            0 ||
        count == 0)
        machine->nvlinks = NULL;
    if (!machine->nvlinks && !xml)
        machine->nvml = pgs_nvml_open();
    return true;
}

void pgs_machine_release(struct pgs_machine *machine)
{
    if (machine->nvlinks)
        hwloc_distances_release(machine->topology, machine->nvlinks);
    if (machine->topology)
        hwloc_topology_destroy(machine->topology);
    pgs_nvml_close(machine->nvml);
    *machine = (struct pgs_machine){0};
}

static bool is_gpu(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    return pci->vendor_id == VENDOR_NVIDIA &&
           (pci->class_id == CLASS_VGA || pci->class_id == CLASS_3D);
}

hwloc_obj_t pgs_machine_next_gpu(const struct pgs_machine *machine, hwloc_obj_t previous)
{
    hwloc_obj_t device = hwloc_get_next_pcidev(machine->topology, previous);
    while (device && !is_gpu(device))
        device = hwloc_get_next_pcidev(machine->topology, device);
    return device;
}

pgs_pci_id pgs_gpu_pci_id(hwloc_obj_t gpu)
{
    return pgs_pci_id_of(gpu->attr->pcidev.domain, gpu->attr->pcidev.bus, gpu->attr->pcidev.dev);
}

static hwloc_obj_t find_gpu(const struct pgs_machine *machine, pgs_pci_id id)
{
    hwloc_obj_t gpu = pgs_machine_next_gpu(machine, NULL);
    while (gpu && pgs_gpu_pci_id(gpu) != id)
        gpu = pgs_machine_next_gpu(machine, gpu);
    return gpu;
}

hwloc_obj_t pgs_gpu_package(const struct pgs_machine *machine, hwloc_obj_t gpu)
{
    hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(machine->topology, gpu)->cpuset;
    hwloc_obj_t package = hwloc_get_next_obj_covering_cpuset_by_type(machine->topology, near,
                                                                     HWLOC_OBJ_PACKAGE, NULL);
    return package && hwloc_bitmap_isincluded(near, package->cpuset) ? package : NULL;
}

/* The matrix names a GPU by its NVML device, a child of its PCI device. -1 if it is not there. */
static int row_of(const struct hwloc_distances_s *matrix, hwloc_obj_t gpu)
{
    for (unsigned row = 0; row < matrix->nbobjs; row++)
        if (matrix->objs[row] && (matrix->objs[row] == gpu || matrix->objs[row]->parent == gpu))
            return (int)row;
    return -1;
}

static bool reaches_nvswitch(const struct hwloc_distances_s *matrix, int row)
{
    for (unsigned column = 0; column < matrix->nbobjs; column++) {
        hwloc_obj_t other = matrix->objs[column];
        if (other && other->subtype && strcmp(other->subtype, "NVSwitch") == 0 &&
            matrix->values[row * matrix->nbobjs + column] > 0)
            return true;
    }
    return false;
}

static bool joined_by_nvlink(const struct hwloc_distances_s *matrix, hwloc_obj_t a, hwloc_obj_t b)
{
    int from = row_of(matrix, a);
    int to = row_of(matrix, b);
    return from >= 0 && to >= 0 &&
           (matrix->values[from * matrix->nbobjs + to] > 0 ||
            (reaches_nvswitch(matrix, from) && reaches_nvswitch(matrix, to)));
}

/* Below the host bridge, two devices can only meet in a switch. */
static bool share_pcie_switch(hwloc_obj_t a, hwloc_obj_t b)
{
    for (hwloc_obj_t bridge = a->parent; bridge->type == HWLOC_OBJ_BRIDGE &&
                                         bridge->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI;
         bridge = bridge->parent)
        for (hwloc_obj_t above = b->parent; above; above = above->parent)
            if (above == bridge)
                return true;
    return false;
}

enum pgs_link pgs_machine_link(const struct pgs_machine *machine, pgs_pci_id a, pgs_pci_id b)
{
    if (a == b)
        return PGS_LINK_SAME_GPU;
    char names[2][PGS_PCI_ID_TEXT];
    if (machine->nvml &&
        pgs_nvml_joined(machine->nvml, pgs_pci_id_text(a, names[0]), pgs_pci_id_text(b, names[1])))
        return PGS_LINK_NVLINK;
    hwloc_obj_t first = find_gpu(machine, a);
    hwloc_obj_t second = find_gpu(machine, b);
    if (!first || !second)
        return PGS_LINK_ACROSS_PACKAGES;
    if (machine->nvlinks && joined_by_nvlink(machine->nvlinks, first, second))
        return PGS_LINK_NVLINK;
    if (share_pcie_switch(first, second))
        return PGS_LINK_PCIE_SWITCH;
    hwloc_obj_t package = pgs_gpu_package(machine, first);
    return package && package == pgs_gpu_package(machine, second) ? PGS_LINK_SAME_PACKAGE
                                                                  : PGS_LINK_ACROSS_PACKAGES;
}

static pthread_mutex_t here_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_machine here;

enum pgs_link pgs_link_here(pgs_pci_id a, pgs_pci_id b)
{
    struct pgs_error error;
    enum pgs_link link = a == b ? PGS_LINK_SAME_GPU : PGS_LINK_ACROSS_PACKAGES;
    pthread_mutex_lock(&here_lock);
    if (here.topology || pgs_machine_load(&here, NULL, &error))
        link = pgs_machine_link(&here, a, b);
    pthread_mutex_unlock(&here_lock);
    return link;
}

void pgs_links_release(void)
{
    pgs_machine_release(&here);
}
