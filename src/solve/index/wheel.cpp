#include "solve/index/wheel.h"

#include <fmt/core.h>

#include <algorithm>

#include "files/changes.h"
#include "files/host_tree.h"
#include "files/listing.h"
#include "files/memory_tree.h"
#include "files/overlay_tree.h"
#include "files/path.h"
#include "solve/index/fetch.h"
#include "support/text.h"

namespace kilter {
namespace {

Result<uint64_t> size_of(const Resolver& resolver, const Release& release) {
  if (release.location.starts_with('/')) return resolver.tree().stat(release.location).size;
  if (release.size != 0) return release.size;
  return fetch(resolver, release.location, [](http::Request& request) { request.range = "0-0"; })
      .map([](const http::Response& response) {
        return static_cast<uint64_t>(parse_integer(after_last(response.header("content-range"), '/')).value_or(0));
      });
}

void move_into_site(std::string& path) {
  for (const std::string_view folder : {".data/purelib/", ".data/platlib/"}) {
    if (const size_t at = path.find(folder); at < path.find('/')) path.erase(0, at + folder.size());
  }
}

}  // namespace

Wheel::~Wheel() {
  if (!staged_.empty()) std::ignore = remove_path(staged_);
}

Result<std::string> Wheel::read_range(ByteRange range) {
  const auto ask = [&](http::Request& request) {
    request.range = fmt::format("{}-{}", range.offset, range.offset + range.length - 1);
  };
  if (range.length == 0) return std::string();
  Result<std::string> bytes = release_.location.starts_with('/')
                                  ? resolver_.tree().read(release_.location, range)
                                  : fetch(resolver_, release_.location, ask).map([](http::Response response) {
                                      return std::move(response.body);
                                    });
  if (bytes && bytes->size() != range.length) bytes = fail("it is shorter than the index says");
  if (!bytes) error_ = bytes.error();
  return bytes;
}

Result<void> Wheel::open_archive() {
  const ReadRange read = [this](ByteRange range) { return read_range(range); };
  return size_of(resolver_, release_).and_then([&](uint64_t size) {
    return read_zip_directory(size, read).map([&](std::vector<ZipMember> members) {
      for (ZipMember& member : members) move_into_site(member.path);
      members_ = members;
      tree_ = std::make_unique<ZipTree>(std::move(members), size, read);
    });
  });
}

Result<void> Wheel::open_installed() {
  return resolver_.staging_path()
      .and_then([&](const std::string& folder) {
        staged_ = folder;
        if (!resolver_.is_offline())
          resolver_.say("Downloading " + release_.label() + ", since it cannot be read in part");
        return resolver_.install({&release_, 1}, {"--target", folder}, resolver_.settings().interpreter);
      })
      .map([&] {
        static const MemoryTree empty;
        host_ = std::make_unique<HostTree>();
        auto rooted = std::make_unique<OverlayTree>(empty);
        rooted->graft("/", *host_, staged_);
        for (const std::string& path : files_below(*host_, staged_)) {
          const uint64_t size = host_->stat(join_path(staged_, path)).size;
          members_.push_back({.path = path, .size = size, .compressed_size = size / 3});
        }
        tree_ = std::move(rooted);
      });
}

void Wheel::open() {
  if (tree_) return;
  Result<void> opened = release_.wheel_name() ? open_archive().or_else([&](const Error&) { return open_installed(); })
                                              : Result<void>(fail("it has no wheel"));
  error_ = opened ? std::nullopt : std::optional(opened.error());
  if (!opened) tree_ = std::make_unique<MemoryTree>();
  std::ranges::sort(members_, {}, &ZipMember::path);
}

std::span<const ZipMember> Wheel::members() {
  open();
  return members_;
}

const Tree& Wheel::tree() {
  open();
  return *tree_;
}

std::string Wheel::read(std::string_view path, uint64_t most_bytes) {
  return tree().read(join_path("/", path), {.length = most_bytes}).value_or("");
}

std::vector<Requirement> Wheel::requirements() {
  const Result<std::string> lines = recall("requirements", [&] {
    const auto file = std::ranges::find_if(members(), [](const ZipMember& one) {
      return one.path.ends_with(".dist-info/METADATA") && std::ranges::count(one.path, '/') == 1;
    });
    const Result<Metadata> metadata = parse_metadata(file != members().end() ? read(file->path) : "");
    return metadata ? join(metadata->requirement_lines, "\n") : "";
  });
  std::vector<Requirement> requirements;
  for (const std::string_view line : split(lines ? std::string_view(*lines) : "", '\n')) {
    if (Result<Requirement> parsed = Requirement::parse(line)) requirements.push_back(std::move(*parsed));
  }
  return requirements;
}

Result<void> Wheel::status() const {
  if (error_) return fail("cannot read " + release_.label() + ": " + error_->message);
  return {};
}

Result<std::string> Wheel::recall(std::string_view question, FunctionRef<std::string()> answer) {
  const std::string key = release_.sha256 + ' ' + std::string(question);
  if (auto known = release_.sha256.empty() ? std::nullopt : read_cached(resolver_, key)) return std::move(*known);
  std::string fresh = answer();
  return status().map([&] {
    if (!release_.sha256.empty()) write_cached(resolver_, key, fresh);
    return std::move(fresh);
  });
}

}  // namespace kilter
