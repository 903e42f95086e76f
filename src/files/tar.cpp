#include "files/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "files/path.h"

namespace kilter {
namespace {

constexpr uint64_t most_name_bytes = 200'000'000;
constexpr uint64_t block_size = 4096;
/// Some tools end a layer at its last byte of data, without the padding and the two empty records.
constexpr uint64_t implied_zeros = 1536;

struct Cursor {
  const Extent& bytes;
  uint64_t position = 0;
  std::string block;
};

la_ssize_t read_block(archive* reader, void* context, const void** block) {
  Cursor& cursor = *static_cast<Cursor*>(context);
  if (const Result<void> read = cursor.bytes.read_into(cursor.block, {cursor.position, block_size}); !read) {
    archive_set_error(reader, EIO, "%s", read.error().message.c_str());
    return ARCHIVE_FATAL;
  }
  cursor.block.resize(std::min(block_size, cursor.bytes.size + implied_zeros - cursor.position));
  cursor.position += cursor.block.size();
  *block = cursor.block.data();
  return static_cast<la_ssize_t>(cursor.block.size());
}

la_int64_t skip_bytes(archive* /*reader*/, void* context, la_int64_t wanted) {
  Cursor& cursor = *static_cast<Cursor*>(context);
  const uint64_t skipped = std::min<uint64_t>(wanted, cursor.bytes.size + implied_zeros - cursor.position);
  cursor.position += skipped;
  return static_cast<la_int64_t>(skipped);
}

std::string from_root(std::string_view name) { return normal_path("/./" + std::string(name)); }

Result<TarEntry> describe(archive_entry* header, const Extent& archive, uint64_t offset) {
  using Kind = TarEntry::Kind;
  const char* name = archive_entry_pathname(header);
  TarEntry entry{.executable = (archive_entry_perm(header) & 0111U) != 0,
                 .path = from_root(name != nullptr ? name : "")};
  if (entry.path.size() >= PATH_MAX) return fail("a name is longer than a path can be");
  if (const char* original = archive_entry_hardlink(header)) {
    entry.kind = Kind::hard_link;
    entry.target = from_root(original);
  } else if (const char* target = archive_entry_symlink(header)) {
    entry.kind = Kind::symbolic_link;
    entry.target = target;
  } else if (archive_entry_filetype(header) == AE_IFDIR) {
    entry.kind = Kind::directory;
  } else if (archive_entry_filetype(header) == AE_IFREG) {
    entry.kind = Kind::file;
    entry.contents.size = static_cast<uint64_t>(archive_entry_size(header));
    if (archive_entry_sparse_count(header) > 0) return entry;
    if (offset > archive.size || entry.contents.size > archive.size - offset)
      return fail("it ends within " + entry.path);
    entry.contents = {archive.file, archive.offset + offset, entry.contents.size};
  }
  return entry;
}

}  // namespace

tl::unexpected<Error> too_many_members() {
  return fail("the image has more than " + std::to_string(most_tar_members) + " files; unpack it, and give --root");
}

Result<std::vector<TarEntry>> list_tar(const Extent& archive, TarTally& tally) {
  Cursor cursor{archive};
  const std::unique_ptr<struct archive, int (*)(struct archive*)> reader(archive_read_new(), archive_read_free);
  const auto failure = [&] {
    const char* reason = archive_error_string(reader.get());
    return fail(std::string("not a sound tar archive: ") + (reason != nullptr ? reason : "a header is damaged"));
  };
  archive_read_support_format_tar(reader.get());
  if (archive_read_open2(reader.get(), &cursor, nullptr, read_block, skip_bytes, nullptr) != ARCHIVE_OK)
    return failure();

  std::vector<TarEntry> entries;
  while (true) {
    archive_entry* header = nullptr;
    const int status = archive_read_next_header(reader.get(), &header);
    if (status == ARCHIVE_EOF) return entries;
    // A name that is not ASCII draws a warning, and keeps its bytes.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return failure();
    Result<TarEntry> entry = describe(header, archive, static_cast<uint64_t>(archive_filter_bytes(reader.get(), 0)));
    if (!entry) return fail("not a sound tar archive: " + entry.error().message);
    if (++tally.members > most_tar_members) return too_many_members();
    tally.name_bytes += entry->path.size() + entry->target.size();
    if (tally.name_bytes > most_name_bytes) {
      return fail("the names in the image take more than 200 MB; unpack it, and give --root");
    }
    entries.push_back(std::move(*entry));
  }
}

}  // namespace kilter
