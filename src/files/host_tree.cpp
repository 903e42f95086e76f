#include "files/host_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>
#include <utility>

#include "files/path.h"
#include "support/memo.h"

namespace kilter {
namespace {

/// A path for a system call, without an allocation. One that no file can have becomes empty, which every call refuses.
class SystemPath {
 public:
  explicit SystemPath(std::string_view path) {  // NOLINT(*-member-init): only the bytes in use are written
    if (path.size() >= characters_.size() || path.find('\0') != std::string_view::npos) path = {};
    characters_[path.copy(characters_.data(), path.size())] = '\0';
  }
  [[nodiscard]] const char* c_str() const { return characters_.data(); }

 private:
  std::array<char, PATH_MAX> characters_;
};

class Descriptor {
 public:
  // Without O_NONBLOCK, opening a FIFO waits for a writer.
  Descriptor(std::string_view path, int flags)
      : number_(open(SystemPath(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

struct Unmap {
  size_t size = 0;
  void operator()(char* bytes) const { munmap(bytes, size); }
};
using Mapping = std::unique_ptr<char, Unmap>;

tl::unexpected<Error> system_failure(std::string_view path) {
  return cannot_read(path, std::generic_category().message(errno));
}

Result<uint64_t> regular_size(const Descriptor& file, std::string_view path) {
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) return system_failure(path);
  if (!S_ISREG(status.st_mode)) return cannot_read(path, "not a regular file");
  return static_cast<uint64_t>(status.st_size);
}

FileKind kind_of_type(unsigned type) {
  switch (type) {
    case DT_REG: return FileKind::file;
    case DT_DIR: return FileKind::directory;
    case DT_LNK:
    case DT_UNKNOWN: return Directory::unresolved;
    default: return FileKind::other;
  }
}

std::optional<Directory> read_directory(const Tree& tree, std::string_view path) {
  const Descriptor folder(path, O_DIRECTORY);
  if (folder.number() < 0) return std::nullopt;
  std::vector<DirectoryEntry> entries;
  alignas(dirent64) std::array<char, 32768> block;  // NOLINT(*-member-init): the kernel fills it
  ssize_t filled = 0;
  while ((filled = getdents64(folder.number(), block.data(), block.size())) > 0) {
    entries.reserve(entries.size() + (static_cast<size_t>(filled) / 32));
    for (ssize_t offset = 0; offset < filled;) {
      const auto* entry = reinterpret_cast<const dirent64*>(block.data() + offset);
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name != "." && name != "..") entries.push_back({std::string(name), kind_of_type(entry->d_type)});
      offset += entry->d_reclen;
    }
  }
  if (filled < 0) return std::nullopt;
  if (std::ranges::count(entries, Directory::unresolved, &DirectoryEntry::kind) == 0) {
    return Directory(std::move(entries));
  }
  return Directory(std::move(entries), [&tree, parent = std::string(path)](std::string_view name) {
    return tree.stat(join_path(parent, name)).kind;
  });
}

Result<Mapping> map_file(std::string_view path) {
  const Descriptor file(path, 0);
  return regular_size(file, path).and_then([&](uint64_t size) -> Result<Mapping> {
    if (size == 0) return Mapping();
    void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (bytes == MAP_FAILED) return system_failure(path);
    return Mapping(static_cast<char*>(bytes), Unmap{size});
  });
}

}  // namespace

struct HostTree::Caches {
  Memo<std::optional<Directory>> directories;
  Memo<Result<Mapping>> mappings;
};

HostTree::HostTree() : caches_(std::make_unique<Caches>()) {}
HostTree::~HostTree() = default;

const Directory* HostTree::list(std::string_view path) const {
  const auto& directory = caches_->directories.get(path, [&] { return read_directory(*this, path); });
  return directory ? &*directory : nullptr;
}

FileInfo HostTree::stat(std::string_view path) const {
  struct stat status{};
  if (::stat(SystemPath(path).c_str(), &status) != 0) return {};
  return {.kind = kind_of_type(IFTODT(status.st_mode)),
          .executable = (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0,
          .size = static_cast<uint64_t>(status.st_size),
          .device = status.st_dev,
          .inode = status.st_ino};
}

std::optional<std::string> HostTree::read_link(std::string_view path) const {
  std::array<char, PATH_MAX> target;  // NOLINT(*-member-init): the kernel fills it
  const ssize_t length = readlink(SystemPath(path).c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<size_t>(length));
}

Result<void> HostTree::read_into(std::string_view path, std::string& buffer, ByteRange range) const {
  constexpr uint64_t block_size = 16384;
  constexpr size_t room_for_padding = 128;
  const Descriptor file(path, 0);
  const Result<uint64_t> size = regular_size(file, path);
  if (!size) return tl::unexpected(size.error());

  // The files of /proc claim to be empty, so only they are read until the end is reported.
  const bool sized = *size != 0;
  const uint64_t wanted = sized ? std::min(range.length, *size - std::min(*size, range.offset)) : range.length;
  if (sized && buffer.capacity() < wanted + room_for_padding) {
    buffer.clear();
    buffer.reserve(wanted + room_for_padding);
  }
  size_t filled = 0;
  while (filled < wanted) {
    buffer.resize(sized ? wanted : std::min(wanted, filled + block_size));
    const ssize_t count =
        pread(file.number(), &buffer[filled], buffer.size() - filled, static_cast<off_t>(range.offset + filled));
    if (count < 0) return system_failure(path);
    if (count == 0) break;
    filled += static_cast<size_t>(count);
  }
  buffer.resize(filled);
  return {};
}

Result<std::string_view> HostTree::map(std::string_view path) const {
  const Result<Mapping>& mapping = caches_->mappings.get(path, [&] { return map_file(path); });
  if (!mapping) return tl::unexpected(mapping.error());
  return std::string_view(mapping->get(), mapping->get_deleter().size);
}

}  // namespace kilter
