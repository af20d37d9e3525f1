/* SHA-1, as FIPS 180-4 defines it: the checksum of ONNX's external data. It is here because one more library would
 * break the link line of every host of the static archive. */
#pragma once

#include "spec/types/tensor.h"

enum { SHA1_DIGITS = 40 };

typedef struct sha1_digest {
    char digits[SHA1_DIGITS + 1]; /* hexadecimal, in lower case */
} sha1_digest;

sha1_digest sha1_of(clika_string bytes);
