#include "packaging/metadata.h"

#include "packaging/record.h"
#include "packaging/wheel_name.h"
#include "support/fuzzing.h"

namespace kilter {

void fuzz(std::string_view input) {
  std::ignore = has_all_headers(input);
  if (const Result<Metadata> metadata = parse_metadata(input)) {
    if (const auto version = Version::parse(metadata->version))
      require(Version::parse(version->text()) == version, "a version's normal spelling means the same");
  }
  std::ignore = parse_egg_requirements(input);
  std::ignore = parse_entry_points(input);
  if (const Result<Record> record = parse_record(input)) {
    for (const RecordedFile& file : record->files) {
      touch(file.path);
      touch(file.hash);
    }
  }
  if (const auto wheel = WheelName::parse(input)) std::ignore = wheel->rank({12, false, "x86_64", 36});
}

}  // namespace kilter
