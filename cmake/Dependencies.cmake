find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

find_library(PCRE2_LIBRARY libpcre2-8.a REQUIRED)
add_library(pcre2 INTERFACE)
target_link_libraries(pcre2 INTERFACE ${PCRE2_LIBRARY})

find_library(CRYPTO_LIBRARY libcrypto.a REQUIRED)

if(KILTER_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
endif()
