#include "folder.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "stored.h"

namespace sheaf_adios2 {
namespace {

namespace fs = std::filesystem;

std::string asideOf(const std::string &path) { return path + "~adios2"; }

bool isAdiosFile(const fs::directory_entry &entry) {
    const std::string name = entry.path().filename();
    const auto fits = [&](const char *pattern) { return fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0; };
    return fs::is_regular_file(entry.symlink_status()) && fits("@(md.idx|md.0|mmd.0|data.+([0-9])|profiling.json|.bpversion)");
}

}  // namespace

bool isAdiosFolder(const std::string &path) {
    std::error_code ignored;
    return fs::is_directory(fs::symlink_status(path, ignored)) && std::all_of(fs::directory_iterator(path), {}, isAdiosFile);
}

void setFolderAside(const std::string &path) {
    if (isAdiosFolder(path)) fs::rename(path, asideOf(path));
}

void discardFolder(const std::string &path) {
    if (isAdiosFolder(asideOf(path))) fs::remove_all(asideOf(path));
}

void settleFolder(const std::string &path) {
    if (!isAdiosFolder(asideOf(path))) return;
    const StoredOutput output(path);
    if (output.steps() > 0 || fs::exists(fs::path(path) / "md.idx")) {
        discardFolder(path);
        return;
    }
    if (!output.exists() && !output.isAbsent()) return;  // it may be a damaged output, so both stay
    // An output without steps is in the way. It is not removed while its job lives.
    const int status = sheaf_remove(path.c_str(), 0);
    if (status == SHEAF_OK || status == SHEAF_NOT_FOUND) fs::rename(asideOf(path), path);
}

}  // namespace sheaf_adios2
