/* Beyond its own caches, one core copies as fast as it can keep cache misses in flight. memcpy
 * follows one stream, whose prefetcher starts afresh on each page, and learns that it needs a line
 * to itself only when it stores. Several streams, with lines requested ahead, keep more misses in
 * flight. */
#include "core/machine/copy.h"

#include "core/settings/settings.h"

#if defined(__x86_64__)

#include <emmintrin.h>

#define AHEAD 384
#define PAGE 4096

/* Four streams lie an odd multiple of this apart, or their lines might compete for one cache set.
 */
#define STAGGER 256

typedef char half_line __attribute__((vector_size(PGS_CACHE_LINE / 2), aligned(1), may_alias));

#define WIDE __attribute__((target("avx2,prfchw")))

WIDE PGS_INLINE void copy_line(char *to, const char *from)
{
    half_line low = ((const half_line *)from)[0];
    half_line high = ((const half_line *)from)[1];
    ((half_line *)to)[0] = low;
    ((half_line *)to)[1] = high;
}

WIDE PGS_INLINE void copy_streams(char *to, const char *from, size_t bytes, size_t streams)
{
    size_t head = -(uintptr_t)to % PGS_CACHE_LINE;
    size_t length = (bytes - head) / (streams * PGS_CACHE_LINE) * PGS_CACHE_LINE;
    if (streams > 2)
        length -= (length + STAGGER) % (2 * STAGGER);
    copy_line(to, from);
    for (size_t at = head; at < head + length; at += PGS_CACHE_LINE) {
#pragma GCC unroll 4
        for (size_t stream = 0; stream < streams; stream++) {
            size_t line = at + stream * length;
            __builtin_prefetch(to + line + AHEAD, 1);
            __builtin_prefetch(from + line + AHEAD, 0);
            copy_line(to + line, from + line);
        }
    }
    for (size_t at = head + streams * length; at + PGS_CACHE_LINE < bytes; at += PGS_CACHE_LINE)
        copy_line(to + at, from + at);
    copy_line(to + bytes - PGS_CACHE_LINE, from + bytes - PGS_CACHE_LINE);
}

WIDE static void copy_wide(char *to, const char *from, size_t bytes)
{
    if (bytes >= 64 * PGS_KIB)
        copy_streams(to, from, bytes, 4);
    else if (bytes >= 8 * PGS_KIB)
        copy_streams(to, from, bytes, 2);
    else
        copy_streams(to, from, bytes, 1);
}

void pgs_copy_long(void *to, const void *from, size_t bytes)
{
    if (__builtin_cpu_supports("avx2") && pgs_settings.isa != PGS_ISA_PORTABLE)
        copy_wide(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

/* On AMD's CPUs it crawls if, within their pages, `to` lies just ahead of `from`. */
void pgs_copy_string(void *to, const void *from, size_t bytes)
{
    const size_t lead = ((uintptr_t)to - (uintptr_t)from) % PAGE;
    if ((lead > 0 && lead < PGS_CACHE_LINE) || pgs_settings.isa == PGS_ISA_PORTABLE)
        pgs_copy_long(to, from, bytes);
    else
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

void pgs_copy_bypassing(void *to, const void *from, size_t bytes)
{
    size_t at = pgs_min(-(uintptr_t)to % PGS_CACHE_LINE, bytes);
    memcpy(to, from, at);
    for (; at + PGS_CACHE_LINE <= bytes; at += PGS_CACHE_LINE) {
        const __m128i_u *in = (const __m128i_u *)((const char *)from + at);
        __m128i *out = (__m128i *)((char *)to + at);
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
    }
    memcpy((char *)to + at, (const char *)from + at, bytes - at);
    _mm_sfence(); /* a release does not order non-temporal stores */
}

#else

void pgs_copy_string(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void pgs_copy_bypassing(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void pgs_copy_long(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

#endif
