/* MPI_Sendrecv on a ring, with derived datatypes of the kinds that programs use. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tools/bench/api.h"
#include "tools/bench/buffers.h"
#include "tools/bench/contenders.h"
#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"
#include "tools/bench/timing.h"

/* Every type is made of units with this much data. */
#define UNIT_BYTES 32
#define UNIT_DOUBLES (UNIT_BYTES / (int)sizeof(double))
#define MOST_SPREAD 9 /* a type spans up to about so many times its data */

struct particle {
    double place[3], force[3];
    int id, neighbours;
    float charge;
};

static MPI_Datatype repeat(MPI_Datatype element, int count, const int *places)
{
    MPI_Datatype type;
    if (places)
        MPI_Type_create_indexed_block(count, 1, places, element, &type);
    else
        MPI_Type_contiguous(count, element, &type);
    return type;
}

/* One in four on average, and the same on all ranks. */
static int *pick(int count)
{
    int *places = bench_resize(NULL, (size_t)count * sizeof *places);
    unsigned seed = 1;
    for (int i = 0, place = 0; i < count; i++, place += 1 + rand_r(&seed) % 7)
        places[i] = place;
    return places;
}

static MPI_Datatype particles_at(int count, const int *places)
{
    MPI_Datatype particle;
    MPI_Type_create_struct(3, (int[]){3, 1, 1},
                           (MPI_Aint[]){offsetof(struct particle, place),
                                        offsetof(struct particle, id),
                                        offsetof(struct particle, charge)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_FLOAT}, &particle);
    MPI_Datatype type = repeat(particle, count, places);
    MPI_Type_free(&particle);
    return type;
}

static MPI_Datatype particles(int units)
{
    return particles_at(units, NULL);
}

static MPI_Datatype picked_particles(int units)
{
    int *places = pick(units);
    MPI_Datatype type = particles_at(units, places);
    free(places);
    return type;
}

static MPI_Datatype mesh_nodes(int units)
{
    int *places = pick(units * UNIT_DOUBLES);
    MPI_Datatype type = repeat(MPI_DOUBLE, units * UNIT_DOUBLES, places);
    free(places);
    return type;
}

static MPI_Datatype grid_edge(int units)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(3, (int[]){units, 5, 5}, (int[]){units, 2, 2}, (int[]){0, 1, 1},
                             MPI_ORDER_C, MPI_DOUBLE, &type);
    return type;
}

static MPI_Datatype colour_plane(int units)
{
    MPI_Datatype type;
    MPI_Type_vector(units * UNIT_BYTES, 1, 3, MPI_BYTE, &type);
    return type;
}

static const struct kind {
    const char *name;
    MPI_Datatype (*make)(int units);
} kinds[] = {{"particles", particles},
             {"picked-particles", picked_particles},
             {"mesh-nodes", mesh_nodes},
             {"grid-edge", grid_edge},
             {"colour-plane", colour_plane}};

struct exchange {
    const struct bench_api *mpi;
    MPI_Datatype type;
    unsigned char *send, *recv;
    size_t span;
};

static void shift(const struct exchange *x)
{
    x->mpi->Sendrecv(x->send, 1, x->type, bench_neighbour(1), 0, x->recv, 1, x->type,
                     bench_neighbour(-1), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void write_shift_and_read(void *exchange, long times)
{
    const struct exchange *x = exchange;
    while (times--) {
        for (size_t at = 0; at < x->span; at += PGS_CACHE_LINE)
            x->send[at] = (unsigned char)times;
        shift(x);
        for (size_t at = 0; at < x->span; at += PGS_CACHE_LINE)
            (void)((volatile unsigned char *)x->recv)[at];
    }
}

static void fill(unsigned char *memory, size_t bytes, int rank)
{
    for (size_t at = 0; at < bytes; at++)
        memory[at] = (unsigned char)(1 + (at + (size_t)rank) % 251);
}

/* The host's MPI_Pack and MPI_Unpack say what the sender's data should become, gaps included. */
static void check(const struct exchange *x, const char *contender, const char *name, int bytes)
{
    unsigned char *packed = bench_resize(NULL, (size_t)bytes);
    unsigned char *wanted = memset(bench_resize(NULL, x->span), 0, x->span);
    fill(x->send, x->span, bench_neighbour(-1));
    MPI_Pack(x->send, 1, x->type, packed, bytes, &(int){0}, MPI_COMM_SELF);
    MPI_Unpack(packed, bytes, &(int){0}, wanted, 1, x->type, MPI_COMM_SELF);
    fill(x->send, x->span, bench_ranks.rank);
    memset(x->recv, 0, x->span);
    shift(x);
    for (size_t at = 0; at < x->span; at++)
        if (x->recv[at] != wanted[at])
            bench_fail("wrong result from %s: %s gave rank %d another value at byte %zu of %zu",
                       contender, name, bench_ranks.rank, at, x->span);
    free(packed);
    free(wanted);
}

static void time_cell(const struct bench_options *options, const struct kind *kind, size_t size,
                      struct bench_results *results)
{
    const size_t bytes = pgs_round_up(size, UNIT_BYTES);
    if (bytes > INT_MAX)
        bench_fail("--datatypes: MPI_Pack cannot check %zu bytes; use smaller --sizes", bytes);
    if (!bench_cell_fits(kind->name, bytes, 3 * MOST_SPREAD * bytes))
        return;
    MPI_Datatype type = kind->make((int)(bytes / UNIT_BYTES));
    MPI_Aint first, length;
    MPI_Type_commit(&type);
    MPI_Type_get_true_extent(type, &first, &length);
    const size_t span = (size_t)(first + length);
    struct bench_buffer send = {0}, recv = {0};
    struct exchange own = {&bench_pgshim_api, type, bench_buffer_reserve(&send, span),
                           bench_buffer_reserve(&recv, span), span};
    struct exchange hosts = own;
    hosts.mpi = &bench_host_api;
    const struct bench_trial trials[] = {
        {options->alone ? options->alone : bench_pgshim.name, &own, write_shift_and_read, NULL},
        {bench_host.name, &hosts, write_shift_and_read, NULL}};
    const int count = options->alone ? 1 : 2;
    bench_alternate(options, trials, count, kind->name, bytes, results);
    for (int i = 0; i < count; i++)
        check(trials[i].context, trials[i].contender, kind->name, (int)bytes);
    bench_buffer_release(&send);
    bench_buffer_release(&recv);
    MPI_Type_free(&type);
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    size_t done = 0;
    for (size_t i = 0; i < options->size_count; i++)
        for (const struct kind *kind = kinds; kind < kinds + PGS_COUNT_OF(kinds); kind++) {
            bench_progress(options, ++done, PGS_COUNT_OF(kinds) * options->size_count, kind->name,
                           options->sizes[i]);
            time_cell(options, kind, options->sizes[i], results);
        }
}

const struct bench_mode bench_datatypes_mode = {
    .name = "datatypes",
    .help = "messages with five kinds of derived datatypes",
    .sizes = "1K,32K,1M",
    .run = run,
};
