#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "checks/check.h"
#include "checks/subject.h"
#include "imports/process.h"
#include "imports/source_cache.h"
#include "syntax/notebook.h"

namespace kilter {

/// A subject, with the caches that every simulated process of it shares.
class Inquiry {
 public:
  enum class Depth : uint8_t { everything, python_only };

  Inquiry(const Tree& tree, const Machine& machine, const Environment& environment, Workers& workers,
          Depth depth = Depth::everything);
  Inquiry(const Inquiry&) = delete;
  Inquiry& operator=(const Inquiry&) = delete;
  ~Inquiry();

  const LibraryCache libraries;
  const imports::SourceCache sources;
  const Subject subject;
  const imports::World world;
};

/// One way of starting Python.
struct Entry {
  /// What the report calls it.
  std::string question;
  /// The first entry of `sys.path`.
  std::string folder;
  /// The module for `python -m`. If it is empty, `code` runs instead.
  std::string module;
  /// "-c", or the path of the script or notebook.
  std::string label;
  std::string code;
  std::optional<syntax::NotebookCode> notebook;
  /// The built library that `code` only loads. Empty for any other question.
  std::string library;
  /// For a file that was found in a folder: where else it may be meant to import from.
  std::vector<std::string> project_roots;

  static Entry of_code(std::string code) { return {.question = code, .label = "-c", .code = std::move(code)}; }

  imports::Outcome run(const Inquiry& inquiry, imports::Process& process) const;
};

/// What a question comes to: one entry, or for a folder one for each file. Fails if any cannot be read or parsed.
Result<std::vector<Entry>> entries_of(const Inquiry& inquiry, const Question& question);

}  // namespace kilter
