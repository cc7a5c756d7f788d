#include "settings.h"

#include <fnmatch.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <sstream>

#include "library.h"

namespace sheaf_adios2 {
namespace {

std::string environment(const char *name) {
    const char *value = std::getenv(name);
    return value ? value : "";
}

// Reports whether one of the comma-separated patterns fits a path, or its last part.
bool matches(const std::string &patterns, const std::string &path) {
    const std::string base = path.substr(path.rfind('/') + 1);
    std::istringstream list(patterns);
    for (std::string pattern; std::getline(list >> std::ws, pattern, ',');)
        if (fnmatch(pattern.c_str(), path.c_str(), 0) == 0 || fnmatch(pattern.c_str(), base.c_str(), 0) == 0) return true;
    return false;
}

// Returns a pattern that fits a path, and can stand between a shell's single quotes.
std::string patternFor(std::string path) {
    for (char &c : path)
        if (c == ',' || c == '[' || c == '\\' || c == '\'') c = '?';
    return path;
}

}  // namespace

bool isChosen(const std::string &path) {
    const std::string only = environment("SHEAF_ADIOS2_ONLY");
    return (only.empty() || matches(only, path)) && !matches(environment("SHEAF_ADIOS2_SKIP"), path);
}

bool mayReshape() { return environment("SHEAF_ADIOS2_RESHAPE") == "1"; }

bool prefersSubfiles() { return environment("SHEAF_ADIOS2_SUBFILES") == "1"; }

std::string explain(const std::exception &error, const std::string &path) {
    std::string message = error.what();
    if (message.rfind(path + ": ", 0) != 0) message = path + ": " + message;
    if (dynamic_cast<const Refusal *>(&error))
        message += ". To leave this output to ADIOS2, set SHEAF_ADIOS2_SKIP='" + patternFor(path) + "'";
    return "sheaf: " + message;
}

void sayOnce(const std::string &line) {
    // These outlive the static objects, whose destructors may still open outputs.
    static auto &mutex = *new std::mutex;
    static auto &said = *new std::set<std::string>;
    const std::lock_guard lock(mutex);
    if (said.size() == 1000) said.clear();  // a file for each step must not fill the memory
    if (said.insert(line).second) std::fprintf(stderr, "sheaf: %s\n", line.c_str());
}

}  // namespace sheaf_adios2
