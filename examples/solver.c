/* Heat from a moving torch spreads through a square plate. Each implicit time step solves a
 * Poisson-like system by conjugate gradients. Every rank owns a strip of rows.
 *
 * This is a plain MPI program that knows nothing of pgshim:
 *     mpiexec -n 2 pgshim-run ./solver [STEPS [POINTS_PER_SIDE]]
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define DIFFUSION 2.0 /* time step over squared grid spacing */
#define TOLERANCE 1e-10

/* A field holds this rank's rows inside a frame of one point: zeros at the plate's edge, and
 * copies of the neighbours' rows elsewhere. */
struct strip {
    int side, first_row, rows;
    int above, below;  /* ranks, or MPI_PROC_NULL */
    size_t width;      /* of a row, with the frame */
    size_t begin, end; /* of this rank's rows in a field */
};

static struct strip cut_strip(int side, int rank, int ranks)
{
    struct strip strip = {.side = side, .width = (size_t)side + 2};
    strip.first_row = (int)((long)side * rank / ranks);
    strip.rows = (int)((long)side * (rank + 1) / ranks) - strip.first_row;
    strip.above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    strip.below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    strip.begin = strip.width;
    strip.end = strip.width * (strip.rows + 1);
    return strip;
}

static void exchange_edges(const struct strip *strip, double *field)
{
    int count = (int)strip->width;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(field, count, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(field + strip->end, count, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(field + strip->begin, count, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD,
              &requests[2]);
    MPI_Isend(field + strip->end - count, count, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD,
              &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

/* out = (1 - DIFFUSION * Laplacian) in */
static void apply(const struct strip *strip, double *in, double *out)
{
    exchange_edges(strip, in);
    for (size_t row = strip->begin; row < strip->end; row += strip->width)
        for (size_t i = row + 1; i <= row + strip->side; i++)
            out[i] = in[i] + DIFFUSION * (4 * in[i] - in[i - 1] - in[i + 1] - in[i - strip->width] -
                                          in[i + strip->width]);
}

static double dot(const struct strip *strip, const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = strip->begin; i < strip->end; i++)
        sum += a[i] * b[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

/* Solves apply(heat) = residual; the other fields are scratch. */
static void solve(const struct strip *strip, double *heat, double *residual, double *direction,
                  double *image)
{
    for (size_t i = strip->begin; i < strip->end; i++) {
        heat[i] = 0;
        direction[i] = residual[i];
    }
    double norm = dot(strip, residual, residual), goal = norm * TOLERANCE * TOLERANCE;
    while (norm > goal) {
        apply(strip, direction, image);
        double length = norm / dot(strip, direction, image), last_norm = norm;
        for (size_t i = strip->begin; i < strip->end; i++) {
            heat[i] += length * direction[i];
            residual[i] -= length * image[i];
        }
        norm = dot(strip, residual, residual);
        for (size_t i = strip->begin; i < strip->end; i++)
            direction[i] = residual[i] + norm / last_norm * direction[i];
    }
}

/* The torch circles the plate's middle. */
static void add_torch(const struct strip *strip, int step, double *field)
{
    int row = (int)(strip->side * (0.5 + 0.3 * sin(0.1 * step))) - strip->first_row;
    int column = (int)(strip->side * (0.5 + 0.3 * cos(0.1 * step)));
    if (row >= 0 && row < strip->rows)
        field[strip->begin + row * strip->width + column + 1] += 100;
}

/* Returns the root mean square of the temperature at the end. */
static double simulate(const struct strip *strip, int steps)
{
    size_t points = strip->end + strip->width;
    double *heat = calloc(4 * points, sizeof *heat);
    if (!heat) {
        fputs("solver: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    double *source = heat + points;
    for (int step = 0; step < steps; step++) {
        for (size_t i = strip->begin; i < strip->end; i++)
            source[i] = heat[i];
        add_torch(strip, step, source);
        solve(strip, heat, source, heat + 2 * points, heat + 3 * points);
    }
    double result = sqrt(dot(strip, heat, heat)) / strip->side;
    free(heat);
    return result;
}

/* 0 unless the text is a number from 1 to a million. */
static int count_in(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    return *end || value < 1 || value > 1000000 ? 0 : (int)value;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int steps = argc > 1 ? count_in(argv[1]) : 2000, side = argc > 2 ? count_in(argv[2]) : 32;
    if (argc > 3 || steps == 0 || side < ranks) {
        if (rank == 0)
            fputs("usage: solver [STEPS [POINTS_PER_SIDE]], with a row for every rank\n", stderr);
        MPI_Finalize();
        return EXIT_FAILURE;
    }

    struct strip strip = cut_strip(side, rank, ranks);
    double began = MPI_Wtime(), temperature = simulate(&strip, steps);
    if (rank == 0)
        printf("temperature %.6f in %.3f s\n", temperature, MPI_Wtime() - began);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
