#include "loader/link_map.h"

#include "loader/process_image.h"

namespace kilter {

LinkMap::LinkMap(const LibraryCache& cache, std::string_view executable)
    : image_(std::make_unique<ProcessImage>(cache.started(executable))) {}

LinkMap::LinkMap(const LinkMap& other) : image_(std::make_unique<ProcessImage>(*other.image_)) {}
LinkMap::LinkMap(LinkMap&& other) noexcept = default;
LinkMap& LinkMap::operator=(LinkMap&& other) noexcept = default;
LinkMap::~LinkMap() = default;

LinkMap& LinkMap::operator=(const LinkMap& other) {
  if (this != &other) image_ = std::make_unique<ProcessImage>(*other.image_);
  return *this;
}

tl::expected<std::string_view, LoadFailure> LinkMap::open(std::string_view name, LoadMode mode,
                                                          std::string_view caller) {
  const size_t size = image_->size();
  auto opened = image_->open(name, mode, caller);
  if (!opened) {
    opened.error().process = std::make_shared<LinkMap>(*this);
    image_->roll_back(size);
  }
  return opened;
}

bool LinkMap::finds_symbol(std::string_view path, std::string_view symbol) const {
  return !knows_system() || image_->finds_symbol(path, symbol);
}

bool LinkMap::knows_system() const { return image_->knows_system(); }

std::vector<std::string_view> LinkMap::paths() const {
  std::vector<std::string_view> paths;
  paths.reserve(image_->size());
  for (uint32_t i = 0; i < image_->size(); ++i) paths.push_back(image_->path(i));
  return paths;
}

std::vector<LoadedLibrary> LinkMap::libraries() const {
  std::vector<LoadedLibrary> libraries;
  libraries.reserve(image_->size());
  for (uint32_t i = 0; i < image_->size(); ++i) libraries.push_back(image_->describe(i));
  return libraries;
}

std::optional<LoadedLibrary> LinkMap::find(std::string_view name) const {
  const auto index = image_->find(name);
  return index ? std::optional(image_->describe(*index)) : std::nullopt;
}

std::vector<Candidate> LinkMap::candidates(std::string_view name, std::string_view requester) const {
  return image_->candidates(name, requester);
}

}  // namespace kilter
