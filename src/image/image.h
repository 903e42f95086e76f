#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "files/overlay_tree.h"
#include "image/documents.h"
#include "machine/machine.h"

namespace kilter {

/// Another system's files, and how a container of them would start.
class Image {
 public:
  /// Takes a line that says what is about to take time.
  using Progress = std::function<void(const std::string&)>;

  /// Reads the image for `architecture`, as `uname -m` spells it. `host_tree` and `host` are where kilter runs.
  static Result<Image> open(const Tree& host_tree, const Machine& host, std::string_view reference,
                            std::string_view architecture, const Progress& progress = {});
  /// A folder, entered as by chroot. `host_tree` must outlive the image.
  static Result<Image> of_folder(const Tree& host_tree, const std::string& folder, std::string_view architecture);

  [[nodiscard]] const Tree& tree() const { return *trees_.back(); }

  /// A container of it on `hardware`: that machine's CPU, accelerators and driver, and the image's everything else.
  [[nodiscard]] Machine machine_on(const Machine& hardware) const;
  /// The interpreter that ENTRYPOINT or CMD names. Empty if they name none.
  [[nodiscard]] std::string own_interpreter() const;
  /// Shows a folder of another tree at a new place, as a bind mount would, and gives that. Earlier trees stay valid.
  std::string mount(const Tree& source, const std::string& folder);

 private:
  std::vector<std::unique_ptr<Tree>> trees_;  // each may be made of those before it
  ImageConfig config_;
  std::string architecture_;
  std::vector<std::string> mounted_;
};

/// "linux/amd64" for "x86_64".
std::string platform_of(std::string_view architecture);
/// `machine` with the CPU of a platform such as "linux/arm64", if that is not what it has.
Result<Machine> on_platform(Machine machine, std::string_view platform);

}  // namespace kilter
