#include "parameters.h"

#include <adios2/helper/adiosString.h>

#include <algorithm>

namespace sheaf_adios2 {
namespace {

using adios2::helper::LowerCase;

std::string lookUp(const adios2::Params &parameters, const std::string &key) {
    std::string found;
    for (const auto &[name, value] : parameters)
        if (LowerCase(name) == key) found = LowerCase(value);
    return found;
}

int64_t number(const adios2::core::IO &io, const std::string &key, int64_t otherwise) {
    const std::string value = parameter(io, key);
    try {
        return value.empty() ? otherwise : std::stoll(value);
    } catch (const std::logic_error &) {
        throw std::invalid_argument("the parameter " + key + " takes a number, not " + value);
    }
}

bool isOn(const std::string &value) { return value == "on" || value == "true" || value == "yes"; }

int countFiles(const adios2::core::IO &io, int ranks) {
    for (const char *key : {"numsubfiles", "numaggregators", "substreams"})
        if (const int64_t files = number(io, key, 0); files > 0) return static_cast<int>(std::min<int64_t>(files, ranks));
    const int64_t ratio = number(io, "aggregatorratio", 0);
    return ratio > 0 ? static_cast<int>(std::max<int64_t>(ranks / ratio, 1)) : 0;
}

bool writesInBackground(const std::string &value) {
    if (value.empty() || value == "sync" || value == "off" || value == "false") return false;
    if (value == "guided" || value == "naive" || value == "auto" || value == "on" || value == "true") return true;
    throw std::invalid_argument("the parameter AsyncWrite takes on, off, guided or naive, not " + value);
}

}  // namespace

Parameters::Parameters(const adios2::core::IO &io, Format format, int ranks) : files(countFiles(io, ranks)) {
    if (format != Format::BP5) return;  // the older engines ignore the rest
    async = writesInBackground(parameter(io, "asyncwrite"));
    appendAfterSteps = number(io, "appendaftersteps", -1);
    const std::string size = parameter(io, "mindeferredsize");
    minDeferredSize = size.empty() ? adios2::DefaultMinDeferredSize : adios2::helper::StringToByteUnits(size, "in MinDeferredSize");
}

int64_t Parameters::stepsToKeep(int64_t stored) const {
    const int64_t wanted = appendAfterSteps < 0 ? stored + appendAfterSteps + 1 : appendAfterSteps;
    return std::clamp<int64_t>(wanted, 0, stored);
}

std::string parameter(const adios2::core::IO &io, const std::string &key) { return lookUp(io.m_Parameters, key); }

std::string unsupportedParameter(const adios2::core::IO &io) {
    for (const std::string key : {"FlattenSteps", "NodeLocal"})
        if (isOn(parameter(io, LowerCase(key)))) return "the parameter " + key;
    for (const std::string key : {"BurstBufferPath", "DataFileTransport"})
        if (!parameter(io, LowerCase(key)).empty()) return "the parameter " + key;
    if (io.m_TransportsParameters.size() > 1) return "a second transport";
    for (const adios2::Params &transport : io.m_TransportsParameters) {
        const std::string type = lookUp(transport, "transport"), library = lookUp(transport, "library");
        if (type != "file") return "the transport " + type;
        if (!lookUp(transport, "name").empty()) return "a transport with a name of its own";
        if (!library.empty() && library != "posix" && library != "stdio" && library != "fstream") return "the transport " + library;
    }
    return "";
}

}  // namespace sheaf_adios2
