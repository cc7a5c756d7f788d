// One rank's exception must not commit its half of a step, nor leave a rank waiting.
#include <sheaf_mpi.h>

#include "check.hpp"

static void write(sheaf_communicator world, int thrower) {
    Writer w(world, "out.bp", Mode::replace);
    add_step(w, thrower);
    // The other rank waits in MPI, as for ghost cells, until the thrower has unwound its stack.
    if (world.rank != thrower) MPI_Barrier(MPI_COMM_WORLD);
    Step step = w.begin_step();
    step.put("n", -1);
    if (world.rank == thrower) throw 0;
    step.end();
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    sheaf_communicator world = sheaf_mpi_communicator(MPI_COMM_WORLD);
    try {
        Writer w(world, "out.bp", Mode::create, {{world.rank == 1 ? "file" : "files", 1}});
        CHECK(false);
    } catch (const sheaf::Error &error) {
        CHECK(std::string(error.what()).find("no option \"file\"") != std::string::npos);
    }
    for (int thrower = 0; thrower < 2; thrower++) {
        try {
            if (world.rank != thrower) THROWS(SHEAF_ABORTED, "an exception interrupted a step", write(world, thrower));
            else write(world, thrower);
        } catch (int) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(Reader(world, "out.bp").size() == 2 && stored("out.bp") == Ints{thrower});
    }
    MPI_Finalize();
}
