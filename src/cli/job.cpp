#include "deploy/job/job.h"

#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "cli/host.h"
#include "cli/job_check.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "files/changes.h"
#include "files/listing.h"
#include "files/path.h"
#include "image/image.h"
#include "image/reference.h"
#include "report/display.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter job --platform vertex --name train --image REF --gpu H100 --count 8 --nodes 2 -- torchrun train.py
  kilter job --platform kubernetes --name train --image REF --tpu v6e-16 -o job.yaml -- python train.py
  kilter job --platform slurm --name train --gpu A100 --count 4 -o job.sbatch -- torchrun train.py

It submits nothing: it prints the command that does.)";

struct JobOptions {
  JobRequest request;
  bool has_platform = false;
  std::string image;
  std::string driver;
  std::string output;
  bool force = false;
  bool skips_check = false;
  EnvironmentOptions environment;
  PolicyOptions policy;
};

using Take = std::function<Result<void>(const std::string&)>;

template <typename Number>
Take take_number(Number& number, int least) {
  return [&number, least](const std::string& text) -> Result<void> {
    constexpr long long most = 100'000;
    const long long given = parse_integer(text).value_or(-1);
    if (given < least || given > most) {
      return fail("'" + text + "' is not a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    }
    number = static_cast<int>(given);
    return {};
  };
}

Take take_pair(Pairs& pairs) {
  return [&pairs](const std::string& text) -> Result<void> {
    const std::string key(before(text, '='));
    if (key.empty() || key == text) return fail("give a name, = and a value");
    pairs[key] = text.substr(key.size() + 1);
    return {};
  };
}

Take take_platform(JobOptions& options) {
  return [&options](const std::string& name) -> Result<void> {
    constexpr std::string_view names[] = {"vertex", "kubernetes", "slurm", "tpu-vm"};
    const auto* found = std::ranges::find(names, name);
    if (found == std::end(names)) return fail("'" + name + "' is not vertex, kubernetes, slurm or tpu-vm");
    options.request.platform = static_cast<Platform>(found - std::begin(names));
    options.has_platform = true;
    return {};
  };
}

Take take_container(JobRequest& request) {
  return [&request](const std::string& name) -> Result<void> {
    if (name != "apptainer" && name != "pyxis") return fail("'" + name + "' is not apptainer or pyxis");
    request.container = name == "pyxis" ? ContainerRuntime::pyxis : ContainerRuntime::apptainer;
    return {};
  };
}

/// The name by which the cluster gets the image. Empty if only this machine has it.
Result<std::string> pulled_name(const std::string& image, Platform platform) {
  if (platform == Platform::slurm && is_image_file(image)) return image;
  return ImageReference::parse(image).map([&](const ImageReference& reference) {
    const bool is_remote = reference.transport == ImageReference::Transport::registry;
    return is_remote ? replace_all(image, "docker://", "") : std::string();
  });
}

Result<void> choose_software(JobOptions& options, Host& host) {
  JobRequest& request = options.request;
  if (options.image.empty()) {
    if (!request.image.empty()) return fail("--pushed-as needs an --image");
    if (request.platform != Platform::slurm) return {};
    return host.open_environment(options.environment.python).map([&](const Environment* environment) {
      request.interpreter = environment->python.executable;
    });
  }
  if (!options.environment.python.empty()) return fail("give --image or --python, not both");
  if (request.platform == Platform::slurm && is_image_file(options.image) && !options.skips_check) {
    return fail("kilter cannot read " + options.image + ": check the image that it was made from, and give --no-check");
  }
  const std::string given = request.image.empty() ? options.image : request.image;
  return pulled_name(given, request.platform).and_then([&](const std::string& name) -> Result<void> {
    if (name.empty()) return fail("a cluster cannot pull " + given + ": add --pushed-as with its name in a registry");
    request.image = name;
    return {};
  });
}

/// Nothing of this machine's hardware is taken for the node's.
Result<Machine> describe_node(Host& host, const Job& job, const NodeShape& shape, const std::string& driver) {
  Machine machine = host.machine();
  machine.driver_version.clear();
  machine.compat_driver_version.clear();
  machine.other_gpu_vendor.clear();
  machine.cpu_level = 0;
  const Description description{.gpus = {shape.count != 0 ? shape.gpu : "none"},
                                .driver = shape.count != 0 ? driver : "",
                                .tpu = job.slice ? job.slice->generation : "none"};
  return apply_description(host.tree(), machine, description).and_then([&](const Machine& described) {
    return shape.architecture.empty() ? described : on_platform(described, platform_of(shape.architecture));
  });
}

Result<ExitStatus> check_node(const JobOptions& options, Host& host, const Job& job, const NodeShape& shape) {
  return describe_node(host, job, shape, options.driver)
      .and_then([&](const Machine& hardware) {
        const ImageCheck request{options.image, hardware, job.command, job.variables, options.policy};
        return options.image.empty() ? check_environment(host, job.interpreter, request) : check_image(host, request);
      })
      .map_error([](const Error& error) { return Error{error.message + "; --no-check writes the job unchecked"}; })
      .map([](const Outcome& outcome) {
        tell(outcome.output);
        return outcome.status;
      });
}

Result<ExitStatus> check_job(JobOptions& options, Host& host, const Job& job) {
  if (options.skips_check) return ExitStatus::success;
  const Result<ExitStatus> status =
      options.policy.read_project_settings(host).and_then([&] { return check_node(options, host, job, job.shape); });
  const bool has_other_gpu = job.chief_shape && job.chief_shape->count != 0 && job.chief_shape->gpu != job.shape.gpu;
  return status == ExitStatus::success && has_other_gpu ? check_node(options, host, job, *job.chief_shape) : status;
}

Result<Outcome> deliver(const Job& job, const std::string& spelling, const std::string& path) {
  const std::string file = spelling.empty() ? std::string(usual_file_name(job.platform)) : spelling;
  const JobDocument document = write_job(job, file.starts_with('-') ? "./" + file : file);
  if (!spelling.empty()) {
    if (const Result<void> written = write_file(path, document.text); !written) return tl::unexpected(written.error());
  }
  tell("The job is " + printable(summarize_job(job)) + ".\n");
  for (const std::string& note : document.notes) tell(printable(note) + '\n');
  if (!spelling.empty()) {
    tell("Wrote " + printable(file) + ". To submit it:\n");
    return Outcome{document.submit + '\n'};
  }
  tell("To submit it, save it as " + file + " and run:\n  " + document.submit + '\n');
  return Outcome{document.text};
}

Result<Outcome> run_job(JobOptions& options, Host& host) {
  if (!options.has_platform) return fail("give a --platform: vertex, kubernetes, slurm or tpu-vm");
  const Result<Job> job = choose_software(options, host).and_then([&] { return plan_job(options.request); });
  if (!job) return tl::unexpected(job.error());
  const std::string path = join_path(host.machine().working_directory, options.output);
  if (!options.output.empty()) {
    const FileKind kind = host.tree().stat(path).kind;
    if (kind == FileKind::directory || kind == FileKind::other) return fail(options.output + " is not a regular file");
    if (!options.force && exists(host.tree(), path)) {
      return fail(options.output + " exists; --force overwrites it");
    }
  }
  return check_job(options, host, *job).and_then([&](ExitStatus status) -> Result<Outcome> {
    if (status == ExitStatus::success) return deliver(*job, options.output, path);
    tell("No job was written.\n");
    return Outcome{"", status};
  });
}

std::vector<Option> job_options(JobOptions& options) {
  JobRequest& job = options.request;
  return {
      {"COMMAND", "", "After --: what each node runs",
       [](const std::string&) -> Result<void> { return fail("put -- before the command"); }},
      {"--platform", "NAME", "vertex, kubernetes, slurm or tpu-vm", take_platform(options)},
      value_option("--name", "NAME", "The job's name", job.name),
      value_option("--image", "REF", "The image. Without one, Slurm uses the environment", options.image),
      value_option("--pushed-as", "REF", "The name that the cluster pulls, if it is another", job.image),
      value_option("--gpu", "NAME", "Such as H100, A100-80GB or L4", job.node.gpu),
      {"--count", "N", "GPUs in each node, or chips in the slice", take_number(job.node.count, 1)},
      {"--nodes", "N", "All the nodes (1)", take_number(job.nodes, 1)},
      {"--workers", "N", "Or: the nodes beside the chief", take_number(job.workers, 0)},
      value_option("--machine-type", "TYPE", "In place of the one that follows from the rest", job.node.machine_type),
      value_option("--chief-gpu", "NAME", "The chief's GPU, or none", job.chief.gpu),
      {"--chief-count", "N", "The chief's number of GPUs", take_number(job.chief.count, 1)},
      value_option("--chief-machine-type", "TYPE", "The chief's machine", job.chief.machine_type),
      value_option("--tpu", "SLICE", "Such as v5e-16 or v5p-4x4x8", job.tpu),
      value_option("--topology", "SHAPE", "The slice's, such as 4x4", job.topology),
      {"--slices", "N", "Kubernetes: join this many slices", take_number(job.slices, 1)},
      flag_option("--spot", "Use machines that may be taken away", job.spot),
      {"--label", "KEY=VALUE", "Label the job", take_pair(job.labels)},
      {"--env", "NAME=VALUE", "Set a variable", take_pair(job.variables)},
      {"--node-selector", "KEY=VALUE", "Kubernetes: these nodes, in place of GKE's", take_pair(job.node_selector)},
      {"--container", "NAME", "Slurm: apptainer (the default) or pyxis", take_container(job)},
      value_option("--location", "NAME", "Vertex AI's region, or the TPU VM's zone", job.location),
      value_option("-o,--output", "FILE", "Write the job there, and not to standard output", options.output),
      flag_option("--force", "Overwrite that file", options.force),
      value_option("--driver", "VERSION", "The nodes' NVIDIA driver, for the check", options.driver),
      flag_option("--no-check", "Do not check the image or environment first", options.skips_check),
  };
}

}  // namespace

Command job_command() {
  const auto options = std::make_shared<JobOptions>();
  Command command{
      .name = "job",
      .summary = "Write a job for Vertex AI, Kubernetes, Slurm or a TPU VM",
      .examples = examples,
      .options = job_options(*options),
      .run = [options](Host& host) { return run_job(*options, host); },
      .after_dashes = &options->request.command,
  };
  options->environment.add_to(command);
  options->policy.add_to(command);
  return command;
}

}  // namespace kilter
