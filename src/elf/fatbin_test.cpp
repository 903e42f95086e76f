#include "elf/fatbin.h"

#include <gmock/gmock.h>

#include "elf/testing.h"

namespace kilter {
namespace {

using Kind = KernelImage::Kind;
using Reach = KernelImage::Reach;

template <typename Number>
void put(std::string& bytes, size_t offset, Number number) {
  std::memcpy(&bytes[offset], &number, sizeof number);
}

/// A container with a cubin for each architecture.
std::string container(const std::vector<uint32_t>& architectures, uint64_t payload = 8) {
  std::string bytes(16, '\0');
  for (const uint32_t architecture : architectures) {
    std::string entry(72 + payload, '\0');
    put(entry, 0, uint16_t{2});
    put(entry, 4, uint32_t{72});
    put(entry, 8, payload);
    put(entry, 28, architecture);
    bytes += entry;
  }
  put(bytes, 0, uint64_t{0x00100001BA55ED50});
  put(bytes, 8, uint64_t{bytes.size() - 16});
  return bytes;
}

std::string names(const KernelSet& set) {
  std::vector<std::string> all;
  all.reserve(set.images.size());
  for (const KernelImage& image : set.images) all.push_back(image.name());
  return join(all, " ");
}

TEST(Fatbin, PutsTheCommonestSetFirst) {
  const std::string padding(8, '\0');
  const auto sets = read_fatbin(container({100}, 800) + container({90, 80}) + padding + container({80, 90}), 10);
  ASSERT_EQ(sets.size(), 2);
  EXPECT_EQ(names(sets[0]), "sm_80 sm_90");
  EXPECT_EQ(sets[0].count, 2);
  EXPECT_EQ(names(sets[1]), "sm_100");
}

TEST(Fatbin, SamplesTheWholeSection) {
  std::string section;
  for (int i = 0; i < 100; ++i) section += container({i < 30 ? 100U : 80U});
  EXPECT_EQ(names(read_fatbin(section, 10).front()), "sm_80");
}

TEST(Fatbin, ReadsNothingFromAContainerThatIsCutShort) {
  const std::string whole = container({80, 90});
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(read_fatbin(whole.substr(0, size), 10).empty()) << size;
}

TEST(Fatbin, EndsWhateverAByteHolds) {
  for (size_t offset = 0; offset < container({80, 90}).size(); ++offset) {
    for (const char value : {'\0', '\xff'}) {
      std::string damaged = container({80, 90});
      damaged[offset] = value;
      EXPECT_LE(read_fatbin(damaged, 10).size(), 1);
    }
  }
}

TEST(KernelImage, RunsWhereCudaSays) {
  const auto reach = [](const KernelImage& image) {
    std::vector<int> capabilities{80, 86, 90, 100, 103, 120};
    std::erase_if(capabilities, [&](int capability) { return !image.runs_on(capability); });
    return capabilities;
  };
  EXPECT_THAT(reach({Kind::cubin, 80}), testing::ElementsAre(80, 86));
  EXPECT_THAT(reach({Kind::cubin, 86}), testing::ElementsAre(86));
  EXPECT_THAT(reach({Kind::ptx, 90}), testing::ElementsAre(90, 100, 103, 120));
  EXPECT_THAT(reach({Kind::ptx, 100, Reach::family}), testing::ElementsAre(100, 103));
  EXPECT_THAT(reach({Kind::ptx, 100, Reach::exact}), testing::ElementsAre(100));
}

TEST(Fatbin, AgreesWithNvccAndCuobjdump) {
  if (run_command("nvcc --list-gpu-code | grep -q sm_103").status != 0) GTEST_SKIP() << "needs nvcc 12.9 or later";
  const BuildFolder folder;
  folder.write("op.cu", "__global__ void fill(float* out) { out[threadIdx.x] = 1; }");
  folder.shell(
      "nvcc -shared -Xcompiler -fPIC op.cu -o op.so -gencode arch=compute_80,code=[sm_80,compute_80] "
      "-gencode arch=compute_90a,code=sm_90a -gencode arch=compute_100f,code=sm_100f");
  const std::string bytes = folder.bytes("op.so");
  const auto sets = kernel_sets(ElfFile::parse(bytes).value());
  ASSERT_FALSE(sets.empty());
  EXPECT_EQ(names(sets[0]), "sm_80 sm_90a sm_100f compute_80");
  EXPECT_GE(sets[0].images.back().ptx_version, 88);

  if (run_command("command -v cuobjdump").status != 0) return;
  size_t cubins = 0;
  for (const KernelSet& set : sets)
    cubins += set.count * std::ranges::count(set.images, Kind::cubin, &KernelImage::kind);
  EXPECT_EQ(run_command("cuobjdump -lelf " + folder.at("op.so") + " | wc -l").output, std::to_string(cubins) + "\n");
}

}  // namespace
}  // namespace kilter
