#include "deploy/dockerfile/fitting.h"

#include <fmt/core.h>

#include <algorithm>

#include "checks/answers.h"
#include "checks/library_table.h"
#include "checks/preflight.h"
#include "deploy/dockerfile/system_needs.h"
#include "environment/programs.h"
#include "files/memory_tree.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

class Fitter {
 public:
  Fitter(const FittingRequest& request, Workers& workers)
      : request_(request), base_(request.base), workers_(workers), machine_(base_.machine) {
    fitting_.system_packages = request.system_packages;
    machine_.variables = {};
    machine_.working_directory = image_code_folder;
    machine_.described.gpu = true;
  }

  Result<Fitting> fit() && {
    const std::span<const Release> releases = request_.solved.releases;
    if (std::ranges::count(releases, Release::Origin::repository, &Release::origin) != 0) {
      add_package("git", "a package comes from a repository");
    }
    Change change;
    std::ranges::remove_copy_if(releases, std::back_inserter(change.incoming), &Release::is_source);
    has_unbuilt_source_ = change.incoming.size() < releases.size();
    if (!request_.solved.is_checked || change.empty()) {
      read_command(request_.resolver.tree(), "/none");
      fitting_.notes.emplace_back("no wheel was installed aside, so system packages may be missing");
      return std::move(fitting_);
    }
    // What was built for the lock's check was built for this machine, and not for the base.
    if (const auto& made = request_.solved.rehearsal; made && !has_unbuilt_source_) {
      return examine(*made).map([&] { return std::move(fitting_); });
    }
    return blank_environment(request_.resolver)
        .and_then([&](const Environment& blank) { return Rehearsal::make(request_.resolver, machine_, blank, change); })
        .and_then([&](const std::unique_ptr<Rehearsal>& rehearsal) { return examine(*rehearsal); })
        .map([&] { return std::move(fitting_); });
  }

 private:
  Result<void> examine(const Rehearsal& rehearsal) {
    OverlayTree tree(rehearsal.tree());
    // The host's own /app, if it has one, may hold the interpreter.
    if (request_.resolver.tree().stat(image_code_folder).kind == FileKind::missing) {
      tree.graft(image_code_folder, request_.resolver.tree(), request_.context);
    } else {
      machine_.working_directory = request_.context;
    }
    const Environment& environment = rehearsal.environment();
    const Inquiry inquiry(tree, machine_, environment, workers_);
    const std::vector<Entry> entries = try_command(inquiry, read_command(tree, environment.python.prefix + "/bin"));
    const SystemNeeds needs = find_system_needs(inquiry, entries);
    if (base_.image) return check_on_base(rehearsal, needs);
    for (const auto& [soname, asker] : needs) {
      if (!is_in_slim_image(soname)) provide(soname, asker);
    }
    return keep_errors(inquiry);
  }

  /// Gives the questions as `tree` has them.
  std::vector<Question> read_command(const Tree& tree, const std::string& scripts) {
    const std::vector<std::string>& command = request_.command;
    if (command.empty()) return {};
    Machine machine = machine_;
    machine.variables["PATH"] = scripts;
    const std::string program = join_path(contains(command[0], "/") ? machine.working_directory : scripts, command[0]);
    std::vector<Question> questions =
        request_for(read_invocation(tree, machine, normal_path(program), std::span(command).subspan(1))).questions;
    const std::string in_image = base_.is_a_frameworks ? "" : std::string(image_venv) + "/bin";
    for (Question question : questions) {
      if (question.kind == Question::Kind::path && is_within(question.text, scripts)) {
        // Only the base knows where its own environment keeps scripts.
        if (in_image.empty()) continue;
        question.text = join_path(in_image, base_name(question.text));
      } else if (question.kind == Question::Kind::path && question.text.starts_with(machine.working_directory + "/")) {
        question.text.erase(0, machine.working_directory.size() + 1);
      }
      fitting_.questions.push_back(std::move(question));
    }
    if (questions.empty()) fitting_.notes.push_back("the build cannot check " + command[0] + ", only the environment");
    return questions;
  }

  /// The user's code may still change before the build, so what is wrong with it is only noted.
  std::vector<Entry> try_command(const Inquiry& inquiry, std::span<const Question> questions) {
    std::vector<Entry> all;
    for (const Question& question : questions) {
      const Result<std::vector<Entry>> entries = entries_of(inquiry, question);
      if (!entries) fitting_.notes.push_back("the build will fail as things are: " + entries.error().message);
      for (const Entry& entry : entries.value_or(std::vector<Entry>())) {
        const std::optional<Finding> error = Answerer(inquiry, false).answer_alone(entry).error;
        if (error && !may_be_built(*error))
          fitting_.notes.push_back("the build will fail as things are: " + error->title);
        all.push_back(entry);
      }
    }
    return all;
  }

  /// Lays the wheels over the base's own files, as the build will.
  Result<void> check_on_base(const Rehearsal& rehearsal, const SystemNeeds& needs) {
    const std::string venv(image_venv);
    MemoryTree made;
    made.add_link(venv + "/bin/python", base_.image->tree().real_path(base_.interpreter));
    made.add_file(venv + "/pyvenv.cfg",
                  fmt::format("home = {}\n", parent_path(base_.image->tree().real_path(base_.interpreter))));
    const Result<Places> places = Places::of(rehearsal.environment());
    if (!places) return tl::unexpected(places.error());
    OverlayTree tree(base_.image->tree());
    tree.hide(venv);
    tree.graft(venv, rehearsal.tree(), places->prefix);
    tree.hide(venv + "/bin/python");
    tree.graft(venv, made, venv);

    Machine machine = base_.image->machine_on(machine_);
    machine.variables["PATH"] = venv + "/bin:" + machine.variables["PATH"];
    const Result<Environment> environment = open_environment(tree, machine, venv + "/bin/python");
    if (!environment) return fail(base_.name + ": " + environment.error().message);
    const Inquiry inquiry(tree, machine, *environment, workers_);
    const LinkMap process(inquiry.libraries, environment->python.executable);
    for (const auto& [soname, asker] : needs) {
      if (!process.find(soname) && process.candidates(soname).empty()) provide(soname, asker);
    }
    return keep_errors(inquiry);
  }

  Result<void> keep_errors(const Inquiry& inquiry) {
    return check(inquiry, {}).map([&](Report report) {
      silence(report, request_.ignored);
      if (!request_.solved.runtimes.empty()) silence(report, std::array{IgnoreRule{Code::tpu_runtime}});
      for (Finding& finding : report.findings) {
        if (finding.severity != Severity::error || may_be_built(finding)) continue;
        const bool lacks_library = finding.code == Code::missing_library && finding.need;
        if (!lacks_library || !provide(finding.need->what, finding.need->asker))
          fitting_.errors.push_back(std::move(finding));
      }
    });
  }

  [[nodiscard]] bool may_be_built(const Finding& error) const {
    return has_unbuilt_source_ && error.code == Code::missing_module;
  }

  /// Whether a system package brings the library, or one of the user's choice may.
  bool provide(const std::string& soname, const std::string& asker) {
    const KnownLibrary known = look_up_library(soname);
    const std::string_view package = base_.package_manager == PackageManager::apt ? known.debian : known.fedora;
    if (!package.empty() && base_.package_manager != PackageManager::none) {
      add_package(std::string(package), asker + " needs " + soname);
      return true;
    }
    const std::string note =
        fmt::format("{} needs {}, for which no system package is known; name one with --apt-packages", asker, soname);
    if (request_.system_packages.empty() && std::ranges::count(fitting_.notes, note) == 0)
      fitting_.notes.push_back(note);
    return !request_.system_packages.empty();
  }

  void add_package(const std::string& name, const std::string& reason) {
    if (std::ranges::count(fitting_.system_packages, name) != 0) return;
    fitting_.system_packages.push_back(name);
    fitting_.reasons.push_back(name + ": " + reason);
  }

  const FittingRequest& request_;
  const Base& base_;
  Workers& workers_;
  Machine machine_;  // the base's system, described, with none of the user's variables
  bool has_unbuilt_source_ = false;
  Fitting fitting_;
};

}  // namespace

Result<Fitting> fit_to_base(const FittingRequest& request, Workers& workers) { return Fitter(request, workers).fit(); }

}  // namespace kilter
