#include "engine.h"

#include <adios2/helper/adiosString.h>

#include <algorithm>
#include <exception>

#include "library.h"
#include "message.h"
#include "operators.h"
#include "settings.h"

namespace sheaf_adios2 {
namespace {

// What a rank tells the others at each EndStep and Close. In most steps that is nothing, and no reports are needed.
enum News : unsigned {
    kFailure = 1,
    kReport = 2,
    kOpenStep = 4,
};

// Programs such as openPMD-api go by the engine's type, so it is that of the engine they asked for.
const char *engineType(Format format) { return format == Format::BP5 ? "BP5Writer" : format == Format::BP4 ? "BP4Writer" : "BP3"; }

}  // namespace

std::string pathOf(const std::string &name, Format format) {
    return format == Format::BP3 ? adios2::helper::AddExtension(name, ".bp") : name;
}

Engine::Engine(adios2::core::IO &io, const std::string &name, adios2::Mode mode, adios2::helper::Comm comm, Format format)
    : adios2::core::Engine(engineType(format), io, name, mode, std::move(comm)),
      format_(format),
      path_(pathOf(name, format)),
      ranks_(m_Comm),
      parameters_(io, format, ranks_.size),
      ledger_(format),
      output_(path_, mode == adios2::Mode::Append, parameters_, ranks_, ledger_),
      step_(io.m_ArrayOrder == adios2::ArrayOrdering::ColumnMajor, parameters_.async) {
    io.m_ReadStreaming = false;  // a reader may have used the IO before
    m_IsOpen = true;
}

// ADIOS2's warning about an engine that was not closed adds nothing to an error.
Engine::~Engine() { m_IsOpen = m_IsOpen && failure_.empty(); }

template <class Work>
void Engine::attempt(Work work) noexcept {
    if (!failure_.empty()) return;
    try {
        work();
    } catch (const std::exception &error) {
        failure_ = explain(error, path_);
    }
}

adios2::StepStatus Engine::BeginStep(adios2::StepMode, float) {
    if (m_BetweenStepPairs && format_ == Format::BP5)
        throw std::logic_error("sheaf: " + path_ + ": BeginStep was called twice without EndStep");
    ensureStep();
    return adios2::StepStatus::OK;
}

void Engine::ensureStep() {
    if (std::exchange(m_BetweenStepPairs, true)) return;
    spans_.clear();
    step_.begin(output_.writer());
    attempt([&] {
        output_.beginStep();
        if (std::exchange(hasBegun_, true)) return;
        for (const auto &[name, attribute] : m_IO.GetAttributes()) attributes_.push_back(Attribute::of(*attribute, m_IO));
    });
}

void Engine::NotifyEngineAttribute(std::string, adios2::core::AttributeBase *attribute, void *) noexcept {
    attempt([&] { attributes_.push_back(Attribute::of(*attribute, m_IO)); });
}

// Gives a block of a local array last axes of length 1, if it has fewer than the array's first block.
// DOLFINx writes its ghost flags as {n, 1} at first, and later as {n}.
void Engine::keepAxes(PutCall &put) {
    if (put.definition.kind != Kind::Local) return;
    Block &block = put.block;
    const size_t axes = localAxes_.try_emplace(put.definition.name, block.count.size()).first->second;
    if (block.count.size() < axes && block.memoryCount.empty()) block.count.resize(axes, 1);
}

void Engine::put(adios2::core::VariableBase &variable, const void *data, Lifetime lifetime) {
    ensureStep();
    attempt([&] {
        PutCall put(variable, data, m_IO, format_, ranks_);
        keepAxes(put);
        Block &block = put.block;
        const bool hasOperator = !variable.m_Operations.empty() && !variable.m_SingleValue;
        const bool losesCompression = hasOperator && !adoptOperator(put, variable);
        if (losesCompression && ranks_.isRoot())
            sayOnce(path_ + ": arrays with the operator " + variable.m_Operations[0]->m_TypeString + " are stored uncompressed");

        // Programs have come to rely on the cases in which ADIOS2 takes a deferred put's data at once.
        const bool bp5Copies = block.bytes < parameters_.minDeferredSize || !block.memoryCount.empty() || hasOperator;
        const bool atOnce = variable.m_SingleValue || (format_ == Format::BP5 && bp5Copies);
        block.lifetime = lifetime == Lifetime::Deferred && atOnce ? Lifetime::Call : lifetime;
        if (lifetime == Lifetime::Span) {
            block.memoryStart.clear();
            block.memoryCount.clear();
        }
        if (block.lifetime == Lifetime::Deferred && format_ != Format::BP5)
            latePuts_.push_back(std::move(put));
        else
            step_.add(std::move(put));
    });
}

template <class T>
void Engine::putSpan(Variable<T> &variable, adios2::core::Span<T> &span, const T &value) {
    ensureStep();
    const size_t cells = variable.TotalSize();
    std::byte *memory = step_.allocate(cells * sizeof(T));
    std::uninitialized_fill_n(reinterpret_cast<T *>(memory), cells, value);
    span.m_BufferIdx = static_cast<int>(spans_.size());
    span.m_PayloadPosition = 0;
    // ADIOS2 would use the variable's span object again for the next put, with this one's size. So the engine takes it over.
    auto node = variable.m_BlocksSpan.extract(variable.m_BlocksInfo.size());
    spans_.push_back({memory, std::make_shared<decltype(node)>(std::move(node))});
    put(variable, memory, Lifetime::Span);
}

void Engine::addLatePuts() {
    for (PutCall &put : std::exchange(latePuts_, {})) step_.add(std::move(put));
}

void Engine::PerformPuts() {
    if (!m_BetweenStepPairs) return;
    attempt([&] {
        addLatePuts();
        step_.releaseDeferred();
    });
}

void Engine::PerformDataWrite() {
    if (!m_BetweenStepPairs || format_ != Format::BP5) return;
    attempt([&] {
        step_.updateShapes(m_IO);
        step_.writeEarly();
    });
}

void Engine::EndStep() {
    ensureStep();
    const unsigned news = stopPutting();
    if (!allKnowFailure_) commit(ranks_.combine(news));
    // With AsyncWrite the other ranks go on, so this one must meet them in the next EndStep or Close to throw with them.
    if (parameters_.async && !allKnowFailure_ && ranks_.size > 1 && !failure_.empty())
        output_.abort(failure_);
    else
        throwIfFailed();
}

void Engine::DoClose(int) {
    if (output_.steps() == 0) ensureStep();  // as in BP5, an output has at least one step
    const bool inStep = m_BetweenStepPairs;
    const unsigned mine = inStep ? stopPutting() | kOpenStep : failure_.empty() ? 0u : kFailure;
    if (const unsigned news = allKnowFailure_ ? 0 : ranks_.combine(mine)) {
        // Without BeginStep, only the ranks that have put something are in a step.
        if (!inStep) {
            ensureStep();
            stopPutting();
        }
        commit(news | kReport);
    }
    attempt([&] { output_.close(); });
    if (!failure_.empty()) output_.fail(failure_);
    // A destructor that closes the engine must not throw while an earlier error unwinds the stack.
    if (std::uncaught_exceptions() == 0) throwIfFailed();
}

// Ends this rank's part of the step, and returns its news.
unsigned Engine::stopPutting() {
    m_BetweenStepPairs = false;
    attempt([&] {
#ifdef ADIOS2_HAVE_DERIVED_VARIABLE
        for (const auto &[name, variable] : m_IO.GetDerivedVariables())
            if (format_ == Format::BP5) throw Refusal(name + " is a derived variable, which BP3 cannot store");
#endif
        addLatePuts();
        if (format_ == Format::BP5) step_.updateShapes(m_IO);
    });
    if (!failure_.empty()) return kFailure;
    return !attributes_.empty() || step_.hasNews() ? kReport : 0u;
}

void Engine::commit(unsigned news) {
    Verdict verdict;
    if (news != 0) {
        const std::vector<std::string> reports = ranks_.gather(encode(Report{failure_, std::exchange(attributes_, {}), step_.report()}));
        verdict = decode<Verdict>(ranks_.broadcast(ranks_.isRoot() ? encode(judge(reports)) : ""));
        failure_ = verdict.failure;
        allKnowFailure_ = !failure_.empty();
    }
    attempt([&] {
        step_.finish(verdict.joins, ranks_.rank);
        output_.endStep();
    });
}

// Runs on rank 0, which also stores the attributes of all ranks.
Verdict Engine::judge(const std::vector<std::string> &messages) {
    std::vector<Report> reports;
    for (const std::string &message : messages) {
        reports.push_back(decode<Report>(message));
        if (!reports.back().failure.empty()) return {reports.back().failure, {}};
    }
    Verdict verdict;
    attempt([&] {
        verdict.joins = ledger_.mergeArrays(reports);
        for (const Attribute &attribute : ledger_.mergeAttributes(reports)) attribute.write(output_.writer());
    });
    verdict.failure = failure_;
    return verdict;
}

void Engine::throwIfFailed() {
    if (failure_.empty()) return;
    output_.fail(failure_);
    throw std::runtime_error(failure_);
}

}  // namespace sheaf_adios2
