#include <zlib.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "files/path.h"
#include "files/zip.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr uint64_t kibibyte = 1024;
constexpr uint64_t smallest_read = 32 * kibibyte;
constexpr uint64_t widest_window = 1024 * kibibyte;
constexpr uint64_t largest_read = 16384 * kibibyte;
/// Twice the largest library in any framework's wheel.
constexpr uint64_t largest_member = uint64_t{3} << 30U;
/// Two bits can stand for 258 bytes.
constexpr uint64_t densest_deflate = 1032;

/// The bytes of the archive. Small members are mostly wanted with their neighbours, so each such read takes more.
class Archive {
 public:
  Archive(uint64_t size, ReadRange read) : size_(size), read_(std::move(read)) {}

  Result<std::string> read(ByteRange range, bool with_neighbours) {
    if (range.offset > size_ || range.length > size_ - range.offset) return fail("the archive is cut short");
    if (auto after = windows_.upper_bound(range.offset); after != windows_.begin()) {
      const auto& [start, bytes] = *--after;
      if (range.offset + range.length <= start + bytes.size()) return bytes.substr(range.offset - start, range.length);
    }
    if (!with_neighbours) return read_(range);
    const uint64_t length = std::min(std::max(range.length, window_), size_ - range.offset);
    window_ = std::min(2 * window_, widest_window);
    return read_({range.offset, length}).map([&](std::string bytes) {
      return (windows_[range.offset] = std::move(bytes)).substr(0, range.length);
    });
  }

  [[nodiscard]] uint64_t left_after(uint64_t offset) const { return size_ - std::min(size_, offset); }

 private:
  uint64_t size_;
  ReadRange read_;
  std::map<uint64_t, std::string> windows_;
  uint64_t window_ = smallest_read;
};

/// One member, as far as it has been read.
class Extraction {
 public:
  Extraction(const ZipMember& member, Archive& archive) : member_(member), archive_(archive) {
    inflateInit2(&stream_, -MAX_WBITS);
  }
  Extraction(const Extraction&) = delete;
  Extraction& operator=(const Extraction&) = delete;
  ~Extraction() { inflateEnd(&stream_); }

  /// At least the first `wanted` bytes, or all.
  Result<std::string_view> reach(uint64_t wanted) {
    wanted = std::min(wanted, member_.size);
    if (wanted > largest_member) return fail("it is larger than 3 GiB");
    if (member_.method != 0 && member_.method != Z_DEFLATED) return fail("it is compressed in an unknown way");
    // Memory is set aside by the size that is claimed, so first that must be possible.
    if (member_.compressed_size > archive_.left_after(member_.offset) ||
        member_.size / densest_deflate > member_.compressed_size) {
      return fail("it is cut short");
    }
    if (wanted == member_.size) {
      text_.reserve(wanted);
      step_ = largest_read;
    }
    while (text_.size() < wanted) {
      if (const Result<void> taken = next_piece().and_then([&](std::string piece) { return take(piece); }); !taken) {
        return tl::unexpected(taken.error());
      }
    }
    if (text_.size() == member_.size && crc_ != member_.crc) return fail("its checksum is wrong");
    return text_;
  }

 private:
  Result<std::string> next_piece() {
    const uint64_t length = std::min(step_, member_.compressed_size - consumed_);
    if (length == 0) return fail("it is cut short");
    step_ = std::clamp(consumed_ / 2, step_, largest_read);
    const uint64_t position = std::exchange(consumed_, consumed_ + length);
    if (position > 0) return archive_.read({data_offset_ + position, length}, false);
    // The header's length is known only once it is read, and asking twice would cost a round trip.
    const uint64_t guess = std::min(length + member_.path.size() + 512, archive_.left_after(member_.offset));
    Result<std::string> start = archive_.read({member_.offset, guess}, member_.path.ends_with(".py"));
    if (!start) return start;
    if (start->size() < 30 || !start->starts_with("PK\3\4")) return fail("its header is damaged");
    const auto short_at = [&](size_t at) {
      return static_cast<uint8_t>((*start)[at]) + (static_cast<size_t>(static_cast<uint8_t>((*start)[at + 1])) << 8U);
    };
    const size_t header = 30 + short_at(26) + short_at(28);
    data_offset_ = member_.offset + header;
    if (header + length <= start->size()) return start->substr(header, length);
    return archive_.read({data_offset_, length}, false);
  }

  Result<void> take(std::string& piece) {
    const size_t before = text_.size();
    if (member_.method == 0) {
      text_.append(piece, 0, member_.size - before);
    } else if (!inflate_all(piece)) {
      return fail("its contents are damaged");
    }
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(text_.data() + before), text_.size() - before);
    return {};
  }

  bool inflate_all(std::string& piece) {
    stream_.next_in = reinterpret_cast<Bytef*>(piece.data());
    stream_.avail_in = static_cast<uInt>(piece.size());
    while (text_.size() < member_.size) {
      const size_t before = text_.size();
      const uint64_t room = std::min(member_.size - before, widest_window);
      text_.resize(before + room);
      stream_.next_out = reinterpret_cast<Bytef*>(text_.data() + before);
      stream_.avail_out = static_cast<uInt>(room);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      text_.resize(text_.size() - stream_.avail_out);
      if (status != Z_OK && status != Z_BUF_ERROR) return status == Z_STREAM_END && text_.size() == member_.size;
      if (stream_.avail_out > 0) break;
    }
    return true;
  }

  const ZipMember& member_;
  Archive& archive_;
  z_stream stream_{};
  std::string text_;
  uLong crc_ = 0;
  uint64_t data_offset_ = 0;
  uint64_t consumed_ = 0;
  uint64_t step_ = smallest_read;
};

}  // namespace

struct ZipTree::Contents {
  std::vector<ZipMember> members;  // sorted by path
  Archive archive;
  std::mutex mutex;
  std::map<const ZipMember*, Extraction> extractions;

  [[nodiscard]] auto first_from(std::string_view path) const {
    return std::ranges::lower_bound(members, path, {}, [](const ZipMember& one) { return std::string_view(one.path); });
  }

  [[nodiscard]] const ZipMember* find(std::string_view real) const {
    const auto found = first_from(real.substr(1));
    return found != members.end() && found->path == real.substr(1) ? &*found : nullptr;
  }

  /// The caller holds the mutex.
  Result<std::string_view> reach(const std::string& real, uint64_t wanted) {
    const ZipMember* member = find(real);
    Result<std::string_view> text = extractions.try_emplace(member, *member, archive).first->second.reach(wanted);
    if (text) return text;
    extractions.erase(member);
    return cannot_read(member->path, text.error().message);
  }
};

ZipTree::ZipTree(std::vector<ZipMember> members, uint64_t size, ReadRange read)
    : contents_(new Contents{std::move(members), Archive(size, std::move(read))}) {
  std::ranges::sort(contents_->members, {}, &ZipMember::path);
}

ZipTree::~ZipTree() = default;

std::optional<std::string> ZipTree::link_at(const std::string& /*real*/) const { return std::nullopt; }

FileInfo ZipTree::stat_at(const std::string& real) const {
  const std::string prefix = real == "/" ? "" : real.substr(1) + '/';
  const auto first = contents_->first_from(prefix);
  const ZipMember* member = contents_->find(real);
  if (member == nullptr && (first == contents_->members.end() || !first->path.starts_with(prefix))) return {};
  return {.kind = member != nullptr ? FileKind::file : FileKind::directory,
          .executable = true,
          .size = member != nullptr ? member->size : 0,
          .device = reinterpret_cast<uintptr_t>(this),
          .inode = std::hash<std::string>()(real)};
}

std::set<std::string> ZipTree::names_at(const std::string& real_folder) const {
  const std::string prefix = real_folder == "/" ? "" : real_folder.substr(1) + '/';
  std::set<std::string> names;
  for (auto one = contents_->first_from(prefix); one != contents_->members.end() && one->path.starts_with(prefix);
       ++one) {
    names.emplace(before(std::string_view(one->path).substr(prefix.size()), '/'));
  }
  return names;
}

Result<void> ZipTree::read_at(const std::string& real_file, std::string& buffer, ByteRange range) const {
  const std::scoped_lock lock(contents_->mutex);
  const uint64_t end = range.offset + std::min(range.length, UINT64_MAX - range.offset);
  return contents_->reach(real_file, end).map([&](std::string_view text) {
    buffer = text.substr(std::min<uint64_t>(range.offset, text.size()), range.length);
  });
}

Result<std::string_view> ZipTree::map_at(const std::string& real_file) const {
  const std::scoped_lock lock(contents_->mutex);
  return contents_->reach(real_file, UINT64_MAX);
}

}  // namespace kilter
