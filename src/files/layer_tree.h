#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "files/tar.h"
#include "files/virtual_tree.h"

namespace kilter {

/// What unpacking tar archives over each other would leave, by the rules for the layers of an OCI image. Contents stay
/// in the archives, and links lead nowhere but into the tree. No other thread may be reading while one adds.
class LayerTree final : public VirtualTree {
 public:
  LayerTree();

  /// `.wh.NAME` removes NAME from the layers before, and `.wh..wh..opq` all that they put in its folder.
  Result<void> add_layer(std::span<const TarEntry> entries);
  /// Where the file that `path` leads to is stored.
  [[nodiscard]] Result<Extent> contents_of(std::string_view path) const;

 private:
  /// An inode: hard links share one.
  struct Node {
    TarEntry::Kind kind = TarEntry::Kind::directory;
    bool executable = true;
    std::string target;
    Extent contents;
    std::map<std::string, Node*, std::less<>> children;
  };

  void remove_whited_out(std::string_view marker);
  Result<void> add(const TarEntry& entry);
  /// Follows no link.
  [[nodiscard]] Node* find(std::string_view path) const;
  /// Follows links, and makes what is missing. Null if a file is in the way.
  Node* make_folder(std::string_view path);
  /// The same from `folder` on, where each link is in the way.
  Node* make_below(Node* folder, std::string_view path);
  [[nodiscard]] Result<Extent> contents_at(const std::string& real) const;

  [[nodiscard]] std::optional<std::string> link_at(const std::string& real) const override;
  [[nodiscard]] FileInfo stat_at(const std::string& real) const override;
  [[nodiscard]] std::set<std::string> names_at(const std::string& real_folder) const override;
  Result<void> read_at(const std::string& real_file, std::string& buffer, ByteRange range) const override;
  [[nodiscard]] Result<std::string_view> map_at(const std::string& real_file) const override;

  std::deque<Node> nodes_;
  Node* root_;
  uint64_t entry_count_ = 0;
};

}  // namespace kilter
