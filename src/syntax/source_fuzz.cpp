#include "support/fuzzing.h"
#include "syntax/notebook.h"
#include "syntax/parser.h"

namespace kilter {
namespace {

using syntax::Bodies;
using syntax::Node;
using syntax::Parser;

void parse_skipped_bodies(Parser& parser, std::string_view input, const Node& block, bool is_valid) {
  for (const Node& statement : block.children()) {
    if (!statement.is(syntax::NodeKind::function)) continue;
    const syntax::DeferredBody& place = *statement[4].deferred;
    std::string body(input.substr(place.begin, place.end - place.begin));
    require(parser.parse_body(body, place).has_value() || !is_valid, "a valid file's bodies parse alone");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (const auto notebook = syntax::notebook_code(input)) std::ignore = notebook->locate(1);

  Parser parser;
  std::string source(input);
  const auto whole = parser.parse_module(source, Bodies::parse);
  if (!whole) touch(syntax::line_at(input, whole.error().offset).text);
  source = input;
  const auto skimmed = parser.parse_module(source, Bodies::defer);
  require(skimmed.has_value() || !whole, "what parses can be skimmed");
  if (skimmed) parse_skipped_bodies(parser, input, skimmed->block, whole.has_value());
}

}  // namespace kilter
