#include "core/shm/share.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/settings/settings.h"

static atomic_size_t bytes_shared;

bool pgs_shm_book(size_t bytes)
{
    if (atomic_fetch_add(&bytes_shared, bytes) + bytes <= pgs_settings.shm_limit)
        return true;
    pgs_shm_unbook(bytes);
    return false;
}

void pgs_shm_overbook(size_t bytes)
{
    bytes_shared += bytes;
}

void pgs_shm_unbook(size_t bytes)
{
    bytes_shared -= bytes;
}

struct pgs_seat pgs_seat_in(const struct pgs_team *team)
{
    struct pgs_seat seat = {0};
    for (int rank = team->facts.size - 1; rank >= 0; rank--) {
        if (team->members[rank].node != team->members[team->rank].node)
            continue;
        seat.first = rank;
        seat.index += rank < team->rank;
        seat.count++;
    }
    return seat;
}

static char *map(int fd, const struct pgs_sharing *sharing)
{
    if (!pgs_memory_reserve(fd, sharing->own_offset, sharing->own_bytes))
        return NULL;
    char *memory = pgs_memory_map(fd, 0, sharing->bytes);
    if (!memory)
        return NULL;
    madvise(memory, sharing->bytes, MADV_DONTFORK); /* a child would keep it alive */
    madvise(memory, sharing->bytes, MADV_DONTDUMP); /* a dump would fill its holes */
    /* Far cheaper than a fault for each page, and peers then map many pages with one. */
    pgs_memory_populate(memory + sharing->own_offset, sharing->own_bytes);
    return memory;
}

static bool attach_all(struct pgs_team *team, struct pgs_seat seat,
                       const struct pgs_sharing *sharing)
{
    struct pgs_memory_key *key = &team->members[seat.first].memory;
    bool made = seat.count > 1 && seat.index == 0 && pgs_memory_create(key, sharing->bytes);
    pgs_team_share(team);
    int fd = made ? key->fd : seat.count > 1 ? pgs_memory_open(key) : -1;
    char *memory = fd >= 0 ? map(fd, sharing) : NULL;
    bool ready = (memory || seat.count == 1) && sharing->attach(sharing->context, memory);
    ready = pgs_team_all_agree(team, ready);
    if (fd >= 0)
        close(fd);
    if (memory && !ready)
        munmap(memory, sharing->bytes);
    return ready;
}

const char *pgs_shm_share(struct pgs_team *team, const struct pgs_sharing *sharing)
{
    const struct pgs_seat seat = pgs_seat_in(team);
    const bool booked = seat.count > 1 && pgs_shm_book(sharing->own_bytes);
    const char *reason = "over PGSHIM_SHM_LIMIT";
    if (pgs_team_all_agree(team, booked || seat.count == 1))
        reason = attach_all(team, seat, sharing) ? NULL : "no shared memory";
    if (booked && reason)
        pgs_shm_unbook(sharing->own_bytes);
    return reason;
}
