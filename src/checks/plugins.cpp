#include "checks/plugins.h"

#include "environment/advice.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {

std::vector<Finding> check_plugins(const Subject& subject) {
  const Environment& environment = subject.environment;
  const Distribution* jaxlib = environment.find_distribution("jaxlib");
  // Releases that have this file drop a plugin's kernels, with a warning, unless its version equals theirs.
  if (jaxlib == nullptr || subject.tree.kind(join_path(jaxlib->site, "jaxlib/plugin_support.py")) != FileKind::file)
    return {};
  std::vector<Finding> findings;
  for (const auto& plugin : environment.distributions) {
    if (!plugin->name.starts_with("jax-cuda") || !plugin->name.ends_with("-plugin")) continue;
    const std::optional<Version> ours = Version::parse(jaxlib->version);
    const std::optional<Version> theirs = Version::parse(plugin->version);
    if (!ours || !theirs || ours->base_version() == theirs->base_version()) continue;
    const std::string requirement = plugin->name + "==" + jaxlib->version;
    Finding finding{.code = Code::plugin_mismatch,
                    .title = jaxlib->label() + " will not use the GPU kernels of " + plugin->label(),
                    .packages = {plugin->name, jaxlib->name},
                    .evidence = {{"jaxlib needs", "a plugin of its own version"}},
                    .advice = {{{}, install_command(environment, {&requirement, 1})}},
                    .need = Need{Need::Kind::version, requirement, {}, jaxlib->name, plugin->name},
                    .cause = plugin->name};
    const std::string runtime = replace_all(plugin->name, "-plugin", "-pjrt");
    if (environment.find_distribution(runtime) != nullptr) finding.packages.push_back(runtime);
    findings.push_back(std::move(finding));
  }
  return findings;
}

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
