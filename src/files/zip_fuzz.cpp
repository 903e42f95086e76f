#include "files/zip.h"

#include "files/path.h"
#include "support/fuzzing.h"

namespace kilter {

void fuzz(std::string_view input) {
  const ReadRange read = [&](ByteRange range) -> Result<std::string> {
    require(range.offset <= input.size() && range.length <= input.size() - range.offset, "reads stay in the archive");
    return std::string(input.substr(range.offset, range.length));
  };
  const Result<std::vector<ZipMember>> members = read_zip_directory(input.size(), read);
  if (!members) return;
  const ZipTree tree(*members, input.size(), read);
  for (const ZipMember& member : *members) {
    const std::string path = "/" + member.path;
    require(normal_path(path) == path, "no member leads out of the archive");
    std::ignore = tree.list(parent_path(path));
    std::ignore = tree.read(path, {1, 16});
    if (const Result<std::string_view> whole = tree.map(path))
      require(whole->size() == tree.stat(path).size, "a member is whole or an error");
  }
}

}  // namespace kilter
