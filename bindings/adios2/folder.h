// An old BP4 or BP5 output, which is a folder where Sheaf needs a file. Only rank 0 calls these.
//
// The folder is renamed to PATH~adios2, and deleted once the new output has a step.
#pragma once

#include <string>

namespace sheaf_adios2 {

// Reports whether a path is a folder, and not a link to one, with nothing but the files of an output.
bool isAdiosFolder(const std::string &path);

// Moves an old output out of the way, if there is one.
void setFolderAside(const std::string &path);

// Deletes the folder that was set aside.
void discardFolder(const std::string &path);

// Cleans up after a job that failed or was killed. The folder goes back unless something has taken its place.
void settleFolder(const std::string &path);

}  // namespace sheaf_adios2
