// Usage: cases CASE [ENGINE [PARAMETERS]]
//
// Runs one small program, which writes out.bp. If ADIOS2 throws, it prints the message and exits with 3.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <functional>
#include <map>
#include <vector>

#include "world.h"

using adios2::Dims;
using adios2::Mode;

static const World *world;
static adios2::IO io;
static adios2::Engine engine;

template <class T = double>
static adios2::Variable<T> array(const std::string &name, size_t cells = 2) {
    return io.DefineVariable<T>(name, {cells * world->size}, {cells * world->rank}, {cells});
}

// Writes a step in which T holds the step's number, and in which the last rank does some more.
static void step(const std::function<void()> &more = [] {}) {
    const auto known = io.InquireVariable<double>("T");
    const auto field = known ? known : array("T", 5000);
    engine.BeginStep();
    const std::vector<double> values(field.SelectionSize(), engine.CurrentStep());
    engine.Put(field, values.data());
    if (world->rank == world->size - 1) more();
    engine.EndStep();
}

static void open(Mode mode = Mode::Write) { engine = world->open(io, "out.bp", mode); }

// Returns a case that has a good step, and then one in which something more is done.
static std::function<void()> second(const std::function<void()> &more) {
    return [=] {
        io.DefineAttribute("time", 0.5, "", "/", true);
        open();
        step();
        step(more);
        engine.Close();
    };
}

// Checks the steps so far as a restarting program would, and returns their number.
static size_t readBack() {
    adios2::Engine reader = world->open(io, "out.bp", Mode::ReadRandomAccess);
    const size_t steps = reader.Steps();
    auto field = io.InquireVariable<double>("T");
    for (size_t i = 0; i < steps; i++) {
        std::vector<double> values;
        field.SetStepSelection({i, 1});
        reader.Get(field, values, Mode::Sync);
        if (values != std::vector<double>(5000 * world->size, i)) throw std::runtime_error("step " + std::to_string(i) + " is wrong");
    }
    reader.Close();
    io.RemoveAllVariables();
    return steps;
}

// Returns the pages that the process may write to, and its lowest free descriptor.
static std::string usage() {
    std::string pages;
    std::ifstream statm("/proc/self/statm");
    for (int field = 0; field < 6; field++) statm >> pages;
    const int descriptor = dup(0);
    close(descriptor);
    return pages + " " + std::to_string(descriptor);
}

static const double kData[8] = {1, 2, 3, 4, 5, 6, 7, 8};

static const std::map<std::string, std::function<void()>> kCases = {
    {"write", second([] {})},
    {"append", [] { open(Mode::Append), step(), engine.Close(); }},
    {"read", [] {
         const size_t steps = readBack();
         if (world->rank == 0) std::printf("%zu\n", steps);
     }},
    {"read while writing", [] {
         open(), step();
         io = (new adios2::ADIOS(world->adios()))->DeclareIO("reader");
         readBack();
     }},
    {"no steps", [] { io.DefineAttribute("time", 0.5), open(), engine.Close(); }},
    {"new folders", [] { engine = world->open(io, "a/b/out.bp", Mode::Write), step(), engine.Close(); }},
    {"destroyed", [] { open(), step(), step(); }},
    {"exits", [] { open(), step(), step(), std::exit(0); }},
    {"dies before a step", [] { open(), _exit(0); }},
    {"dies", [] { open(), step(), step(), _exit(0); }},
    {"forks", [] {
         engine = world->open(io, "parent.bp", Mode::Write), step(), engine.Close();
         if (fork() == 0) open(), step(), engine.Close(), _exit(0);
         wait(nullptr);
     }},
    {"series", [] {
         for (int i = 1; i <= 100; i++) {
             engine = world->open(io, std::to_string(i) + ".bp", Mode::Write), step(), engine.Close();
             if (i % 50 == 0) std::printf("%s\n", usage().c_str());
         }
     }},
    {"log first", [] {
#if ADIOS2_USE_MPI
         if (world->rank == 1) io.Open("log.bp", Mode::Write, MPI_COMM_SELF).Close();
#endif
         open(), step(), engine.Close();
     }},
    {"empty step", [] { open(), step(), engine.BeginStep(), engine.EndStep(), step(), engine.Close(); }},
    {"one rank's value", second([] { engine.Put(io.DefineVariable<double>("each", {adios2::LocalValueDim}), 2.5); })},
    {"no particles", [] {
         auto all = array("all", 4), none = array("none", 0);
         auto mine = io.DefineVariable<double>("mine", {}, {}, {1});
         open();
         for (const auto &counts : {Dims{2, 0}, Dims{0, 0}, Dims{0, 3}}) {
             for (const size_t count : counts) {
                 all.SetSelection({{4 * size_t(world->rank)}, {count}}), mine.SetSelection({{}, {count}});
                 for (const auto &variable : {all, none, mine}) engine.Put(variable, count ? kData + 1 : nullptr, Mode::Sync);
             }
             engine.EndStep();
         }
         engine.Close();
     }},
    {"growing join", [] {
         auto rows = io.DefineVariable<double>("rows", {adios2::JoinedDim}, {}, {1});
         open();
         for (size_t count = 1; count <= 3; count++) rows.SetSelection({{}, {count}}), engine.Put(rows, kData + world->rank), engine.EndStep();
         engine.Close();
     }},
    {"endless", [] {
         for (open(Mode::Append);;) {
             step();
             std::printf("%d %zu\n", getpid(), engine.CurrentStep());
             std::fflush(stdout);
         }
     }},
    {"two spans", [] {
         open();
         auto field = io.DefineVariable<int32_t>("S", {3}, {0}, {1});
         auto first = engine.Put(field);
         field.SetSelection({{1}, {2}});
         auto second = engine.Put(field);
         if (first.size() != 1 || second.size() != 2) throw std::runtime_error("the spans have wrong sizes");
         first[0] = 1, second[0] = 2, second[1] = 3;
         engine.Close();
     }},
    {"both spellings", second([] { engine.Put(array("a"), kData), engine.Put(array("/a"), kData + 2); })},
    {"ranks disagree", [] { io.DefineAttribute("rank", world->rank), open(), step(), engine.Close(); }},
    {"one rank puts", [] {
         open();
         if (world->rank == world->size - 1) engine.Put(array("a"), kData);
         engine.Close();
     }},
    {"fewer axes", [] {
         io.DefineAttribute("half", 0.5L), open();
         auto flags = io.DefineVariable<double>("flags", {}, {}, {2, 1});
         step([&] { engine.Put(flags, kData); });
         flags.SetSelection({{}, {3}});
         step([&] { engine.Put(flags, kData); });
         engine.Close();
     }},
    {"late attribute", [] { open(), step(), io.DefineAttribute("late", 1), engine.Close(); }},

    {"changed attribute", second([] { io.DefineAttribute("time", 1.5, "", "/", true); })},
    {"appended attribute", [] { io.DefineAttribute("time", 1.5), open(Mode::Append), step(), engine.Close(); }},
    {"appended shape", [] { array("T"), open(Mode::Append), step(), engine.Close(); }},
    {"changed shape", second([] { io.InquireVariable<double>("T").SetShape({99999}); })},
    {"empty first block", second([] { engine.Put(io.DefineVariable<double>("mine", {}, {}, {0}), kData); })},
    {"long double", second([] { engine.Put(io.DefineVariable<long double>("wide"), 1.0L); })},
    {"wide attribute", second([] { io.DefineAttribute("third", 1.0L / 3); })},
    {"char", second([] { engine.Put(array<char>("text"), "ab"); })},
    {"local string", second([] { engine.Put(io.DefineVariable<std::string>("host", {adios2::LocalValueDim}), std::string("a")); })},
    {"long string", second([] { engine.Put(io.DefineVariable<std::string>("log"), std::string(40000, 'x')); })},
    {"refused midway", [] {
         open(), step();
         step([] { engine.Put(io.DefineVariable<std::string>("log"), std::string(40000, 'x')); });
         step(), engine.Close();
     }},
    {"refused at once", [] {
         open();
         step([] { engine.Put(io.DefineVariable<long double>("wide"), 1.0L); });
     }},
};

int main(int argc, char **argv) {
    const World ranks;
    world = &ranks;
    adios2::ADIOS adios = ranks.adios();
    io = adios.DeclareIO("out");
    if (argc > 2) io.SetEngine(argv[2]);
    if (argc > 3) io.SetParameters(argv[3]);
    try {
        kCases.at(argv[1])();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "rank %d caught: %s\n", ranks.rank, error.what());
        return 3;
    }
}
