#include "tools/bench/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/report/quote.h"
#include "core/settings/values.h"
#include "tools/bench/collectives.h"
#include "tools/bench/modes.h"
#include "tools/bench/patterns.h"
#include "tools/bench/ranks.h"
#include "tools/bench/samples.h"

enum {
    FIRST_MODE = 256,
    MOST_MODES = 16
};

static const struct flag {
    int key;
    const char *name, *value, *help;
} flags[] = {
    {'c', "collectives", "LIST", "such as allreduce,bcast (default: all nine)"},
    {'p', "patterns", "LIST", "of --messages or --second-grid, such as halo,window (default: all)"},
    {'s', "sizes", "LIST", "bytes per rank, such as 8,1K,16M (default: the mode's own)"},
    {'r', "rounds", "N", "samples of each contender (default: 9)"},
    {'t', "time", "TIME", "length of one sample (default: 4ms)"},
    {'m', "memory", "KIND", "buffers from malloc (default) or from mpi, that is MPI_Alloc_mem"},
    {'a', "alone", "NAME", "time only the MPI_* functions, and call them NAME"},
    {'j', "json", NULL, "print JSON in place of the table"},
    {'g', "svg", "FILE", "also draw the speedups as a chart"},
    {'T', "title", "TEXT", "heading of the table and the chart"},
    {'S', "save", "FILE", "also append every sample to FILE"},
    {'l', "load", "FILE", "measure nothing and show saved samples; needs no mpiexec"},
    {'d', "distance", "KIND", "with --load: only samples of near ranks, or of far ones"},
    {'q', "quiet", NULL, "show no progress"},
    {'h', "help", NULL, "show this text"},
    {'V', "version", NULL, "show the version"},
};

static void print_flag(const char *name, const char *value, const char *help)
{
    printf("  --%s %-*s %s\n", name, 17 - (int)strlen(name), value ? value : "", help);
}

static void print_help(void)
{
    puts("Usage: mpiexec -n 2 -bind-to core pgshim-bench [MODE] [OPTION]...\n"
         "Times pgshim against the host MPI.\n\nModes:");
    for (const struct bench_mode *const *mode = bench_modes; *mode; mode++)
        print_flag((*mode)->name, (*mode)->takes_file ? "[FILE]" : NULL, (*mode)->help);
    puts("\nOptions:");
    for (const struct flag *flag = flags; flag < flags + PGS_COUNT_OF(flags); flag++)
        print_flag(flag->name, flag->value, flag->help);
}

/* The bit for `word` among the names of `count` things. */
static unsigned choose(const char *flag, const char *word, const char *(*name_of)(int), int count)
{
    char names[CHAR_BIT * sizeof(unsigned) * BENCH_TEXT];
    int length = 0;
    for (int i = 0; i < count; i++) {
        if (pgs_is_word(word, name_of(i)))
            return 1u << i;
        length += snprintf(names + length, sizeof names - length, " %s", name_of(i));
    }
    bench_fail("--%s: '%s' is none of%s", flag, word, names);
}

static const char *collective_name(int index)
{
    return bench_coll_name((enum bench_coll)index);
}

static void add_collective(struct bench_options *options, const char *word)
{
    options->collectives |= choose("collectives", word, collective_name, BENCH_COLLS);
}

static const char *pattern_name(int index)
{
    return bench_pattern_at(index)->name;
}

static void add_pattern(struct bench_options *options, const char *word)
{
    options->patterns |= choose("patterns", word, pattern_name, BENCH_PATTERNS);
}

static void add_size(struct bench_options *options, const char *word)
{
    size_t bytes, at = 0;
    if (!pgs_parse_bytes(word, &bytes) || bytes == 0 || bytes % sizeof(float) != 0 ||
        bytes / sizeof(float) > INT_MAX)
        bench_fail("--sizes: '%s' is not a multiple of 4 bytes, from 4 to under 8GiB", word);
    while (at < options->size_count && options->sizes[at] < bytes)
        at++;
    if (at < options->size_count && options->sizes[at] == bytes)
        return;
    if (options->size_count == BENCH_MAX_SIZES)
        bench_fail("--sizes takes at most %d sizes", BENCH_MAX_SIZES);
    memmove(&options->sizes[at + 1], &options->sizes[at],
            (options->size_count++ - at) * sizeof bytes);
    options->sizes[at] = bytes;
}

static void add_each(struct bench_options *options, const char *list,
                     void (*add)(struct bench_options *options, const char *word))
{
    do {
        char word[BENCH_TEXT];
        size_t length = strcspn(list, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, list);
        add(options, word);
        list += length;
    } while (*list++);
}

static void set_effort(struct bench_options *options, int key, const char *value)
{
    size_t rounds = (size_t)options->rounds;
    if (key == 'r' && (!pgs_parse_number(value, &rounds) || rounds < 1 || rounds > 10000))
        bench_fail("--rounds: '%s' is not a number from 1 to 10000", value);
    if (key == 't' && (!pgs_parse_seconds(value, &options->seconds) || options->seconds <= 0))
        bench_fail("--time: '%s' is not a time such as 4ms or 0.5s", value);
    options->rounds = (int)rounds;
}

static const char *without(const char *characters, const char *flag, char *value)
{
    if (!*value || strpbrk(value, characters))
        bench_fail("--%s needs a text without any of these characters: %s", flag, characters);
    return pgs_make_printable(value);
}

static void apply(struct bench_options *options, int key, char *value)
{
    int choice;
    switch (key) {
    case 'c':
        add_each(options, value, add_collective);
        break;
    case 'p':
        add_each(options, value, add_pattern);
        break;
    case 's':
        add_each(options, value, add_size);
        break;
    case 'r':
    case 't':
        set_effort(options, key, value);
        break;
    case 'm':
        if (!pgs_parse_choice(value, "malloc|mpi", &choice))
            bench_fail("--memory: '%s' is neither malloc nor mpi", value);
        options->mpi_memory = choice == 1;
        break;
    case 'd':
        if (!pgs_parse_choice(value, "any|near|far", &choice))
            bench_fail("--distance: '%s' is none of any, near and far", value);
        options->distance = (enum bench_distance)choice;
        break;
    case 'a':
        options->alone = without(BENCH_NOT_IN_NAMES, "alone", value);
        if (strlen(value) >= BENCH_TEXT)
            bench_fail("--alone takes a name of at most %d bytes", BENCH_TEXT - 1);
        break;
    case 'T':
        options->title = without("\"\\<&\t\n", "title", value);
        break;
    case 'g':
        options->svg = value;
        break;
    case 'S':
        options->save = value;
        break;
    case 'l':
        options->load = value;
        break;
    case 'j':
        options->json = true;
        break;
    case 'q':
        options->quiet = true;
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'V':
        puts("pgshim-bench " PACKAGE_VERSION);
        exit(EXIT_SUCCESS);
    default:
        if (options->mode)
            bench_fail("--%s and --%s are both modes: choose one", options->mode->name,
                       bench_modes[key - FIRST_MODE]->name);
        options->mode = bench_modes[key - FIRST_MODE];
        options->file = value;
    }
}

/* Fills in the defaults, and refuses what does not suit the mode. */
static void complete(struct bench_options *options)
{
    if (!options->mode)
        options->mode = bench_modes[0];
    unsigned foreign = options->patterns & ~options->mode->patterns;
    if (foreign)
        bench_fail(
            "--patterns: %s is not of this mode; add --%s", pattern_name(__builtin_ctz(foreign)),
            (foreign & bench_messages_mode.patterns ? bench_messages_mode : bench_second_grid_mode)
                .name);
    if (!options->collectives)
        options->collectives = (1u << BENCH_COLLS) - 1;
    if (!options->patterns)
        options->patterns = options->mode->patterns;
    if (!options->size_count && options->mode->sizes)
        add_each(options, options->mode->sizes, add_size);
    for (size_t i = 0; options->mode->doubles && i < options->size_count; i++)
        if (options->sizes[i] % sizeof(double) != 0)
            bench_fail("--sizes: --%s sends doubles, and %zu is not a multiple of 8 bytes",
                       options->mode->name, options->sizes[i]);
}

struct bench_options bench_options_parse(int argc, char **argv)
{
    struct option known[PGS_COUNT_OF(flags) + MOST_MODES + 1] = {0}, *next = known;
    for (const struct flag *flag = flags; flag < flags + PGS_COUNT_OF(flags); flag++)
        *next++ = (struct option){flag->name, flag->value != NULL, NULL, flag->key};
    for (int i = 0; i < MOST_MODES && bench_modes[i]; i++)
        *next++ = (struct option){bench_modes[i]->name,
                                  bench_modes[i]->takes_file ? optional_argument : no_argument,
                                  NULL, FIRST_MODE + i};

    struct bench_options options = {.rounds = 9, .seconds = 0.004};
    for (int key; (key = getopt_long_only(argc, argv, ":h", known, NULL)) != -1;) {
        if (key == ':')
            bench_fail("%s needs a value; see --help", argv[optind - 1]);
        if (key == '?')
            bench_fail("cannot make sense of %s; see --help", argv[optind - 1]);
        apply(&options, key, optarg);
    }
    if (optind < argc && options.mode && options.mode->takes_file && !options.file)
        options.file = argv[optind++];
    if (optind < argc)
        bench_fail("unexpected argument '%s'; see --help", argv[optind]);
    if (options.distance != BENCH_ANY_DISTANCE && !options.load)
        bench_fail("--distance picks from saved samples; use --save, and then --load");
    if (options.save && options.alone && *options.alone == '#')
        bench_fail("--alone: a name that starts with # would be a comment in %s", options.save);

    complete(&options);
    return options;
}
