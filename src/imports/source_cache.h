#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "environment/environment.h"
#include "files/tree.h"
#include "imports/source.h"
#include "loader/link_map.h"
#include "support/workers.h"

namespace kilter::imports {

/// Parses each Python file once, and on other threads the files that it is about to import.
class SourceCache {
 public:
  SourceCache(const Tree& tree, const Environment& environment, const LibraryCache& libraries, Workers& workers);
  SourceCache(const SourceCache&) = delete;
  SourceCache& operator=(const SourceCache&) = delete;
  ~SourceCache();

  [[nodiscard]] const Source& file(std::string_view path) const;
  /// As `file`, for one that is only looked into: what it imports is not read ahead.
  [[nodiscard]] const Source& index(std::string_view path) const;
  /// Code that is not a file as it stands, with every function body parsed.
  [[nodiscard]] const Source& text(std::string label, std::string text) const;
  /// The model in data/models.
  [[nodiscard]] const Source& model(std::string_view name) const;
  /// Null if it cannot be parsed.
  [[nodiscard]] const syntax::Body* body(const Source& source, const syntax::DeferredBody& place) const;
  /// Empty if it cannot be read.
  [[nodiscard]] std::string text_of(const Source& source) const;

  /// Hints that `module` will be imported once everything else is done.
  void expect(std::string module) const;

 private:
  class Store;
  std::unique_ptr<Store> store_;
};

}  // namespace kilter::imports
