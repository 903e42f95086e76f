#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The answer of `kilter why`.

namespace kilter {

enum class NameKind : uint8_t { module, library, symbol };

constexpr std::string_view name_of(NameKind kind) {
  constexpr std::string_view names[] = {"module", "library", "symbol"};
  return names[static_cast<size_t>(kind)];
}

struct OwnedFile {
  /// Absolute, or the question if that is no file.
  std::string path;
  /// Such as "torch 2.4.0". Empty if no distribution has it.
  std::string package;
};

/// A file on the way from a question to the name.
struct Asker {
  OwnedFile file;
  /// What it does to the one before it in a chain, such as "imports" or "may load".
  std::string action;
};

struct LosingCopy {
  OwnedFile file;
  /// A clause, such as "is not on the search path".
  std::string reason;
};

/// What one name comes to, for the askers that get the same result.
struct Resolution {
  enum class Status : uint8_t {
    found,
    missing,  // it is asked for in vain
    unused,   // it is there, or some file asks for it, but nothing that was followed gets that far
  };

  NameKind kind = NameKind::module;
  std::string name;
  /// Of a symbol: as a programmer would write it.
  std::string demangled;
  Status status = Status::unused;
  OwnedFile winner;
  /// Such as "rpath", and the same as a phrase. For a missing name, the phrase is the error.
  std::string rule;
  std::string explanation;
  /// Each starts with a file that asks for the name itself, and leads back to a question.
  std::vector<std::vector<Asker>> chains;
  std::vector<LosingCopy> losers;
};

}  // namespace kilter
