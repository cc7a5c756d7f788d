// Chooses the engine for each call of IO::Open. Rank 0 decides for all ranks.
#include "open.h"

#include <adios2/helper/adiosString.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "engine.h"
#include "folder.h"
#include "settings.h"
#include "stored.h"

namespace sheaf_adios2 {
namespace {

using adios2::Mode;
using adios2::core::IO;

const char *registeredName(Format format) {
    return format == Format::BP5 ? "sheaf-bp5" : format == Format::BP4 ? "sheaf-bp4" : "sheaf-bp3";
}

void registerEngines() {
    for (const Format format : {Format::BP3, Format::BP4, Format::BP5}) {
        IO::EngineFactoryEntry entry;
        entry.MakeReader = IO::NoEngine("Sheaf's engine only writes");
        entry.MakeWriter = [format](IO &io, const std::string &name, Mode mode, adios2::helper::Comm comm) {
            return std::make_shared<Engine>(io, name, mode, std::move(comm), format);
        };
        IO::RegisterEngine(registeredName(format), entry);
    }
}

// Returns the format that ADIOS2 would write, if it is BP.
std::optional<Format> formatOf(const std::string &engine, const std::string &name) {
    if (engine == "bp3") return Format::BP3;
    if (engine == "bp4") return Format::BP4;
    if (engine == "bp5" || engine == "filestream") return Format::BP5;
    if (!engine.empty() && engine != "file" && engine != "bpfile" && engine != "bp") return std::nullopt;
    for (const char *extension : {".h5", ".aca", ".ats"})
        if (adios2::helper::EndsWith(name, extension, false)) return std::nullopt;
    return Format::BP5;
}

// Returns why only ADIOS2 can write an output, or no text.
std::string obstacle(const IO &io, const std::string &engine, const std::string &path, Mode mode) {
    if (engine == "filestream") return "the engine FileStream is for readers that follow it";
    if (const std::string unsupported = unsupportedParameter(io); !unsupported.empty()) return "Sheaf cannot honour " + unsupported;
    if (Handle options; sheaf_options(options.receive()) == SHEAF_FORKED) return "this process was forked from one that had used Sheaf";
    if (adios2::helper::EndsWith(path, "/")) return "its name is that of a folder";
    if (engine != "bp3" && hasStraySubfiles(path))
        return path + ".dir may hold the data of an output that was renamed. If it does not, delete it";
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) return "";
    if (!isAdiosFolder(path)) return "it is a link, or a folder that has other files";
    if (mode == Mode::Append && !std::filesystem::is_empty(path)) return "Sheaf cannot append to ADIOS2's own output";
    return "";
}

std::string chooseWriter(const IO &io, const std::string &engine, const std::string &path, Mode mode, Format format) {
    if (isChosen(path)) {
        const std::string why = obstacle(io, engine, path, mode);
        if (why.empty()) return registeredName(format);
        sayOnce("leaving " + path + " to ADIOS2: " + why);
    }
    // ADIOS2 cannot make its folder where an earlier run has left Sheaf's file.
    if (!StoredOutput(path).exists()) return io.m_EngineType;
    if (mode == Mode::Append) throw std::runtime_error("Sheaf wrote this output, so ADIOS2 cannot append to it");
    check(sheaf_remove(path.c_str(), 0));
    return io.m_EngineType;
}

// A program reads its own checkpoints with the engine that it wrote them with, also after it was killed.
std::string chooseReader(const IO &io, const std::string &path) {
    const StoredOutput stored(path);
    if (!stored.exists()) return io.m_EngineType;
    if (!parameter(io, "selectsteps").empty()) throw Refusal("ADIOS2 ignores SelectSteps in the BP3 that Sheaf wrote");
    if (!stored.isFinished()) stored.recover();
    stored.checkSubfiles();
    return "BP3";
}

// Gives an IO another engine for the length of a call.
class EngineOverride {
public:
    EngineOverride(IO &io, std::string engine) : io_(io), original_(std::exchange(io.m_EngineType, std::move(engine))) { active = true; }
    ~EngineOverride() {
        io_.m_EngineType = original_;
        active = false;
    }

    // One overload of Open calls another, for which the choice has been made.
    static inline thread_local bool active = false;

private:
    IO &io_;
    const std::string original_;
};

void *openEngine(const open_call &call) {
    IO &io = *static_cast<IO *>(call.io);
    const auto &name = *static_cast<const std::string *>(call.name);
    const auto mode = static_cast<Mode>(call.mode);
    const std::string engine = adios2::helper::LowerCase(io.m_EngineType);
    const std::optional<Format> format = formatOf(engine, name);
    if (!format || call.metadata || EngineOverride::active) return call.proceed(&call);

    static std::once_flag registered;
    std::call_once(registered, registerEngines);
    const bool writing = mode == Mode::Write || mode == Mode::Append;
    std::error_code ignored;
    const std::string path = !writing && std::filesystem::exists(name, ignored) ? name : pathOf(name, *format);
    const Ranks ranks(call.comm ? *static_cast<const adios2::helper::Comm *>(call.comm) : io.m_ADIOS.GetComm());
    const EngineOverride chosen(io, ranks.onRoot(path, [&] {
        settleFolder(path);
        return writing ? chooseWriter(io, engine, path, mode, *format) : chooseReader(io, path);
    }));
    return call.proceed(&call);
}

}  // namespace
}  // namespace sheaf_adios2

void *sheaf_adios2_open(const open_call *call) { return sheaf_adios2::openEngine(*call); }
