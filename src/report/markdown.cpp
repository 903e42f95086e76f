#include "report/markdown.h"

#include "report/outline.h"
#include "report/render.h"
#include "support/text.h"

namespace kilter {

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (contains("\\`*_[]<>&~|#$@", {&character, 1})) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

std::string code_block(const std::vector<std::string>& lines) {
  const std::string body = join(lines, "\n");
  std::string fence = "```";
  while (contains(body, fence)) fence += '`';
  return fence + "text\n" + body + '\n' + fence + '\n';
}

std::string render_markdown(const Report& report, const Presentation& presentation) {
  const Outline outline = outline_report(report, presentation, Audience::anyone);
  std::string text = "### kilter " KILTER_VERSION "\n\nChecked " + escape_markup(outline.subject) + ".\n\n";
  for (const Section& section : outline.sections) {
    text += "**" + escape_markup(section.label) + "**: " + escape_markup(section.title) + "\n\n";
    if (!section.lines.empty()) text += code_block(section.lines) + '\n';
  }
  return text + outline.summary + '\n';
}

}  // namespace kilter
