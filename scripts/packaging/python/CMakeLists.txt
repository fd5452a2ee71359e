# What scikit-build-core puts into the wheel: the tree that ../build-wheel has made ready, or else one that is built
# here, as for `pip install git+URL`. That one uses the system's libraries, so it is for this machine alone.
cmake_minimum_required(VERSION 3.22)
project(lunawarp_wheel LANGUAGES NONE)

install(FILES from-wheel.txt DESTINATION share/lunawarp)
if(LUNAWARP_READY_TREE)
    install(DIRECTORY ${LUNAWARP_READY_TREE}/ DESTINATION . USE_SOURCE_PERMISSIONS)
    return()
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "lunawarp needs Linux. docs/learn/systems.md has the ways to it from Windows and macOS.")
endif()
get_filename_component(checkout ../../.. ABSOLUTE)
if(NOT EXISTS ${checkout}/scripts/lib/install.sh)
    message(FATAL_ERROR "This folder builds only inside a checkout of lunawarp, and not from an sdist.")
endif()

# pip hides what a build prints, so sudo must not ask for a password.
execute_process(COMMAND bash -c [[unset CC; . "$0"; can_be_root() { ((EUID == 0)); }; satisfy "${build_needs[@]}"]]
                        ${checkout}/scripts/lib/install.sh
                RESULT_VARIABLE status)
if(NOT status EQUAL 0)
    message(FATAL_ERROR "Building lunawarp needs the packages above. Install them and run pip again, or install a "
                        "release wheel, which needs none.")
endif()

execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia.cu13; print(nvidia.cu13.__path__[0], end='')"
                OUTPUT_VARIABLE LUNAWARP_TOOLKIT ERROR_QUIET)
add_subdirectory(${checkout} lunawarp)
