#include "tools/bench/tune_rules.h"

#include <math.h>
#include <string.h>

#include "algos/shm/shm.h"
#include "tools/bench/ranks.h"

/* Times closer than this are noise. */
#define MARGIN 1.07
/* Two medians of one algorithm that differ by more than this show that the machine was busy. */
#define UNREST 1.25

static enum bench_coll coll_of(const struct bench_row *row)
{
    enum bench_coll coll = 0;
    while (strcmp(bench_coll_name(coll), row->name) != 0)
        coll++;
    return coll;
}

static double time_of(const struct bench_results *results, const struct bench_row *row,
                      const struct pgs_algorithm *algorithm)
{
    for (int i = 1; i < results->contender_count; i++)
        if (strcmp(results->contenders[i], algorithm->name) == 0)
            return bench_median(row, i);
    return NAN;
}

/* NULL where the built-in choice should stay. */
static const struct pgs_algorithm *winner(const struct bench_results *results,
                                          const struct bench_row *row, double usual_time)
{
    int rival = bench_best_rival(row);
    if (rival < 0 || bench_median(row, rival) * MARGIN >= usual_time)
        return NULL;

    /* On ordinary memory `direct` is a pipeline; on memory that peers can map, it saves a copy. */
    const struct pgs_algorithm *best = pgs_algorithm_named(results->contenders[rival]);
    double direct_time = time_of(results, row, &pgs_shm_direct);
    bool direct_ties = direct_time < bench_median(row, rival) * MARGIN;
    return direct_ties && best != &pgs_host_collective ? &pgs_shm_direct : best;
}

static bool same_scope(const struct pgs_rule *a, const struct pgs_rule *b)
{
    return a->colls == b->colls && a->min_ranks == b->min_ranks && a->max_ranks == b->max_ranks &&
           a->multi_node == b->multi_node && a->crowded == b->crowded;
}

static void drop_rules(struct pgs_tuning *tuning, const struct pgs_rule *scope)
{
    size_t kept = 0;
    for (size_t i = 0; i < tuning->count; i++)
        if (!same_scope(&tuning->rules[i], scope))
            tuning->rules[kept++] = tuning->rules[i];
    tuning->count = kept;
}

/* Inserts the rule as number `at`. Returns false if it could extend the one before instead. */
static bool add_rule(struct pgs_tuning *tuning, size_t at, const struct pgs_rule *rule)
{
    struct pgs_rule *last = at > 0 ? &tuning->rules[at - 1] : NULL;
    if (at > 0 && same_scope(last, rule) && last->algorithm == rule->algorithm &&
        last->max_bytes + 1 == rule->min_bytes) {
        last->max_bytes = rule->max_bytes;
        return false;
    }
    if (tuning->count == PGS_TUNING_RULES)
        bench_fail("a tuning file holds at most %d rules", PGS_TUNING_RULES);
    memmove(&tuning->rules[at + 1], &tuning->rules[at], (tuning->count - at) * sizeof *rule);
    tuning->rules[at] = *rule;
    tuning->count++;
    return true;
}

struct bench_tune_tally bench_tune_rules(struct pgs_tuning *tuning,
                                         const struct bench_results *results,
                                         const struct pgs_facts *facts, bench_chooser *built_in)
{
    struct pgs_rule rule = {.min_ranks = facts->size,
                            .max_ranks = facts->size,
                            .multi_node = facts->nodes > 1 ? PGS_WHEN_YES : PGS_WHEN_NO,
                            .crowded = facts->crowded ? PGS_WHEN_YES : PGS_WHEN_NO};
    struct bench_tune_tally tally = {0};
    const struct bench_row *end = results->rows + results->row_count;
    for (const struct bench_row *row = results->rows; row < end; row++) {
        /* A size speaks for those up to halfway to its neighbours, on a logarithmic scale. The
         * first and the last speak for a factor of two beyond themselves. */
        bool first = rule.colls != PGS_COLL_BIT(coll_of(row));
        bool last = row + 1 == end || coll_of(row + 1) != coll_of(row);
        rule.colls = PGS_COLL_BIT(coll_of(row));
        rule.min_bytes = first ? row->bytes / 2 : rule.max_bytes + 1;
        rule.max_bytes =
            last ? row->bytes * 2 : (size_t)sqrt((double)row->bytes * (double)row[1].bytes);
        if (first)
            drop_rules(tuning, &rule);

        /* The built-in choice was timed twice, and must lose both times. */
        double once = bench_median(row, 0);
        double again = time_of(results, row, built_in(coll_of(row), row->bytes));
        if (fmax(once, again) > fmin(once, again) * UNREST)
            tally.noisy++;
        else if ((rule.algorithm = winner(results, row, fmin(once, again))))
            tally.added += add_rule(tuning, tally.added, &rule);
    }
    return tally;
}
