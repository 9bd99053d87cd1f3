/* clique.h for a build without NCCL: loading fails, so no rank ever gets further. */
#include "gpu/clique.h"

bool pgs_clique_load(struct pgs_error *error)
{
    return pgs_fail(error, PGS_ERR_DEVICE, "pgshim was built without NCCL");
}

bool pgs_clique_make_id(struct pgs_context *context, void *id, struct pgs_error *error)
{
    (void)context, (void)id;
    return pgs_clique_load(error);
}

bool pgs_clique_join(struct pgs_clique *clique, struct pgs_context *context, const void *id,
                     int rank, int size, struct pgs_error *error)
{
    (void)clique, (void)context, (void)id, (void)rank, (void)size;
    return pgs_clique_load(error);
}

bool pgs_clique_reduces(struct pgs_reduction reduction)
{
    (void)reduction;
    return true; /* so that the report blames the build */
}

bool pgs_clique_launch(struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                       struct pgs_error *error)
{
    (void)clique, (void)op, (void)rank, (void)size;
    return pgs_clique_load(error);
}

enum pgs_step pgs_clique_poll(const struct pgs_clique *clique, struct pgs_error *error)
{
    (void)clique;
    pgs_clique_load(error);
    return PGS_STEP_FAILED;
}

enum pgs_step pgs_clique_step(struct pgs_clique *clique, struct pgs_error *error)
{
    return pgs_clique_poll(clique, error);
}

void *pgs_clique_mark_launch(struct pgs_clique *clique, struct pgs_error *error)
{
    pgs_clique_poll(clique, error);
    return NULL;
}

bool pgs_clique_leave(struct pgs_clique *clique, bool agreed)
{
    (void)clique, (void)agreed;
    return true;
}

void pgs_cliques_release(void)
{
}
