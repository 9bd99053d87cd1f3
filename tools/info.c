/* pgshim-info: what pgshim finds on this machine, and how it is set. It does not start MPI. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "algos/kernels/kernels.h"
#include "algos/select/tuning.h"
#include "core/host/quirks.h"
#include "core/machine/topology.h"
#include "core/settings/values.h"
#include "tools/info_gpu.h"
#include "tools/tuning_writer.h"

#define EXIT_USAGE 2

static const char usage[] =
    "Usage: pgshim-info [OPTION]\n"
    "Prints the host MPI, the topology, the instruction set, the algorithms and the settings,\n"
    "and checks the settings and the tuning file.\n\n"
    "  --algorithms  print only the names that PGSHIM_ALGORITHM takes\n"
    "  --rules       print only the selection rules, as a tuning file\n"
    "  --gpus [XML]  print only the GPUs, of this machine or of one that lstopo saved\n"
    "  --help, --version\n";

static struct pgs_tuning tuning;
static int status = EXIT_SUCCESS;

static void complain(const struct pgs_error *error)
{
    fflush(stdout);
    pgs_say("%s", error->text);
    status = EXIT_FAILURE;
}

static void read_configuration(void)
{
    struct pgs_error error;
    if (!pgs_settings_warn(environ))
        status = EXIT_FAILURE;
    if (!pgs_settings_read(&pgs_settings, environ, &error))
        complain(&error);
    const struct pgs_algorithm *forced = NULL;
    if (!pgs_forced_algorithm(pgs_settings.algorithm, &forced, &error))
        complain(&error);
    const char *path = pgs_tuning_path();
    if (path && !pgs_tuning_read(&tuning, path, &error))
        complain(&error);
}

static void print_host(void)
{
    struct pgs_error error;
    printf("Host MPI\n  built for        %s, MPI %d.%d\n", PGS_ABI, MPI_VERSION, MPI_SUBVERSION);
    if (!pgs_host_load(&error)) {
        complain(&error);
        return;
    }
    printf("  version          %s\n  library          %s\n", pgs_host.version, pgs_host.library);
    for (enum pgs_quirk quirk = 0; quirk < PGS_QUIRKS; quirk++)
        if (pgs_host_has(quirk))
            printf("  allows for       %s\n", pgs_quirks[quirk].symptom);
}

static void print_topology(void)
{
    static const struct {
        const char *title;
        hwloc_obj_type_t type;
    } levels[] = {{"packages", HWLOC_OBJ_PACKAGE},
                  {"NUMA nodes", HWLOC_OBJ_NUMANODE},
                  {"L3 caches", HWLOC_OBJ_L3CACHE},
                  {"cores", HWLOC_OBJ_CORE},
                  {"hardware threads", HWLOC_OBJ_PU}};
    hwloc_topology_t topology = pgs_topology();
    printf("\nTopology%s\n", topology ? "" : " (hwloc failed, so these are usual values)");
    for (size_t i = 0; topology && i < PGS_COUNT_OF(levels); i++)
        printf("  %-16s %d\n", levels[i].title, hwloc_get_nbobjs_by_type(topology, levels[i].type));

    pgs_cpus_survey();
    struct pgs_caches caches = pgs_topology_caches();
    char sizes[3][PGS_VALUE_TEXT];
    printf("  cache sizes      L1 %s, L2 %s, last level %s\n",
           pgs_format_bytes(caches.l1, sizes[0]), pgs_format_bytes(caches.l2, sizes[1]),
           pgs_format_bytes(caches.last, sizes[2]));
    printf("  instruction set  %s\n",
           pgs_isa_name(pgs_kernels_select((enum pgs_isa)pgs_settings.isa)));
}

static void print_algorithms(bool names_only)
{
    for (const struct pgs_algorithm *const *each = pgs_algorithms; *each; each++)
        if (names_only)
            puts((*each)->name);
        else
            printf("  %-16s %s\n", (*each)->name, pgs_path_name((*each)->path));
}

static void print_table(const char *indent, const char *origin, const char *name,
                        struct pgs_rules table)
{
    char text[PGS_RULE_TEXT];
    if (table.count > 0)
        printf("%s# %s%s\n", indent, origin, name);
    for (size_t i = 0; i < table.count; i++)
        printf("%s%s\n", indent, pgs_rule_text(&table.rules[i], text));
}

static void print_rules(const char *indent)
{
    print_table(indent, "from ", tuning.path, (struct pgs_rules){tuning.rules, tuning.count});
    print_table(indent, "for ranks in several groups", "", pgs_grouped_rules);
    if (pgs_settings.kernel_copy != PGS_KERNEL_COPY_FAST)
        print_table(indent, "where the kernel's copy is slow", "", pgs_slow_kernel_rules);
    print_table(indent, "built in", "", pgs_built_in_rules);
}

static void print_settings(void)
{
    const char *file = pgs_settings_file(environ);
    printf("\nSettings%s%s\n", file ? ", from the environment and " : "", file ? file : "");
    for (const struct pgs_setting *setting = pgs_setting_table; setting->name; setting++) {
        char value[PGS_SETTING_TEXT];
        printf("  %s=%s", setting->name, pgs_setting_value(setting, &pgs_settings, value));
        if (strcmp(value, setting->preset) != 0)
            printf("  (default: %s)", *setting->preset ? setting->preset : "none");
        if (setting->kind == PGS_SETTING_CHOICE)
            printf("  [%s]", pgs_setting_accepts(setting, value));
        printf("\n      %s\n", setting->help);
    }
}

static void print_gpus(const char *xml)
{
    struct pgs_error error;
    if (!pgs_print_gpus(xml, &error))
        complain(&error);
}

static void print_everything(void)
{
    read_configuration();
    puts(PACKAGE_STRING "\n");
    print_host();
    print_topology();
    putchar('\n');
    print_gpus(NULL);
    puts("\nAlgorithms");
    print_algorithms(false);
    puts("\nSelection (the first rule that fits a call wins)");
    print_rules("  ");
    print_settings();
}

int main(int argc, char **argv)
{
    const char *option = argc == 2 ? argv[1] : "";
    if (argc < 2) {
        print_everything();
    } else if (argc <= 3 && strcmp(argv[1], "--gpus") == 0) {
        read_configuration();
        print_gpus(argv[2]);
    } else if (strcmp(option, "--algorithms") == 0) {
        print_algorithms(true);
    } else if (strcmp(option, "--rules") == 0) {
        read_configuration();
        printf("%s %d\n", PGS_TUNING_MAGIC, PGS_TUNING_FORMAT);
        print_rules("");
    } else if (strcmp(option, "--help") == 0 || strcmp(option, "-h") == 0) {
        fputs(usage, stdout);
    } else if (strcmp(option, "--version") == 0) {
        puts("pgshim-info " PACKAGE_VERSION);
    } else {
        pgs_say("pgshim-info does not take '%s'; see pgshim-info --help", argv[argc - 1]);
        return EXIT_USAGE;
    }
    pgs_topology_release();
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    pgs_say("cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}
