// Usage: mpiio collective|funnel writes 4 MiB for each rank to "out": with MPI-IO, or by sending it all to rank 0.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	PIECE = 65536,
	PIECES = 64,
	SHARE = PIECE * PIECES
};

static void write_collectively(const char *data, int rank, int ranks)
{
	MPI_Datatype interleaved;
	MPI_File file;

	MPI_Type_vector(PIECES, PIECE, PIECE * ranks, MPI_BYTE, &interleaved);
	MPI_Type_commit(&interleaved);
	MPI_File_open(MPI_COMM_WORLD, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
	MPI_File_set_view(file, rank * PIECE, MPI_BYTE, interleaved, "native", MPI_INFO_NULL);
	MPI_File_write_at_all(file, 0, data, SHARE, MPI_BYTE, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
}

static void funnel(const char *data, int rank, int ranks)
{
	char *all = calloc(ranks, SHARE);

	MPI_Gather(data, SHARE, MPI_BYTE, all, SHARE, MPI_BYTE, 0, MPI_COMM_WORLD);
	if (rank == 0) {
		FILE *file = fopen("out", "w");
		fwrite(all, SHARE, ranks, file);
		fclose(file);
	}
}

int main(int argc, char **argv)
{
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	(strcmp(argv[1], "funnel") ? write_collectively : funnel)(calloc(1, SHARE), rank, ranks);
	return MPI_Finalize();
}
