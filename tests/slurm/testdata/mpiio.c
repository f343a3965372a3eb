/* Each rank writes its own block of the file argv[1] with MPI-IO, then reads the next rank's. */
#include <mpi.h>
#include <string.h>

enum {
	BLOCK = 1 << 20
};

static char block[BLOCK];

int main(int argc, char **argv)
{
	int rank, ranks;
	MPI_File file;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);

	memset(block, rank + 1, BLOCK);
	MPI_File_write_at(file, (MPI_Offset)rank * BLOCK, block, BLOCK, MPI_BYTE, MPI_STATUS_IGNORE);
	MPI_File_sync(file);
	MPI_Barrier(MPI_COMM_WORLD);
	int next = (rank + 1) % ranks;
	MPI_File_read_at(file, (MPI_Offset)next * BLOCK, block, BLOCK, MPI_BYTE, MPI_STATUS_IGNORE);

	MPI_File_close(&file);
	MPI_Finalize();
	return block[BLOCK - 1] != next + 1;
}
