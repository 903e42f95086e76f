#include "deploy/dockerfile/context.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "elf/elf_file.h"
#include "files/changes.h"
#include "files/listing.h"
#include "files/path.h"
#include "loader/link_map.h"
#include "runtime/uv.h"
#include "support/sha256.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view own_executable = "/proc/self/exe";
constexpr std::string_view library_folder = "/usr/local/lib/kilter";

/// Each Dockerfile of a context has its own, under a name that needs no quoting.
std::string support_name(std::string_view dockerfile) {
  std::string name(base_name(dockerfile));
  std::ranges::replace_if(name, [](unsigned char one) { return std::isalnum(one) == 0 && one != '.'; }, '-');
  return name == "Dockerfile" ? ".kilter-image" : ".kilter-image-" + name;
}

std::string draft_of(const std::string& folder) { return folder + draft_suffix; }

/// kilter is on no index, so the image gets this very executable. One that is not static goes with its loader and
/// its libraries, and a script that starts it with those. Gives that script, or nothing.
std::string add_kilter(const Tree& tree, const Machine& host, std::vector<std::pair<std::string, std::string>>& copies,
                       Workers& workers) {
  const std::string executable = tree.real_path(own_executable);
  const auto file = ElfFile::parse(tree.map(executable).value_or(""));
  if (!file || file->interpreter().empty()) {
    copies.emplace_back(executable, "usr/local/bin/kilter");
    return {};
  }
  const Machine plain{.variables = host.variables, .architecture = host.architecture};
  const LibraryCache cache(tree, plain, workers);
  const std::string folder(library_folder.substr(1));
  for (const LoadedLibrary& library : LinkMap(cache, executable).libraries()) {
    const std::string_view name = library.file.path == executable ? "kilter" : base_name(library.name);
    copies.emplace_back(library.file.path, join_path(folder, name));
  }
  workers.drain();
  return fmt::format("#!/bin/sh\nexec {0}/{1} --library-path {0} {0}/kilter \"$@\"\n", library_folder,
                     base_name(file->interpreter()));
}

}  // namespace

BuildContext::BuildContext(const Tree& tree, const Machine& host, const std::string& output)
    : tree_(tree),
      host_(host),
      dockerfile_(normal_path(
          output.ends_with('/') || tree.stat(output).kind == FileKind::directory ? output + "/Dockerfile" : output)),
      folder_(parent_path(dockerfile_)),
      support_(join_path(folder_, support_name(dockerfile_))) {}

Result<void> BuildContext::check_vacant() const {
  for (const std::string& path : {dockerfile_, support_}) {
    if (exists(tree_, path)) return fail(path + " exists; --force replaces it");
  }
  return {};
}

bool BuildContext::has_ignore_file() const { return exists(tree_, join_path(folder_, ".dockerignore")); }

/// A build sees only its context: files come into it, and folders have to be there already.
Result<void> BuildContext::take_local_files(Recipe& recipe, Lock& lock, Copies& copies) const {
  const auto is_folder = [](const Release& one) {
    return one.origin == Release::Origin::folder || one.origin == Release::Origin::editable;
  };
  const std::string context = tree_.real_path(folder_);
  const auto take = [&](Release& release) -> Result<void> {
    if (!release.location.starts_with('/')) return {};
    const std::string real = tree_.real_path(release.location);
    if (is_folder(release) && is_within(real, context)) {
      recipe.projects.push_back(normal_path(join_path(image_code_folder, path_below(real, context))));
      return {};
    }
    if (tree_.stat(real).kind != FileKind::file) {
      return fail(fmt::format("{} comes from {}, which is no file, and no project in the build context {}",
                              release.name, real, folder_));
    }
    if (release.sha256.empty()) release.sha256 = hex_digest(tree_.map(real).value_or(""));
    copies.emplace_back(real, join_path("wheels", base_name(release.location)));
    release.location = join_path(draft_of(support_), copies.back().second);
    recipe.has_local_wheels = true;
    return {};
  };
  Result<void> taken;
  for (Release& release : lock.releases) taken = taken.and_then([&] { return take(release); });
  for (LockedRuntime& runtime : lock.runtimes) taken = taken.and_then([&] { return take(runtime.release); });
  std::erase_if(lock.releases, is_folder);
  return taken;
}

Result<void> BuildContext::write_support_folder(const Lock& lock, Copies copies, Workers& workers) const {
  const std::string uv = find_uv(tree_, host_).value_or("uv");
  if (!ElfFile::parse(tree_.map(uv).value_or(""))) {
    return fail(uv + " is not uv's own executable, which the build needs; put that first on PATH");
  }
  copies.emplace_back(uv, "uv");
  const std::string launcher = add_kilter(tree_, host_, copies, workers);

  // The old folder may hold the lock and the wheels that were given, so it goes only once the new one is whole.
  const std::string draft = draft_of(support_);
  Result<void> done = remove_path(draft);
  const auto put = [&](const std::string& name, const Result<std::string_view>& contents) {
    done = done.and_then([&] { return contents; }).and_then([&](std::string_view bytes) {
      return write_file(join_path(draft, name), bytes);
    });
  };
  put(".gitignore", "/uv\n/usr/\n");
  if (!launcher.empty()) put("usr/local/bin/kilter", launcher);
  for (const auto& [from, to] : copies) put(to, tree_.map(from));
  done = done.and_then([&] { return write_lock(lock, join_path(draft, "pylock.toml")); })
             .and_then([&] { return open_to_all(draft + "/usr"); })
             .and_then([&] { return open_to_all(draft + "/uv"); })
             .and_then([&] { return move_folder(draft, support_); });
  if (!done) std::ignore = remove_path(draft);
  return done;
}

Result<void> BuildContext::write(Recipe recipe, Lock lock, const std::vector<std::string>& unwanted,
                                 Workers& workers) const {
  if (tree_.stat(dockerfile_).kind == FileKind::other)
    return fail(dockerfile_ + " is not a regular file; give -o another name");
  Copies copies;
  if (const Result<void> taken = take_local_files(recipe, lock, copies); !taken) return taken;
  recipe.support_folder = base_name(support_);
  recipe.has_runtimes = !lock.runtimes.empty();
  recipe.has_every_hash = std::ranges::none_of(lock.releases, [](const Release& one) { return one.sha256.empty(); });
  std::vector<std::string> ignored{std::string(base_name(dockerfile_))};
  for (const std::string& path : unwanted) {
    if (is_within(path, folder_) && path != folder_) ignored.emplace_back(path_below(path, folder_));
  }
  return render_dockerfile(recipe).and_then([&](const std::string& text) {
    return write_support_folder(lock, std::move(copies), workers)
        .and_then([&] {
          return has_ignore_file() ? Result<void>()
                                   : write_file(join_path(folder_, ".dockerignore"), render_dockerignore(ignored));
        })
        .and_then([&] { return write_file(dockerfile_, text); });
  });
}

}  // namespace kilter
