/* Small networks, spelled as exporters spell the real ones. */
#pragma once

/* ids, mask: i64[batch, tokens] -> f32[batch, tokens, 32]. It has 40 positions. */
extern const char *const small_encoder;

/* image: f32[batch, 3, height, width] -> f32[batch, 10] */
extern const char *const small_cnn;

/* input_ids: i64[batch, tokens], attention_mask: i64[batch, total], and past_key_values.0.key and .value:
 * f32[batch, 2, past, 8] -> logits: f32[batch, tokens, 50], present.0.key and .value. */
extern const char *const small_decoder;
