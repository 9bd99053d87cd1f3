/* A layout must reach the bytes of the standard's type map, and of the host's MPI_Pack, in order.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/types/layout_tree.h"
#include "tests/core/types/random_type.h"
#include "tests/support/mpi_suite.h"
#include "tests/support/random.h"

static struct pgs_type describe(MPI_Datatype datatype)
{
    struct pgs_type type;
    struct pgs_error error;
    ck_assert_msg(pgs_type_describe(datatype, &type, &error), "%s", error.text);
    return type;
}

/* A walk from address 0, so that addresses are offsets. */
struct seen {
    MPI_Aint *next; /* takes the offset of each byte; NULL to only count runs */
    size_t runs;
    struct pgs_run last;
};

static void see(const struct pgs_run *run, void *context)
{
    struct seen *seen = context;
    ck_assert(run->width > 0 && run->rows > 0);
    for (size_t row = 0; seen->next && row < run->rows; row++)
        for (size_t i = 0; i < run->width; i++)
            *seen->next++ = (MPI_Aint)run->start + (MPI_Aint)row * run->pitch + (MPI_Aint)i;
    seen->runs++;
    seen->last = *run;
}

static struct seen look(const struct pgs_type *type, size_t offset, size_t bytes, MPI_Aint *offsets)
{
    struct seen seen = {.next = offsets};
    pgs_type_walk(type, NULL, offset, bytes, see, &seen);
    ck_assert(!offsets || seen.next == offsets + bytes);
    return seen;
}

static void compare_with_map(const struct mapped_type *mapped, int count, uint64_t *seed)
{
    struct pgs_type type = describe(mapped->handle);
    ck_assert(type.size == mapped->size && type.extent == mapped->extent);
    int bytes = count * (int)type.size;
    MPI_Aint *offsets = test_alloc(bytes * sizeof *offsets);
    ptrdiff_t low, high, lowest = PTRDIFF_MAX, highest = PTRDIFF_MIN;
    for (int round = 0; round < 6; round++) {
        int from = round ? random_between(seed, 0, bytes) : 0;
        int length = round ? random_between(seed, 0, bytes - from) : bytes;
        look(&type, from, length, offsets);
        for (int at = from; at < from + length; at++) {
            MPI_Aint wanted = at / (int)type.size * type.extent + mapped->map[at % type.size];
            ck_assert_int_eq(offsets[at - from], wanted);
            lowest = wanted < lowest ? wanted : lowest;
            highest = wanted > highest ? wanted : highest;
        }
    }
    pgs_type_span(&type, count, &low, &high);
    ck_assert(bytes ? low == lowest && high == highest + 1 : low == high);
    free(offsets);
}

static bool agrees_with_pack(MPI_Datatype datatype, int count, uint64_t *seed)
{
    /* Room for a host that goes astray. */
    const ptrdiff_t margin = 1 << 16;
    struct pgs_type type = describe(datatype);
    ptrdiff_t low, high;
    pgs_type_span(&type, count, &low, &high);
    int bytes = count * (int)type.size, position = 0;
    char *memory = test_alloc(high - low + 2 * margin), *base = memory + margin - low;
    char *packed = test_alloc(bytes);
    MPI_Aint *offsets = test_alloc(bytes * sizeof *offsets);
    look(&type, 0, bytes, offsets);
    for (int i = 0; i < bytes; i++)
        base[offsets[i]] = (char)random_next(seed);
    MPI_Pack(base, count, datatype, packed, bytes, &position, MPI_COMM_SELF);
    bool agrees = position == bytes;
    for (int i = 0; i < bytes; i++)
        agrees &= packed[i] == base[offsets[i]];
    free(memory);
    free(packed);
    free(offsets);
    return agrees;
}

/* Every host packs a few of these types wrongly (negative strides and extents, mostly). So the type
 * map decides, and MPI_Pack shows that the map is not misread in the same way as the recipe. */
START_TEST(random_types_follow_the_type_map)
{
    int packed = 0, disagreed = 0;
    for (int first = 0; first < 6000; first++) {
        uint64_t seed = first;
        test_context("seed %d", first);
        struct mapped_type type = random_type(&seed, 1 + first % 4);
        int count = random_between(&seed, 1, 3);
        MPI_Type_commit(&type.handle);
        compare_with_map(&type, count, &seed);
        if (!type.has_void) {
            packed++;
            disagreed += !agrees_with_pack(type.handle, count, &seed);
        }
        mapped_type_free(&type);
    }
    printf("MPI_Pack disagrees with %d of %d type maps\n", disagreed, packed);
    ck_assert_int_lt(disagreed, packed / 100);
}
END_TEST

static char *random_bytes(size_t bytes, uint64_t *seed)
{
    char *memory = test_alloc(bytes);
    for (size_t i = 0; i < bytes; i++)
        memory[i] = (char)random_next(seed);
    return memory;
}

/* Against a copy of one byte after another, in which the last of overlapping ones wins. */
static void check_copies(const struct pgs_type *type, int count, bool whole, uint64_t *seed)
{
    const size_t margin = 64;
    const int all = count * (int)type->size;
    const int from = whole ? 0 : random_between(seed, 0, all);
    const size_t bytes = (size_t)(whole ? all : random_between(seed, 0, all - from));
    ptrdiff_t low, high;
    pgs_type_span(type, count, &low, &high);
    const size_t span = (size_t)(high - low) + 2 * margin, room = bytes + 2 * margin;
    const ptrdiff_t origin = (ptrdiff_t)margin - low;
    MPI_Aint *offsets = test_alloc(bytes * sizeof *offsets);
    look(type, from, bytes, offsets);

    char *typed = random_bytes(span, seed), *dense = random_bytes(room, seed);
    char *wanted = memcpy(test_alloc(pgs_max(span, room)), typed, span);
    for (size_t i = 0; i < bytes; i++)
        wanted[origin + offsets[i]] = dense[margin + i];
    pgs_type_unpack(type, typed + origin, from, bytes, dense + margin);
    ck_assert(memcmp(typed, wanted, span) == 0);

    memcpy(wanted, memset(dense, 0, room), room);
    for (size_t i = 0; i < bytes; i++)
        wanted[margin + i] = typed[origin + offsets[i]];
    pgs_type_pack(type, typed + origin, from, bytes, dense + margin);
    ck_assert(memcmp(dense, wanted, room) == 0);
    free(offsets);
    free(typed);
    free(dense);
    free(wanted);
}

START_TEST(any_range_of_a_random_type_is_packed_and_unpacked)
{
    for (int first = 0; first < 3000; first++) {
        uint64_t seed = first;
        test_context("seed %d", first);
        struct mapped_type mapped = random_type(&seed, 1 + first % 4);
        MPI_Type_commit(&mapped.handle);
        const struct pgs_type type = describe(mapped.handle);
        check_copies(&type, random_between(&seed, 1, type.size < 1000 ? 80 : 2), first % 3 == 0,
                     &seed);
        mapped_type_free(&mapped);
    }
}
END_TEST

START_TEST(members_of_every_width_are_packed_and_unpacked)
{
    const struct pgs_type byte = {1, 1, NULL};
    uint64_t seed = 0;
    for (size_t width = 1; width < 300; width++) {
        test_context("width %zu", width);
        struct pgs_builder builder = {0};
        struct pgs_type type;
        pgs_builder_add(&builder, &byte, 0, width, 1);
        pgs_builder_add(&builder, &byte, (ptrdiff_t)width + 1, width + 1, 1);
        ck_assert(pgs_builder_finish(&builder, 2 * (ptrdiff_t)width + 3, &type));
        check_copies(&type, 2, true, &seed);
        check_copies(&type, 70, true, &seed);
        pgs_layout_release(type.layout);
    }
}
END_TEST

START_TEST(predefined_types_match_pack)
{
    MPI_Datatype types[] = {MPI_BYTE,      MPI_INT,       MPI_LONG_DOUBLE, MPI_C_DOUBLE_COMPLEX,
                            MPI_FLOAT_INT, MPI_2INT,      MPI_PACKED,      MPI_SHORT_INT,
                            MPI_LONG_INT,  MPI_DOUBLE_INT};
    uint64_t seed = 0;
    for (size_t i = 0; i < PGS_COUNT_OF(types); i++) {
        test_context("type %zu", i);
        struct pgs_type type = describe(types[i]);
        ck_assert_int_eq(type.layout != NULL, type.extent != (ptrdiff_t)type.size);
        ck_assert(agrees_with_pack(types[i], 5, &seed));
    }
}
END_TEST

START_TEST(fortran_kinds_are_dense)
{
    MPI_Datatype kinds[3], pair;
    MPI_Type_create_f90_real(6, 30, &kinds[0]);
    MPI_Type_create_f90_integer(9, &kinds[1]);
    MPI_Type_create_f90_complex(6, 30, &kinds[2]);
    for (int i = 0; i < 3; i++) {
        MPI_Type_contiguous(2, kinds[i], &pair);
        MPI_Type_commit(&pair);
        ck_assert_ptr_null(describe(pair).layout);
        ck_assert_uint_eq(describe(pair).size, i == 2 ? 16 : 8);
        MPI_Type_free(&pair);
    }
}
END_TEST

static MPI_Datatype two_ints_at(int first, int second)
{
    MPI_Datatype datatype;
    MPI_Type_create_indexed_block(2, 1, (int[]){first, second}, MPI_INT, &datatype);
    MPI_Type_commit(&datatype);
    return datatype;
}

/* All three have a size equal to their extent, and get one handle in turn. */
START_TEST(only_data_in_order_from_zero_is_dense)
{
    const int places[3][2] = {{0, 1}, {1, 0}, {1, 2}};
    for (int i = 0; i < 3; i++) {
        MPI_Datatype datatype = two_ints_at(places[i][0], places[i][1]);
        struct pgs_type type = describe(datatype);
        ck_assert(type.size == 8 && type.extent == 8);
        ck_assert_int_eq(type.layout == NULL, i == 0);
        MPI_Type_free(&datatype);
    }
}
END_TEST

START_TEST(a_retained_layout_outlives_its_datatype)
{
    MPI_Datatype datatype = two_ints_at(0, 5);
    struct pgs_type type = describe(datatype);
    ck_assert_ptr_eq(describe(datatype).layout, type.layout);
    pgs_layout_retain(type.layout);
    MPI_Type_free(&datatype);
    ck_assert_uint_eq(type.layout->references, 1);
    ck_assert_int_eq(look(&type, 0, 8, NULL).last.pitch, 20);
    pgs_layout_release(type.layout);
}
END_TEST

START_TEST(a_terabyte_takes_one_part_and_no_scan)
{
    const size_t rows = (size_t)1 << 19, row_bytes = 4 * rows, pitch = 4 * row_bytes;
    MPI_Datatype row, plane;
    MPI_Type_vector((int)rows, 1, 3, MPI_INT, &row);
    MPI_Type_create_hvector((int)rows, 1, (MPI_Aint)pitch, row, &plane);
    MPI_Type_commit(&plane);
    struct pgs_type type = describe(plane);
    ck_assert_uint_eq(type.layout->count, 1);
    struct seen seen = look(&type, type.size - row_bytes, row_bytes, NULL);
    ck_assert_uint_eq(seen.runs, 1);
    ck_assert_uint_eq((uintptr_t)seen.last.start, (rows - 1) * pitch);
    ck_assert(seen.last.width == 4 && seen.last.rows == rows && seen.last.pitch == 12);
    MPI_Type_free(&plane);
    MPI_Type_free(&row);
}
END_TEST

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Aint distance, MPI_Datatype second)
{
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, distance},
                           (MPI_Datatype[]){first, second}, &pair);
    return pair;
}

START_TEST(a_type_that_occurs_twice_is_decoded_once)
{
    enum {
        LEVELS = 12
    };
    MPI_Datatype datatype = pair_of(MPI_CHAR, 2, MPI_CHAR);
    for (MPI_Aint level = 0, extent = 3; level < LEVELS; level++, extent = 2 * extent + 1) {
        MPI_Datatype half = datatype;
        datatype = pair_of(half, extent + 1, half);
        MPI_Type_free(&half);
    }
    MPI_Type_commit(&datatype);
    uint64_t seed = 0;
    ck_assert(agrees_with_pack(datatype, 1, &seed));
    for (const struct pgs_layout *at = describe(datatype).layout; at; at = at->parts[0].inner)
        ck_assert_ptr_eq(at->parts[at->count - 1].inner, at->parts[0].inner);
    MPI_Type_free(&datatype);
}
END_TEST

static void on_a_small_stack(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, pgs_max(64 * PGS_KIB, PTHREAD_STACK_MIN));
    ck_assert_int_eq(pthread_create(&thread, &attributes, function, argument), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

/* The deep types below hold every second byte, in order. Their core has two parts, which keeps the
 * levels from merging. */
static void check_every_second_byte(const struct pgs_type *type)
{
    MPI_Aint *offsets = test_alloc(type->size * sizeof *offsets);
    uint64_t seed = 0;
    for (int round = 0; round < 8; round++) {
        int from = round ? random_between(&seed, 0, (int)type->size) : 0;
        int length = round ? random_between(&seed, 0, (int)type->size - from) : (int)type->size;
        look(type, from, length, offsets);
        for (int i = 0; i < length; i++)
            ck_assert_int_eq(offsets[i], 2 * (MPI_Aint)(from + i));
        check_copies(type, 1, round == 0, &seed);
    }
    free(offsets);
}

static void *describe_deep_type(void *datatype)
{
    struct pgs_type type = describe(*(MPI_Datatype *)datatype);
    ck_assert_uint_gt(type.layout->depth, 990);
    check_every_second_byte(&type);
    return NULL;
}

START_TEST(deep_nesting_is_decoded_without_recursion)
{
    MPI_Datatype two = pair_of(MPI_CHAR, 2, MPI_CHAR), datatype = pair_of(two, 4, two);
    MPI_Type_free(&two);
    for (MPI_Aint bytes = 4; bytes < 1000; bytes++) {
        MPI_Datatype inner = datatype;
        datatype = pair_of(inner, 2 * bytes, MPI_CHAR);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&datatype);
    on_a_small_stack(describe_deep_type, &datatype);
    MPI_Type_free(&datatype);
}
END_TEST

/* Deeper than any host can go. Each level adds a byte before the last one (1), after it (2), or
 * both. */
static void *build_deep_layout(void *argument)
{
    const int sides = *(int *)argument, levels = 50000;
    const struct pgs_type byte = {1, 1, NULL};
    struct pgs_type type;
    struct pgs_builder core = {0};
    pgs_builder_add(&core, &byte, 0, 2, 2);
    pgs_builder_add(&core, &byte, 4, 2, 2);
    ck_assert(pgs_builder_finish(&core, 8, &type));
    for (int level = 0; level < levels; level++) {
        struct pgs_builder builder = {0};
        if (sides & 1)
            pgs_builder_add(&builder, &byte, 0, 1, 1);
        pgs_builder_add(&builder, &type, 2 * (ptrdiff_t)builder.size, 1, type.extent);
        if (sides & 2)
            pgs_builder_add(&builder, &byte, 2 * (ptrdiff_t)builder.size, 1, 1);
        pgs_layout_release(type.layout);
        ck_assert(pgs_builder_finish(&builder, 2 * (ptrdiff_t)builder.size, &type));
    }
    ck_assert_uint_gt(type.layout->depth, levels - 10);
    check_every_second_byte(&type);
    pgs_layout_release(type.layout);
    return NULL;
}

START_TEST(a_deep_layout_is_walked_and_freed_on_a_small_stack)
{
    on_a_small_stack(build_deep_layout, &_i);
}
END_TEST

static void *describe_all(void *argument)
{
    MPI_Datatype *types = argument;
    for (int i = 0; types[i] != MPI_DATATYPE_NULL; i++) {
        struct pgs_type type = describe(types[i]);
        ck_assert_int_eq(look(&type, 0, 8, NULL).last.pitch, -4 * (i % 7 + 2));
    }
    return NULL;
}

START_TEST(threads_may_describe_one_type_at_once)
{
    enum {
        TYPES = 2000,
        THREADS = 4
    };
    MPI_Datatype types[TYPES + 1];
    pthread_t threads[THREADS];
    for (int i = 0; i < TYPES; i++)
        types[i] = two_ints_at(i % 7 + 2, 0);
    types[TYPES] = MPI_DATATYPE_NULL;
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, describe_all, types), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < TYPES; i++)
        MPI_Type_free(&types[i]);
}
END_TEST

static Suite *make_suite(void)
{
    struct pgs_error error;
    ck_assert_msg(pgs_host_load(&error), "%s", error.text);
    Suite *suite = suite_create("layout");
    TCase *all = test_case(suite, "layout");
    /* First, because MPICH 4.0.2 packs too little from a contiguous type past its 256th handle. */
    tcase_add_test(all, random_types_follow_the_type_map);
    tcase_add_test(all, any_range_of_a_random_type_is_packed_and_unpacked);
    tcase_add_test(all, members_of_every_width_are_packed_and_unpacked);
    tcase_add_test(all, predefined_types_match_pack);
    tcase_add_test(all, fortran_kinds_are_dense);
    tcase_add_test(all, only_data_in_order_from_zero_is_dense);
    tcase_add_test(all, a_retained_layout_outlives_its_datatype);
    tcase_add_test(all, a_terabyte_takes_one_part_and_no_scan);
    tcase_add_test(all, a_type_that_occurs_twice_is_decoded_once);
    tcase_add_test(all, deep_nesting_is_decoded_without_recursion);
    tcase_add_loop_test(all, a_deep_layout_is_walked_and_freed_on_a_small_stack, 1, 4);
    tcase_add_test(all, threads_may_describe_one_type_at_once);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_MULTIPLE);
}
