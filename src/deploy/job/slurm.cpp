#include <fmt/core.h>

#include "deploy/job/job.h"
#include "deploy/job/launch.h"
#include "files/path.h"
#include "image/reference.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

/// sbatch reads these lines itself, with its own rules for quotes.
std::string directive(std::string_view option, std::string_view value) {
  const bool is_plain = shell_quote(value) == value;
  const std::string escaped = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
  return fmt::format("#SBATCH --{}={}\n", option, is_plain ? escaped : '"' + escaped + '"');
}

/// Such as "gpu:h100:8". A compute capability names no model.
std::string gpu_resource(const NodeShape& shape) {
  const std::string model = to_lower(replace_all(parse_gpu(shape.gpu).value_or(Gpu()).name, " ", "_"));
  return model.empty() ? fmt::format("gpu:{}", shape.count) : fmt::format("gpu:{}:{}", model, shape.count);
}

/// The words between srun's options and the script.
std::vector<std::string> container_words(const Job& job) {
  if (job.image.empty()) return {};
  if (job.container == ContainerRuntime::pyxis) {
    // Pyxis takes a name for a file only if it starts with a dot or a slash. Enroot puts # after the registry.
    if (is_image_file(job.image)) return {"--container-image=" + join_path(".", job.image)};
    std::string image = job.image;
    if (const size_t end = registry_of(image).size(); end != 0) image[end] = '#';
    return {"--container-image=" + image};
  }
  std::vector<std::string> words{"apptainer", "exec"};
  if (job.shape.count != 0) words.emplace_back("--nv");
  words.push_back(is_image_file(job.image) ? job.image : "docker://" + job.image);
  return words;
}

/// The variables are set here, since an image's own would replace those that it inherits.
std::string node_script(const Job& job) {
  std::string script;
  for (const auto& [name, value] : job.variables) script += fmt::format("export {}={}\n", name, shell_quote(value));
  if (!job.interpreter.empty()) {
    script += fmt::format("export PATH={}:\"$PATH\"\n", shell_quote(parent_path(job.interpreter)));
  }
  // Jobs may share a node. These ports lie below those that Linux gives to outgoing connections.
  const Place place{.rank = R"("$SLURM_NODEID")",
                    .chief_host = R"("${KILTER_HOSTS%% *}")",
                    .port = "$((20000 + SLURM_JOB_ID % 10000))",
                    .hosts = "$KILTER_HOSTS"};
  return script + launch_script(job, job.shape, place);
}

}  // namespace

bool is_image_file(std::string_view image) { return image.ends_with(".sif") || image.ends_with(".sqsh"); }

JobDocument write_slurm_job(const Job& job, const std::string& file) {
  JobDocument document{.submit = "sbatch " + shell_quote(file)};
  std::string& text = document.text;
  text = "#!/bin/sh\n" + directive("job-name", job.name) + directive("nodes", std::to_string(job.node_count)) +
         directive("ntasks-per-node", "1");
  if (job.shape.count != 0) {
    text += directive("gres", gpu_resource(job.shape));
    document.notes.emplace_back("Each cluster names its own GPUs. If `sinfo -o %G` differs, give sbatch a --gres.");
  }
  if (!job.labels.empty()) text += directive("comment", joined_pairs(job.labels));
  text += "set -e\n";
  if (job.node_count > 1) {
    text += "KILTER_HOSTS=$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | paste -s -d ' ')\nexport KILTER_HOSTS\n";
  }
  std::vector<std::string> words = container_words(job);
  for (std::string& word : launch_command("\n" + node_script(job))) words.push_back(std::move(word));
  words.insert(words.end(), job.command.begin(), job.command.end());
  // Slurm 22.05 and 23.02 do not pass --cpus-per-task from sbatch on to srun.
  text += R"(exec srun --kill-on-bad-exit=1 ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} \)";
  text += "\n  " + shell_words(words) + '\n';
  document.notes.emplace_back("Give sbatch the --time, --cpus-per-task, --mem and --partition that the job needs.");
  return document;
}

}  // namespace kilter
