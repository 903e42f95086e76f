#include "image/reference.h"

#include <utility>

#include "support/text.h"

namespace kilter {
namespace {

using Transport = ImageReference::Transport;

/// Every engine gives this name to the registry of a reference that names none.
constexpr std::string_view default_registry = "docker.io";

constexpr std::pair<std::string_view, Transport> local_transports[] = {{"oci:", Transport::oci_layout},
                                                                       {"oci-archive:", Transport::oci_archive},
                                                                       {"docker-archive:", Transport::docker_archive}};

bool is_made_of(std::string_view text, std::string_view punctuation) {
  const std::string allowed = "abcdefghijklmnopqrstuvwxyz0123456789" + std::string(punctuation);
  return !text.empty() && text.find_first_not_of(allowed) == std::string_view::npos;
}

bool is_repository(std::string_view text) {
  for (const std::string_view part : split(text, '/')) {
    if (!is_made_of(part, "._-") || trim(part, "._-") != part) return false;
  }
  return text.size() < 256;
}

bool is_tag(std::string_view text) {
  return is_made_of(to_lower(text), "._-") && text.size() <= 128 && text[0] != '.' && text[0] != '-';
}

bool looks_like_path(std::string_view text) {
  return text.starts_with('/') || text.starts_with('.') || text.ends_with(".tar") || text.ends_with(".tar.gz") ||
         text.ends_with(".tgz");
}

/// Removes what follows the last `separator` from `text`, and returns it.
std::string_view cut_last(std::string_view& text, char separator) {
  const std::string_view last = after_last(text, separator);
  text.remove_suffix(last.size() + 1);
  return last;
}

Result<ImageReference> parse_remote(std::string_view text) {
  ImageReference reference{.place = std::string(default_registry)};
  if (contains(text, "@")) {
    reference.digest = cut_last(text, '@');
    // It is not shown, since it may be USER:PASSWORD@HOST.
    if (!is_sha256_digest(reference.digest)) return fail("in an image's name, only a sha256 digest can follow @");
  }
  if (contains(text, "@")) return fail("an image's name holds no credentials; use `docker login`");
  const auto refuse = [whole = std::string(text)](const char* reason) {
    return fail("'" + whole + "' is not the name of an image: " + reason);
  };
  if (contains(after_last(text, '/'), ":")) {
    reference.tag = cut_last(text, ':');
    if (!is_tag(reference.tag)) return refuse("a tag has only letters, digits, '_', '.' and '-'");
  }
  if (const std::string_view first = registry_of(text); !first.empty()) {
    if (!is_made_of(to_lower(first), ".-:[]")) return refuse("the registry is not a host and a port");
    if (first != "index." + reference.place) reference.place = first;
    text.remove_prefix(first.size() + 1);
  }
  if (!is_repository(text)) return refuse("a repository has only small letters, digits, '_', '.', '-' and '/'");
  reference.repository = reference.is_on_default_registry() && !contains(text, "/") ? "library/" : "";
  reference.repository += text;
  return reference;
}

}  // namespace

Result<ImageReference> ImageReference::parse(std::string_view text) {
  for (const auto& [prefix, transport] : local_transports) {
    if (!text.starts_with(prefix)) continue;
    const std::string_view rest = text.substr(prefix.size());
    const std::string_view path = before(rest, ':');
    if (path.empty()) return fail("a path must follow " + std::string(prefix));
    return ImageReference{.transport = transport,
                          .place = std::string(path),
                          .tag = std::string(rest.substr(std::min(rest.size(), path.size() + 1)))};
  }
  if (text.starts_with("docker-daemon:") || text.starts_with("containers-storage:")) {
    return fail("kilter talks to no engine; run `docker save -o FILE IMAGE`, and use docker-archive:FILE");
  }
  if (constexpr std::string_view prefix = "docker://"; text.starts_with(prefix)) {
    return parse_remote(text.substr(prefix.size()));
  }
  if (contains(text, "://")) return fail("an image's name is no URL; it is like HOST/REPOSITORY:TAG");
  if (looks_like_path(text)) {
    return fail(std::string(text) + " looks like a path; put oci:, oci-archive: or docker-archive: before it");
  }
  return parse_remote(text);
}

std::string ImageReference::version() const {
  if (!digest.empty()) return digest;
  return tag.empty() ? "latest" : tag;
}

bool ImageReference::is_on_default_registry() const { return place == default_registry; }

std::string_view registry_of(std::string_view image) {
  const std::string_view first = before(image, '/');
  const bool is_host = first.find_first_of(".:") != std::string_view::npos || first == "localhost";
  return first.size() < image.size() && is_host ? first : "";
}

bool is_sha256_digest(std::string_view text) {
  constexpr std::string_view prefix = "sha256:";
  return text.size() == prefix.size() + 64 && text.starts_with(prefix) &&
         text.find_first_not_of("0123456789abcdef", prefix.size()) == std::string_view::npos;
}

}  // namespace kilter
