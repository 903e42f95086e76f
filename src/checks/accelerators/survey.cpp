#include "checks/accelerators/survey.h"

#include <algorithm>
#include <tuple>

#include "checks/accelerators/first_use.h"
#include "checks/accelerators/toolchain.h"
#include "files/path.h"
#include "runtime/selection.h"
#include "support/text.h"

namespace kilter {
namespace {

/// Opening the libraries is far quicker than following the import. Only if that fails can its Python code matter.
LinkMap as_imported(const Inquiry& inquiry, const Framework& framework) {
  LinkMap link_map(inquiry.libraries, inquiry.subject.environment.python.executable);
  const auto opens = [&](const std::string& path) { return link_map.open(path, {}).has_value(); };
  if (std::ranges::all_of(framework.imported, opens)) return link_map;
  imports::Process process(inquiry.world, "");
  Entry::of_code("import " + std::string(framework.module)).run(inquiry, process);
  return process.link_map();
}

void add_libraries(const Inquiry& inquiry, const Framework& framework, std::vector<Component>& components) {
  LinkMap imported = as_imported(inquiry, framework);
  for (const std::string& path : framework.imported) {
    if (const auto opened = imported.open(path, {}); !opened) {
      components.push_back({.name = std::string(base_name(path)), .remark = opened.error().message});
    }
  }
  const GpuProcess process = use_gpu(inquiry.subject, framework, std::move(imported));
  for (const std::string& path : process.libraries) {
    // The other parts of cuDNN are of interest only when they come from elsewhere.
    const bool is_part = base_name(path).starts_with("libcudnn_") && path != process.cudnn.base;
    if (is_part && parent_path(path) == parent_path(process.cudnn.base)) continue;
    components.push_back({std::string(base_name(path)), version_of_library(inquiry.subject, path), path});
  }
  for (const GpuProcess::Failure& failure : process.failures) {
    const LoadFailure& load = failure.load;
    const bool is_absent = load.fault == LoadFault::not_found;
    components.push_back(
        {.name = std::string(base_name(is_absent || load.requesters.empty() ? load.needed : load.requesters[0])),
         .remark = is_absent ? "not found" : load.message});
  }
  for (const std::string& name : process.unknown) components.push_back({.name = name, .remark = "left to the system"});
  std::ranges::sort(components, {}, &Component::name);
}

Component found_tool(std::string name, std::string version, const std::string& path) {
  return {std::move(name), std::move(version), path, path.empty() ? "not found" : ""};
}

FrameworkSurvey survey(const Inquiry& inquiry, const Framework& framework) {
  const Subject& subject = inquiry.subject;
  FrameworkSurvey result{std::string(framework.module), framework.distribution->name, framework.distribution->version,
                         variant_name(framework)};
  if (framework.variant != Variant::cuda) return result;
  if (const auto sets = kernels_of(subject, framework.kernels); !sets.empty())
    result.kernels = describe_images(sets.front());
  add_libraries(inquiry, framework, result.components);
  if (const std::optional<Toolchain> toolchain = find_toolchain(subject, framework)) {
    result.components.push_back(found_tool("ptxas", toolchain->ptxas_version, toolchain->ptxas));
    result.components.push_back(found_tool("libdevice", {}, toolchain->libdevice));
  }
  return result;
}

void add_runtime(const Machine& machine, const RuntimeSelection& runtime, std::vector<FrameworkSurvey>& surveys) {
  auto entry = std::ranges::find(surveys, runtime.module, &FrameworkSurvey::module);
  if (entry == surveys.end()) {
    entry = surveys.insert(entry,
                           {std::string(runtime.module), runtime.framework->name, runtime.framework->version, "TPU"});
  }
  if (runtime.path.empty() && runtime.module == "jax" && !machine.has_tpu()) return;
  std::string remark = runtime.path.empty() ? "not found" : "by " + std::string(describe(runtime.rule));
  if (runtime.pin && runtime.fit != RuntimeFit::pinned) remark += "; it asks for " + runtime.pin->text();
  entry->components.push_back(
      {"libtpu", std::string(after_last(runtime.release, ' ')), runtime.path, std::move(remark)});
}

}  // namespace

std::vector<FrameworkSurvey> survey_frameworks(const Inquiry& inquiry) {
  const Subject& subject = inquiry.subject;
  std::vector<Framework> frameworks;
  // Workers can prepare a library only once they know the executable.
  std::ignore = subject.libraries.started(subject.environment.python.executable);
  for (const std::string_view module : framework_modules()) {
    std::optional<Framework> framework = find_framework(subject, module);
    if (!framework) continue;
    for (const std::string& path : framework->imported) subject.libraries.prepare(path);
    frameworks.push_back(std::move(*framework));
  }
  std::vector<FrameworkSurvey> surveys;
  surveys.reserve(frameworks.size());
  for (const Framework& framework : frameworks) surveys.push_back(survey(inquiry, framework));
  for (const RuntimeSelection& runtime :
       select_runtimes(subject.tree, subject.machine, subject.environment, subject.libraries)) {
    add_runtime(subject.machine, runtime, surveys);
  }
  return surveys;
}

}  // namespace kilter
