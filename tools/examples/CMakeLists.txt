# Each example is one file that uses only the public header: <name>/<name>.c becomes example-<name>.
foreach(name decoder digits)
    add_executable(example-${name} ${name}/${name}.c)
    target_link_libraries(example-${name} PRIVATE clika m)
endforeach()
