#include "ranks.h"

#include <numeric>
#include <stdexcept>

#include "message.h"
#include "settings.h"

namespace sheaf_adios2 {
namespace {

using adios2::helper::Comm;

int allreduceOr(intptr_t context, void *data, int bytes) noexcept {
    const Comm &comm = *reinterpret_cast<const Comm *>(context);
    auto *result = static_cast<unsigned char *>(data);
    try {
        const std::vector<unsigned char> mine(result, result + bytes);
        comm.Allreduce(mine.data(), result, mine.size(), Comm::Op::BitwiseOr);
        return 0;
    } catch (const std::exception &) {
        return 1;
    }
}

struct Outcome {
    std::string result, error;

    template <class Codec>
    void fields(Codec &codec) { codec(result, error); }
};

}  // namespace

unsigned Ranks::combine(unsigned flags) const {
    unsigned all = flags;
    if (size > 1) comm_.Allreduce(&flags, &all, 1, Comm::Op::BitwiseOr);
    return all;
}

std::vector<std::string> Ranks::gather(const std::string &message) const {
    if (size == 1) return {message};
    const std::vector<size_t> sizes = comm_.GatherValues(message.size());
    std::string joined(std::accumulate(sizes.begin(), sizes.end(), size_t{0}), '\0');
    comm_.GathervArrays(message.data(), message.size(), sizes.data(), sizes.size(), joined.data());
    std::vector<std::string> messages;
    size_t at = 0;
    for (const size_t length : sizes) {
        messages.push_back(joined.substr(at, length));
        at += length;
    }
    return messages;
}

std::string Ranks::broadcast(const std::string &message) const { return size == 1 ? message : comm_.BroadcastValue(message); }

std::string Ranks::onRoot(const std::string &path, const std::function<std::string()> &work) const {
    Outcome outcome;
    try {
        if (isRoot()) outcome.result = work();
    } catch (const std::exception &error) {
        outcome.error = explain(error, path);
    }
    outcome = decode<Outcome>(broadcast(encode(outcome)));
    if (!outcome.error.empty()) throw std::runtime_error(outcome.error);
    return outcome.result;
}

sheaf_communicator Ranks::forSheaf() const { return {rank, size, allreduceOr, reinterpret_cast<intptr_t>(&comm_), 0}; }

}  // namespace sheaf_adios2
