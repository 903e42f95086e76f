// XLA's foreign function interface is only headers, so a handler links nothing of JAX's and may have either C++ ABI.

#include "files/listing.h"
#include "flags/package.h"
#include "support/text.h"

namespace kilter {
namespace {

/// The CUDA major version of the newest plugin. Empty if there is none.
std::string plugin_cuda_version(const FrameworkPackage& jaxlib) {
  constexpr std::string_view start = "jax_cuda";
  std::string version;
  for (const DirectoryEntry& entry : entries_in(jaxlib.tree, parent_path(jaxlib.folder), start)) {
    if (entry.name.ends_with("_plugin")) version = before(std::string_view(entry.name).substr(start.size()), '_');
  }
  return version;
}

}  // namespace

Result<BuildFlags> jax_flags(const FrameworkPackage& jaxlib) {
  BuildFlags flags{.version = std::string(literal_after(jaxlib.text("version.py"), "\n_version =")),
                   .include_folders = {jaxlib.path("include")},
                   .standard = 17};
  if (!jaxlib.has("include/xla/ffi/api/c_api.h")) {
    return fail(jaxlib.folder + " has no headers for custom operators; upgrade or reinstall jaxlib");
  }
  const Result<void> cuda =
      jaxlib.request.cuda ? add_cuda_toolkit(jaxlib, plugin_cuda_version(jaxlib), flags) : Result<void>();
  return cuda.map([&] { return std::move(flags); });
}

}  // namespace kilter
