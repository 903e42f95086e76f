#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "files/virtual_tree.h"

namespace kilter {

/// Files held in memory, all of them executable. Parent folders appear by themselves, and a path that is added again
/// is replaced. No other thread may be reading while one adds.
class MemoryTree final : public VirtualTree {
 public:
  MemoryTree();

  void add_file(std::string_view path, std::string contents = {});
  void add_link(std::string_view path, std::string target);
  void add_directory(std::string_view path);

 private:
  struct Node {
    FileKind kind = FileKind::missing;
    std::optional<std::string> link;
    std::string contents;
    std::set<std::string> names;
  };

  void add(std::string_view path, Node node);
  [[nodiscard]] const Node* find(const std::string& real) const;

  [[nodiscard]] std::optional<std::string> link_at(const std::string& real) const override;
  [[nodiscard]] FileInfo stat_at(const std::string& real) const override;
  [[nodiscard]] std::set<std::string> names_at(const std::string& real_folder) const override;
  Result<void> read_at(const std::string& real_file, std::string& buffer, ByteRange range) const override;
  [[nodiscard]] Result<std::string_view> map_at(const std::string& real_file) const override;

  std::deque<Node> nodes_;  // replaced ones too, since their contents may be mapped
  std::map<std::string, Node*, std::less<>> by_path_;
};

}  // namespace kilter
