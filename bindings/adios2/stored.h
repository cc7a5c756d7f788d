// An output that Sheaf has written already. Only rank 0 looks at it.
#pragma once

#include <string>

#include "ledger.h"
#include "library.h"

namespace sheaf_adios2 {

// Reports whether a path has subfiles and no output that they belong to. Writing there would delete them.
bool hasStraySubfiles(const std::string &path);

class StoredOutput {
public:
    explicit StoredOutput(const std::string &path);

    // Reports whether the path has an output of Sheaf's that can be read.
    bool exists() const { return info_.checksummed; }
    // Reports whether the path has neither a file nor a journal.
    bool isAbsent() const { return absent_; }
    bool isFinished() const { return info_.finished; }
    int64_t steps() const { return exists() ? info_.steps : 0; }

    // Gives the output of a job that died its footer. It throws a Refusal if the job lives.
    void recover() const;

    // Throws if the subfiles are another output's, which ADIOS2 would not notice.
    void checkSubfiles() const;

    // Tells a ledger of the attributes and arrays in the first so many steps.
    void restore(Ledger &ledger, int64_t steps) const;

private:
    Attribute readAttribute(int64_t step, int64_t index) const;

    const std::string path_;
    Handle reader_;
    sheaf_output_info info_{};
    bool absent_ = false;
};

}  // namespace sheaf_adios2
