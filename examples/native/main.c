/* A small program to profile where there is no .NET: it ranks the words of a generated text, again
 * and again, with one step that is needlessly slow. Run it with a number of seconds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Inlining would leave the profile with nothing but main. */
#define STEP __attribute__((noinline))

enum {
    WORDS = 20000,
    VOCABULARY = 600,
};

typedef struct {
    uint32_t word;
    uint32_t count;
} entry;

static uint32_t text[WORDS];
static entry entries[VOCABULARY];
static size_t entry_count;

STEP static void generate_text(uint64_t seed)
{
    for (size_t i = 0; i < WORDS; i++) {
        for (int round = 0; round < 16; round++) {
            seed ^= seed << 13;
            seed ^= seed >> 7;
            seed ^= seed << 17;
        }
        text[i] = (uint32_t)(seed % VOCABULARY);
    }
}

/* The slow step: a linear search where an index would do. */
STEP static entry *find_entry(uint32_t word)
{
    for (size_t i = 0; i < entry_count; i++) {
        if (entries[i].word == word)
            return &entries[i];
    }
    entries[entry_count] = (entry){.word = word};
    return &entries[entry_count++];
}

STEP static void count_words(void)
{
    entry_count = 0;
    for (size_t i = 0; i < WORDS; i++)
        find_entry(text[i])->count++;
}

STEP static void rank_words(void)
{
    for (size_t i = 1; i < entry_count; i++) {
        entry moved = entries[i];
        size_t place = i;
        for (; place > 0 && entries[place - 1].count < moved.count; place--)
            entries[place] = entries[place - 1];
        entries[place] = moved;
    }
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 2;
    unsigned texts = 0;
    do {
        generate_text(++texts);
        count_words();
        rank_words();
    } while ((double)clock() / CLOCKS_PER_SEC < seconds);
    printf("Ranked %u texts; the last one's commonest word came %u times.\n", texts,
           entries[0].count);
    return 0;
}
