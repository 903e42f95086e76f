#include "machine/description.h"

#include <gmock/gmock.h>

#include "files/memory_tree.h"
#include "machine/devices.h"
#include "machine/hardware.h"

namespace kilter {
namespace {

using testing::HasSubstr;

TEST(Hardware, KnowsGpusAsPeopleAndDriversSpellThem) {
  const std::pair<const char*, int> names[] = {{"h100", 90},     {"NVIDIA A100-SXM4-80GB", 80},
                                               {"RTX 4090", 89}, {"NVIDIA GeForce RTX 3080 Ti Laptop GPU", 86},
                                               {"rtx5090", 120}, {"NVIDIA RTX PRO 6000 Blackwell Server Edition", 120},
                                               {"3060ti", 86},   {"NVIDIA RTX 6000 Ada Generation", 89},
                                               {"a10g", 86},     {"Quadro RTX 6000", 75},
                                               {"A6000", 86},    {"nvidia-tesla-t4", 75},
                                               {"L40S", 89},     {"Tesla V100-SXM2-16GB", 70},
                                               {"sm_120", 120},  {"sm90a", 90},
                                               {"8.6", 86},      {"NVIDIA GH200 480GB", 90}};
  for (const auto& [name, capability] : names)
    EXPECT_EQ(parse_gpu(name).value_or(Gpu()).capability, capability) << name;
}

TEST(Hardware, DoesNotGuessAtAGpu) {
  for (const char* name : {"RTX 6000", "A1000", "T400", "sm_9", "90", "", "nvidia", "MI300X"}) {
    EXPECT_FALSE(parse_gpu(name)) << name;
  }
  EXPECT_THAT(parse_gpu("h10").error().message, HasSubstr("the nearest are H100"));
}

TEST(Hardware, KnowsTpusAndSystems) {
  EXPECT_EQ(parse_tpu("v5litepod-8").value(), "v5e");
  EXPECT_EQ(parse_tpu("TPU v4").value(), "v4");
  EXPECT_EQ(parse_tpu("tpu7x-16").value(), "7x");
  EXPECT_FALSE(parse_tpu("v5"));
  EXPECT_EQ(parse_system("Ubuntu 22.04").value().glibc, "2.35");
  EXPECT_EQ(parse_system("rocky:9.4").value().name, "rhel:9");
  EXPECT_EQ(parse_system("amzn:2023").value().glibc, "2.34");
  EXPECT_FALSE(parse_system("ubuntu:22.10"));
}

TEST(Hardware, RelatesCudaToDrivers) {
  EXPECT_EQ(find_cuda_release("12.5.1")->oldest_driver, "525.60.13");
  EXPECT_EQ(find_cuda_release("13.9")->oldest_driver, "580");
  EXPECT_EQ(find_cuda_release("99"), nullptr);
  EXPECT_EQ(cuda_of_driver("550")->version, "12.4");
  EXPECT_EQ(cuda_of_driver("390.1"), nullptr);
}

class DetectionTest : public testing::Test {
 protected:
  void add_gpu(int minor, const std::string& model) {
    const std::string number = std::to_string(minor);
    tree.add_file("/proc/driver/nvidia/gpus/0000:0" + number + ":00.0/information",
                  "Model: \t\t " + model + "\nGPU UUID: \t GPU-" + number + "abc\nDevice Minor: \t " + number + "\n");
    tree.add_file("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat\n");
  }

  void add_usable_gpu(int minor, const std::string& model) {
    add_gpu(minor, model);
    tree.add_file("/dev/nvidia" + std::to_string(minor));
  }

  [[nodiscard]] Machine detect(Variables variables = {}) const {
    Machine machine{.variables = std::move(variables), .architecture = "x86_64"};
    detect_devices(tree, machine);
    return machine;
  }

  MemoryTree tree;
};

TEST_F(DetectionTest, FindsNothingOnABareMachine) { EXPECT_EQ(summarize_machine(detect()), "no GPU, x86_64"); }

TEST_F(DetectionTest, CountsOnlyTheGpusThatAContainerWasGiven) {
  add_gpu(0, "Tesla T4");
  add_usable_gpu(1, "Tesla T4");
  add_usable_gpu(2, "Tesla T4");
  EXPECT_EQ(summarize_machine(detect()), "2 x Tesla T4 (sm_75), driver 535.104.05, x86_64");
  EXPECT_EQ(detect().unusable_gpus, "1 without a device in /dev");
}

TEST_F(DetectionTest, HonoursCudaVisibleDevices) {
  add_usable_gpu(0, "Tesla T4");
  add_usable_gpu(1, "NVIDIA L4");
  const auto visible = [&](const char* list, const char* order) {
    return summarize_gpus(detect({{"CUDA_VISIBLE_DEVICES", list}, {"CUDA_DEVICE_ORDER", order}}));
  };
  EXPECT_EQ(visible("", ""), "");
  EXPECT_EQ(visible("-1,0", ""), "");
  EXPECT_EQ(visible("GPU-1a", ""), "NVIDIA L4 (sm_89)");
  EXPECT_EQ(visible("1,7,0", "PCI_BUS_ID"), "NVIDIA L4 (sm_89)");
  EXPECT_EQ(visible("1", "FASTEST_FIRST"), "Tesla T4 (sm_75), NVIDIA L4 (sm_89)");
}

TEST_F(DetectionTest, FindsAForwardCompatibilityPackage) {
  add_usable_gpu(0, "NVIDIA H100 80GB HBM3");
  tree.add_file("/usr/local/cuda/compat/libcuda.so.580.65.06");
  tree.add_link("/usr/local/cuda/compat/libcuda.so.1", "libcuda.so.580.65.06");
  EXPECT_EQ(detect().effective_driver(), "535.104.05");
  EXPECT_EQ(detect({{"LD_LIBRARY_PATH", "/usr/local/cuda/compat"}}).effective_driver(), "580.65.06");
}

TEST_F(DetectionTest, AsksNvidiaSmiUnderWsl) {
  tree.add_file("/dev/dxg");
  EXPECT_FALSE(detect().has_gpu());
  tree.add_file("/usr/lib/wsl/lib/libcuda.so.1");
  Machine machine = detect();
  read_nvidia_smi(tree, "Failed to initialize NVML\n", machine);
  ASSERT_TRUE(needs_nvidia_smi(machine));
  read_nvidia_smi(tree, "GPU-1, 8.6, 560.94, NVIDIA GeForce MX570\n", machine);
  EXPECT_EQ(summarize_machine(machine), "NVIDIA GeForce MX570 (sm_86), driver 560.94, x86_64");
}

TEST_F(DetectionTest, CountsTpuChips) {
  tree.add_file("/dev/vfio/2");
  for (const std::string address : {"a", "b", "c", "d", "network"}) {
    const std::string folder = "/sys/bus/pci/devices/" + address;
    tree.add_file(folder + "/vendor", "0x1ae0\n");
    tree.add_file(folder + "/device", address == "network" ? "0x0042\n" : "0x0027\n");
    tree.add_file(folder + "/subsystem_device", "0x004f\n");
  }
  EXPECT_EQ(detect().tpu, "v3");
  EXPECT_EQ(detect().tpu_chips, 2);
}

const Machine host{.architecture = "x86_64",
                   .os = "debian:12",
                   .glibc_version = "2.36",
                   .cpu_level = 4,
                   .gpus = {{"Tesla T4", 75}},
                   .driver_version = "535.104.05"};

std::string described(const Description& description) {
  const Result<Machine> machine = apply_description(MemoryTree(), host, description);
  return machine ? summarize_machine(*machine) : machine.error().message;
}

TEST(Description, OverridesOneFactAtATime) {
  EXPECT_EQ(described({.gpus = {"h100"}}), "H100 (sm_90), driver 535.104.05, x86_64, glibc 2.36");
  EXPECT_EQ(described({.driver = "580"}), "Tesla T4 (sm_75), driver 580, x86_64, glibc 2.36");
  EXPECT_EQ(described({.gpus = {"none"}, .os = "bullseye", .cpu = "x86_64_v2+AVX"}),
            "no GPU, x86-64-v2+avx, debian:11, glibc 2.31");
  EXPECT_THAT(described({.driver = "12.4"}), HasSubstr("--driver: '12.4' is a version of CUDA"));
}

TEST(Description, SurvivesATargetFile) {
  const MemoryTree tree;
  const Machine saved = apply_description(tree, host, {.os = "rhel:8", .cpu = "v2+avx", .tpu = "v4"}).value();
  const Machine read = read_target(write_target(tree, saved), Machine()).value();
  EXPECT_EQ(write_target(tree, read), write_target(tree, saved));
  EXPECT_EQ(read.gpus, saved.gpus);
  EXPECT_EQ(read.glibcxx_version, "3.4.25");
  EXPECT_TRUE(lacks_cpu_feature(read, "AVX2"));
  EXPECT_FALSE(lacks_cpu_feature(read, "AVX"));
}

TEST(Description, TakesNothingFromTheHostForATargetFile) {
  EXPECT_EQ(summarize_machine(read_target(R"({"kilter_target": 1, "gpus": ["L4"]})", host).value()),
            "L4 (sm_89), driver unknown, x86_64");
}

TEST(Description, SaysWhatIsWrongWithATargetFile) {
  const std::pair<const char*, const char*> faults[] = {
      {"", "not JSON"},
      {"[1]", "not a target file"},
      {R"({"kilter_target": 2, "new": 1})", "it has format 2"},
      {R"({"kilter_target": 1, "gpu": "H100"})", "no field \"gpu\""},
      {R"({"kilter_target": 1, "glibc": 2.30})", "\"glibc\" must be text"},
      {R"({"kilter_target": 1, "os": "plan9"})", "not a system"},
      {R"({"kilter_target": 1, "gpus": [{"sm": 90}]})", "each must be a name"}};
  for (const auto& [text, cause] : faults) EXPECT_THAT(read_target(text, host).error().message, HasSubstr(cause));
}

}  // namespace
}  // namespace kilter
