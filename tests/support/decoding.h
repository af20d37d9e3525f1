/* Decoders with linked caches, for tests that hold several conversations. */
#pragma once

#include "tests/support/sessions.h"

/* A merged encoder-decoder. input_ids: i64[batch, tokens], encoded: f32[batch, frames, 16], use_cache_branch: bool[1],
 * and the four caches of past_key_values.0 -> logits: f32[batch, tokens, 50], and those of present.0. */
const char *merged_decoder(void);

/* For up to 24 tokens, 8 at a time. */
clika_specs *linked_decoder_specs(const char *source, const char *bindings);

/* For small_decoder: count tokens that follow from the seed, after past others, in each of so many rows. */
void bind_tokens(clika_session *session, int batch, int past, int count, int seed);

/* A copy of a linked input's value. */
clika_tensor keep_state(const clika_session *session, const char *input);
void assert_same_bits(const clika_tensor *got, const clika_tensor *expected);
