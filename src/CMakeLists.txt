# The same objects go into the program and into the Lua module. With hidden symbols, that costs the program nothing.
function(share_with_module target)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

# One static library per layer, made of every C file in its folder. A layer links only the layers below it.
# A file NAME_main.c is a small program of its own, and host/cudart is a library for users' programs.
function(add_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
    list(FILTER sources EXCLUDE REGEX "_main\\.c$|^cudart/|^(${LUNAWARP_OTHER_PROCESSORS})/")
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${name} PUBLIC ${ARGN})
    share_with_module(${name})
endfunction()

foreach(layer base process ptx device compile sim model core host bind cli)
    add_subdirectory(${layer})
endforeach()
