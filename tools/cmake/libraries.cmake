# Links the layers into libraries.

get_property(layers GLOBAL PROPERTY CLIKA_LAYERS)

# The code that packs and reads weights gives the build its identity.
set(packing_layers ${layers})
list(FILTER packing_layers INCLUDE REGEX "^clika_(spec|kernels|simd_.*)$")
list(TRANSFORM packing_layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE packing_objects)
set(identity ${PROJECT_BINARY_DIR}/build_identity.c)
add_custom_command(
    OUTPUT ${identity}
    COMMAND ${CMAKE_COMMAND} "-DOBJECTS=${packing_objects}" -DVERSION=${PROJECT_VERSION} -DOUTPUT=${identity}
            -P ${CMAKE_CURRENT_LIST_DIR}/build_identity.cmake
    DEPENDS ${packing_layers} ${packing_objects} ${CMAKE_CURRENT_LIST_DIR}/build_identity.cmake
    COMMENT "Hashing the kernels' objects"
    VERBATIM)
add_library(clika_identity OBJECT ${identity})
list(APPEND layers clika_identity)

list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
set(dependencies PkgConfig::PROTOBUF_C Threads::Threads ${CMAKE_DL_LIBS} m)
# The same for a host that links the installed archive, on a machine whose paths may differ.
set(dependency_names protobuf-c pthread ${CMAKE_DL_LIBS} m)

# Everything, internal symbols included, for the tools and the tests.
add_library(clika_internal STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(clika_internal PUBLIC clika_runtime ${dependencies})

add_library(clika SHARED ${objects})
set_target_properties(clika PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(clika PRIVATE ${dependencies})

# Visibility means nothing inside an archive. So this one holds a single object whose hidden symbols are made local,
# and they cannot clash with a host's own ONNX or protobuf code.
set(merged ${PROJECT_BINARY_DIR}/clika.o)
add_custom_command(
    OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -o ${merged} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
    DEPENDS ${layers} ${objects}
    COMMENT "Merging the objects of libclika.a"
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(clika_static STATIC ${merged})
set_target_properties(clika_static PROPERTIES OUTPUT_NAME clika LINKER_LANGUAGE C)
target_link_libraries(clika_static INTERFACE "$<BUILD_INTERFACE:${dependencies}>"
                                             "$<INSTALL_INTERFACE:${dependency_names}>")

foreach(library clika clika_static)
    add_library(clika::${library} ALIAS ${library})
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/spec/include>)
endforeach()
