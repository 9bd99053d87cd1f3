#include "tools/info_gpu.h"

#include <stdio.h>

#include "core/settings/values.h"
#include "gpu/model.h"

#define MOST_GPUS 64
#define LARGEST_BLOCK (1024 * PGS_MIB)

struct gpus {
    struct pgs_machine machine;
    int count;
    pgs_pci_id ids[MOST_GPUS];
    unsigned classes;    /* a bit for each link that joins two of them */
    enum pgs_link worst; /* for one rank on each; with one GPU, for two ranks on it */
};

static void print_build(void)
{
#if defined(PGS_HAVE_NCCL)
    puts("  built with       CUDA and NCCL");
#elif defined(PGS_HAVE_CUDA)
    puts("  built with       CUDA, but no NCCL: device buffers are always staged");
#else
    puts("  built with       no CUDA: device buffers go to the host MPI as they are");
#endif
}

static void list_gpus(struct gpus *gpus)
{
    const struct pgs_machine *machine = &gpus->machine;
    for (hwloc_obj_t gpu = pgs_machine_next_gpu(machine, NULL); gpu && gpus->count < MOST_GPUS;
         gpu = pgs_machine_next_gpu(machine, gpu)) {
        char address[PGS_PCI_ID_TEXT];
        gpus->ids[gpus->count] = pgs_gpu_pci_id(gpu);
        printf("  GPU %-12d %s", gpus->count, pgs_pci_id_text(gpus->ids[gpus->count], address));
        gpus->count++;
        hwloc_obj_t package = pgs_gpu_package(machine, gpu);
        if (package)
            printf(", package %u", package->logical_index);
        const char *name = hwloc_obj_get_info_by_name(gpu, "PCIDevice");
        printf("%s%s\n", name ? ", " : "", name ? name : "");
    }
}

static void print_links(struct gpus *gpus)
{
    const struct pgs_machine *machine = &gpus->machine;
    printf("\nLinks (%s)\n        ", machine->nvlinks ? "NVLink from hwloc"
                                     : machine->nvml  ? "NVLink from NVML"
                                                      : "by PCI distance; no word on NVLink");
    for (int b = 0; b < gpus->count; b++)
        printf(" GPU %-*d", b + 1 < gpus->count ? 12 : 0, b);
    gpus->worst = gpus->count > 1 ? PGS_LINK_NVLINK : PGS_LINK_SAME_GPU;
    for (int a = 0; a < gpus->count; a++) {
        printf("\n  GPU %-2d", a);
        for (int b = 0; b < gpus->count; b++) {
            enum pgs_link link = pgs_machine_link(machine, gpus->ids[a], gpus->ids[b]);
            printf(" %-*s", b + 1 < gpus->count ? 16 : 0, pgs_link_name(link));
            gpus->classes |= 1U << link;
            if (a != b)
                gpus->worst = pgs_link_worse(gpus->worst, link);
        }
    }
    putchar('\n');
}

/* One line wherever the choice or its reason changes, among the powers of two. */
static void print_choices_of(enum pgs_coll coll, int ranks, enum pgs_link link)
{
    const char *reason = NULL;
    for (size_t bytes = 1; bytes <= LARGEST_BLOCK; bytes *= 2) {
        struct pgs_verdict verdict = pgs_model_choose(coll, bytes, ranks, link, pgs_settings.nccl);
        if (verdict.reason == reason)
            continue;
        char size[PGS_VALUE_TEXT];
        printf("  %-21s from %-7s %-7s %s", reason ? "" : pgs_coll_name(coll),
               pgs_format_bytes(bytes, size), verdict.nccl ? "nccl" : "staged", verdict.reason);
        if (verdict.nccl_us > 0)
            printf(" (NCCL %.1f us, staging %.1f us)", verdict.nccl_us, verdict.staged_us);
        putchar('\n');
        reason = verdict.reason;
    }
}

static void print_choices(unsigned colls, int ranks, enum pgs_link link)
{
    printf("\nChoice for %d ranks, worst link: %s\n", ranks, pgs_link_name(link));
    for (int coll = 0; coll < PGS_COLLS; coll++)
        if (colls & PGS_COLL_BIT(coll))
            print_choices_of(coll, ranks, link);
}

static void print_all_choices(const struct gpus *gpus)
{
    const unsigned samples = PGS_COLL_BIT(PGS_ALLREDUCE) | PGS_COLL_BIT(PGS_ALLTOALL);
    puts("\nThe choices below are by the bytes in one rank's block. The times are estimates.");
    print_choices(PGS_NCCL_COLLS, gpus->count > 1 ? gpus->count : 2, gpus->worst);
    for (int link = 0; link < PGS_LINKS; link++)
        if ((gpus->classes & 1U << link) && link != (int)gpus->worst)
            print_choices(samples, 2, link);
    print_choices(samples, 2 * gpus->count, PGS_LINK_ACROSS_NODES);
}

bool pgs_print_gpus(const char *xml, struct pgs_error *error)
{
    struct gpus gpus = {0};
    if (!pgs_machine_load(&gpus.machine, xml, error))
        return false;
    puts("GPUs");
    print_build();
    list_gpus(&gpus);
    if (gpus.count == 0) {
        puts("  hwloc finds no NVIDIA GPU");
    } else {
        print_links(&gpus);
        print_all_choices(&gpus);
    }
    pgs_machine_release(&gpus.machine);
    return true;
}
