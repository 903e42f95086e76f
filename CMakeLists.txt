cmake_minimum_required(VERSION 3.22)
project(kilter VERSION 0.1.0 LANGUAGES CXX)

option(KILTER_TESTS "Build the unit tests" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# One library for each folder of src/. A layer may use only the layers that it names, and what those use.
kilter_layer(support Threads::Threads fmt::fmt-header-only)
kilter_layer(files support)
kilter_layer(syntax support)
kilter_layer(elf support)
kilter_layer(packaging support)
kilter_layer(findings support)
kilter_layer(machine files elf)
kilter_layer(environment machine packaging)
kilter_layer(loader machine)
kilter_layer(imports syntax environment loader pcre2)
kilter_layer(checks imports findings)
kilter_layer(report findings)

kilter_embed_data(support)
