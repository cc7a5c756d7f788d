// Usage: random FIRST_SEED SEEDS steady|reshaping OPERATOR...
//
// Writes SEED.bp for each seed, in one to three jobs. All ranks draw the same numbers, and each puts the blocks that
// fall to it. Memory is overwritten as soon as ADIOS2's rules allow.
#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "world.h"

using adios2::Dims;
using adios2::Mode;

static size_t cellsIn(const Dims &count) { return std::accumulate(count.begin(), count.end(), size_t{1}, std::multiplies<>()); }

enum Kind { kGlobal, kLocal, kJoined, kScalar, kLocalValue, kString };

struct Plan {
    std::string name, operation;
    Kind kind;
    size_t type, joinedAxis;
    Dims shape;
    bool constant, spans, ghosts;
};

class Program {
public:
    Program(const World &world, int seed, bool reshaping, const std::vector<std::string> &operators)
        : world_(world), random_(seed), path_(std::to_string(seed) + ".bp"), reshaping_(reshaping) {
        bp5_ = below(4) > 0;
        columnMajor_ = below(4) == 0;
        for (size_t i = 0, n = 2 + below(8); i < n; i++) plans_.push_back(drawPlan(i, operators));
        for (size_t job = 0, jobs = 1 + below(3); job < jobs; job++) runJob(job > 0 && below(4) > 0 ? Mode::Append : Mode::Write);
    }

private:
    size_t below(size_t n) { return random_() % n; }

    template <class T>
    T pick(const std::vector<T> &choices) { return choices[below(choices.size())]; }

    Plan drawPlan(size_t i, const std::vector<std::string> &operators) {
        Plan plan{};
        plan.name = pick<std::string>({"T", "mesh/x", "/data/0/E", "a b", "é"}) + std::to_string(i);
        plan.kind = pick<Kind>({kGlobal, kGlobal, kGlobal, kLocal, kJoined, kScalar, kLocalValue, kString});
        if (plan.kind == kJoined && (columnMajor_ || !bp5_)) plan.kind = kGlobal;  // ADIOS2 cannot read its own
        plan.type = below(12);
        for (size_t d = 0, axes = 1 + below(3); d < axes; d++) plan.shape.push_back(2 + below(6));
        plan.joinedAxis = below(plan.shape.size());
        if (below(12) == 0) plan.shape = {3, 220000}, plan.type = 9, plan.joinedAxis = 0;  // large enough not to be copied
        if (plan.kind > kJoined) return plan;
        plan.constant = plan.kind == kGlobal && below(4) == 0;
        switch (below(5)) {
        case 0: plan.spans = true; break;
        case 1: plan.ghosts = plan.kind == kGlobal && !columnMajor_; break;
        case 2:
            if (plan.kind == kJoined) break;
            plan.operation = pick(operators);
            plan.type = 9;
            plan.shape = {4, 2048};  // ADIOS2 fails on a block that compression makes longer
        }
        return plan;
    }

    void runJob(Mode mode) {
        adios2::ADIOS adios = world_.adios();
        io_ = adios.DeclareIO("out", columnMajor_ ? adios2::ArrayOrdering::ColumnMajor : adios2::ArrayOrdering::RowMajor);
        io_.SetEngine(bp5_ ? pick<std::string>({"BP5", "File", "bp5"}) : "BP4");
        io_.SetParameter("Profile", "Off");
        if (below(2)) io_.SetParameter(bp5_ ? "NumSubFiles" : "NumAggregators", std::to_string(1 + below(3)));
        // ADIOS2's own output is the judge, so it is written without a background thread, which makes it the same in every run.
        if (bp5_ && below(3) == 0 && std::getenv("LD_PRELOAD")) io_.SetParameter("AsyncWrite", "Naive");
        if (bp5_ && below(2)) io_.SetParameter("MinDeferredSize", "1");
        if (bp5_ && below(2)) io_.SetParameter("AppendAfterSteps", pick<std::string>({"0", "1", "2", "-1", "-2", "99"}));
        if (!bp5_) io_.SetParameter("InitialBufferSize", "40Mb");  // a span cannot make BP4's buffer grow
        defineAttribute();
        begun_.clear();
        engine_ = world_.open(io_, path_, mode);
        for (size_t step = 0, steps = 1 + below(3); step < steps; step++) {
            // The last step may be left for Close to end, and in BP5 for the first put to begin.
            if (!bp5_ || below(4) > 0) engine_.BeginStep();
            engine_.Put(variable<uint64_t>("step", {}, {}, {}), uint64_t{engine_.CurrentStep()});
            defineAttribute();
            for (const Plan &plan : plans_) {
                if (plan.kind == kJoined || below(4) > 0) put(plan);
                if (below(6) == 0) settle([&] { engine_.PerformPuts(); });
                if (below(12) == 0 && bp5_) settle([&] { engine_.PerformDataWrite(); });
            }
            if (step + 1 < steps || below(4) > 0) settle([&] { engine_.EndStep(); });
        }
        settle([&] { engine_.Close(); });
    }

    // Makes a call before which spans must be filled, and after which deferred memory is the program's again.
    void settle(const std::function<void()> &call) {
        for (const auto &fill : std::exchange(spanFills_, {})) fill();
        call();
        for (const auto &overwrite : std::exchange(overwrites_, {})) overwrite();
    }

    // An attribute's value follows from its name, so that it never changes.
    void defineAttribute() {
        const size_t n = below(16);
        const std::string name = "about/" + std::to_string(n);
        if (world_.rank > 0 && n % 2) return;
        if (n == 12) io_.DefineAttribute<std::string>(name, "m/s");
        if (n == 13) io_.DefineAttribute<std::string>(name, "");
        const std::string texts[] = {"a", "b c", "ü"};
        if (n >= 14) io_.DefineAttribute(name, texts, n == 14 ? 1 : 3);
        withType(n, [&](auto zero) {
            const auto numbers = values<decltype(zero)>(n, 1 + n % 3);
            if (n % 4 == 0)
                io_.DefineAttribute(name, numbers[0]);
            else
                io_.DefineAttribute(name, numbers.data(), numbers.size());
        });
    }

    template <class Function>
    static void withType(size_t type, Function f) {
        forEachType([&](auto zero) {
            if (type-- == 0) f(zero);
        });
    }

    template <class T>
    static std::vector<T> values(size_t seed, size_t cells) {
        std::vector<T> numbers(cells);
        T *data = numbers.data();
        for (size_t i = 0; i < cells; i++) data[i] = static_cast<T>(1 + (seed + i * 7) % 101);
        return numbers;
    }

    template <class T>
    adios2::Variable<T> variable(const std::string &name, const Dims &shape, const Dims &start, const Dims &count, bool constant = false) {
        const adios2::Variable<T> known = io_.InquireVariable<T>(name);
        return known ? known : io_.DefineVariable<T>(name, shape, start, count, constant);
    }

    void put(const Plan &plan) {
        if (plan.kind == kString) {
            engine_.Put(variable<std::string>(plan.name, {}, {}, {}), pick<std::string>({"a", "two words", "ünï", std::string(500, 'x')}));
            return;
        }
        withType(plan.type, [&](auto zero) {
            using T = decltype(zero);
            if (plan.kind < kScalar) return putArray<T>(plan);
            const auto value = variable<T>(plan.name, plan.kind == kScalar ? Dims{} : Dims{adios2::LocalValueDim}, {}, {});
            for (size_t puts = plan.kind == kScalar || bp5_ ? 1 + below(2) : 1; puts > 0; puts--) engine_.Put(value, values<T>(below(999) + world_.rank, 1)[0]);
        });
    }

    template <class T>
    void putArray(const Plan &plan) {
        Dims shape = plan.shape, zeros(shape.size());
        if (reshaping_ && !plan.constant) shape[plan.joinedAxis] += below(3);
        // From its own BP4, ADIOS2 misreads a block whose dimensions are all zero.
        const bool mayHaveNoCells = !plan.constant && !plan.ghosts && plan.operation.empty();
        const bool zerosAreSafe = bp5_ || shape.size() > 1;
        const bool noCells = mayHaveNoCells && below(5) == 0;
        if (noCells && reshaping_ && zerosAreSafe && plan.kind == kGlobal) shape[plan.joinedAxis] = 0;
        Dims declared = shape;
        if (plan.kind == kJoined) declared[plan.joinedAxis] = adios2::JoinedDim;
        auto array = variable<T>(plan.name, plan.kind == kLocal ? Dims{} : declared, plan.kind == kGlobal ? zeros : Dims{}, shape, plan.constant);
        if (!plan.operation.empty() && array.Operations().empty())
            array.AddOperation(plan.operation, plan.operation == "zfp" ? adios2::Params{{"accuracy", "10"}} : adios2::Params{});
        // BP5 goes by the shape that an array has when the step ends.
        const bool shapeComesLast = bp5_ && below(2);
        if (plan.kind == kGlobal && !plan.constant && !shapeComesLast) array.SetShape(shape);

        const size_t blocks = plan.kind == kJoined && !reshaping_ ? 2 : 1 + below(3), spanAt = below(blocks);
        const bool mayBeEmpty = mayHaveNoCells && (plan.kind == kGlobal || (plan.kind == kJoined ? reshaping_ : zerosAreSafe));
        for (int rank = 0; rank < world_.size; rank++) {
            for (size_t block = 0; block < blocks; block++) {
                Dims start = zeros, count = shape;
                // Blocks overlap, leave holes, and may be empty.
                for (size_t d = 0; plan.kind != kJoined && !plan.constant && d < (plan.operation.empty() ? shape.size() : 1); d++) {
                    if (shape[d] == 0) continue;
                    start[d] = below(shape[d]);
                    count[d] = 1 + below(shape[d] - start[d]);
                }
                // Sheaf refuses a local array whose first block has a count of only zeros.
                const bool needsCells = plan.kind == kLocal && shape.size() == 1 && begun_.insert(plan.name).second;
                if (mayBeEmpty && !needsCells && (noCells || below(4) == 0)) count[plan.joinedAxis] = 0;
                const size_t seed = below(999);
                const bool sync = below(2);
                if (rank != world_.rank) continue;
                if (!plan.constant) array.SetSelection({plan.kind == kGlobal ? start : Dims{}, count});
                if (plan.spans && block == spanAt)
                    putSpan(array, seed, cellsIn(count));
                else
                    putBlock(array, seed, count, plan.ghosts, sync);
            }
        }
        if (plan.kind == kGlobal && !plan.constant) array.SetShape(shape);
    }

    template <class T>
    void putBlock(adios2::Variable<T> array, size_t seed, Dims extent, bool ghosts, bool sync) {
        if (ghosts) {
            for (size_t &length : extent) length += 3;
            array.SetMemorySelection({Dims(extent.size(), 1 + seed % 2), extent});
        }
        const auto data = std::make_shared<std::vector<T>>(values<T>(seed, cellsIn(extent)));
        engine_.Put(array, data->data(), sync ? Mode::Sync : Mode::Deferred);
        const auto overwrite = [data] { std::fill(data->begin(), data->end(), T{}); };
        if (sync) overwrite();
        overwrites_.push_back(overwrite);
    }

    template <class T>
    void putSpan(adios2::Variable<T> array, size_t seed, size_t cells) {
        const auto span = std::make_shared<typename adios2::Variable<T>::Span>(engine_.Put(array, true, static_cast<T>(5)));
        spanFills_.push_back([=] { std::copy_n(values<T>(seed, cells).data(), cells / 2, span->data()); });
    }

    const World &world_;
    std::mt19937_64 random_;
    const std::string path_;
    const bool reshaping_;
    bool bp5_, columnMajor_;
    std::vector<Plan> plans_;
    std::set<std::string> begun_;  // the local arrays that have a block in this job
    adios2::IO io_;
    adios2::Engine engine_;
    std::vector<std::function<void()>> spanFills_, overwrites_;
};

int main(int argc, char **argv) {
    const World world;
    const int first = std::atoi(argv[1]);
    for (int seed = first; seed < first + std::atoi(argv[2]); seed++)
        Program(world, seed, argv[3] == std::string("reshaping"), {argv + 4, argv + argc});
}
