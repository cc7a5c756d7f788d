// libsheaf's writer for one of ADIOS2's opens, from the open to the close.
#pragma once

#include <string>

#include "ledger.h"
#include "parameters.h"
#include "ranks.h"

namespace sheaf_adios2 {

class Output {
public:
    // Opens the output on all ranks, or throws on all. For an append, rank 0's ledger learns what is stored.
    Output(const std::string &path, bool append, const Parameters &parameters, const Ranks &ranks, Ledger &ledger);
    Output(const Output &) = delete;
    Output &operator=(const Output &) = delete;
    ~Output();

    sheaf_handle writer() const { return writer_; }
    size_t steps() const { return steps_; }

    // Waits first for a step that is being written in the background, so that at most one is ever pending.
    void beginStep();
    void endStep();
    void close();

    // Ends the job, and finishes the output with the steps that have ended. After a close it does nothing.
    void abort(const std::string &why) noexcept;

    // Aborts for an error, of which the user is reminded when the program exits.
    void fail(const std::string &why);

private:
    int64_t prepare(bool append, const Parameters &parameters, Ledger &ledger) const;
    void acknowledged();
    void restoreFolder() noexcept;

    const std::string path_;
    const std::string absolutePath_;  // the program may change its working directory
    const bool async_, isRoot_;
    sheaf_handle writer_ = 0;
    size_t steps_ = 0;
    bool pending_ = false;
    bool hasReplaced_ = false;  // a step has taken the place of any old output
};

}  // namespace sheaf_adios2
