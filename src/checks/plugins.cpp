#include "checks/plugins.h"

#include "support/text.h"

namespace kilter {

bool may_be_refused(const Subject& subject, std::string_view generated_file) {
  constexpr std::string_view mark = "# Protobuf Python Version: ";
  const Distribution* protobuf = subject.environment.find_distribution("protobuf");
  const std::optional<Version> runtime = protobuf != nullptr ? Version::parse(protobuf->version) : std::nullopt;
  if (!runtime) return false;
  const std::string text = subject.tree.read(generated_file, {0, 4096}).value_or("");
  const size_t start = text.find(mark);
  if (start == std::string::npos)
    return contains(text, "_descriptor.FileDescriptor(") && !contains(text, "AddSerializedFile");
  const std::optional<Version> generated =
      Version::parse(trim(before(std::string_view(text).substr(start + mark.size()), '\n')));
  return generated && *generated > *runtime;
}

}  // namespace kilter
