/* Turns pgshim's errors into MPI's. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/engine/team.h"
#include "core/host/job.h"
#include "core/host/quirks.h"
#include "shim/mpi/call.h"

#define CLASSES 128

static int class_of(const struct pgs_error *error)
{
    switch (error->code) {
    case PGS_ERR_INVALID:
        return MPI_ERR_ARG;
    case PGS_ERR_NO_MEMORY:
        return MPI_ERR_NO_MEM;
    case PGS_ERR_TRUNCATED:
        return MPI_ERR_TRUNCATE;
    case PGS_ERR_MISMATCH:
        return MPI_ERR_NOT_SAME;
    default:
        return MPI_ERR_OTHER;
    }
}

static bool has_text(int code, const char *text)
{
    char found[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    PMPI(Error_string)(code, found, &length);
    return strncmp(found, text, sizeof found / 2) == 0;
}

/* Where added codes lose their text, the code comes from the function that MPICH exports for its
 * I/O library. */
static bool make_mpich_code(int error_class, const char *text, int *code)
{
#ifdef MPI_ABI_VERSION
    return false; /* that function numbers the classes in MPICH's own way */
#endif
    int (*create)(int cause, int fatal, const char *function, int line, int error_class,
                  const char *message, const char *format, ...) =
        pgs_host_symbol("MPIR_Err_create_code");
    int made_class = MPI_SUCCESS;
    if (!create || !pgs_host_has(PGS_QUIRK_ADDED_CODES_LOSE_TEXT))
        return false;
    *code = create(MPI_SUCCESS, 0, "pgshim", 0, error_class, "**other", "%s", text);
    return PMPI(Error_class)(*code, &made_class) == MPI_SUCCESS && made_class == error_class;
}

int pgs_mpi_error_code(int error_class, const char *text)
{
    int mpich_code = MPI_SUCCESS;
    if (error_class == MPI_ERR_TRUNCATE && pgs_host_has(PGS_QUIRK_CODES_ARE_CLASSES))
        return error_class;
    if (make_mpich_code(error_class, text, &mpich_code))
        return mpich_code;

    /* A host has room for only so many codes, so each class has one, whose text is replaced. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int codes[CLASSES];
    if (error_class < 0 || error_class >= CLASSES)
        return error_class;
    char fitted[MPI_MAX_ERROR_STRING];
    snprintf(fitted, sizeof fitted, "%s", text);
    pthread_mutex_lock(&lock);
    int *code = &codes[error_class];
    bool made = (*code || PMPI(Add_error_code)(error_class, code) == MPI_SUCCESS) &&
                PMPI(Add_error_string)(*code, fitted) == MPI_SUCCESS && has_text(*code, fitted);
    pthread_mutex_unlock(&lock);
    return made ? *code : error_class;
}

bool pgs_mpi_errors_are_fatal(MPI_Comm comm)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI(Comm_get_errhandler)(comm, &handler);
    bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    PMPI(Errhandler_free)(&handler);
    return fatal;
}

int pgs_mpi_code_of(const struct pgs_error *error)
{
    return pgs_mpi_error_code(class_of(error), error->text);
}

int pgs_mpi_raise(const char *call, MPI_Comm comm, const struct pgs_error *error)
{
    if (error->raised)
        return error->host_code;
    char comm_name[MPI_MAX_OBJECT_NAME];
    char text[PGS_ERROR_TEXT + MPI_MAX_OBJECT_NAME + 64];
    snprintf(text, sizeof text, "%s on %s: %s", call, pgs_comm_name(comm, comm_name), error->text);
    /* Not every host's fatal handler prints the text of a code that was added. Some programs
     * truncate messages on purpose. */
    if (error->code != PGS_ERR_TRUNCATED || pgs_mpi_errors_are_fatal(comm))
        pgs_say("%s", text);
    int code =
        error->code == PGS_ERR_HOST ? error->host_code : pgs_mpi_error_code(class_of(error), text);
    PMPI(Comm_call_errhandler)(comm, code);
    return code;
}

void pgs_mpi_fail_among_peers(const char *call, const struct pgs_error *error)
{
    pgs_job_abort("rank %d cannot take part in %s, and the other ranks wait for it: %s",
                  pgs_job.rank, call, error->text);
}

int pgs_mpi_lack_memory(MPI_Comm comm, const struct pgs_mpi_entry *entry)
{
    struct pgs_error error;
    pgs_fail(&error, PGS_ERR_NO_MEMORY, "there is no memory for a request");
    return pgs_mpi_raise(entry->name, comm, &error);
}
