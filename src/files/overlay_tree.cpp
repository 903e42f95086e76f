#include "files/overlay_tree.h"

#include <algorithm>
#include <ranges>

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

std::string rebase(std::string_view path, std::string_view from, std::string_view to) {
  return path == from ? std::string(to) : join_path(to, path_below(path, from));
}

}  // namespace

OverlayTree::OverlayTree(const Tree& base) : layers_{{"/", &base, "/"}} {}

void OverlayTree::hide(std::string_view path) {
  const std::string normal = normal_path(path);
  hidden_[join_path(real_path(parent_path(normal)), base_name(normal))] = layers_.size();
  forget();
}

void OverlayTree::graft(std::string_view path, const Tree& source, std::string_view source_path) {
  const bool merges = source.stat(source_path).kind == FileKind::directory;
  std::string real = merges ? real_path(path) : join_path(real_path(parent_path(path)), base_name(path));
  layers_.push_back({std::move(real), &source, source.real_path(source_path)});
  forget();
}

std::span<const OverlayTree::Layer> OverlayTree::layers_at(std::string_view real) const {
  size_t first = 0;
  for (; real != "/"; real = parent_path(real)) {
    if (const auto found = hidden_.find(real); found != hidden_.end()) first = std::max(first, found->second);
  }
  return std::span(layers_).subspan(first);
}

std::optional<OverlayTree::Place> OverlayTree::locate(const std::string& real) const {
  for (const Layer& layer : layers_at(real) | std::views::reverse) {
    if (!is_within(real, layer.path)) continue;
    Place place{layer.source, rebase(real, layer.path, layer.source_path)};
    if (place.tree->kind(place.path) != FileKind::missing || place.tree->read_link(place.path)) return place;
  }
  return std::nullopt;
}

std::optional<std::string> OverlayTree::link_at(const std::string& real) const {
  const std::optional<Place> place = locate(real);
  return place ? place->tree->read_link(place->path) : std::nullopt;
}

FileInfo OverlayTree::stat_at(const std::string& real) const {
  if (const std::optional<Place> place = locate(real)) return place->tree->stat(place->path);
  const bool leads_to_graft =
      std::ranges::any_of(layers_at(real), [&](const Layer& layer) { return is_within(layer.path, real); });
  return leads_to_graft ? FileInfo{.kind = FileKind::directory, .executable = true} : FileInfo{};
}

std::set<std::string> OverlayTree::names_at(const std::string& real_folder) const {
  std::set<std::string> names;
  for (const Layer& layer : layers_at(real_folder)) {
    const auto offer = [&](std::string_view name) {
      const std::span<const Layer> shown = layers_at(join_path(real_folder, name));
      if (!shown.empty() && shown.data() <= &layer) names.emplace(name);
    };
    if (is_within(real_folder, layer.path)) {
      const Directory* listing = layer.source->list(rebase(real_folder, layer.path, layer.source_path));
      if (listing == nullptr) continue;
      for (const DirectoryEntry& entry : listing->entries()) offer(entry.name);
    } else if (is_within(layer.path, real_folder)) {
      offer(before(path_below(layer.path, real_folder), '/'));
    }
  }
  return names;
}

Result<void> OverlayTree::read_at(const std::string& real_file, std::string& buffer, ByteRange range) const {
  const std::optional<Place> place = locate(real_file);
  if (!place) return cannot_read(real_file, "No such file or directory");
  return place->tree->read_into(place->path, buffer, range);
}

Result<std::string_view> OverlayTree::map_at(const std::string& real_file) const {
  const std::optional<Place> place = locate(real_file);
  if (!place) return cannot_read(real_file, "No such file or directory");
  return place->tree->map(place->path);
}

}  // namespace kilter
