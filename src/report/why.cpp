#include "report/why.h"

#include <fmt/format.h>

#include "report/json_document.h"
#include "report/markdown.h"
#include "report/outline.h"
#include "support/text.h"

namespace kilter {
namespace {

// Without --verbose.
constexpr size_t most_resolutions = 12;
constexpr size_t most_items = 5;
constexpr size_t chain_head = 4;
constexpr size_t chain_tail = 2;
constexpr size_t longest_question = 80;

struct Branch {
  std::string text;
  std::vector<Branch> branches;
};

void draw(const Branch& parent, const std::string& margin, std::vector<std::string>& lines) {
  for (const Branch& branch : parent.branches) {
    const bool is_last = &branch == &parent.branches.back();
    lines.push_back(margin + (is_last ? "└─ " : "├─ ") + branch.text);
    draw(branch, margin + (is_last ? "   " : "│  "), lines);
  }
}

/// "imports" becomes "imported by", and "may load" "perhaps loaded by".
std::string passive(std::string_view action) {
  if (action.starts_with("may ")) return fmt::format("perhaps {}ed by", action.substr(4));
  return action == "runs" ? "run by" : fmt::format("{}ed by", action.substr(0, action.size() - 1));
}

class Drawer {
 public:
  Drawer(const Presentation& presentation, Audience audience)
      : display_(presentation.environment, presentation.machine, audience), verbose_(presentation.verbose) {}

  [[nodiscard]] std::vector<std::string> lines(std::string_view name, std::span<const Resolution> resolutions) const {
    if (resolutions.empty()) return {"Nothing here has or asks for " + display_.verbatim(name) + "."};
    std::vector<std::string> lines;
    const size_t shown = shown_of(resolutions.size(), most_resolutions);
    for (const Resolution& resolution : resolutions.first(shown)) {
      if (!lines.empty()) lines.emplace_back();
      const Branch tree = describe(resolution);
      lines.push_back(tree.text);
      draw(tree, "", lines);
    }
    if (shown < resolutions.size()) lines.insert(lines.end(), {"", hidden_note(resolutions.size() - shown)});
    return lines;
  }

 private:
  [[nodiscard]] size_t shown_of(size_t count, size_t most) const {
    return verbose_ || count <= most + 1 ? count : most;
  }

  [[nodiscard]] std::string label(const OwnedFile& file) const {
    if (!file.path.starts_with('/')) return '`' + abbreviate(display_.prose(file.path), longest_question) + '`';
    return display_.path(file.path) + (file.package.empty() ? "" : " (" + display_.verbatim(file.package) + ")");
  }

  [[nodiscard]] Branch describe(std::span<const Asker> chain, bool is_whole) const {
    const auto step = [&](const Asker& asker) { return Branch{passive(asker.action) + " " + label(asker.file)}; };
    Branch first = step(chain.front());
    if (!is_whole) return first;
    const bool folds = !verbose_ && chain.size() > chain_head + 1 + chain_tail;
    Branch* last = &first;
    for (size_t i = 1; i < chain.size(); ++i) {
      if (folds && i > chain_head && i < chain.size() - chain_tail) continue;
      const std::string gap = fmt::format("... {} more steps", chain.size() - chain_head - chain_tail);
      last = &last->branches.emplace_back(folds && i == chain_head ? Branch{gap} : step(chain[i]));
    }
    return first;
  }

  [[nodiscard]] Branch describe_result(const Resolution& resolution) const {
    const std::string explanation = display_.prose(resolution.explanation);
    if (resolution.status == Resolution::Status::missing) return {"missing: " + explanation};
    if (resolution.status == Resolution::Status::unused) return {"not used by the code that was followed"};
    if (resolution.winner.path.empty()) return {"found: " + explanation};
    return {"found: " + label(resolution.winner), {{explanation}}};
  }

  [[nodiscard]] Branch describe(const Resolution& resolution) const {
    const bool is_mangled = !resolution.demangled.empty() && resolution.demangled != resolution.name;
    Branch tree{fmt::format("{} {}", name_of(resolution.kind),
                            display_.verbatim(is_mangled ? resolution.demangled : resolution.name))};
    if (is_mangled) tree.branches.push_back({"mangled: " + display_.verbatim(resolution.name)});
    tree.branches.push_back(describe_result(resolution));
    const auto add_each = [&](const auto& items, auto describe_item) {
      const size_t shown = shown_of(items.size(), most_items);
      for (size_t i = 0; i < shown; ++i) tree.branches.push_back(describe_item(items[i], i));
      if (shown < items.size()) tree.branches.push_back({hidden_note(items.size() - shown)});
    };
    add_each(resolution.losers, [&](const LosingCopy& copy, size_t) {
      const char* word = resolution.status == Resolution::Status::found ? "lost: " : "copy: ";
      return Branch{word + label(copy.file), {{display_.prose(copy.reason)}}};
    });
    add_each(resolution.chains, [&](const auto& chain, size_t i) { return describe(chain, verbose_ || i == 0); });
    return tree;
  }

  Display display_;
  bool verbose_;
};

Json describe_file(const OwnedFile& file) { return {{"file", file.path}, {"package", text_or_null(file.package)}}; }

Json describe_resolution(const Resolution& resolution) {
  constexpr const char* statuses[] = {"found", "missing", "unused"};
  Json askers = Json::array();
  for (const std::vector<Asker>& chain : resolution.chains) {
    Json& steps = askers.emplace_back(Json::array());
    for (const Asker& asker : chain) steps.emplace_back(describe_file(asker.file))["action"] = asker.action;
  }
  Json losers = Json::array();
  for (const LosingCopy& copy : resolution.losers)
    losers.emplace_back(describe_file(copy.file))["reason"] = copy.reason;
  return {{"kind", name_of(resolution.kind)},
          {"name", resolution.name},
          {"demangled", text_or_null(resolution.demangled)},
          {"status", statuses[static_cast<size_t>(resolution.status)]},
          {"file", text_or_null(resolution.winner.path)},
          {"package", text_or_null(resolution.winner.package)},
          {"rule", text_or_null(resolution.rule)},
          {"explanation", text_or_null(resolution.explanation)},
          {"askers", askers},
          {"other_copies", losers}};
}

}  // namespace

std::string render_why(std::string_view name, std::span<const Resolution> resolutions, const Presentation& presentation,
                       Format format) {
  if (format == Format::json) {
    Json described = Json::array();
    for (const Resolution& resolution : resolutions) described.push_back(describe_resolution(resolution));
    return json_document(
        {{"environment", describe_environment(presentation.environment)}, {"name", name}, {"resolutions", described}});
  }
  const Audience audience = format == Format::markdown ? Audience::anyone : Audience::user;
  const std::string subject = outline_report({}, presentation, audience).subject;
  const std::vector<std::string> lines = Drawer(presentation, audience).lines(name, resolutions);
  if (format != Format::markdown) return "Looking in " + subject + "\n\n" + join(lines, "\n") + '\n';
  return "### kilter " KILTER_VERSION "\n\nLooked in " + escape_markup(subject) + ".\n\n" + code_block(lines);
}

}  // namespace kilter
