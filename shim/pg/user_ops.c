/* The ops that the program makes. A call copies what it needs of one, so it may be freed at once.
 */
#include <pthread.h>
#include <stdlib.h>

#include "shim/pg/types.h"

/* Leaves room for predefined ops. No number is used twice, so a freed op is always refused. */
#define FIRST_USER_OP 0x10000

struct entry {
    pg_op op;
    pg_dtype type;
    struct pgs_user_op user;
    struct entry *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries;
static pg_op next_op = FIRST_USER_OP;

/* Under the lock. The link to the op's entry, or the NULL that ends the list. */
static struct entry **find(pg_op op)
{
    struct entry **link = &entries;
    while (*link && (*link)->op != op)
        link = &(*link)->next;
    return link;
}

pg_status pg_op_create(pg_op_function *function, void *context, pg_dtype type,
                       const pg_op_options *options, pg_op *op)
{
    struct pgs_caller caller = {__func__, NULL};
    if (!op || !function)
        return PGS_PG_INVALID(caller, "`%s` is NULL", op ? "function" : "op");
    PGS_PG_TRY(pgs_check_type(caller, type));
    if (options)
        PGS_PG_TRY(pgs_check_options(caller, options, sizeof *options, "PG_OP_OPTIONS_INIT"));
    if (options && options->width == 0)
        return PGS_PG_INVALID(caller, "options->width is 0; an operand has one element or more");
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return PGS_PG_NO_MEMORY(caller);
    *entry = (struct entry){.type = type,
                            .user = {function, context, .width = options ? options->width : 1}};

    pthread_mutex_lock(&lock);
    bool has_number = next_op < PG_OP_BOUND;
    if (has_number) {
        *op = entry->op = next_op++;
        entry->next = entries;
        entries = entry;
    }
    pthread_mutex_unlock(&lock);
    if (has_number)
        return PG_OK;
    free(entry);
    return PGS_PG_FAIL(PG_ERR_NO_MEMORY, caller, "the process has used up the numbers for ops");
}

pg_status pg_op_free(pg_op op)
{
    pthread_mutex_lock(&lock);
    struct entry **link = find(op);
    struct entry *entry = *link;
    if (entry)
        *link = entry->next;
    pthread_mutex_unlock(&lock);
    if (!entry)
        return PGS_PG_INVALID(((struct pgs_caller){__func__, NULL}),
                              "op %d is not from pg_op_create, or was freed", (int)op);
    free(entry);
    return PG_OK;
}

pg_status pgs_check_user_op(struct pgs_caller caller, pg_dtype type, pg_op op,
                            struct pgs_op *described)
{
    pthread_mutex_lock(&lock);
    const struct entry *found = *find(op);
    const struct entry entry = found ? *found : (struct entry){0};
    pthread_mutex_unlock(&lock);
    if (!found)
        return PGS_PG_INVALID(caller, "op %d is not a pg_op%s", (int)op,
                              op >= FIRST_USER_OP ? ", or was freed" : "");
    if (entry.type != type)
        return PGS_PG_INVALID(caller, "the op was made for %s, and does not suit the type %s",
                              pgs_elem_name(pgs_dtypes[entry.type].elem),
                              pgs_elem_name(pgs_dtypes[type].elem));
    described->reduction = (struct pgs_reduction){pgs_dtypes[type].elem, PGS_USER};
    described->user = entry.user;
    return PG_OK;
}

pg_status pgs_check_operands(struct pgs_caller caller, const struct pgs_op *described)
{
    for (int block = 0; block < described->send.blocks; block++)
        if (pgs_block_count(&described->send, block) % described->user.width != 0)
            return PGS_PG_INVALID(caller, "the count %zu is not a multiple of the op's width, %zu",
                                  pgs_block_count(&described->send, block), described->user.width);
    return PG_OK;
}
