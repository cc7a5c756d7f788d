#include "ledger.h"

#include <algorithm>
#include <numeric>

#include "library.h"
#include "settings.h"

namespace sheaf_adios2 {
namespace {

struct MergedArray {
    Dims shape;
    std::vector<size_t> starts;  // empty unless it is joined
};

std::string show(const Dims &shape) {
    std::string text;
    for (const size_t length : shape) text += (text.empty() ? "" : " ") + std::to_string(length);
    return "[" + text + "]";
}

}  // namespace

size_t joinedAxis(const Dims &shape) { return std::find(shape.begin(), shape.end(), adios2::JoinedDim) - shape.begin(); }

std::vector<Attribute> Ledger::mergeAttributes(const std::vector<Report> &reports) {
    // Where ranks disagree, BP5's reader has the highest one's value, and the older readers the lowest one's.
    std::map<std::string, const Attribute *> winners;
    for (size_t i = 0; i < reports.size(); i++)
        for (const Attribute &attribute : reports[format_ == Format::BP5 ? i : reports.size() - 1 - i].attributes)
            winners[attribute.name] = &attribute;

    std::vector<Attribute> merged;
    for (const auto &[name, attribute] : winners) {
        const Attribute &stored = attributes_.try_emplace(name, *attribute).first->second;
        if (!stored.sameValue(*attribute))
            throw Refusal("the attribute " + name + " has changed, and ADIOS2 reads only one value for all steps from BP3");
        merged.push_back(*attribute);
    }
    return merged;
}

std::vector<Join> Ledger::mergeArrays(const std::vector<Report> &reports) {
    std::map<std::string, MergedArray> arrays;
    for (size_t rank = 0; rank < reports.size(); rank++) {
        for (const Contribution &part : reports[rank].arrays) {
            MergedArray &array = arrays[part.name];
            if (array.shape.empty()) array.shape = part.shape;
            if (joinedAxis(part.shape) == part.shape.size()) continue;
            array.starts.resize(reports.size() + 1);
            array.starts[rank + 1] = part.rows;
        }
    }

    std::vector<Join> joins;
    for (auto &[name, array] : arrays) {
        const bool joined = !array.starts.empty();
        if (joined) {
            std::partial_sum(array.starts.begin(), array.starts.end(), array.starts.begin());
            std::replace(array.shape.begin(), array.shape.end(), adios2::JoinedDim, array.starts.back());
            joins.push_back({name, std::move(array.starts)});
        }
        // Of several ranks' joined array, BP5's reader selects only the first rank's rows. So its readers make a selection.
        if (!joined || reports.size() == 1) checkShape(name, array.shape);
    }
    return joins;
}

// From BP5, ADIOS2 selects all of an array anew in each step. From BP3 and BP4 it keeps the first step's selection.
void Ledger::checkShape(const std::string &name, const Dims &shape) {
    const Dims &first = shapes_.try_emplace(name, shape).first->second;
    if (shape == first || format_ != Format::BP5 || mayReshape()) return;
    throw Refusal(name + " changes its shape from " + show(first) + " to " + show(shape) +
                  ". From BP3, ADIOS2 would go on reading the first shape, unless told what to select in each step. "
                  "If your readers tell it, set SHEAF_ADIOS2_RESHAPE=1");
}

}  // namespace sheaf_adios2
