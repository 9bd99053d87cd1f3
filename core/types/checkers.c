#include "core/types/checkers.h"

#include <link.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the sanitizer's names */
__attribute__((weak)) PGS_EXPORT void __asan_load1(void *address);
__attribute__((weak)) PGS_EXPORT void __asan_store1(void *address);
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

/* Valgrind loads this library into the program, so no header of its is needed to tell. */
static int is_memchecks(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "vgpreload_memcheck") != NULL;
}

bool pgs_under_memcheck(void)
{
    static atomic_int answer = -1;
    if (PGS_UNLIKELY(answer < 0))
        answer = dl_iterate_phdr(is_memchecks, NULL);
    return answer;
}

static void check_run(const struct pgs_run *run, void *is_written)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)run->rows; row++) {
        void *bad = __asan_region_is_poisoned(run->start + row * run->pitch, run->width);
        if (bad)
            (*(bool *)is_written ? __asan_store1 : __asan_load1)(bad);
    }
}

static void check_buffer(const struct pgs_buffer *buffer, bool is_written)
{
    for (int block = 0; block < buffer->blocks && !buffer->mover; block++)
        pgs_type_walk(pgs_block_type(buffer, block), pgs_block_start(buffer, block), 0,
                      pgs_block_bytes(buffer, block), check_run, &is_written);
}

void pgs_asan_check_buffers(const struct pgs_op *op)
{
    check_buffer(&op->send, false);
    check_buffer(&op->recv, true);
}
