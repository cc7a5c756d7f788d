// Usage: dump [--select] OUTPUT...
//
// Prints all that ADIOS2's reader finds, step by step. Without --select it reads what ADIOS2 selects by itself.
#include <cstdio>
#include <iostream>
#include <vector>

#include "world.h"

static bool selectAll;

template <class T>
static void print(const std::vector<T> &values) {
    const auto *bytes = reinterpret_cast<const unsigned char *>(values.data());
    const size_t size = values.size() * sizeof(T);
    if (size > 256) {
        std::printf(" %zu bytes with the hash %zx", size, std::hash<std::string>()(std::string(bytes, bytes + size)));
        return;
    }
    for (size_t i = 0; i < size; i++) std::printf(i % sizeof(T) ? "%02x" : " %02x", bytes[i]);
}

static void print(const std::vector<std::string> &texts) {
    for (const std::string &text : texts) std::printf(" \"%s\"", text.c_str());
}

static void printDims(const adios2::Dims &dims) {
    std::printf(" [");
    for (const size_t length : dims) std::printf(" %zu", length);
    std::printf(" ]");
}

// In an array whose shape is all zeros, Sheaf's blocks have a mark in place of a start.
template <class T>
static void printBlocks(adios2::Engine &engine, adios2::Variable<T> variable) {
    const adios2::Dims shape = variable.Shape();
    for (const auto &block : engine.BlocksInfo(variable, engine.CurrentStep())) {
        std::printf(" block");
        if (shape != adios2::Dims(shape.size())) printDims(block.Start);
        printDims(block.Count);
    }
}

template <class T>
static void printSelection(adios2::Engine &engine, adios2::Variable<T> variable, const adios2::Dims &extent) {
    printDims(extent);
    std::vector<T> values(variable.SelectionSize());
    values.reserve(1);  // ADIOS2 refuses a null pointer, going by another block's count
    engine.Get(variable, values.data(), adios2::Mode::Sync);
    print(values);
}

template <class T>
static void printVariable(adios2::Engine &engine, adios2::Variable<T> variable) {
    if (variable.ShapeID() != adios2::ShapeID::LocalArray) {
        const adios2::Dims shape = variable.Shape();
        if (selectAll && !shape.empty()) variable.SetSelection({adios2::Dims(shape.size()), shape});
        if (!shape.empty()) printBlocks(engine, variable);
        printSelection(engine, variable, shape);
        return;
    }
    printDims(variable.Shape());
    const size_t blocks = engine.BlocksInfo(variable, engine.CurrentStep()).size();
    for (size_t block = 0; block < blocks; block++) {
        variable.SetBlockSelection(block);
        printSelection(engine, variable, variable.Count());
    }
    variable.SetBlockSelection(0);
}

// NumPy's int8 is a char in ADIOS2's own outputs.
template <class Function>
static void withType(const std::string &type, Function f) {
    std::printf(" %s", type == "char" ? "int8_t" : type.c_str());
    const auto ifItIs = [&](auto zero) {
        if (type == adios2::GetType<decltype(zero)>()) f(zero);
    };
    forEachType(ifItIs);
    ifItIs(char{});
    ifItIs(std::string{});
}

static void dump(const std::string &path) {
    adios2::ADIOS adios;
    adios2::IO io = adios.DeclareIO("steps");
    io.SetParameter("Threads", "1");  // or BP5 copies overlapping blocks in any order
    adios2::Engine engine = io.Open(path, adios2::Mode::Read);
    for (int step = 0; engine.BeginStep(adios2::StepMode::Read, 0) == adios2::StepStatus::OK; step++) {
        std::printf("%s: step %d\n", path.c_str(), step);
        for (const auto &variable : io.AvailableVariables(true)) {
            const std::string &name = variable.first;
            std::printf("%s: step %d: %s", path.c_str(), step, name.c_str());
            withType(io.VariableType(name), [&](auto zero) { printVariable(engine, io.InquireVariable<decltype(zero)>(name)); });
            std::printf("\n");
        }
        engine.EndStep();
    }
    for (const auto &attribute : io.AvailableAttributes()) {
        const std::string &name = attribute.first;
        std::printf("%s: attribute %s", path.c_str(), name.c_str());
        withType(io.AttributeType(name), [&](auto zero) { print(io.InquireAttribute<decltype(zero)>(name).Data()); });
        std::printf("\n");
    }
    engine.Close();
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (argv[i] == std::string("--select"))
            selectAll = true;
        else
            dump(argv[i]);
        std::fflush(stdout);
    }
}
