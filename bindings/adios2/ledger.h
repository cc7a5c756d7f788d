// The checks that need all ranks, or all steps. Rank 0 makes them from the ranks' reports.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "attribute.h"
#include "put.h"

namespace sheaf_adios2 {

// What a rank has put of a global or joined array in a step.
struct Contribution {
    std::string name;
    Dims shape;
    size_t rows = 0;  // of a joined array: this rank's length along the joined axis

    template <class Codec>
    void fields(Codec &codec) { codec(name, shape, rows); }
};

struct Report {
    std::string failure;
    std::vector<Attribute> attributes;  // those that were defined or changed since the last report, in order
    std::vector<Contribution> arrays;

    template <class Codec>
    void fields(Codec &codec) { codec(failure, attributes, arrays); }
};

// Where each rank's rows of a joined array begin. The last entry is the array's length.
struct Join {
    std::string name;
    std::vector<size_t> starts;

    template <class Codec>
    void fields(Codec &codec) { codec(name, starts); }
};

// What all ranks hear in return for their reports.
struct Verdict {
    std::string failure;
    std::vector<Join> joins;

    template <class Codec>
    void fields(Codec &codec) { codec(failure, joins); }
};

// A Ledger knows an output's attributes, and the first shape of each array. Its methods throw a Refusal for a step
// that would read differently from ADIOS2's own.
class Ledger {
public:
    explicit Ledger(Format format) : format_(format) {}

    // These record what an output has before it is appended to.
    void restore(const Attribute &attribute) { attributes_[attribute.name] = attribute; }
    void restore(const std::string &name, const Dims &shape) { shapes_[name] = shape; }

    // Returns the attributes to store with a step. The reports are in the order of the ranks.
    std::vector<Attribute> mergeAttributes(const std::vector<Report> &reports);

    // Returns the layout of the step's joined arrays.
    std::vector<Join> mergeArrays(const std::vector<Report> &reports);

private:
    void checkShape(const std::string &name, const Dims &shape);

    const Format format_;
    std::map<std::string, Attribute> attributes_;
    std::map<std::string, Dims> shapes_;
};

// Returns the position of adios2::JoinedDim, or the number of axes if there is none.
size_t joinedAxis(const Dims &shape);

}  // namespace sheaf_adios2
