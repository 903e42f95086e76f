#include "elf/fatbin.h"

#include <algorithm>
#include <functional>

// nvcc puts one container in `.nv_fatbin` for each source file, with an image for each architecture that it was asked
// for. The format is not documented; this layout agrees with nvcc's output and with cuobjdump. Only payloads are ever
// compressed, so walking the headers is enough.
//
// Containers differ within a library, since some kernels exist for one architecture only. So neither the first nor
// the union says where the library runs. The commonest set does.

namespace kilter {
namespace {

struct ContainerHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t size;
  uint32_t compressed_size;
  uint32_t options_offset;
  uint16_t minor;
  uint16_t major;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
};

constexpr uint32_t container_magic = 0xBA55ED50;
constexpr uint16_t ptx_kind = 1;
constexpr uint16_t cubin_kind = 2;
constexpr uint64_t exact_flag = 0x100000;
constexpr uint64_t family_flag = 0x200000;
constexpr uint32_t largest_architecture = 9999;

std::vector<std::string_view> split_containers(std::string_view section) {
  std::vector<std::string_view> containers;
  while (const auto header = record_at<ContainerHeader>(section, 0)) {
    // Linkers align the sections that they join.
    if (header->magic == 0) {
      section.remove_prefix(sizeof(uint64_t));
      continue;
    }
    const std::string_view rest = slice(section, header->header_size);
    if (header->magic != container_magic || header->header_size < sizeof(ContainerHeader) || header->size > rest.size())
      break;
    containers.push_back(rest.substr(0, header->size));
    section = rest.substr(header->size);
  }
  return containers;
}

KernelImage image_of(const EntryHeader& entry) {
  KernelImage image{.architecture = static_cast<int>(std::min(entry.architecture, largest_architecture))};
  if ((entry.flags & family_flag) != 0) image.reach = KernelImage::Reach::family;
  if ((entry.flags & exact_flag) != 0) image.reach = KernelImage::Reach::exact;
  if (entry.kind == ptx_kind) {
    image.kind = KernelImage::Kind::ptx;
    image.ptx_version = (entry.major * 10) + entry.minor;
  }
  return image;
}

/// Empty if the container is malformed, since a part of its images would prove nothing.
std::vector<KernelImage> read_images(std::string_view container) {
  std::vector<KernelImage> images;
  while (const auto entry = record_at<EntryHeader>(container, 0)) {
    const std::string_view rest = slice(container, entry->header_size);
    if (entry->header_size < sizeof(EntryHeader) || entry->size > rest.size()) return {};
    if (entry->kind == ptx_kind || entry->kind == cubin_kind) images.push_back(image_of(*entry));
    container = rest.substr(entry->size);
  }
  std::ranges::sort(images);
  images.erase(std::ranges::unique(images).begin(), images.end());
  return images;
}

}  // namespace

bool KernelImage::runs_on(int capability) const {
  if (reach == Reach::exact) return capability == architecture;
  const bool crosses_majors = kind == Kind::ptx && reach == Reach::plain;
  return capability >= architecture && (crosses_majors || capability / 10 == architecture / 10);
}

std::string KernelImage::name() const {
  std::string text = (kind == Kind::ptx ? "compute_" : "sm_") + std::to_string(architecture);
  if (reach != Reach::plain) text += reach == Reach::exact ? 'a' : 'f';
  return text;
}

std::vector<KernelSet> read_fatbin(std::string_view section, size_t most_read) {
  const std::vector<std::string_view> containers = split_containers(section);
  const size_t count = std::min(containers.size(), most_read);
  std::vector<KernelSet> sets;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view container = containers[i * containers.size() / count];
    std::vector<KernelImage> images = read_images(container);
    if (images.empty()) continue;
    auto set = std::ranges::find(sets, images, &KernelSet::images);
    if (set == sets.end()) set = sets.insert(set, {std::move(images)});
    ++set->count;
    set->bytes += container.size();
  }
  // Size breaks a tie, as with the small container without PTX that nvcc adds when it links a single file.
  std::ranges::stable_sort(sets, std::greater(), [](const KernelSet& set) { return std::pair(set.count, set.bytes); });
  return sets;
}

std::vector<KernelSet> kernel_sets(const ElfFile& file) {
  // Every header lies on a page of its own, and a large library has thousands.
  constexpr size_t sample = 48;
  return read_fatbin(file.section(".nv_fatbin"), sample);
}

}  // namespace kilter
