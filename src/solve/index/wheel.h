#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/zip.h"
#include "solve/resolver.h"
#include "support/function_ref.h"

namespace kilter {

/// What a release would put in site-packages, fetched in ranges as it is asked for. Where the index does not allow
/// that, uv downloads it whole. What cannot be read looks absent, and makes `recall` fail.
class Wheel {
 public:
  /// Both must outlive it.
  Wheel(const Resolver& resolver, const Release& release) : resolver_(resolver), release_(release) {}
  Wheel(const Wheel&) = delete;
  Wheel& operator=(const Wheel&) = delete;
  ~Wheel();

  [[nodiscard]] const Release& release() const { return release_; }
  [[nodiscard]] const Resolver& resolver() const { return resolver_; }

  std::span<const ZipMember> members();
  /// Holds the members at its root.
  const Tree& tree();
  std::string read(std::string_view path, uint64_t most_bytes = UINT64_MAX);
  std::vector<Requirement> requirements();

  /// The answer to a question about the wheel alone, which is cached under its hash.
  Result<std::string> recall(std::string_view question, FunctionRef<std::string()> answer);
  /// Whether all that was asked for could be read.
  [[nodiscard]] Result<void> status() const;

 private:
  void open();
  Result<std::string> read_range(ByteRange range);
  Result<void> open_archive();
  Result<void> open_installed();

  const Resolver& resolver_;
  const Release& release_;
  std::optional<Error> error_;
  std::vector<ZipMember> members_;
  std::string staged_;
  std::unique_ptr<Tree> host_;
  std::unique_ptr<Tree> tree_;
};

}  // namespace kilter
