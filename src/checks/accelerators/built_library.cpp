#include "checks/accelerators/built_library.h"

#include <algorithm>

#include "files/path.h"
#include "loader/library.h"
#include "support/text.h"

namespace kilter {
namespace {

/// Empty if it uses none.
std::string_view framework_of(const Library& library) {
  for (const std::string_view name : library.dynamic().needed) {
    if (name.starts_with("libtorch") || name.starts_with("libc10")) return "torch";
    if (name.starts_with("libtensorflow")) return "tensorflow";
  }
  // It may have been linked without the framework's libraries, which is then the finding.
  for (const uint32_t index : library.symbols().required()) {
    const std::string_view name = library.symbols().name(index);
    if (name.starts_with("_ZN3c10") || name.starts_with("_ZN2at") || name.starts_with("aoti_torch_")) return "torch";
    if (name.starts_with("_ZN10tensorflow") || name.starts_with("TF_")) return "tensorflow";
  }
  // JAX's interface is all in headers, and leaves only its messages behind.
  const auto mentions_ffi = [](std::string_view data) {
    return find_bytes(data, "XLA_FFI_") != std::string_view::npos;
  };
  return std::ranges::any_of(library.file().constant_data(), mentions_ffi) ? "jax" : "";
}

std::string python_literal(std::string_view text) {
  std::string escaped = replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'");
  return "'" + replace_all(replace_all(escaped, "\n", "\\n"), "\r", "\\r") + "'";
}

}  // namespace

bool is_built_library(const Tree& tree, const std::string& path) {
  if (path.ends_with(".py") || path.ends_with(".ipynb")) return false;
  const Result<std::string> start = tree.read(path, {0, SELFMAG});
  return start && (*start == ELFMAG || path.ends_with(".so"));
}

Entry library_entry(const Subject& subject, const std::string& path, const std::string& spelling) {
  const Library* library = subject.libraries.libraries().at(path).library;
  const std::string framework(library != nullptr ? framework_of(*library) : "");
  // All three frameworks open an operator as ctypes does: locally, and binding every symbol at once.
  Entry entry = Entry::of_code((framework.empty() ? "" : "import " + framework + "\n") + "import ctypes\nctypes.CDLL(" +
                               python_literal(path) + ")");
  entry.question = spelling;
  entry.library = path;
  return entry;
}

}  // namespace kilter
