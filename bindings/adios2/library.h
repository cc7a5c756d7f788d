// Errors and handles of libsheaf.
#pragma once

#include <sheaf.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace sheaf_adios2 {

// A Refusal is something that ADIOS2 would write, and Sheaf cannot write so that it reads the same.
struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Throws unless a call of libsheaf has succeeded.
inline void check(int status) {
    if (status == SHEAF_REFUSED || status == SHEAF_BAD_ARGUMENT) throw Refusal(sheaf_error_message());
    if (status != SHEAF_OK) throw std::runtime_error(sheaf_error_message());
}

// A Handle owns options or a reader, whose closing cannot lose anything.
class Handle {
public:
    Handle() = default;
    Handle(const Handle &) = delete;
    Handle &operator=(const Handle &) = delete;
    ~Handle() {
        if (handle_) sheaf_close(handle_);
    }

    sheaf_handle *receive() { return &handle_; }
    operator sheaf_handle() const { return handle_; }

private:
    sheaf_handle handle_ = 0;
};

}  // namespace sheaf_adios2
