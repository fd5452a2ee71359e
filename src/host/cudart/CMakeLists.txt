# The stand-in CUDA runtime. Users' programs load it, so it is built from its own copies of the layers below: position
# independent, and without sanitizers.
get_property(options DIRECTORY PROPERTY COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "sanitize")
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS ${options})
set_property(DIRECTORY PROPERTY LINK_OPTIONS "")

# Errors are named and described in the words of the toolkit's own runtime, which is asked for them here.
find_library(LUNAWARP_CUDART NAMES cudart libcudart.so.13 libcudart.so.12 HINTS ${LUNAWARP_TOOLKIT}
             PATH_SUFFIXES lib64 lib REQUIRED)
add_executable(list_cuda_errors list_errors_main.c)
target_link_libraries(list_cuda_errors PRIVATE ${LUNAWARP_CUDART})
add_custom_command(OUTPUT cuda_errors.inc COMMAND list_cuda_errors cuda_errors.inc DEPENDS list_cuda_errors VERBATIM)

set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB sources CONFIGURE_DEPENDS *.c libraries/*.c ${LUNAWARP_PROCESSOR}/*.c ${src}/base/*.c ${src}/process/*.c
     ${src}/device/*.c ${src}/device/remote/client*.c)
list(FILTER sources EXCLUDE REGEX "_main\\.c$|/base/encoding\\.c$")
add_library(cudart SHARED ${sources} ${src}/device/remote/channel.c ${src}/device/remote/protocol.c cuda_errors.inc)
target_include_directories(cudart PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(cudart SYSTEM PRIVATE ${LUNAWARP_TOOLKIT}/include)
# A trap may come while the heap and the program's own tables are closed, so it must not need them to find a thread's
# variables, or to bind a function.
target_compile_options(cudart PRIVATE -ffunction-sections -ftls-model=initial-exec)
target_link_options(cudart PRIVATE -Wl,--gc-sections,-z,defs,-z,now,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(cudart PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
set_property(SOURCE start.c PROPERTY COMPILE_DEFINITIONS IS_IN_ROCK=$<BOOL:${LUNAWARP_ROCK}>)
# Without a name of its own, it is remembered by the path that it was linked by, and so needs no rpath.
set_target_properties(cudart PROPERTIES OUTPUT_NAME lunawarp-cudart LIBRARY_OUTPUT_DIRECTORY ${LUNAWARP_RESOURCES}
                      NO_SONAME ON)
