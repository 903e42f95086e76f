#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "files/tree.h"

namespace kilter {

/// The files of the machine that kilter runs on. Listings and mappings are kept, so it does not see later changes.
class HostTree final : public Tree {
 public:
  HostTree();
  ~HostTree() override;

  [[nodiscard]] const Directory* list(std::string_view path) const override;
  [[nodiscard]] FileInfo stat(std::string_view path) const override;
  [[nodiscard]] std::optional<std::string> read_link(std::string_view path) const override;
  Result<void> read_into(std::string_view path, std::string& buffer, ByteRange range) const override;
  [[nodiscard]] Result<std::string_view> map(std::string_view path) const override;

 private:
  struct Caches;
  std::unique_ptr<Caches> caches_;
};

}  // namespace kilter
