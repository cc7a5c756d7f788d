// The engine that ADIOS2's programs get in place of its BP writers.
#pragma once

#include <adios2/core/Engine.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ledger.h"
#include "output.h"
#include "step.h"

namespace sheaf_adios2 {

// Returns the path of an output. The BP3 engine adds the extension to its name.
std::string pathOf(const std::string &name, Format format);

// An error in a put is kept until EndStep or Close, where all ranks throw it, so that none is left waiting for another.
// It ends the output, since a program that went on would leave steps that lack something.
class Engine final : public adios2::core::Engine {
public:
    Engine(adios2::core::IO &io, const std::string &name, adios2::Mode mode, adios2::helper::Comm comm, Format format);
    ~Engine() override;

    adios2::StepStatus BeginStep(adios2::StepMode mode, float timeoutSeconds) override;
    size_t CurrentStep() const override { return output_.steps(); }
    void PerformPuts() override;
    void PerformDataWrite() override;
    void Flush(int) override {}  // EndStep leaves nothing to flush
    void EndStep() override;

    using adios2::core::Engine::NotifyEngineAttribute;
    void NotifyEngineAttribute(std::string name, adios2::core::AttributeBase *attribute, void *data) noexcept override;

private:
    template <class T>
    using Variable = adios2::core::Variable<T>;

#define PUTS(T)                                                                                            \
    void DoPutSync(Variable<T> &variable, const T *data) override { put(variable, data, Lifetime::Call); } \
    void DoPutDeferred(Variable<T> &variable, const T *data) override { put(variable, data, Lifetime::Deferred); }
    ADIOS2_FOREACH_STDTYPE_1ARG(PUTS)
#undef PUTS

#define SPANS(T, name)                                                                                         \
    void DoPut(Variable<T> &variable, adios2::core::Span<T> &span, bool initialize, const T &value) override { \
        putSpan(variable, span, initialize ? value : static_cast<T>(0));                                       \
    }                                                                                                          \
    T *DoBufferData_##name(int span, size_t offset, size_t) noexcept override {                                \
        return reinterpret_cast<T *>(spans_[span].memory + offset);                                            \
    }
    ADIOS2_FOREACH_PRIMITVE_STDTYPE_2ARGS(SPANS)
#undef SPANS

    void DoPutStructSync(adios2::core::VariableStruct &variable, const void *data) override { put(variable, data, Lifetime::Call); }
    void DoPutStructDeferred(adios2::core::VariableStruct &variable, const void *data) override { put(variable, data, Lifetime::Call); }
    size_t DoSteps() const override { return output_.steps(); }
    void DoClose(int transportIndex) override;

    struct Span {
        std::byte *memory;
        std::shared_ptr<void> object;  // the adios2::core::Span that the program's refers to
    };

    template <class Work>
    void attempt(Work work) noexcept;
    template <class T>
    void putSpan(Variable<T> &variable, adios2::core::Span<T> &span, const T &value);
    void put(adios2::core::VariableBase &variable, const void *data, Lifetime lifetime);
    void keepAxes(PutCall &put);
    void ensureStep();
    void addLatePuts();
    unsigned stopPutting();
    void commit(unsigned news);
    Verdict judge(const std::vector<std::string> &messages);
    void throwIfFailed();

    const Format format_;
    const std::string path_;
    const Ranks ranks_;
    const Parameters parameters_;
    Ledger ledger_;  // rank 0's alone
    Output output_;
    Step step_;

    bool hasBegun_ = false;
    std::map<std::string, size_t> localAxes_;  // how many the first block of each local array had
    std::vector<Attribute> attributes_;  // those that rank 0 has not heard of
    std::vector<PutCall> latePuts_;          // BP3 and BP4 store deferred puts after the sync ones
    std::vector<Span> spans_;

    std::string failure_;
    bool allKnowFailure_ = false;
};

}  // namespace sheaf_adios2
