/* Tells AddressSanitizer about memory that the library hands out itself. In other builds this does nothing. */
#pragma once

#include <stddef.h>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define WITH_ADDRESS_SANITIZER
#endif
#endif

#if defined(WITH_ADDRESS_SANITIZER) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { RED_ZONE_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(data, bytes) ((void)(data), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(data, bytes) ((void)(data), (void)(bytes))
enum { RED_ZONE_BYTES = 0 };
#endif

/* Any use of these bytes is then reported. */
static inline void mark_dead(void *data, size_t bytes)
{
    ASAN_POISON_MEMORY_REGION(data, bytes);
}

static inline void mark_live(void *data, size_t bytes)
{
    ASAN_UNPOISON_MEMORY_REGION(data, bytes);
}
