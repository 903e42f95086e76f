#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace kilter {
struct LoadFailure;
}

namespace kilter::imports {

struct Source;

/// A statement.
struct Place {
  const Source* source = nullptr;
  uint32_t offset = 0;

  bool operator==(const Place&) const = default;
};

/// Something about the environment that checked code has looked at.
struct Observation {
  enum class Kind : uint8_t {
    module_version,  // `subject` is the file that states it
    distribution,    // `value` is its version, or empty if it is not installed
    missing_module,
    missing_name,  // `subject` is the file of the module that lacks `value`
    file,
    variable,
    platform,  // the version of Python, the system or the processor
  };

  Kind kind = Kind::platform;
  std::string subject;
  std::string value;
};

/// The proof that an exception is raised, or that the process dies, because of what the environment holds.
struct Failure {
  enum class Kind : uint8_t {
    missing_module,     // `name`; `file` is the nearest parent that exists, and `other_file` any extension that asks
    missing_name,       // `name` in `module`, which is `file`
    cycle,              // `name` is imported from `module`, which is `file`, before that has bound it
    load,               // `load`
    numpy_abi,          // the extension `file` does not fit the NumPy of `other_file`; `name` is what it needs
    protobuf_gencode,   // the runtime `file` refuses generated code
    unreadable_source,  // `file`
    newer_syntax,       // `file` needs Python `name`
    signature,          // the function `name` in `file` does not take these arguments
    crash,              // `file` crashes when it is loaded after `other_file`
    raised,             // by a `raise` or `assert` that depends on `observations`
  };

  Kind kind = Kind::raised;
  /// The exception's type and text, as far as they are known.
  std::string message;
  std::string name;
  std::string module;
  std::string file;
  std::string other_file;
  std::shared_ptr<const LoadFailure> load;
  std::vector<Observation> observations;
  /// The innermost statements at the time, outermost first.
  std::vector<Place> stack;
  /// The failure that this one follows from: it was caught, and its handler or a flag that it set led here.
  const Failure* cause = nullptr;

  [[nodiscard]] const Failure& root() const { return cause != nullptr ? cause->root() : *this; }
  [[nodiscard]] bool is_native() const { return kind == Kind::load || kind == Kind::numpy_abi || kind == Kind::crash; }
};

}  // namespace kilter::imports
