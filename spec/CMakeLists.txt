clika_add_layer(spec . operators)
target_include_directories(clika_spec PUBLIC include)
target_link_libraries(clika_spec PUBLIC m)
