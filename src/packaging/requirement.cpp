#include "packaging/requirement.h"

#include <utility>

#include "packaging/cursor.h"
#include "support/text.h"

namespace kilter {
namespace {

bool is_name(std::string_view text) {
  return !text.empty() && Cursor::is_alphanumeric(text.front()) && Cursor::is_alphanumeric(text.back());
}

bool take_extras(Cursor& cursor, std::vector<std::string>& extras) {
  if (!cursor.take_token("[") || cursor.take_token("]")) return true;
  while (true) {
    const std::string_view extra = cursor.take_name();
    if (!is_name(extra)) return false;
    extras.push_back(normalize_name(extra));
    if (!cursor.take_token(",")) return cursor.take_token("]");
  }
}

std::optional<SpecifierSet> take_specifiers(Cursor& cursor) {
  std::string_view text = trim(cursor.take_while([](char letter) { return letter != ';'; }));
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  return SpecifierSet::parse(text);
}

}  // namespace

Result<Requirement> Requirement::parse(std::string_view text) {
  const auto invalid = [&](std::string_view reason) {
    return fail(std::string("invalid requirement `").append(trim(text)).append("`: ").append(reason));
  };
  Cursor cursor{trim(text)};
  const std::string_view name = cursor.take_name();
  if (!is_name(name)) return invalid("expected a package name");
  Requirement requirement{.name = normalize_name(name)};
  if (!take_extras(cursor, requirement.extras)) return invalid("expected extras such as [a,b]");
  if (cursor.take_token("@")) {
    cursor.skip_blanks();
    requirement.url = cursor.take_while([](char letter) { return static_cast<unsigned char>(letter) > ' '; });
    if (requirement.url.empty()) return invalid("expected an address after @");
  } else if (std::optional<SpecifierSet> specifiers = take_specifiers(cursor)) {
    requirement.specifiers = *std::move(specifiers);
  } else {
    return invalid("expected versions such as >=1.2,<2");
  }
  if (cursor.take_token(";")) {
    requirement.marker = Marker::parse(cursor.rest);
    if (!requirement.marker) return invalid("expected a marker such as python_version < \"3.11\"");
  } else if (!cursor.rest.empty()) {
    return invalid("unexpected text after the address");
  }
  return requirement;
}

std::string Requirement::text() const {
  std::string text = name;
  if (!extras.empty()) text.append("[").append(join(extras, ",")).append("]");
  return url.empty() ? text + specifiers.text() : text + " @ " + url;
}

}  // namespace kilter
