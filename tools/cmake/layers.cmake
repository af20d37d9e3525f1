# Lets `target`, and whatever links it, include the current folder's headers as "folder/header.h".
# Each folder is reached through a link of its own, so an include against the layering does not compile.
function(clika_publish_headers target)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    set(root ${PROJECT_BINARY_DIR}/layers/${folder})
    file(MAKE_DIRECTORY ${root})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
    target_include_directories(${target} PUBLIC ${root})
endfunction()

# Makes the object library clika_<name> from the sources in the given folders.
function(clika_add_layer name)
    list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
    add_library(clika_${name} OBJECT ${sources})
    clika_publish_headers(clika_${name})
    set_property(GLOBAL APPEND PROPERTY CLIKA_LAYERS clika_${name})
endfunction()
