/* The protocol of core/shm/board.h, shrunk until spin can try every interleaving.
 *
 * The ranks make CALLS calls, each of any kind below. Whatever a rank reads must carry the stamp of
 * the call and round that it expects, so a slot or cell that is reused too early fails an assertion;
 * a deadlock is an invalid end state. Memory is sequentially consistent here: threads.c checks the
 * orderings. The real ranks remember their peers' progress, which is harmless as long as what they
 * remember is true, so the model asserts that where the code infers it.
 *
 * A team's rings of slots count as one, since each slot is guarded alike in whichever it lies.
 *
 * Each BUG_* seeds a mistake that board.sh expects spin to find. */
#ifndef RANKS
#define RANKS 3
#endif
#ifndef CALLS
#define CALLS 3
#endif
#define CELLS 2
#ifndef SLOTS
#define SLOTS 2 /* split needs 3 */
#endif
#define LONG (SLOTS + 1) /* rounds: enough to go round the ring */

#define ALL_ROUNDS 15
#define AT(call, rounds) ((call) * 16 + (rounds))
#define LAST (RANKS - 1)

mtype = { eager, stream, split, relay, tree, chain };
mtype = { to_all, fan_out, fan_in };

typedef Plan { mtype algorithm, flow; byte root, rounds, arrived };
typedef Cell { byte call, posted, first_slot, stamp };
typedef Region { Cell cell[CELLS]; byte slot[SLOTS]; bit has_result[SLOTS]; byte progress = AT(1, 0) };

Plan plan[CALLS + 1];
Region region[RANKS];

#define me _pid
#define NEW plan[call]
#define CELL(rank) region[rank].cell[call % CELLS]
#define SENDS(rank) (P.flow == to_all || (P.flow == fan_out) == (rank == P.root))
#define READS (P.flow == to_all || (P.flow == fan_in) == (me == P.root))

#define PAST(rank, goal) (rank >= RANKS || rank == me || region[rank % RANKS].progress >= (goal))
#define PASSED(goal) (PAST(0, goal) && PAST(1, goal) && PAST(2, goal))
#define READ_BY(rank, goal) (!(readers[next_slot] & 1 << rank) || PAST(rank, goal))
#define READ(goal) (READ_BY(0, goal) && READ_BY(1, goal) && READ_BY(2, goal))
#define POSTED(rank, rounds) (CELL(rank).call == call && CELL(rank).posted >= (rounds))

#ifdef BUG_CELL_REUSED_EARLY
#define CELL_IS_FREE PASSED(AT(call - CELLS, 0))
#else
#define CELL_IS_FREE PASSED(AT(call - CELLS + 1, 0))
#endif

#ifdef BUG_SLOT_REUSED_EARLY
#define SLOT_IS_FREE (call - last_use[next_slot] / 16 >= CELLS || READ(last_use[next_slot] - 1))
#else
#define SLOT_IS_FREE (call - last_use[next_slot] / 16 >= CELLS || READ(last_use[next_slot]))
#endif

/* Who may read this rank's rounds, as bits. A flow into the last rank also stands for a scan, whose
 * senders wait for all. */
#define ALL_PEERS 7
#define NEIGHBOURS (5 << me >> 1 & ALL_PEERS)
#ifdef BUG_READER_LEFT_OUT
#define GROUP_READERS (2 << me)
#else
#define GROUP_READERS (me == LAST -> ALL_PEERS : 2 << me)
#endif
#define READERS (P.algorithm == relay || P.algorithm == tree -> NEIGHBOURS : \
                 (P.algorithm == chain -> GROUP_READERS : \
                 (P.algorithm != split && P.flow == fan_in && P.root == 0 -> 1 : ALL_PEERS)))

/* Lets histories merge. */
inline forget(old)
{
    old.algorithm = 0; old.flow = 0; old.root = 0; old.rounds = 0
}

/* The first rank to reach a call decides what it is. With no rounds the data travels in the cell. */
inline choose()
{
    if
    :: NEW.algorithm
    :: else ->
        if
        :: NEW.algorithm = eager; select(i : 0 .. 1); NEW.rounds = i
        :: NEW.algorithm = stream; NEW.rounds = LONG
        :: SLOTS > 2 -> NEW.algorithm = split; NEW.rounds = LONG
        :: NEW.algorithm = relay; NEW.rounds = LONG
        :: NEW.algorithm = tree; NEW.rounds = 2
        :: NEW.algorithm = chain; NEW.rounds = 2 /* segments */
        fi;
        if
        :: NEW.algorithm != relay -> NEW.flow = to_all
        :: NEW.algorithm == eager || NEW.algorithm == stream || NEW.algorithm == relay ->
            NEW.flow = fan_out
        :: NEW.algorithm == eager || NEW.algorithm == stream || NEW.algorithm == split ->
            NEW.flow = fan_in
        fi;
        if
        :: NEW.root = 0
        :: NEW.flow != to_all -> NEW.root = LAST
        fi;
        i = 0
    fi;
    /* Private copies let spin skip orders that differ only in private steps. */
    P.algorithm = NEW.algorithm; P.flow = NEW.flow; P.root = NEW.root; P.rounds = NEW.rounds;
    NEW.arrived++;
    if
    :: NEW.arrived == RANKS -> forget(NEW)
    :: else
    fi
}

/* pgs_board_claim, and the start of the write. */
inline fill()
{
    atomic {
        SLOT_IS_FREE;
        region[me].slot[next_slot] = AT(call, filled + 1);
        region[me].has_result[next_slot] = 0;
        last_use[next_slot] = AT(call, filled + 1);
        readers[next_slot] = READERS;
        next_slot = (next_slot + 1) % SLOTS;
        filled++
    }
}

inline open(rounds_)
{
    atomic { CELL(me).posted = rounds_; CELL(me).first_slot = first_slot; CELL(me).call = call }
}

/* pgs_board_await, and then, as a step of its own, the end of the read. */
inline read(peer, round)
{
    atomic { POSTED(peer, round + 1); assert(region[peer].progress >= AT(call, 0)) }
    assert(CELL(peer).stamp == call &&
           (P.rounds == 0 ||
            region[peer].slot[(CELL(peer).first_slot + round) % SLOTS] == AT(call, round + 1)))
}

#define IS_SOURCE(rank) (rank != me && (P.algorithm == split || SENDS(rank)))
inline read_all(round)
{
    do
    :: i < RANKS && !IS_SOURCE(i) -> i++
    :: i < RANKS && IS_SOURCE(i) -> read(i, round); i++
    :: i == RANKS -> i = 0; break
    od
}

inline consumed(rounds_)
{
    region[me].progress = AT(call, rounds_)
}

inline run_eager()
{
    if
    :: SENDS(me) && P.rounds > 0 -> fill()
    :: else
    fi;
    open(1);
    if
    :: READS -> read_all(0)
    :: else
    fi
}

/* Also fold. Reading and sending take turns in any order; in place, a round is sent first. */
#define TO_SEND (SENDS(me) -> P.rounds : 0)
#define TO_READ (READS -> P.rounds : 0)
#define HAS(rank) (rank >= RANKS || rank == me || !SENDS(rank) || POSTED(rank % RANKS, done + 1))
inline run_stream()
{
    if
    :: SENDS(me) -> fill(); open(1)
    :: else -> open(0)
    fi;
    if
#ifndef BUG_SENDER_KEEPS_QUIET
    :: !READS -> consumed(ALL_ROUNDS)
#endif
    :: else
    fi;
    do
    :: filled < TO_SEND && SLOT_IS_FREE -> fill(); CELL(me).posted = filled
    :: done < TO_READ && (done < filled || filled == TO_SEND) && HAS(0) && HAS(1) && HAS(2) ->
#ifdef BUG_RELEASE_BEFORE_READ
        consumed(done + 1);
#endif
        read_all(done);
        atomic { done++; consumed((done == P.rounds -> ALL_ROUNDS : done)) }
    :: filled == TO_SEND && done == TO_READ -> break
    od
}

/* The result of round k goes into the successor's slot, and round k + 1 tells that it is there. */
#define HOME(owner) region[(owner + 1) % RANKS]
#define PLACE(owner, round) ((CELL((owner + 1) % RANKS).first_slot + (round)) % SLOTS)
#define HOLDS(owner, round) (HOME(owner).slot[PLACE(owner, round)] == AT(call, (round) + 1))
inline collect(round)
{
    do
    :: i < RANKS && (i == me || !READS) -> i++
    :: i < RANKS && i != me && READS && POSTED(i, round + 2) ->
        assert(HOME(i).has_result[PLACE(i, round)] && HOLDS(i, round));
        i++
    :: i == RANKS -> i = 0; break
    od
}

inline run_split()
{
    fill();
    open(1);
    do
    :: filled < P.rounds ->
        fill();
        read_all(done);
        atomic { assert(HOLDS(me, done)); HOME(me).has_result[PLACE(me, done)] = 1 }
        CELL(me).posted = filled;
        if
        :: done > 0 -> collect(done - 1)
        :: else
        fi;
#ifdef BUG_RESULT_RELEASED_EARLY
        atomic { done++; consumed(done) }
#else
        atomic { consumed(done); done++ }
#endif
    :: else -> break
    od;
    collect(done - 1)
}

/* The tree is a chain, with rank 0 on top. */
inline run_relay()
{
    i = (P.root == 0 -> me - 1 : me + 1); /* upstream */
    open(0);
    do
    :: done < P.rounds ->
        if
        :: me != P.root -> POSTED(i, done + 1)
        :: else
        fi;
        if
        :: me != LAST - P.root -> fill(); CELL(me).posted = filled
        :: else
        fi;
        if
        :: me != P.root -> read(i, done)
        :: else
        fi;
        atomic { done++; consumed(done) }
    :: else -> break
    od
}

inline run_tree()
{
    fill();
    fill();
    open(0);
    if
    :: me < LAST -> read(me + 1, 0)
    :: else
    fi;
    CELL(me).posted = 1;
    if
    :: me > 0 -> read(me - 1, 1)
    :: else
    fi;
    CELL(me).posted = 2;
    assert(PASSED(AT(call, 0))) /* pgs_board_all_arrived */
}

/* An allreduce in which each rank is a group, and all hang below the last. `filled` is the round. */
#define DUE(lag) (filled >= (lag) && filled < (lag) + P.rounds)
#define REDUCES (me > 0 && DUE(me + 1))
#define FORWARDS (me < LAST && DUE(RANKS + 1))
inline run_chain()
{
    open(0);
    do
    :: filled == RANKS + 1 + P.rounds -> break
    :: else ->
        if
        :: DUE(me) || DUE(me + 1) || FORWARDS ->
            i = (REDUCES -> me : (FORWARDS -> RANKS : 0)); /* 1 + the rank that it reads first */
            done = REDUCES && FORWARDS;
            fill();
            if
            :: i > 0 -> read(i - 1, filled - 2)
            :: else
            fi;
            if
            :: done -> read(LAST, filled - 2)
            :: else
            fi;
            CELL(me).posted = filled
        :: else -> atomic { next_slot = (next_slot + 1) % SLOTS; filled++ } /* pgs_board_skip */
        fi;
        consumed(filled - 1)
    od
}

active [RANKS] proctype rank()
{
    Plan P;
    byte call = 1, first_slot, next_slot, last_use[SLOTS], readers[SLOTS], filled, done, i;
    do
    :: atomic { call <= CALLS -> choose() };
        atomic { CELL_IS_FREE; CELL(me).stamp = call; first_slot = next_slot };
        if
        :: P.algorithm == eager -> run_eager()
        :: P.algorithm == stream -> run_stream()
        :: P.algorithm == split -> run_split()
        :: P.algorithm == relay -> run_relay()
        :: P.algorithm == tree -> run_tree()
        :: P.algorithm == chain -> run_chain()
        fi;
        atomic {
            forget(P);
            call++; filled = 0; done = 0; first_slot = 0; i = 0;
            consumed(0)
        }
    :: call > CALLS -> break
    od
}
