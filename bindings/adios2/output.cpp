#include "output.h"

#include <filesystem>
#include <mutex>
#include <set>

#include "folder.h"
#include "library.h"
#include "message.h"
#include "settings.h"
#include "stored.h"

namespace sheaf_adios2 {
namespace {

struct Registry {
    std::mutex mutex;
    std::set<Output *> outputs;
    std::set<std::string> failed;  // the paths, on rank 0
};

Registry &registry() {
    static auto &instance = *new Registry;  // it outlives the static objects, which may own engines
    return instance;
}

// ADIOS2 reads a BP5 output that was never closed, but a BP3 one needs its footer. This runs after the program's own
// exit handlers and destructors, which may still close their engines.
__attribute__((destructor)) void finishUnclosedOutputs() {
    const std::unique_lock lock(registry().mutex, std::try_to_lock);
    if (!lock) return;  // a signal handler has called exit in the middle of an open or a close
    for (Output *output : registry().outputs) output->abort("the program exited without closing the engine");
    // A C or Fortran program that ignores its error codes runs on, and the error is then far up in its log.
    for (const std::string &path : registry().failed) sayOnce(path + " is incomplete, because of the earlier error in writing it");
}

void setOption(sheaf_handle options, const char *name, int64_t value) {
    check(sheaf_set_option(options, name, std::to_string(value).c_str()));
}

}  // namespace

Output::Output(const std::string &path, bool append, const Parameters &parameters, const Ranks &ranks, Ledger &ledger)
    : path_(path), absolutePath_(std::filesystem::absolute(path)), async_(parameters.async), isRoot_(ranks.isRoot()) {
    const auto kept = decode<int64_t>(ranks.onRoot(path, [&] { return encode(prepare(append, parameters, ledger)); }));
    // Programs and scripts rename, copy and delete ADIOS2's output by its one name, which would leave subfiles behind.
    const int files = decode<int>(ranks.broadcast(encode(parameters.files > 0 || prefersSubfiles() ? parameters.files : 1)));
    const sheaf_communicator communicator = ranks.forSheaf();
    bool tried = false;
    try {
        Handle options;
        check(sheaf_options(options.receive()));
        setOption(options, "allow_overlap", 1);
        setOption(options, "exact_names", 1);
        setOption(options, "empty_blocks", 1);
        setOption(options, "files", files);
        if (kept > 0) setOption(options, "keep_steps", kept);
        tried = true;
        check(sheaf_open_writer_on(&communicator, path.c_str(), kept == 0 ? SHEAF_REPLACE : SHEAF_APPEND, options, &writer_));
        int64_t steps = 0;
        check(sheaf_steps(writer_, &steps));
        steps_ = steps;
    } catch (const std::exception &error) {
        if (!tried) sheaf_decline_open(&communicator, error.what());
        restoreFolder();
        throw std::runtime_error(explain(error, path));
    }
    if (isRoot_) sayOnce("writing " + path + " in place of ADIOS2");
    const std::lock_guard lock(registry().mutex);
    registry().outputs.insert(this);
    if (!append) registry().failed.erase(path);
}

Output::~Output() {
    abort("the engine was destroyed without being closed");
    const std::lock_guard lock(registry().mutex);
    registry().outputs.erase(this);
}

// Makes room for the output. It returns the number of steps to keep, or -1 for all.
int64_t Output::prepare(bool append, const Parameters &parameters, Ledger &ledger) const {
    std::filesystem::create_directories(std::filesystem::path(absolutePath_).parent_path());
    setFolderAside(path_);
    if (!append) return 0;
    const StoredOutput stored(path_);
    if (stored.steps() == 0) return -1;
    const int64_t kept = parameters.stepsToKeep(stored.steps());
    if (kept > 0) stored.restore(ledger, kept);
    return kept == stored.steps() ? -1 : kept;
}

void Output::beginStep() {
    if (std::exchange(pending_, false)) {
        check(sheaf_wait(writer_, -1));
        acknowledged();
    }
    check(sheaf_begin_step(writer_));
}

void Output::endStep() {
    check(async_ ? sheaf_end_step_async(writer_, nullptr) : sheaf_end_step(writer_));
    steps_++;
    pending_ = async_;
    if (!async_) acknowledged();
}

void Output::close() {
    check(sheaf_close(std::exchange(writer_, 0)));
    acknowledged();
}

void Output::abort(const std::string &why) noexcept {
    if (writer_ && sheaf_abort(std::exchange(writer_, 0), why.c_str()) == SHEAF_FORKED) return;
    restoreFolder();
}

void Output::fail(const std::string &why) {
    abort(why);
    const std::lock_guard lock(registry().mutex);
    if (isRoot_) registry().failed.insert(path_);
}

void Output::acknowledged() {
    if (std::exchange(hasReplaced_, true) || !isRoot_) return;
    try {
        discardFolder(absolutePath_);
    } catch (const std::exception &error) {
        sayOnce(path_ + ": the old output stays on the disk: " + error.what());
    }
}

void Output::restoreFolder() noexcept {
    if (hasReplaced_ || !isRoot_) return;
    try {
        settleFolder(absolutePath_);
    } catch (const std::exception &error) {
        sayOnce(path_ + ": the old output has not been put back: " + error.what());
    }
}

}  // namespace sheaf_adios2
