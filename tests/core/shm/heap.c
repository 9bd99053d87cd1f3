/* The shared heap and the views of it. The process is its own peer. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/shm/heap.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

#define UNKEPT (65 * PGS_MIB) /* a block that the heap gives back as soon as it is freed */

struct mapped {
    size_t count, bytes;
};

static struct mapped mapped(void)
{
    struct mapped all = {0};
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "re");
    ck_assert(maps);
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "memfd:pgshim")) {
            char *end;
            size_t first = strtoul(line, &end, 16);
            all.bytes += strtoul(end + 1, NULL, 16) - first;
            all.count++;
        }
    (void)fclose(maps);
    return all;
}

static char *allocate(size_t bytes)
{
    char *memory = pgs_heap_alloc(bytes);
    ck_assert_msg(memory, "no block of %zu bytes", bytes);
    return memory;
}

static struct pgs_slab_key key_of(const void *memory)
{
    struct pgs_slab_key key;
    ck_assert(pgs_heap_locate(memory, 1, &key));
    return key;
}

static size_t bytes_in_file(int fd)
{
    struct stat file;
    ck_assert_int_eq(fstat(fd, &file), 0);
    return (size_t)file.st_blocks * 512;
}

/* Whether a peer can map the block; it must then see what the owner writes. */
static bool is_visible(char *memory)
{
    struct pgs_slab_key key = key_of(memory);
    struct pgs_view *view = pgs_view_open(&key, 2);
    if (!view)
        return false;
    const volatile char *seen = pgs_view_address(view, memory);
    for (*memory = 1; *memory < 3; ++*memory)
        ck_assert_int_eq(*seen, *memory);
    pgs_view_close(view);
    return true;
}

static void expect_success(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

/* Each test has a process, and so a heap, of its own. */
#define HEAP_TEST(name)           \
    static void run_##name(void); \
    START_TEST(name)              \
    {                             \
        (void)fflush(NULL);       \
        pid_t child = fork();     \
        if (child == 0) {         \
            run_##name();         \
            _exit(0);             \
        }                         \
        expect_success(child);    \
    }                             \
    END_TEST                      \
    static void run_##name(void)

HEAP_TEST(it_maps_what_it_uses)
{
    char *small = allocate(64 * PGS_KIB);
    ck_assert_uint_eq(mapped().bytes, 64 * PGS_KIB);
    ck_assert(is_visible(small));
    ck_assert_uint_eq(mapped().bytes, 128 * PGS_KIB);
    int fd = key_of(small).file.fd;
    char *large = allocate(UNKEPT);
    ck_assert_uint_ge(bytes_in_file(fd), UNKEPT);
    ck_assert(is_visible(large));
    (void)mlock(large, 4096); /* where that is allowed, the pages must go all the same */
    ck_assert(pgs_heap_free(large));
    ck_assert_uint_le(mapped().bytes, 128 * PGS_KIB);
    ck_assert_uint_lt(bytes_in_file(fd), 4 * PGS_MIB);
    ck_assert_ptr_null(pgs_heap_alloc((size_t)1 << 50));
    ck_assert_ptr_null(pgs_heap_alloc(SIZE_MAX));
}

HEAP_TEST(many_blocks_share_few_mappings)
{
    static char *blocks[40000];
    const size_t bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < PGS_COUNT_OF(blocks); i++)
        blocks[i] = allocate(bytes);
    ck_assert_uint_lt(mapped().bytes, sizeof blocks / sizeof *blocks * bytes + 5 * PGS_MIB);
    ck_assert_uint_lt(mapped().count, 20 + mapped().bytes / (4 * PGS_MIB));
    for (size_t i = 0; i < PGS_COUNT_OF(blocks); i++)
        ck_assert(pgs_heap_free(blocks[i * 7 % PGS_COUNT_OF(blocks)]));
    ck_assert_uint_le(mapped().bytes, 64 * PGS_MIB);
}

HEAP_TEST(a_freed_block_serves_the_next_allocation)
{
    char *block = allocate(PGS_MIB);
    size_t offset = key_of(block).offset;
    ck_assert(!pgs_heap_free(block + 4096) && !pgs_heap_free(&offset));
    ck_assert(pgs_heap_free(block) && !pgs_heap_free(block));
    ck_assert_uint_eq(key_of(allocate(PGS_MIB - 1)).offset, offset);
}

HEAP_TEST(blocks_never_overlap)
{
    struct block {
        unsigned char *memory;
        size_t bytes;
    } blocks[200] = {0};
    uint64_t seed = 0;
    for (int round = 0; round < 4000; round++) {
        int index = random_between(&seed, 0, PGS_COUNT_OF(blocks) - 1);
        struct block *block = &blocks[index];
        for (size_t at = 0; at < block->bytes; at += 4096)
            ck_assert_int_eq(block->memory[at], index);
        ck_assert(!block->memory || pgs_heap_free(block->memory));
        block->bytes = (size_t)random_between(&seed, 1, 1 << random_between(&seed, 8, 20));
        block->memory = (unsigned char *)allocate(block->bytes);
        for (size_t at = 0; at < block->bytes; at += 4096)
            block->memory[at] = (unsigned char)index;
        struct pgs_slab_key key;
        ck_assert(pgs_heap_locate(block->memory, block->bytes, &key));
        ck_assert(!pgs_heap_locate(block->memory, key.bytes + 1, &key));
    }
}

HEAP_TEST(an_open_view_stays_mapped)
{
    char *block = allocate(PGS_MIB);
    struct pgs_slab_key key = key_of(block);
    struct pgs_view *view = pgs_view_open(&key, 2);
    pgs_views_unmap();
    ck_assert_uint_eq(mapped().bytes, 2 * PGS_MIB);
    pgs_view_close(view);
    pgs_views_unmap();
    ck_assert_uint_eq(mapped().bytes, PGS_MIB);
}

HEAP_TEST(it_works_in_a_limited_address_space)
{
    char pages[64] = "";
    int statm = open("/proc/self/statm", O_RDONLY);
    ck_assert_int_gt(read(statm, pages, sizeof pages - 1), 0);
    size_t limit = strtoul(pages, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) + 200 * PGS_MIB;
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    size_t own = 0;
    for (; own < 80 * PGS_MIB; own += 4 * PGS_MIB)
        ck_assert(is_visible(allocate(4 * PGS_MIB)));
    ck_assert_uint_le(mapped().bytes - own, limit / 8);
    ck_assert_ptr_null(pgs_heap_alloc(400 * PGS_MIB));
}

HEAP_TEST(a_limit_on_files_raises_no_signal)
{
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){64 * PGS_MIB, 64 * PGS_MIB}), 0);
    allocate(PGS_MIB);
    ck_assert_ptr_null(pgs_heap_alloc(UNKEPT));
}

HEAP_TEST(a_forked_child_has_its_own_copy)
{
    char *read_by_child = memset(allocate(UNKEPT), 1, UNKEPT);
    char *written_by_child = memset(allocate(PGS_MIB), 1, PGS_MIB);
    char *freed_by_child = memset(allocate(UNKEPT), 1, UNKEPT);
    int gate[2];
    ck_assert_int_eq(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0) {
        char go;
        written_by_child[5000] = 2;
        ck_assert(pgs_heap_free(freed_by_child) && !pgs_heap_alloc(1));
        ck_assert_int_eq(read(gate[0], &go, 1), 1);
        _exit(read_by_child[0] != 1 || read_by_child[UNKEPT - 1] != 1 || written_by_child[0] != 1);
    }
    written_by_child[0] = 3;
    ck_assert(pgs_heap_free(read_by_child));
    ck_assert_int_eq(write(gate[1], "", 1), 1);
    expect_success(child);
    ck_assert(written_by_child[5000] == 1 && freed_by_child[0] == 1);
    ck_assert(is_visible(written_by_child));
}

HEAP_TEST(it_leaves_closed_standard_descriptors_closed)
{
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    char *block = allocate(PGS_MIB);
    ck_assert(is_visible(block));
    ck_assert(fcntl(STDIN_FILENO, F_GETFD) < 0 && fcntl(STDOUT_FILENO, F_GETFD) < 0);
    ck_assert_int_eq(fcntl(key_of(block).file.fd, F_GETFD), FD_CLOEXEC);
}

HEAP_TEST(it_notices_that_its_descriptor_was_reused)
{
    char *before = memset(allocate(UNKEPT), 1, 4096);
    int fd = key_of(before).file.fd;
    ck_assert_int_eq(dup2(memfd_create("the program's", 0), fd), fd);
    ck_assert_int_eq(write(fd, "mine", 4), 4);

    ck_assert(before[0] == 1 && !is_visible(before));
    ck_assert(is_visible(allocate(PGS_MIB)));
    ck_assert(pgs_heap_free(before));
    char text[8] = "";
    ck_assert_int_eq(pread(fd, text, sizeof text, 0), 4);
    ck_assert_str_eq(text, "mine");
}

int main(void)
{
    Suite *suite = suite_create("heap");
    TCase *all = test_case(suite, "heap");
    tcase_add_test(all, it_maps_what_it_uses);
    tcase_add_test(all, many_blocks_share_few_mappings);
    tcase_add_test(all, a_freed_block_serves_the_next_allocation);
    tcase_add_test(all, blocks_never_overlap);
    tcase_add_test(all, an_open_view_stays_mapped);
    tcase_add_test(all, it_works_in_a_limited_address_space);
    tcase_add_test(all, a_limit_on_files_raises_no_signal);
    tcase_add_test(all, a_forked_child_has_its_own_copy);
    tcase_add_test(all, it_leaves_closed_standard_descriptors_closed);
    tcase_add_test(all, it_notices_that_its_descriptor_was_reused);
    return test_run(suite);
}
