#include "cli/images.h"

#include "cli/host.h"
#include "cli/progress.h"
#include "files/path.h"
#include "image/image.h"

namespace kilter {
namespace {

bool is_missing(const Tree& tree, const Machine& machine, std::string_view path) {
  return tree.stat(normal_path(join_path(machine.working_directory, path))).kind == FileKind::missing;
}

void mount_scripts(Host& host, Image& image, std::span<Question> questions) {
  const Machine inside = image.machine_on(host.machine());
  for (Question& question : questions) {
    if (question.kind != Question::Kind::path || !is_missing(image.tree(), inside, question.text) ||
        is_missing(host.tree(), host.machine(), question.text)) {
      continue;
    }
    // With all of the working directory, a script finds the packages that it lies in or beside.
    const std::string project = host.tree().real_path(host.machine().working_directory);
    const std::string path = host.tree().real_path(join_path(project, question.text));
    const std::string folder(is_within(path, project) ? project : parent_path(path));
    question.text = normal_path(join_path(image.mount(host.tree(), folder), path_below(path, folder)));
  }
}

}  // namespace

void ImageOptions::add_to(Command& command) {
  command.options.insert(
      command.options.end(),
      {value_option("--image", "REF", "Look in this image: NAME:TAG, oci:DIR or docker-archive:FILE", image),
       value_option("--root", "DIR", "Look in this folder, as if it were /", root),
       value_option("--platform", "NAME", "Of the image or root: linux/amd64 or linux/arm64", platform)});
}

Result<void> ImageOptions::apply(Host& host, const Description& description, std::span<Question> questions) const {
  if (!is_given()) return platform.empty() ? Result<void>() : fail("--platform needs --image or --root");
  if (!image.empty() && !root.empty()) return fail("give either --image or --root");
  if (!description.os.empty() || !description.glibc.empty()) {
    return fail("an image brings its own system, so --os and --glibc cannot describe one");
  }
  Result<Machine> hardware = platform.empty() ? host.machine() : on_platform(host.machine(), platform);
  if (!hardware) return fail("--platform: " + hardware.error().message);
  Result<Image> opened =
      root.empty()
          ? Image::open(host.tree(), host.machine(), image, hardware->architecture, show_progress_on_terminal)
          : Image::of_folder(host.tree(), join_path(hardware->working_directory, root), hardware->architecture);
  if (!opened) return tl::unexpected(opened.error());
  mount_scripts(host, *opened, questions);
  host.suppose(std::move(*hardware));
  host.enter(std::move(*opened), root.empty() ? image : root);
  return {};
}

}  // namespace kilter
