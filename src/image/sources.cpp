#include "image/sources.h"

#include <algorithm>
#include <set>

#include "files/path.h"
#include "image/registry.h"
#include "support/sha256.h"
#include "support/text.h"

namespace kilter {
namespace {

using Transport = ImageReference::Transport;

/// Opens a file of a layout or an archive, by its relative path.
using Opener = std::function<Result<Extent>(const std::string&)>;

/// What holds an image's parts by their digests: a layout or a registry.
struct Store {
  std::function<Result<std::string>(const Descriptor&)> manifest;
  std::function<Result<Layer>(const Descriptor&)> blob;
};

Result<std::string> read_document(const Layer& blob) {
  if (blob.size > largest_document) return fail("one of its documents is larger than " + size_text(largest_document));
  std::string text;
  const auto keep = [&](std::string_view bytes) -> Result<void> {
    text += bytes;
    if (text.size() > blob.size) return fail(blob.digest + " is longer than the manifest says");
    return {};
  };
  const Result<void> read =
      blob.local ? blob.local->read_into(text, {.length = largest_document}) : blob.download(keep);
  if (!read) return tl::unexpected(read.error());
  if (!blob.digest.empty() && blob.digest != "sha256:" + hex_digest(text)) {
    return fail(blob.digest + " does not match its digest");
  }
  return text;
}

Result<Layer> local_blob(const Opener& open, const std::string& path, const std::string& digest = {}) {
  return open(path).map([&](const Extent& file) { return Layer{.digest = digest, .size = file.size, .local = file}; });
}

std::string listed(const std::set<std::string>& names) { return join(std::vector(names.begin(), names.end()), ", "); }

Result<Descriptor> choose_platform(std::span<const Descriptor> manifests, const std::string& platform) {
  const Descriptor* chosen = nullptr;
  std::set<std::string> others;
  for (const Descriptor& manifest : manifests) {
    // The plainest variant runs everywhere. Attestations have the platform unknown/unknown.
    const bool fits = manifest.platform == platform || (manifest.platform.empty() && manifests.size() == 1);
    if (fits && (chosen == nullptr || manifest.variant < chosen->variant)) chosen = &manifest;
    if (contains(manifest.platform, "/") && manifest.platform != "unknown/unknown") others.insert(manifest.platform);
  }
  if (chosen != nullptr) return *chosen;
  if (others.empty()) return fail("its index lists no image for " + platform);
  return fail("it is for " + listed(others) + ", and the machine is " + platform + "; --platform supposes another");
}

Result<ImageParts> read_parts(const Store& store, Result<Manifest> manifest, const std::string& platform) {
  constexpr int most_indexes = 8;
  for (int depth = 0; manifest && manifest->is_index; ++depth) {
    if (depth == most_indexes) return fail("its indexes nest too deeply");
    manifest = choose_platform(manifest->manifests, platform).and_then(store.manifest).and_then(parse_manifest);
  }
  if (!manifest) return tl::unexpected(manifest.error());
  Result<ImageConfig> config = store.blob(manifest->config).and_then(read_document).and_then(parse_image_config);
  if (!config) return tl::unexpected(config.error());
  ImageParts parts{std::move(*config)};
  for (const Descriptor& descriptor : manifest->layers) {
    Result<Layer> layer = store.blob(descriptor);
    if (!layer) return tl::unexpected(layer.error());
    layer->size = descriptor.size;
    parts.layers.push_back(std::move(*layer));
  }
  return parts;
}

Result<ImageParts> read_registry(const std::shared_ptr<Registry>& registry, const std::string& version,
                                 const std::string& platform) {
  const auto manifest = [&](const std::string& wanted) {
    return registry->manifest(wanted).and_then([&](const std::optional<std::string>& text) -> Result<std::string> {
      if (!text) return tl::unexpected(registry->no_such_tag(wanted));
      return *text;
    });
  };
  const auto blob = [&](const Descriptor& descriptor) -> Result<Layer> {
    const auto download = [registry, digest = descriptor.digest](ByteSink sink) {
      Result<void> taken;
      return registry->read_blob(digest, [&](std::string_view bytes) { return (taken = sink(bytes)).has_value(); })
          .and_then([&] { return taken; });
    };
    return Layer{.digest = descriptor.digest, .size = descriptor.size, .download = download};
  };
  const Store store{[&](const Descriptor& descriptor) { return manifest(descriptor.digest); }, blob};
  return read_parts(store, manifest(version).and_then(parse_manifest), platform);
}

/// Whether two names are the same once what they leave out is filled in.
bool is_same_name(const std::string& one, const std::string& other) {
  const Result<ImageReference> first = ImageReference::parse(one);
  const Result<ImageReference> second = ImageReference::parse(other);
  return one == other || (first && second && first->place == second->place && first->repository == second->repository &&
                          first->version() == second->version());
}

/// Those of `images` that `wanted` means: a name, or @ and a position. Unnamed, they must not differ in name.
template <typename Named>
Result<std::vector<Named>> choose_name(const std::vector<Named>& images, const std::string& wanted) {
  std::vector<Named> chosen;
  std::set<std::string> names;
  for (size_t i = 0; i < images.size(); ++i) {
    const Named& image = images[i];
    const auto is_wanted = [&](const std::string& name) { return is_same_name(name, wanted); };
    if (wanted == "@" + std::to_string(i) || std::ranges::any_of(image.names, is_wanted)) chosen.push_back(image);
    names.insert(image.names.empty() ? "@" + std::to_string(i) : image.names.front());
  }
  if (!chosen.empty()) return chosen;
  if (images.empty()) return fail("it holds no image");
  if (!wanted.empty()) return fail("it has no image called " + wanted + ", only " + listed(names));
  if (std::ranges::all_of(images, [&](const Named& image) { return image.names == images[0].names; })) return images;
  return fail("it holds several images; add a colon and one of " + listed(names));
}

Result<ImageParts> read_layout(const Opener& open, const std::string& name, const std::string& platform) {
  const auto blob = [&](const Descriptor& descriptor) {
    return local_blob(open, "blobs/" + replace_all(descriptor.digest, ":", "/"), descriptor.digest);
  };
  const Store store{[&](const Descriptor& descriptor) { return blob(descriptor).and_then(read_document); }, blob};
  const auto narrow = [&](const Manifest& index) {
    return choose_name(index.manifests, name).map([](std::vector<Descriptor> named) {
      return Manifest{.is_index = true, .manifests = std::move(named)};
    });
  };
  return read_parts(store,
                    local_blob(open, "index.json").and_then(read_document).and_then(parse_manifest).and_then(narrow),
                    platform);
}

/// Docker names the configuration after its digest, and since version 25 the layers too.
std::string digest_in_name(std::string_view path) {
  const std::string digest = "sha256:" + std::string(before(after_last(base_name(path), ':'), '.'));
  return is_sha256_digest(digest) ? digest : "";
}

Result<ImageParts> read_saved_image(const Opener& open, const std::string& name) {
  const Result<std::vector<SavedImage>> chosen = local_blob(open, "manifest.json")
                                                     .and_then(read_document)
                                                     .and_then(parse_saved_images)
                                                     .and_then([&](const auto& all) { return choose_name(all, name); });
  if (!chosen) return tl::unexpected(chosen.error());
  if (chosen->size() > 1) return fail("it holds several images without names; add :@0 for the first");
  const SavedImage& image = chosen->front();
  Result<ImageConfig> config =
      local_blob(open, image.config, digest_in_name(image.config)).and_then(read_document).and_then(parse_image_config);
  if (!config) return tl::unexpected(config.error());
  const std::vector<std::string>& digests = config->layer_digests;
  if (digests.size() != image.layers.size() || !std::ranges::all_of(digests, is_sha256_digest)) {
    return fail("its configuration does not give a SHA-256 for each layer");
  }
  ImageParts parts{*config};
  for (const std::string& path : image.layers) {
    Result<Layer> layer = local_blob(open, path, path.starts_with("blobs/") ? digest_in_name(path) : "");
    if (!layer) return tl::unexpected(layer.error());
    layer->plain_digest = digests[parts.layers.size()];
    parts.layers.push_back(std::move(*layer));
  }
  return parts;
}

Result<Extent> open_whole(const std::string& path) { return OpenFile::open(path).map(Extent::whole); }

/// The archive may be compressed as a whole, as by `docker save | gzip`.
Result<Opener> open_archive(const std::string& path, const std::string& scratch) {
  const auto members = std::make_shared<LayerTree>();
  TarTally tally;
  return open_whole(path)
      .and_then([&](const Extent& file) { return decompress_layer({.size = file.size, .local = file}, scratch); })
      .and_then([&](const Extent& archive) { return list_tar(archive, tally); })
      .and_then([&](const std::vector<TarEntry>& entries) { return members->add_layer(entries); })
      .map([&] { return Opener([members](const std::string& name) { return members->contents_of("/" + name); }); });
}

}  // namespace

std::string scratch_folder(const Tree& tree, const Machine& machine) {
  const std::string_view chosen = machine.variable("TMPDIR").value_or("");
  if (!chosen.empty()) return join_path(machine.working_directory, chosen);
  return tree.stat("/var/tmp").kind == FileKind::directory ? "/var/tmp" : "/tmp";
}

Result<ImageParts> locate_image(const Tree& tree, const Machine& machine, const ImageReference& reference,
                                const std::string& platform) {
  if (reference.transport == Transport::registry) {
    return read_registry(std::make_shared<Registry>(tree, machine, reference), reference.version(), platform);
  }
  const std::string path = join_path(machine.working_directory, reference.place);
  if (reference.transport == Transport::oci_layout) {
    if (tree.stat(path).kind == FileKind::file) return fail("it is a file; use oci-archive: or docker-archive:");
    return read_layout([&](const std::string& name) { return open_whole(join_path(path, name)); }, reference.tag,
                       platform);
  }
  return open_archive(path, scratch_folder(tree, machine)).and_then([&](const Opener& open) {
    return reference.transport == Transport::oci_archive ? read_layout(open, reference.tag, platform)
                                                         : read_saved_image(open, reference.tag);
  });
}

}  // namespace kilter
