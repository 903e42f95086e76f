# Makes src/NAME a library, its *_test.cpp files the program NAME_test, and each *_fuzz.cpp a program of its own.
# Further arguments are what it links.
function(kilter_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "(_test|_fuzz|/main)\\.cpp$")
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")

  if(sources)
    add_library(${name} STATIC ${sources})
    set(visibility PUBLIC)
  else()
    add_library(${name} INTERFACE)
    set(visibility INTERFACE)
  endif()
  target_include_directories(${name} ${visibility} src)
  target_link_libraries(${name} ${visibility} ${ARGN})

  if(KILTER_TESTS AND tests)
    add_executable(${name}_test ${tests})
    # Tests take far longer to optimise than to run.
    target_compile_options(${name}_test PRIVATE -O0)
    target_link_libraries(${name}_test PRIVATE ${name} GTest::gmock_main ${RAPIDCHECK_LIBRARY})
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()

  file(GLOB fuzzers CONFIGURE_DEPENDS src/${name}/*_fuzz.cpp)
  if(KILTER_TESTS)
    foreach(source IN LISTS fuzzers)
      kilter_fuzzer(${source} ${name})
    endforeach()
  endif()
endfunction()

# Without libFuzzer it is only compiled, which keeps it in step with the code.
function(kilter_fuzzer source layer)
  cmake_path(GET source STEM fuzzer)
  if(KILTER_SANITIZE)
    add_executable(${fuzzer} ${source})
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${fuzzer} OBJECT ${source})
    target_compile_options(${fuzzer} PRIVATE -O0)
  endif()
  target_link_libraries(${fuzzer} PRIVATE ${layer})
endfunction()

# Compiles every file under data/ into LAYER, for `embedded_file` to find.
function(kilter_embed_data layer)
  set(data ${PROJECT_SOURCE_DIR}/data)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  set(output ${PROJECT_BINARY_DIR}/embedded_files.cpp)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${data} ${data}/*)
  list(TRANSFORM names PREPEND ${data}/ OUTPUT_VARIABLE paths)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DDATA=${data} "-DNAMES=${names}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${script} ${paths}
    VERBATIM)
  target_sources(${layer} PRIVATE ${output})
endfunction()
