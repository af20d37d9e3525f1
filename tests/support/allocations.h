/* The linker sends the library's requests to the system here, where tests count them and make them fail. */
#pragma once

#include <stddef.h>

typedef struct system_use {
    size_t requests; /* for memory, mappings and threads */
    size_t bytes;
    size_t locks;
    int mappings, threads; /* made, less those given back */
} system_use;

/* Starts counting anew. The request of this number, from 1, fails; with 0 none does. */
void watch_system_use(size_t failing_request);
/* Stops failing requests. */
system_use system_use_since(void);
