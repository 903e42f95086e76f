#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "files/tree.h"

namespace kilter {

/// A tree with no kernel behind it. This class follows links and `..` as Linux does, so that a subclass is asked only
/// about real paths: normal ones with no link before their last part.
class VirtualTree : public Tree {
 public:
  [[nodiscard]] const Directory* list(std::string_view path) const final;
  [[nodiscard]] FileInfo stat(std::string_view path) const final;
  [[nodiscard]] std::optional<std::string> read_link(std::string_view path) const final;
  Result<void> read_into(std::string_view path, std::string& buffer, ByteRange range) const final;
  [[nodiscard]] Result<std::string_view> map(std::string_view path) const final;

 protected:
  /// To be called after each change. Listings that were handed out stay valid.
  void forget();

 private:
  [[nodiscard]] virtual std::optional<std::string> link_at(const std::string& real) const = 0;
  [[nodiscard]] virtual FileInfo stat_at(const std::string& real) const = 0;
  [[nodiscard]] virtual std::set<std::string> names_at(const std::string& real_folder) const = 0;
  virtual Result<void> read_at(const std::string& real_file, std::string& buffer, ByteRange range) const = 0;
  [[nodiscard]] virtual Result<std::string_view> map_at(const std::string& real_file) const = 0;

  std::optional<std::string> resolve(std::string_view path, int& links_left) const;
  std::optional<std::string> resolve_folder(std::string_view path, int& links_left) const;
  [[nodiscard]] Result<std::string> resolve_file(std::string_view path) const;

  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string, std::less<>> real_folders_;
  mutable std::map<std::string, const Directory*, std::less<>> listings_;
  mutable std::deque<Directory> directories_;
};

}  // namespace kilter
