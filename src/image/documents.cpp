#include "image/documents.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "image/reference.h"
#include "support/json.h"

namespace kilter {
namespace {

using Json = nlohmann::json;

Json parse(std::string_view text) {
  // Each bracket may cost a hundred bytes of memory.
  constexpr ptrdiff_t most_brackets = 1'000'000;
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > most_brackets) return {};
  return Json::parse(text, nullptr, /*allow_exceptions=*/false);
}

std::string text_in(const Json& object, const char* name) { return std::string(text_of(member(object, name))); }

std::span<const Json> items_of(const Json& value) {
  return value.is_array() ? std::span(value.get_ref<const Json::array_t&>()) : std::span<const Json>();
}

const Json::object_t& fields_of(const Json& value) {
  static const Json::object_t none;
  return value.is_object() ? value.get_ref<const Json::object_t&>() : none;
}

std::vector<std::string> texts_in(const Json& object, const char* name) {
  std::vector<std::string> texts;
  for (const Json& item : items_of(member(object, name))) texts.emplace_back(text_of(item));
  return texts;
}

std::string platform_of(const Json& object) {
  const std::string architecture = text_in(object, "architecture");
  return architecture.empty() ? "" : text_in(object, "os") + "/" + architecture;
}

Descriptor descriptor_of(const Json& object) {
  const Json& size = member(object, "size");
  const Json& platform = member(object, "platform");
  Descriptor descriptor{.digest = text_in(object, "digest"),
                        .size = size.is_number_unsigned() ? size.get<uint64_t>() : 0,
                        .platform = platform_of(platform),
                        .variant = text_in(platform, "variant")};
  for (const char* key : {"org.opencontainers.image.ref.name", "io.containerd.image.name"}) {
    std::string name = text_in(member(object, "annotations"), key);
    if (!name.empty()) descriptor.names.push_back(std::move(name));
  }
  return descriptor;
}

}  // namespace

Result<Manifest> parse_manifest(std::string_view text) {
  const Json document = parse(text);
  if (document.contains("fsLayers")) return fail("its manifest has Docker's obsolete schema 1; push it again");
  Manifest manifest{.is_index = document.contains("manifests"), .config = descriptor_of(member(document, "config"))};
  if (!manifest.is_index && manifest.config.digest.empty()) return fail("its manifest is not that of an image");
  for (const Json& item : items_of(member(document, "manifests"))) manifest.manifests.push_back(descriptor_of(item));
  for (const Json& item : items_of(member(document, "layers"))) manifest.layers.push_back(descriptor_of(item));
  const auto is_sound = [](const Descriptor& descriptor) { return is_sha256_digest(descriptor.digest); };
  if (!std::ranges::all_of(manifest.manifests, is_sound) || !std::ranges::all_of(manifest.layers, is_sound) ||
      (!manifest.is_index && !is_sound(manifest.config))) {
    return fail("its manifest holds a digest that is not SHA-256");
  }
  return manifest;
}

Result<ImageConfig> parse_image_config(std::string_view text) {
  const Json document = parse(text);
  if (!document.contains("rootfs")) return fail("its configuration is not that of an image");
  const Json& start = member(document, "config");
  ImageConfig config{.platform = platform_of(document),
                     .variables = texts_in(start, "Env"),
                     .working_directory = text_in(start, "WorkingDir"),
                     .user = text_in(start, "User"),
                     .command = texts_in(start, "Entrypoint"),
                     .layer_digests = texts_in(member(document, "rootfs"), "diff_ids")};
  for (std::string& word : texts_in(start, "Cmd")) config.command.push_back(std::move(word));
  return config;
}

Result<std::vector<SavedImage>> parse_saved_images(std::string_view text) {
  const Json document = parse(text);
  std::vector<SavedImage> images;
  for (const Json& item : items_of(document)) {
    images.push_back({text_in(item, "Config"), texts_in(item, "RepoTags"), texts_in(item, "Layers")});
  }
  if (images.empty()) return fail("its manifest.json lists no image");
  return images;
}

Result<LoginFile> parse_login_file(std::string_view text) {
  const Json document = parse(text);
  // The parser's own message would quote the file.
  if (!document.is_object()) return fail("it is not a JSON object");
  LoginFile file{.default_helper = text_in(document, "credsStore")};
  for (const auto& [server, login] : fields_of(member(document, "auths"))) {
    file.logins[server] = {text_in(login, "auth"), text_in(login, "username"), text_in(login, "password"),
                           text_in(login, "identitytoken")};
  }
  for (const auto& [server, helper] : fields_of(member(document, "credHelpers")))
    file.helpers[server] = text_of(helper);
  return file;
}

std::string text_field(std::string_view document, const char* name) { return text_in(parse(document), name); }

std::vector<std::string> list_field(std::string_view document, const char* name) {
  return texts_in(parse(document), name);
}

std::string registry_complaint(std::string_view document) {
  const Json parsed = parse(document);
  const std::span<const Json> errors = items_of(member(parsed, "errors"));
  return errors.empty() ? "" : text_in(errors.front(), "message");
}

}  // namespace kilter
