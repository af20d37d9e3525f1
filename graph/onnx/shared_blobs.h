/* The Hugging Face cache keeps large files in one store for all its repositories:
 *
 *   CACHE/REPOSITORY/snapshots/REVISION/NAME -> CACHE/REPOSITORY/blobs/ETAG -> CACHE/blobs/XX/HASH
 *
 * Neighbours in that store have nothing to do with each other. Only the link in between says whose a file is.
 */
#pragma once

#include "spec/base/arena.h"

/* Where a file belongs. That is resolved, its real path, unless it is in such a store. Then it is the repository's link
 * through which path reaches it, or NULL if path goes through none. */
const char *owning_path(arena *memory, const char *path, const char *resolved);
