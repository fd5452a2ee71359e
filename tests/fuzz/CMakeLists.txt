# One program holds every target. With libFuzzer's instrumentation, as scripts/fuzz builds it, it is the fuzzer.
# Otherwise it replays inputs, for tests/spec/fuzz.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_executable(fuzz fuzz.c ${targets})
target_include_directories(fuzz PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(fuzz PRIVATE FUZZ_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(fuzz PRIVATE bind PkgConfig::LUA)
target_link_options(fuzz PRIVATE -Wl,--wrap=sendmsg) # see targets/remote.c
target_link_options(fuzz PRIVATE -Wl,--wrap=compile_disassemble) # see targets/listing.c
if(LUNAWARP_SANITIZE MATCHES "fuzzer-no-link")
    target_sources(fuzz PRIVATE libfuzzer.c)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
    # Tracing comparisons in loops over lanes takes most of the time. The targets' own code is not of interest.
    target_compile_options(sim PRIVATE -fno-sanitize-coverage=trace-cmp)
    target_compile_options(fuzz PRIVATE -fno-sanitize=fuzzer-no-link)
else()
    target_sources(fuzz PRIVATE replay.c)
endif()
