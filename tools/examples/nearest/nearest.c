/* Finds the sentences that are nearest in meaning.
 *
 *   example-nearest FOLDER SENTENCES [QUERY...]
 *   example-nearest FOLDER SENTENCES --tokens
 *
 * FOLDER holds vocab.txt, and model.onnx or onnx/model.onnx, as Xenova/all-MiniLM-L6-v2 does. SENTENCES is a file with
 * one on each line, or "-". Each query, or with none each sentence, is printed with the three nearest sentences and
 * their cosines. --tokens prints only the ids that the model would get. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "encoder.h"

enum { SHOWN = 3, PATH_SIZE = 4096 };

/* The sentences, and after them the queries. */
typedef struct corpus {
    const char **texts;
    tokens *tokenized;
    size_t count, sentence_count;
} corpus;

typedef struct neighbour {
    const char *text;
    double cosine;
} neighbour;

static void add_text(corpus *all, const vocabulary *pieces, const char *text)
{
    tokenize(pieces, text, &all->tokenized[all->count]);
    if (all->tokenized[all->count].cut)
        fprintf(stderr, "only the first %d tokens count of: %s\n", MAX_TOKENS, text);
    all->texts[all->count++] = text;
}

static corpus gather(const vocabulary *pieces, const lines *sentences, char **queries, size_t query_count)
{
    size_t most = sentences->count + query_count;
    corpus all = {.texts = allocate(most, sizeof(char *)), .tokenized = allocate(most, sizeof(tokens))};
    for (size_t i = 0; i < sentences->count; i++) {
        const char *line = sentences->at[i];
        if (line[strspn(line, " \t")])
            add_text(&all, pieces, line);
    }
    all.sentence_count = all.count;
    for (size_t i = 0; i < query_count; i++)
        add_text(&all, pieces, queries[i]);
    return all;
}

static void print_tokens(const corpus *all)
{
    for (const tokens *text = all->tokenized; text < all->tokenized + all->count; text++) {
        for (int i = 0; i < text->count; i++)
            printf("%" PRId64 "%c", text->ids[i], i + 1 < text->count ? ' ' : '\n');
    }
}

static double dot(const float *a, const float *b, size_t width)
{
    double sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void keep_if_near(neighbour best[SHOWN], neighbour candidate)
{
    for (int i = 0; i < SHOWN && candidate.text; i++) {
        if (best[i].text && candidate.cosine <= best[i].cosine)
            continue;
        neighbour displaced = best[i];
        best[i] = candidate;
        candidate = displaced;
    }
}

static void print_nearest(const corpus *all, const char *model_path)
{
    encoder model = open_encoder(model_path);
    float *vectors = embed(&model, all->tokenized, all->count);
    for (size_t query = all->count > all->sentence_count ? all->sentence_count : 0; query < all->count; query++) {
        neighbour best[SHOWN] = {0};
        for (size_t i = 0; i < all->sentence_count; i++) {
            double cosine = dot(vectors + query * model.width, vectors + i * model.width, model.width);
            if (i != query)
                keep_if_near(best, (neighbour){all->texts[i], cosine});
        }
        printf("%s\n", all->texts[query]);
        for (int i = 0; i < SHOWN && best[i].text; i++)
            printf("  %7.4f  %s\n", best[i].cosine, best[i].text);
    }
    free(vectors);
    close_encoder(&model);
}

static const char *path_in(char path[PATH_SIZE], const char *folder, const char *name)
{
    if (snprintf(path, PATH_SIZE, "%s/%s", folder, name) >= PATH_SIZE)
        fail("the folder's path is too long");
    return path;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s FOLDER SENTENCES [QUERY... | --tokens]\n", argv[0]);
        return 2;
    }
    bool only_tokens = argc == 4 && strcmp(argv[3], "--tokens") == 0;
    char path[PATH_SIZE];
    vocabulary pieces = read_vocabulary(path_in(path, argv[1], "vocab.txt"));
    lines sentences = read_lines(argv[2]);
    corpus all = gather(&pieces, &sentences, argv + 3, only_tokens ? 0 : (size_t)argc - 3);
    if (all.sentence_count == 0)
        fail("%s has no sentences", argv[2]);

    if (only_tokens)
        print_tokens(&all);
    else if (access(path_in(path, argv[1], "model.onnx"), F_OK) == 0)
        print_nearest(&all, path);
    else
        print_nearest(&all, path_in(path, argv[1], "onnx/model.onnx"));

    free(all.tokenized);
    free(all.texts);
    free_lines(&sentences);
    free_vocabulary(&pieces);
    return 0;
}
