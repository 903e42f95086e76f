#include "packaging/requirements_file.h"
#include "support/fuzzing.h"

namespace kilter {

void fuzz(std::string_view input) {
  static const MarkerValues values{{"python_version", "3.12"}, {"sys_platform", "linux"}};
  static const Version installed{.release = {2, 10}, .local = "cu121"};
  // Whichever file it names with `-r` has the same text.
  const Result<RequirementsFile> file =
      read_requirements_file("/requirements.txt", [&](std::string_view) { return std::string(input); });
  if (!file) return;
  for (const Requirement& requirement : file->requirements) {
    std::ignore = requirement.applies(values, "cuda");
    std::ignore = requirement.specifiers.contains(installed);
    const Result<Requirement> again = Requirement::parse(requirement.text());
    require(again && again->text() == requirement.text(), "a requirement's text means the same");
  }
}

}  // namespace kilter
