#include "tests/algos/messages/payload.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/random.h"

#define MARGIN 64
#define UNTOUCHED 0xa5
#define SHIFT 40

/* The data lies in runs, of which the last may be short. */
static const struct {
    int run, stride;
} runs[PLACINGS] = {
    [PLAIN] = {1 << 30, 0},  [SHIFTED] = {1 << 30, 0}, [SPACED] = {1, 2},
    [EVERY_OTHER] = {8, 16}, [ROWS] = {1000, 1024},    [BACKWARDS] = {24, -32},
    [ABSOLUTE] = {100, 128},
};

static MPI_Datatype make_runs(enum placing placing, int bytes, MPI_Aint start)
{
    int run = runs[placing].run, whole = bytes / run;
    MPI_Aint stride = runs[placing].stride, places[2] = {start, start + whole * stride};
    MPI_Datatype made, parts[2] = {MPI_BYTE, MPI_BYTE};
    if (whole == 0) {
        MPI_Type_create_hindexed(1, &bytes, places, MPI_BYTE, &made);
        return made;
    }
    MPI_Type_create_hvector(whole, run, stride, MPI_BYTE, &parts[0]);
    MPI_Type_create_struct(bytes % run ? 2 : 1, (int[]){1, bytes % run}, places, parts, &made);
    MPI_Type_free(&parts[0]);
    return made;
}

static void describe(struct payload *payload)
{
    MPI_Aint start = 0;
    payload->base = payload->memory + payload->first;
    payload->count = payload->bytes;
    payload->type = MPI_BYTE;
    if (payload->placing == PLAIN)
        return;
    if (payload->placing == ABSOLUTE) {
        MPI_Get_address(payload->base, &start);
        payload->base = MPI_BOTTOM;
    } else if (payload->placing == SHIFTED) {
        start = SHIFT;
        payload->base = (char *)payload->base - SHIFT;
    }
    if (payload->placing == SPACED) {
        MPI_Type_create_resized(MPI_BYTE, 0, 2, &payload->type);
    } else {
        payload->count = 1;
        payload->type = make_runs(payload->placing, payload->bytes, start);
    }
    MPI_Type_commit(&payload->type);
}

static unsigned char *blank(size_t span)
{
    unsigned char *memory = malloc(span);
    ck_assert(memory);
    return memset(memory, UNTOUCHED, span);
}

struct payload payload_room(int bytes, enum placing placing)
{
    int run = runs[placing].run, stride = runs[placing].stride;
    size_t reach = (size_t)(bytes / run) * abs(stride), lead = MARGIN + bytes % 7;
    struct payload payload = {.placing = placing, .bytes = bytes};
    payload.first = lead + (stride < 0 ? reach : 0);
    payload.span = lead + reach + pgs_min(run, bytes) + MARGIN;
    payload.memory = blank(payload.span);
    describe(&payload);
    return payload;
}

static void scatter(const struct payload *payload, unsigned char *memory, const void *data,
                    int bytes)
{
    ptrdiff_t run = runs[payload->placing].run, at = (ptrdiff_t)payload->first;
    for (ptrdiff_t done = 0; done < bytes; done += run, at += runs[payload->placing].stride)
        memcpy(memory + at, (const char *)data + done, pgs_min(run, bytes - done));
}

static void write_data(const struct payload *payload, unsigned char *memory, int bytes,
                       uint64_t seed)
{
    size_t count = pgs_div_up(bytes, sizeof(uint64_t));
    uint64_t *words = test_alloc(count * sizeof *words), word = random_next(&seed);
    for (size_t i = 0; i < count; i++)
        words[i] = word += 0x9e3779b97f4a7c15;
    scatter(payload, memory, words, bytes);
    free(words);
}

void payload_fill(const struct payload *payload, uint64_t seed)
{
    write_data(payload, payload->memory, payload->bytes, seed);
}

struct payload payload_of(int bytes, enum placing placing, uint64_t seed)
{
    struct payload payload = payload_room(bytes, placing);
    payload_fill(&payload, seed);
    return payload;
}

/* The span if there is none. */
static size_t first_difference(const struct payload *payload, int bytes, uint64_t seed)
{
    ck_assert_int_le(bytes, payload->bytes);
    unsigned char *image = blank(payload->span);
    write_data(payload, image, bytes, seed);
    size_t at = memcmp(image, payload->memory, payload->span) == 0 ? payload->span : 0;
    while (at < payload->span && image[at] == payload->memory[at])
        at++;
    free(image);
    return at;
}

bool payload_holds(const struct payload *payload, int bytes, uint64_t seed)
{
    return first_difference(payload, bytes, seed) == payload->span;
}

void payload_check(const struct payload *payload, int bytes, uint64_t seed)
{
    size_t at = first_difference(payload, bytes, seed);
    ck_assert_msg(at == payload->span,
                  "%d bytes of seed %llu in room for %d, placing %d: 0x%02x at offset %td is wrong "
                  "(0x%02x is untouched)",
                  bytes, (unsigned long long)seed, payload->bytes, payload->placing,
                  payload->memory[at], (ptrdiff_t)(at - payload->first), UNTOUCHED);
}

void payload_check_bounds(const struct payload *payload)
{
    payload_fill(payload, 0);
    payload_check(payload, payload->bytes, 0);
}

void payload_free(struct payload *payload)
{
    if (payload->type != MPI_BYTE && payload->type != MPI_DATATYPE_NULL)
        MPI_Type_free(&payload->type);
    explicit_bzero(payload->memory, payload->span);
    free(payload->memory);
}

void payload_consume(struct payload *payload, int bytes, uint64_t seed)
{
    payload_check(payload, bytes, seed);
    payload_free(payload);
}
