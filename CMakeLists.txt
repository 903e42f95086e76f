cmake_minimum_required(VERSION 3.22)
project(kilter VERSION 0.1.0 LANGUAGES CXX)

option(KILTER_TESTS "Build the unit tests" OFF)
option(KILTER_SANITIZE "Build with AddressSanitizer, UndefinedBehaviorSanitizer and libFuzzer; needs Clang" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# One library for each folder of src/. A layer may use only the layers that it names, and what those use.
kilter_layer(support Threads::Threads fmt::fmt-header-only curl)
kilter_layer(files support ${ARCHIVE_LIBRARY} ${ZLIB_STATIC_LIBRARY})
kilter_layer(syntax support)
kilter_layer(elf support)
kilter_layer(packaging support)
kilter_layer(findings files packaging)
kilter_layer(machine files elf)
kilter_layer(environment machine packaging)
kilter_layer(loader machine)
kilter_layer(imports syntax environment loader pcre2)
kilter_layer(runtime environment loader)
kilter_layer(flags environment)
kilter_layer(image environment ${ZSTD_LIBRARY})
kilter_layer(checks imports findings runtime)
kilter_layer(solve checks)
kilter_layer(report findings flags runtime solve)
kilter_layer(deploy image solve ${YAML_LIBRARY})
kilter_layer(cli checks report image deploy)

# It waits for uv and for servers, and is slow to optimise.
target_compile_options(solve PRIVATE -O1)

kilter_embed_data(support)
target_compile_definitions(report PUBLIC KILTER_VERSION="${PROJECT_VERSION}")

add_executable(kilter src/cli/main.cpp)
target_link_libraries(kilter PRIVATE cli)
if(KILTER_STATIC_CURL AND NOT KILTER_SANITIZE)
  # A static executable starts sooner, and still runs where LD_LIBRARY_PATH is what is broken.
  # With plain -static, the first exception would spend 6 ms sorting the tables for unwinding.
  target_link_options(kilter PRIVATE -static-pie)
endif()

if(SKBUILD)
  install(TARGETS kilter DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS kilter)
endif()
