#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "deploy/job/job.h"
#include "deploy/job/launch.h"
#include "support/text.h"

// Requests for Vertex AI's customJobs.create and Cloud TPU's nodes.create. gcloud takes neither whole, so the command
// that submits one gives it the parts.

#include "image/reference.h"

namespace kilter {
namespace {

using Json = nlohmann::ordered_json;

Json machine_spec(const Job& job, const NodeShape& shape) {
  if (job.slice && job.slice->machine_type == "cloud-tpu") {
    // These generations are counted in cores.
    return {{"machineType", job.slice->machine_type},
            {"acceleratorType", fmt::format("TPU_{}", job.slice->api_type)},
            {"acceleratorCount", job.slice->chips * 2}};
  }
  if (job.slice) return {{"machineType", job.slice->machine_type}, {"tpuTopology", job.slice->topology}};
  if (shape.count == 0) return {{"machineType", shape.machine_type}};
  return {
      {"machineType", shape.machine_type}, {"acceleratorType", shape.accelerator}, {"acceleratorCount", shape.count}};
}

/// From the JSON that Vertex AI gives each replica, whose entries are "HOST:PORT".
Place vertex_place() {
  const auto ask = [](std::string_view name, std::string_view expression) {
    return fmt::format(R"({}=`python3 -c 'import json, os; s = json.loads(os.environ["CLUSTER_SPEC"]); print({})'`)",
                       name, expression);
  };
  return {.setup = {ask("chief", R"(s["cluster"]["workerpool0"][0])"),
                    ask("rank", R"(s["task"]["index"] + (s["task"]["type"] != "workerpool0"))")},
          .rank = R"("$rank")",
          .chief_host = R"("${chief%:*}")",
          .port = R"("${chief##*:}")"};
}

Json container_spec(const Job& job, const NodeShape& shape) {
  const std::string script = launch_script(job, shape, vertex_place());
  Json spec{{"imageUri", job.image}};
  if (std::ranges::all_of(job.command, [](const std::string& word) { return escape_references(word) == word; })) {
    spec["command"] = launch_command(script);
    spec["args"] = job.command;
  } else {
    // The manual does not say whether $(NAME) is replaced in arguments. Split by quotes, it arrives either way.
    spec["command"] = launch_command("set -- " + replace_all(shell_words(job.command), "$", "$''") + '\n' + script);
  }
  for (const auto& [name, value] : job.variables) {
    spec["env"].push_back({{"name", name}, {"value", escape_references(value)}});
  }
  return spec;
}

Json worker_pool(const Job& job, const NodeShape& shape, int replicas) {
  return {{"machineSpec", machine_spec(job, shape)},
          {"replicaCount", std::to_string(replicas)},
          {"containerSpec", container_spec(job, shape)}};
}

std::string option_if(std::string_view name, const std::string& value) {
  return value.empty() ? "" : fmt::format(" --{}={}", name, shell_quote(value));
}

/// It runs as root on each host of the slice.
std::string startup_script(const Job& job) {
  std::string script = "#!/bin/sh\n";
  if (const std::string_view registry = registry_of(job.image); !registry.empty()) {
    script += "gcloud auth configure-docker --quiet " + shell_quote(registry) + '\n';
  }
  // libtpu needs the devices, locked memory and the host's addresses.
  std::vector<std::string> words{"docker",         "run",        "--name=job",         "--privileged",
                                 "--network=host", "--ipc=host", "--ulimit=memlock=-1"};
  for (const auto& [name, value] : job.variables) words.push_back(fmt::format("--env={}={}", name, value));
  const std::vector<std::string> launch = launch_command(launch_script(job, job.shape, {}));
  words.insert(words.end(), {"--entrypoint=" + launch.front(), job.image});
  words.insert(words.end(), launch.begin() + 1, launch.end());
  words.insert(words.end(), job.command.begin(), job.command.end());
  return script + "exec " + shell_words(words) + '\n';
}

}  // namespace

JobDocument write_vertex_job(const Job& job, const std::string& file) {
  // A slice is one replica, however many hosts it has.
  Json pools = Json::array({worker_pool(job, job.chief_shape.value_or(job.shape), 1)});
  if (job.node_count > 1 && !job.slice) pools.push_back(worker_pool(job, job.shape, job.node_count - 1));
  Json request{{"displayName", job.name}};
  if (!job.labels.empty()) request["labels"] = job.labels;
  request["jobSpec"]["workerPoolSpecs"] = pools;
  if (job.spot) request["jobSpec"]["scheduling"]["strategy"] = "SPOT";
  return {request.dump(2) + '\n', fmt::format("gcloud ai custom-jobs create{}{}{} --config=<(jq .jobSpec {})",
                                              option_if("region", job.location), option_if("display-name", job.name),
                                              option_if("labels", joined_pairs(job.labels)), shell_quote(file))};
}

JobDocument write_tpu_vm(const Job& job, const std::string& file) {
  const Slice& slice = job.slice.value();
  Json request;
  std::string submit = "gcloud compute tpus tpu-vm create " + job.name + option_if("zone", job.location);
  if (slice.needs_topology) {
    request["acceleratorConfig"] = {{"type", slice.api_type}, {"topology", slice.topology}};
    submit += option_if("type", slice.generation) + option_if("topology", slice.topology);
  } else {
    request["acceleratorType"] = slice.name;
    submit += option_if("accelerator-type", slice.name);
  }
  request["runtimeVersion"] = slice.runtime_version;
  // Without an address the hosts reach no registry. gcloud asks for one unless told otherwise, and the API does not.
  request["networkConfig"]["enableExternalIps"] = true;
  if (!job.labels.empty()) request["labels"] = job.labels;
  if (job.spot) request["schedulingConfig"]["spot"] = true;
  request["metadata"]["startup-script"] = startup_script(job);
  submit +=
      fmt::format(R"( --version={}{}{} --metadata-from-file=startup-script=<(jq -r '.metadata["startup-script"]' {}))",
                  slice.runtime_version, option_if("labels", joined_pairs(job.labels)), job.spot ? " --spot" : "",
                  shell_quote(file));
  return {request.dump(2) + '\n',
          submit,
          {fmt::format("The TPU is billed after the job ends, until `gcloud compute tpus tpu-vm delete {}{}`.",
                       job.name, option_if("zone", job.location))}};
}

}  // namespace kilter
