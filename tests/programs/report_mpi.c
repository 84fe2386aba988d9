/* Rank N calls work() 1000 * (N + 1) times. */
#include <mpi.h>
#include <stdio.h>

__attribute__((noipa)) long work(long done)
{
    return done + 1;
}

int main(int argc, char **argv)
{
    int rank;
    long done = 0, all = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    while (done < 1000L * (rank + 1))
        done = work(done);
    MPI_Reduce(&done, &all, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%ld\n", all);
    return MPI_Finalize();
}
