/* Turns pgshim's errors into MPI's. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/team.h"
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

/* MPICH takes a code added to a predefined class for one of its own, and prints that one's text. */
static bool has_text(int code, const char *text)
{
    char found[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    PMPI(Error_string)(code, found, &length);
    return strncmp(found, text, sizeof found / 2) == 0;
}

int pgs_mpi_error_code(int error_class, const char *text)
{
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

int pgs_mpi_raise(const char *call, MPI_Comm comm, const struct pgs_error *error)
{
    if (error->raised)
        return error->host_code;
    char comm_name[MPI_MAX_OBJECT_NAME];
    char text[PGS_ERROR_TEXT + MPI_MAX_OBJECT_NAME + 64];
    snprintf(text, sizeof text, "%s on %s: %s", call, pgs_comm_name(comm, comm_name), error->text);
    /* Not every host's fatal handler prints the text of a code that was added. */
    pgs_say("%s", text);
    int code =
        error->code == PGS_ERR_HOST ? error->host_code : pgs_mpi_error_code(class_of(error), text);
    PMPI(Comm_call_errhandler)(comm, code);
    return code;
}
