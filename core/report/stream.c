#include "core/report/stream.h"

#include <string.h>

#include "core/host/job.h"

#define PIECE (16 * PGS_KIB)

void pgs_report_send(const void *data, size_t bytes, int rank)
{
    PMPI(Send)(data, (int)bytes, MPI_BYTE, rank, PGS_TAG_REPORT, pgs_job.comm);
}

size_t pgs_report_receive(void *data, size_t capacity, int rank)
{
    MPI_Status status;
    int bytes = 0;
    if (PMPI(Recv)(data, (int)capacity, MPI_BYTE, rank, PGS_TAG_REPORT, pgs_job.comm, &status) ==
        MPI_SUCCESS)
        PMPI(Get_count)(&status, MPI_BYTE, &bytes);
    return (size_t)bytes;
}

/* An empty piece is the last. */
static void send_piece(const char *data, size_t bytes, int rank)
{
    pgs_report_receive(NULL, 0, rank);
    pgs_report_send(data, bytes, rank);
}

static ssize_t send_pieces(void *rank, const char *data, size_t bytes)
{
    for (size_t sent = 0; sent < bytes; sent += PIECE)
        send_piece(data + sent, pgs_min(PIECE, bytes - sent), *(int *)rank);
    return (ssize_t)bytes;
}

void pgs_stream_send(int rank, pgs_stream_user *write, void *context)
{
    FILE *stream = fopencookie(&rank, "w", (cookie_io_functions_t){.write = send_pieces});
    if (stream) {
        write(stream, context);
        fclose(stream);
    }
    send_piece(NULL, 0, rank);
}

/* Static, because the stack may be small. */
static struct {
    int rank;
    bool ended;
    size_t bytes, taken;
    char data[PIECE];
} piece;

static void receive_piece(void)
{
    pgs_report_send(NULL, 0, piece.rank);
    piece.bytes = pgs_report_receive(piece.data, sizeof piece.data, piece.rank);
    piece.taken = 0;
    piece.ended = piece.bytes == 0;
}

static ssize_t take_from_piece(void *unused, char *data, size_t capacity)
{
    (void)unused;
    if (piece.taken == piece.bytes && !piece.ended)
        receive_piece();
    const size_t bytes = pgs_min(capacity, piece.bytes - piece.taken);
    memcpy(data, piece.data + piece.taken, bytes);
    piece.taken += bytes;
    return (ssize_t)bytes;
}

void pgs_stream_receive(int rank, pgs_stream_user *read, void *context)
{
    piece.rank = rank;
    receive_piece();
    FILE *stream = fopencookie(NULL, "r", (cookie_io_functions_t){.read = take_from_piece});
    if (stream) {
        read(stream, context);
        fclose(stream);
    }
    while (!piece.ended)
        receive_piece();
}

void pgs_stream_copy(FILE *stream, void *to)
{
    char data[2048];
    for (size_t bytes; to && (bytes = fread(data, 1, sizeof data, stream)) > 0;)
        fwrite(data, 1, bytes, to);
}
