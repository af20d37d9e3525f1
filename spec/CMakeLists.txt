clika_add_layer(spec . base text types extents admission lowering operators)
target_include_directories(clika_spec PUBLIC include)
target_link_libraries(clika_spec PUBLIC m)
clika_spare_layer(spec)
