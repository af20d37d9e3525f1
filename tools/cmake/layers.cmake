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

# Lets whatever links the interface library `target` include the given headers, and those that they include in turn.
function(clika_publish_only target)
    set(root ${PROJECT_BINARY_DIR}/layers/${target})
    file(REMOVE_RECURSE ${root})
    set(pending ${ARGN})
    while(pending)
        list(POP_FRONT pending header)
        set(source ${PROJECT_SOURCE_DIR}/${header})
        if(EXISTS ${source} AND NOT EXISTS ${root}/${header})
            get_filename_component(folder ${root}/${header} DIRECTORY)
            file(MAKE_DIRECTORY ${folder})
            file(CREATE_LINK ${source} ${root}/${header} SYMBOLIC)
            set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
            file(STRINGS ${source} includes REGEX "^#include \"")
            list(TRANSFORM includes REPLACE "^#include \"([^\"]*)\".*" "\\1")
            list(APPEND pending ${includes})
        endif()
    endwhile()
    target_include_directories(${target} INTERFACE ${root})
endfunction()

# For a layer that -O3 would only make larger: it has no loops over tensors, or spells out their vectors itself.
function(clika_spare_layer name)
    target_compile_options(clika_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
endfunction()
