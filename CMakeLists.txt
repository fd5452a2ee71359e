cmake_minimum_required(VERSION 3.22)
project(lunawarp VERSION 0.1.0 DESCRIPTION "A Lua-scriptable GPU sandbox" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(LUNAWARP_WERROR "Treat compiler warnings as errors" OFF)
set(LUNAWARP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# What depends on the processor is in folders of these names.
set(processors x86_64 aarch64)
set(LUNAWARP_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR})
if(NOT LUNAWARP_PROCESSOR IN_LIST processors)
    message(FATAL_ERROR "lunawarp runs on Linux on x86-64 and aarch64, as NVIDIA's compilers do, and this is "
                        "${CMAKE_SYSTEM_NAME} on ${LUNAWARP_PROCESSOR}. On a Mac, use a container.")
endif()
list(REMOVE_ITEM processors ${LUNAWARP_PROCESSOR})
list(JOIN processors | LUNAWARP_OTHER_PROCESSORS)

# Seeded buffers and simulated arithmetic are the same on every machine: `char` is signed, and no multiply-adds are
# fused behind our back.
add_compile_options(-Wall -Wextra -Wshadow -fsigned-char -ffp-contract=off $<$<BOOL:${LUNAWARP_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(LUNAWARP_SANITIZE)
    add_compile_options(-fsanitize=${LUNAWARP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    add_link_options(-fsanitize=${LUNAWARP_SANITIZE})
endif()

include(scripts/cmake/toolkit.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The program finds its Lua modules and kernels here. The links are relative, so the tree may be moved.
set(LUNAWARP_RESOURCES ${PROJECT_BINARY_DIR}/share/lunawarp)
file(MAKE_DIRECTORY ${LUNAWARP_RESOURCES})
file(REAL_PATH ${LUNAWARP_RESOURCES} real_resources)
file(REAL_PATH ${PROJECT_SOURCE_DIR} real_source)
foreach(folder lua kernels scripts/labs)
    get_filename_component(name ${folder} NAME)
    file(RELATIVE_PATH target ${real_resources} ${real_source}/${folder})
    file(CREATE_LINK ${target} ${LUNAWARP_RESOURCES}/${name} SYMBOLIC)
endforeach()

# Where the Lua module is installed, and the way from there to the program.
set(LUNAWARP_MODULE_FOLDER lib/lua/5.4)
set(LUNAWARP_PROGRAM_FROM_MODULE ../../../bin/lunawarp)
if(LUNAWARP_ROCK)
    include(scripts/packaging/rock.cmake)
endif()

enable_testing()
add_subdirectory(src)
add_subdirectory(kernels)
# The source that goes into a package for Gradescope has neither of these.
if(EXISTS ${PROJECT_SOURCE_DIR}/tests AND PROJECT_IS_TOP_LEVEL)
    add_subdirectory(tests)
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/scripts/packaging)
    include(scripts/packaging/install.cmake)
    include(scripts/packaging/deb.cmake)
endif()
