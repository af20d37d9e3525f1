# A script: writes to OUTPUT a C file that defines build_identity, a hash of the files that OBJECTS lists.
# Entries of cache_dir carry it in their keys, so that no build reads what other code has packed.
set(hashes "")
foreach(object IN LISTS OBJECTS)
    file(SHA256 ${object} hash)
    string(APPEND hashes ${hash})
endforeach()
string(SHA256 identity "${hashes}")
file(WRITE ${OUTPUT} "extern const char build_identity[];\nconst char build_identity[] = \"${VERSION} ${identity}\";\n")
