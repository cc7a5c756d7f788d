#include "stored.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "types.h"

namespace sheaf_adios2 {
namespace {

// Returns the text of a call whose last arguments are a buffer, its capacity and the text's length.
template <class Call, class... Arguments>
std::string fetchText(Call call, Arguments... arguments) {
    int64_t length = 0;
    check(call(arguments..., nullptr, 0, &length));
    std::string text(length, '\0');
    check(call(arguments..., text.data(), length + 1, nullptr));
    return text;
}

bool hasFileOrJournal(const std::string &path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) || std::filesystem::exists(path + ".journal", ignored);
}

bool hasSubfiles(const std::string &path) {
    std::error_code ignored;
    return std::filesystem::directory_iterator(path + ".dir", ignored) != std::filesystem::directory_iterator();
}

}  // namespace

bool hasStraySubfiles(const std::string &path) { return hasSubfiles(path) && !hasFileOrJournal(path); }

StoredOutput::StoredOutput(const std::string &path) : path_(path) {
    // Looking first keeps libsheaf's runtime out of a program that has only ADIOS2's folders.
    absent_ = !hasFileOrJournal(path);
    if (absent_) return;
    // Whoever opens the output next reports why it cannot be read.
    const int status = sheaf_open_reader(path.c_str(), reader_.receive());
    absent_ = status == SHEAF_NOT_FOUND;
    if (status == SHEAF_OK) check(sheaf_inquire_output(reader_, &info_));
}

void StoredOutput::recover() const {
    // Ranks that each open the output alone take turns, or they would take each other for its job.
    const int journal = ::open((path_ + ".journal").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (journal >= 0) flock(journal, LOCK_EX);
    const int status = sheaf_recover(path_.c_str(), 0);
    if (journal >= 0) ::close(journal);
    if (status == SHEAF_BUSY) throw Refusal("a job is writing it through Sheaf, and ADIOS2 can read it only once it is closed");
    check(status);
}

// One cell is enough, since its checksum depends on the job that wrote it.
void StoredOutput::checkSubfiles() const {
    if (!hasSubfiles(path_)) return;
    const sheaf_handle reader = reader_;
    for (int64_t i = 0; i < info_.variables; i++) {
        const std::string name = fetchText(sheaf_variable_name, reader, i);
        sheaf_variable_info variable;
        check(sheaf_inquire_variable(reader, name.c_str(), &variable));
        if (variable.kind == SHEAF_SCALAR) continue;
        std::vector<int64_t> steps(variable.steps);
        check(sheaf_variable_steps(reader, name.c_str(), steps.data(), variable.steps, nullptr));
        for (const int64_t step : steps) {
            int64_t blocks = 0;
            check(sheaf_count_blocks(reader, name.c_str(), step, &blocks));
            if (blocks == 0) continue;
            const std::vector<int64_t> start(variable.axes, 0), count(variable.axes, 1);
            sheaf_value cell;
            check(sheaf_read(reader, name.c_str(), step, 0, variable.axes, start.data(), count.data(), nullptr, variable.type, &cell, 1));
            return;
        }
    }
}

void StoredOutput::restore(Ledger &ledger, int64_t steps) const {
    const sheaf_handle reader = reader_;
    const int64_t last = steps == info_.steps ? int64_t{SHEAF_DEFAULT} : steps - 1;
    int64_t attributes = 0;
    check(sheaf_count_attributes_at(reader, last, &attributes));
    for (int64_t i = 0; i < attributes; i++) ledger.restore(readAttribute(last, i));
    for (int64_t i = 0; i < info_.variables; i++) {
        const std::string name = fetchText(sheaf_variable_name, reader, i);
        sheaf_variable_info variable;
        int64_t first = 0;
        check(sheaf_inquire_variable(reader, name.c_str(), &variable));
        check(sheaf_variable_steps(reader, name.c_str(), &first, 1, nullptr));
        if (variable.kind != SHEAF_GLOBAL || first >= steps) continue;
        std::vector<int64_t> shape(variable.axes);
        check(sheaf_shape(reader, name.c_str(), first, variable.axes, shape.data()));
        if (variable.column_major) std::reverse(shape.begin(), shape.end());
        ledger.restore(name, Dims(shape.begin(), shape.end()));
    }
}

Attribute StoredOutput::readAttribute(int64_t step, int64_t index) const {
    const sheaf_handle reader = reader_;
    Attribute attribute;
    attribute.name = fetchText(sheaf_attribute_name_at, reader, step, index);
    const char *name = attribute.name.c_str();
    int64_t count = 0;
    check(sheaf_inquire_attribute_at(reader, name, step, &attribute.type, &count, nullptr));
    if (attribute.type == SHEAF_STRING || attribute.type == SHEAF_STRING_ARRAY) {
        for (int64_t i = 0; i < count; i++) attribute.texts.push_back(fetchText(sheaf_read_attribute_string_at, reader, name, step, i));
    } else {
        attribute.numbers.resize(count * sizeOf(attribute.type));
        check(sheaf_read_attribute_at(reader, name, step, attribute.type, attribute.numbers.data(), count));
    }
    return attribute;
}

}  // namespace sheaf_adios2
