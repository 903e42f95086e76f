#pragma once

#include <elf.h>

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "environment/digest.h"
#include "files/memory_tree.h"
#include "files/path.h"

// For tests only: Python installations and distributions in a `MemoryTree`.

namespace kilter {

/// The smallest file that passes for a program or library. It defines nothing.
inline std::string empty_program(std::string_view loader = "/lib64/ld-linux-x86-64.so.2", Elf64_Half cpu = EM_X86_64) {
  struct Image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    Elf64_Dyn dynamic;
    char loader[64];
  } image{};
  image.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                  .e_type = ET_DYN,
                  .e_machine = cpu,
                  .e_version = EV_CURRENT,
                  .e_phoff = offsetof(Image, segments),
                  .e_ehsize = sizeof(Elf64_Ehdr),
                  .e_phentsize = sizeof(Elf64_Phdr),
                  .e_phnum = 3};
  const auto segment = [](Elf64_Word type, size_t offset, size_t size) {
    return Elf64_Phdr{type, PF_R, offset, offset, offset, size, size, 8};
  };
  image.segments[0] = segment(PT_LOAD, 0, sizeof(Image));
  image.segments[1] = segment(PT_DYNAMIC, offsetof(Image, dynamic), sizeof(Elf64_Dyn));
  image.segments[2] = segment(PT_INTERP, offsetof(Image, loader), loader.size() + 1);
  loader.copy(image.loader, sizeof(image.loader) - 1);
  return {reinterpret_cast<const char*>(&image), sizeof(image)};
}

/// Adds `prefix`/bin/python3 with an empty standard library, and gives its site-packages.
inline std::string add_python(MemoryTree& tree, const std::string& prefix, const std::string& version = "3.12") {
  const std::string library = prefix + "/lib/python" + version;
  tree.add_file(prefix + "/bin/python" + version, empty_program());
  tree.add_link(prefix + "/bin/python3", "python" + version);
  tree.add_file(library + "/os.py");
  tree.add_directory(library + "/site-packages");
  return library + "/site-packages";
}

/// Installs a wheel, writing over any files in its way. `headers` are further lines of METADATA.
inline void add_distribution(MemoryTree& tree, const std::string& site, const std::string& name,
                             const std::string& version, const std::map<std::string, std::string>& files = {},
                             const std::string& headers = {}) {
  const std::string info = name + "-" + version + ".dist-info";
  std::string record;
  for (const auto& [path, contents] : files) {
    tree.add_file(normal_path(join_path(site, path)), contents);
    record.append(path + ",")
        .append(record_hash(hex_digest(contents)) + ",")
        .append(std::to_string(contents.size()) + "\r\n");
  }
  tree.add_file(join_path(site, info + "/RECORD"), record + info + "/RECORD,,\r\n");
  tree.add_file(join_path(site, info + "/METADATA"), "Name: " + name + "\nVersion: " + version + "\n" + headers);
}

}  // namespace kilter
