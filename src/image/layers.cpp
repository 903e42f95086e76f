#include "image/layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "support/sha256.h"
#include "support/workers.h"

namespace kilter {
namespace {

constexpr uint64_t block_size = uint64_t{256} << 10U;
/// Programs and libraries expand about threefold. Only filler, such as the zeros of a sparse file, goes past this.
constexpr uint64_t highest_ratio = 100;
constexpr uint64_t most_filler = 800'000'000;

/// What the layers of one image share while they are unpacked.
struct Unpacking {
  std::string scratch_folder;
  std::atomic<bool> is_abandoned = false;
  std::atomic<uint64_t> filler = 0;
};

Result<void> read_in_blocks(const Extent& extent, ByteSink sink) {
  std::string block;
  for (uint64_t offset = 0; offset < extent.size; offset += block_size) {
    const Result<void> taken = extent.read_into(block, {offset, block_size}).and_then([&] { return sink(block); });
    if (!taken) return taken;
  }
  return {};
}

bool can_stay_in_place(const Layer& layer) {
  std::string start;
  if (!layer.local || !layer.local->read_into(start, {.length = Decompressor::signature_size})) return false;
  const Result<std::unique_ptr<Decompressor>> decompressor = Decompressor::for_stream(start);
  return decompressor && *decompressor == nullptr;
}

/// Hashes and decompresses a layer as it arrives.
class Unpacker {
 public:
  /// Without a `file`, it only verifies.
  Unpacker(const Layer& layer, OpenFile* file, Unpacking& shared) : layer_(layer), file_(file), shared_(shared) {}

  Result<void> add(std::string_view stored) {
    received_ += stored.size();
    earned_ = (highest_ratio * stored.size()) + std::min(earned_, highest_ratio * block_size);
    if (received_ > layer_.size) return fail("it is longer than the manifest says");
    if (!layer_.digest.empty()) hash_.add(stored);
    if (has_started_) return decompress(stored);
    start_ += stored;
    return start_.size() < Decompressor::signature_size ? Result<void>() : begin();
  }

  Result<void> finish() {
    if (const Result<void> begun = has_started_ ? Result<void>() : begin(); !begun) return begun;
    const std::string& promised = layer_.digest.empty() ? layer_.plain_digest : layer_.digest;
    if (received_ < layer_.size || (decompressor_ && !decompressor_->is_complete()))
      return fail("it is cut short; pull or save the image again");
    if (!promised.empty() && promised != "sha256:" + hash_.hex()) {
      return fail("it does not match its digest; pull or save the image again");
    }
    return {};
  }

 private:
  Result<void> begin() {
    has_started_ = true;
    return Decompressor::for_stream(start_).and_then([this](std::unique_ptr<Decompressor> decompressor) {
      decompressor_ = std::move(decompressor);
      return decompress(start_);
    });
  }

  Result<void> decompress(std::string_view stored) {
    const auto keep = [this](std::string_view plain) -> Result<void> {
      if (shared_.is_abandoned) return fail("");
      const uint64_t covered = std::min<uint64_t>(earned_, plain.size());
      earned_ -= covered;
      shared_.filler += plain.size() - covered;
      if (shared_.filler > most_filler) {
        return fail(fmt::format("more than {} of the image expands over {} times; unpack it, and give --root",
                                size_text(most_filler), highest_ratio));
      }
      if (layer_.digest.empty() && !layer_.plain_digest.empty()) hash_.add(plain);
      return file_ != nullptr ? file_->append(plain) : Result<void>();
    };
    return decompressor_ ? decompressor_->add(stored, keep) : keep(stored);
  }

  const Layer& layer_;
  OpenFile* file_;
  Unpacking& shared_;
  Sha256 hash_;
  uint64_t received_ = 0;
  uint64_t earned_ = 0;  // how much may come out for what has lately gone in
  std::string start_;
  bool has_started_ = false;
  std::unique_ptr<Decompressor> decompressor_;
};

Result<Extent> unpack(const Layer& layer, Unpacking& shared) {
  Result<std::shared_ptr<OpenFile>> file = nullptr;
  if (!can_stay_in_place(layer)) file = OpenFile::temporary(shared.scratch_folder);
  if (!file) return tl::unexpected(file.error());
  if (*file == nullptr && layer.local && (layer.digest + layer.plain_digest).empty()) return *layer.local;
  Unpacker unpacker(layer, file->get(), shared);
  const auto add = [&](std::string_view stored) { return unpacker.add(stored); };
  return (layer.local ? read_in_blocks(*layer.local, add) : layer.download(add))
      .and_then([&] { return unpacker.finish(); })
      .map([&] { return *file != nullptr ? Extent::whole(*file) : layer.local.value_or(Extent()); });
}

/// Nothing records how large a layer becomes, so this refuses only what cannot fit. The files check as they grow.
Result<void> check_room(std::span<const Layer* const> layers, const std::string& scratch_folder) {
  constexpr uint64_t beyond_any_disk = uint64_t{1} << 50U;
  uint64_t needed = 0;
  for (const Layer* layer : layers) needed += can_stay_in_place(*layer) ? 0 : std::min(layer->size, beyond_any_disk);
  if (needed == 0) return {};
  return room_in(scratch_folder).and_then([&](uint64_t room) -> Result<void> {
    if (needed <= room) return {};
    return fail(fmt::format("its layers need more than {}, and {} has room for {}; TMPDIR chooses another folder",
                            size_text(needed), scratch_folder, size_text(room)));
  });
}

const std::string& name_of(const Layer& layer) { return layer.digest.empty() ? layer.plain_digest : layer.digest; }

Error blame(const Layer& layer, const Error& error) {
  constexpr size_t short_digest = 19;
  return {fmt::format("layer {}: {}", name_of(layer).substr(0, short_digest), error.message)};
}

}  // namespace

Result<Extent> decompress_layer(const Layer& layer, const std::string& scratch_folder) {
  Unpacking alone{scratch_folder};
  return check_room(std::array{&layer}, scratch_folder).and_then([&] { return unpack(layer, alone); });
}

Result<std::unique_ptr<LayerTree>> unpack_layers(std::span<const Layer> layers, const std::string& scratch_folder) {
  std::map<std::string, Result<std::vector<TarEntry>>> listings;
  std::vector<const Layer*> distinct;
  for (const Layer& layer : layers) {
    if (listings.try_emplace(name_of(layer)).second) distinct.push_back(&layer);
  }
  if (const Result<void> fits = check_room(distinct, scratch_folder); !fits) return tl::unexpected(fits.error());
  // The largest takes longest, so it starts first.
  std::ranges::stable_sort(distinct, std::greater(), &Layer::size);

  Unpacking shared{scratch_folder};
  TarTally tally;
  std::optional<Error> first_error;
  // Downloads wait for the network, so a few run at once even on one core.
  Workers workers(std::clamp(Workers::default_count(), 2U, 7U));
  workers.for_each(distinct.size(), [&](size_t index) {
    if (shared.is_abandoned) return;
    const Layer& layer = *distinct[index];
    Result<std::vector<TarEntry>>& listing = listings.at(name_of(layer));
    listing = unpack(layer, shared).and_then([&](const Extent& archive) { return list_tar(archive, tally); });
    if (!listing && !shared.is_abandoned.exchange(true)) first_error = blame(layer, listing.error());
  });
  if (first_error) return tl::unexpected(*first_error);

  auto tree = std::make_unique<LayerTree>();
  for (const Layer& layer : layers) {
    const Result<void> added = tree->add_layer(*listings.at(name_of(layer)));
    if (!added) return tl::unexpected(blame(layer, added.error()));
  }
  return tree;
}

std::string size_text(uint64_t bytes) {
  const double megabytes = static_cast<double>(bytes) / 1e6;
  return megabytes < 1000 ? fmt::format("{:.0f} MB", megabytes) : fmt::format("{:.1f} GB", megabytes / 1000);
}

}  // namespace kilter
