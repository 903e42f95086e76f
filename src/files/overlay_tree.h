#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/virtual_tree.h"

namespace kilter {

/// Another tree as it would be after some changes, of which a later one wins. The trees that it is given must outlive
/// it, and no other thread may be reading while one makes a change.
class OverlayTree final : public VirtualTree {
 public:
  explicit OverlayTree(const Tree& base);

  /// Removes a file, a link, or a folder with all that it holds.
  void hide(std::string_view path);
  /// Shows a file or folder of `source` at `path`. Folders merge, and missing parents appear.
  void graft(std::string_view path, const Tree& source, std::string_view source_path);

 private:
  struct Layer {
    std::string path;
    const Tree* source = nullptr;
    std::string source_path;
  };
  struct Place {
    const Tree* tree = nullptr;
    std::string path;
  };

  [[nodiscard]] std::span<const Layer> layers_at(std::string_view real) const;
  [[nodiscard]] std::optional<Place> locate(const std::string& real) const;

  [[nodiscard]] std::optional<std::string> link_at(const std::string& real) const override;
  [[nodiscard]] FileInfo stat_at(const std::string& real) const override;
  [[nodiscard]] std::set<std::string> names_at(const std::string& real_folder) const override;
  Result<void> read_at(const std::string& real_file, std::string& buffer, ByteRange range) const override;
  [[nodiscard]] Result<std::string_view> map_at(const std::string& real_file) const override;

  std::vector<Layer> layers_;
  /// For each hidden path, how many of the first layers it is hidden from.
  std::map<std::string, size_t, std::less<>> hidden_;
};

}  // namespace kilter
