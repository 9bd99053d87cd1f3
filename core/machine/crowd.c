#include "core/machine/crowd.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH_BYTES 1024

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

static bool read_line(const char *directory, const char *name, char *line, int capacity)
{
    char path[PATH_BYTES + 32];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fgets(line, capacity, file) != NULL;
    fclose(file);
    return found;
}

/* In CPUs; 0 for none, which version 2 writes as "max" and version 1 as -1. */
static double quota_of(const char *directory)
{
    char line[64];
    char *rest = line;
    double quota = 0;
    if (read_line(directory, "cpu.max", line, sizeof line)) {
        quota = (double)strtoll(line, &rest, 10);
    } else if (read_line(directory, "cpu.cfs_quota_us", line, sizeof line)) {
        quota = (double)strtoll(line, NULL, 10);
        if (!read_line(directory, "cpu.cfs_period_us", line, sizeof line))
            return 0;
    }
    double period = quota > 0 ? (double)strtoll(rest, NULL, 10) : 0;
    return period > 0 ? quota / period : 0;
}

static void take_tightest_quota(struct pgs_allowance *allowance, const char *mount,
                                const char *group)
{
    char directory[PATH_BYTES];
    snprintf(directory, sizeof directory, "%s%s", mount, group);
    while (strlen(directory) >= strlen(mount)) {
        double quota = quota_of(directory);
        if (quota > 0 && (allowance->quota == 0 || quota < allowance->quota)) {
            allowance->quota = quota;
            allowance->cgroup = hash_text(directory);
        }
        *strrchr(directory, '/') = '\0';
    }
}

void pgs_allowance_read(struct pgs_allowance *allowance)
{
    memset(allowance, 0, sizeof *allowance);
    if (sched_getaffinity(0, sizeof allowance->cpus, &allowance->cpus) != 0)
        memset(&allowance->cpus, 0xff, sizeof allowance->cpus); /* more CPUs than the set holds */

    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return;
    char line[PATH_BYTES - 32];
    while (fgets(line, sizeof line, groups)) { /* number:controllers:path */
        line[strcspn(line, "\n")] = '\0';
        const char *group = strstr(line, ":/");
        if (group && strncmp(line, "0::", 3) == 0)
            take_tightest_quota(allowance, "/sys/fs/cgroup", group + 1);
        else if (group && (strstr(line, ":cpu:") || strstr(line, ":cpu,") || strstr(line, ",cpu:")))
            take_tightest_quota(allowance, "/sys/fs/cgroup/cpu", group + 1);
    }
    fclose(groups);
}

/* How many ranks are confined to these CPUs, for each of them. */
static double load_of(const cpu_set_t *cpus, const struct pgs_allowance *ranks, int count)
{
    int confined = 0;
    for (int rank = 0; rank < count; rank++) {
        cpu_set_t both;
        CPU_OR(&both, cpus, &ranks[rank].cpus);
        confined += CPU_EQUAL(&both, cpus);
    }
    return (double)confined / CPU_COUNT(cpus);
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

double pgs_ranks_per_cpu(const struct pgs_allowance *ranks, int count, int me)
{
    const struct pgs_allowance *mine = &ranks[me];
    cpu_set_t nearby = mine->cpus; /* with those of every rank that shares one of mine */
    int under_my_quota = 0;
    for (int rank = 0; rank < count; rank++) {
        cpu_set_t shared;
        CPU_AND(&shared, &mine->cpus, &ranks[rank].cpus);
        if (CPU_COUNT(&shared) > 0)
            CPU_OR(&nearby, &nearby, &ranks[rank].cpus);
        under_my_quota += ranks[rank].cgroup == mine->cgroup;
    }
    return larger(larger(load_of(&mine->cpus, ranks, count), load_of(&nearby, ranks, count)),
                  mine->quota > 0 ? under_my_quota / mine->quota : 0);
}

uint64_t pgs_machine_id(void)
{
    char id[256] = "";
    if (!read_line("/proc/sys/kernel/random", "boot_id", id, sizeof id))
        gethostname(id, sizeof id - 1);
    return hash_text(id);
}
