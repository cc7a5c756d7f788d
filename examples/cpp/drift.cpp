// A pulse drifts around a ring whose cells are shared among MPI ranks. Run again, with any
// number of ranks, it goes on from the last step in the output.
//
//     mpicxx -std=c++17 drift.cpp $(pkg-config --cflags --libs sheaf) -o drift
//     mpirun -n 4 ./drift drift.bp 10
#include <sheaf_mpi.h>

#include <cmath>
#include <iostream>
#include <sheaf.hpp>

constexpr int ring = 400, moves = 20;

// u has a ghost cell at each end.
static void advance(std::vector<double> &u, int rank, int size) {
    std::size_t last = u.size() - 2;
    MPI_Sendrecv(&u[last], 1, MPI_DOUBLE, (rank + 1) % size, 0, &u[0], 1, MPI_DOUBLE, (rank + size - 1) % size, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (std::size_t i = last; i > 0; i--) u[i] = (u[i] + u[i - 1]) / 2;
}

static void simulate(const std::string &path, int steps) {
    sheaf_communicator world = sheaf_mpi_communicator(MPI_COMM_WORLD);
    sheaf::Writer out(world, path, sheaf::Mode::append);
    int first = ring * world.rank / world.size, cells = ring * (world.rank + 1) / world.size - first;
    std::vector<double> u(cells + 2);

    if (out.steps() > 0) {
        sheaf::Reader in(world, path);
        in.read_into("u", u, sheaf::Selection().step(in.steps() - 1).box({first}, {cells}).inside({u.size()}, {1}));
    } else {
        out.set_attribute("u/dimensions", "x");
        for (int i = 0; i < cells; i++) u[i + 1] = std::exp(-std::pow((first + i - 100) / 20.0, 2));
    }

    for (std::int64_t n = out.steps(); n < steps; n++) {
        for (int move = 0; n > 0 && move < moves; move++) advance(u, world.rank, world.size);
        sheaf::Step step = out.begin_step();
        step.put("time", static_cast<double>(n * moves));
        step.put("u", u, sheaf::Layout::global({ring}, {first}, {cells}).inside({u.size()}, {1}));
        step.end(); // From here on, no crash can lose the step.
    }
    out.close();
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    try {
        if (argc != 3) throw std::invalid_argument("usage: drift FILE STEPS");
        simulate(argv[1], std::stoi(argv[2]));
    } catch (const std::exception &error) {
        std::cerr << "drift: " << error.what() << '\n';
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
