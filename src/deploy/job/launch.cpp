#include "deploy/job/launch.h"

#include <fmt/core.h>

#include "support/text.h"

namespace kilter {
namespace {

class Script {
 public:
  explicit Script(const Job& job) : job_(job) {}

  void add(std::string line) { lines_.push_back(std::move(line)); }
  /// A variable that the user gave is left as it is.
  void set(std::string_view name, std::string_view word) {
    if (!job_.variables.contains(name)) add(fmt::format("export {}={}", name, word));
  }
  [[nodiscard]] std::string text() const { return join(lines_, "\n") + '\n'; }

 private:
  const Job& job_;
  std::vector<std::string> lines_{"set -e"};
};

/// Google mounts the driver there, and only NVIDIA's own base images look for it.
void add_driver_folders(Script& script) {
  script.add(R"(export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64")");
  script.add(R"(export PATH="$PATH:/usr/local/nvidia/bin")");
}

void add_tensorflow_cluster(const Place& place, Script& script) {
  script.add("peers=");
  script.add(fmt::format(R"(for host in {}; do peers="${{peers:+$peers,}}\"$host:$MASTER_PORT\""; done)", place.hosts));
  script.set("TF_CONFIG", R"('{"cluster":{"worker":['"$peers"']},"task":{"type":"worker","index":'"$NODE_RANK"'}}')");
}

void add_rendezvous(const Job& job, const NodeShape& shape, const Place& place, Script& script) {
  const std::string nodes = std::to_string(job.node_count);
  for (const std::string& line : place.setup) script.add(line);
  script.set("NODE_RANK", place.rank);
  script.set("MASTER_ADDR", place.chief_host);
  script.set("MASTER_PORT", place.port);
  script.set("RANK", R"("$NODE_RANK")");
  script.set("WORLD_SIZE", nodes);
  // torchrun takes each of its options from such a variable, unless the command line has it.
  script.set("PET_NNODES", nodes);
  for (const char* name : {"NODE_RANK", "MASTER_ADDR", "MASTER_PORT"}) {
    script.set(fmt::format("PET_{}", name), fmt::format(R"("${}")", name));
  }
  script.set("JAX_COORDINATOR_ADDRESS", R"("$MASTER_ADDR:$MASTER_PORT")");
  if (shape.count > 1) {
    // Under Slurm, JAX would give each process one GPU.
    std::string devices = "0";
    for (int index = 1; index < shape.count; ++index) devices += "," + std::to_string(index);
    script.set("JAX_LOCAL_DEVICE_IDS", devices);
  }
  if (!place.hosts.empty()) add_tensorflow_cluster(place, script);
}

}  // namespace

std::string launch_script(const Job& job, const NodeShape& shape, const Place& place) {
  Script script(job);
  if (!shape.accelerator.empty()) add_driver_folders(script);
  if (shape.count != 0) script.set("PET_NPROC_PER_NODE", std::to_string(shape.count));
  // The hosts of a slice find each other through libtpu.
  if (job.node_count > 1 && !job.slice) add_rendezvous(job, shape, place, script);
  // Given only a name, kilter would prefer a .venv in the working directory to PATH.
  script.add(R"(if command -v kilter >/dev/null && program=`command -v -- "$1"`; then)");
  script.add(R"(  shift; exec kilter run -- "$program" "$@")");
  script.add("fi");
  script.add(R"(echo "kilter or the command is not on PATH, so this node was not checked" >&2)");
  script.add(R"(exec "$@")");
  return script.text();
}

std::vector<std::string> launch_command(std::string script) { return {"/bin/sh", "-c", std::move(script), "job"}; }

std::string shell_words(std::span<const std::string> words) {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

std::string escape_references(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "$(" || text.substr(i, 2) == "$$") escaped += '$';
    escaped += text[i];
  }
  return escaped;
}

std::string joined_pairs(const Pairs& pairs) {
  std::vector<std::string> words;
  for (const auto& [key, value] : pairs) words.push_back(fmt::format("{}={}", key, value));
  return join(words, ",");
}

}  // namespace kilter
