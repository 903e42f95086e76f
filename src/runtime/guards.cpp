#include "runtime/guards.h"

#include <algorithm>

#include "runtime/selection.h"
#include "support/text.h"

namespace kilter {
namespace {

bool has_jax_for_cuda(const Environment& environment) {
  return std::ranges::any_of(environment.distributions, [](const auto& distribution) {
    const std::string& name = distribution->name;
    return (name.starts_with("jax-cuda") && name.ends_with("-pjrt")) ||
           (name == "jaxlib" && contains(distribution->version, "+cuda"));
  });
}

}  // namespace

Variables accelerator_guards(const Tree& tree, const Machine& machine, const Environment& environment,
                             const LibraryCache& libraries) {
  // JAX raises if any platform in its list fails. The CPU stays in it for host callbacks and `jax.devices("cpu")`.
  Variables guards;
  if (machine.has_gpu() && has_jax_for_cuda(environment)) guards["JAX_PLATFORMS"] = "cuda,cpu";
  if (machine.has_tpu()) {
    for (const RuntimeSelection& selection : select_runtimes(tree, machine, environment, libraries)) {
      if (selection.path.empty()) continue;
      if (selection.module == "jax") guards["JAX_PLATFORMS"] = "tpu,cpu";
      if (selection.module == "torch_xla") guards["PJRT_DEVICE"] = "TPU";
    }
  }
  if (machine.variable("JAX_PLATFORM_NAME")) guards.erase("JAX_PLATFORMS");
  if (machine.variable("PJRT_SELECT_DEFAULT_DEVICE") == "0") guards.erase("PJRT_DEVICE");
  std::erase_if(guards, [&](const auto& guard) { return machine.variable(guard.first).has_value(); });
  return guards;
}

}  // namespace kilter
