/* hwloc's nvml plugin, which is where its NVLinkBandwidth distances come from. This one finds
 * nothing, and only says that it was asked. */
#include <hwloc/plugins.h>
#include <stdio.h>

static struct hwloc_backend *instantiate(struct hwloc_topology *topology,
                                         struct hwloc_disc_component *component, unsigned excluded,
                                         const void *first, const void *second, const void *third)
{
    (void)topology, (void)component, (void)excluded, (void)first, (void)second, (void)third;
    fputs("hwloc's nvml component was asked\n", stderr);
    return NULL;
}

static struct hwloc_disc_component discovery = {.name = "nvml",
                                                .phases = HWLOC_DISC_PHASE_IO,
                                                .instantiate = instantiate,
                                                .priority = 5,
                                                .enabled_by_default = 1};

extern const struct hwloc_component hwloc_nvml_component;
const struct hwloc_component hwloc_nvml_component = {
    .abi = HWLOC_COMPONENT_ABI, .type = HWLOC_COMPONENT_TYPE_DISC, .data = &discovery};
