/* Looks names up in an open-addressed hash table, and suggests the nearest name by edit
 * distance. */
#include "tools/cli/base/names.h"

#include "runtime/base/arithmetic.h"

#include <ctype.h>
#include <string.h>

/* Longer names get no suggestion, which bounds the cost of one. */
enum {
    LONGEST_COMPARED = 64
};

static name_entry *slot_for(const name_table *table, const char *name)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (const char *at = name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3;

    for (size_t i = hash ^ (hash >> 32);; i++) {
        name_entry *slot = &table->slots[i & (table->capacity - 1)];
        if (!slot->name || strcmp(slot->name, name) == 0)
            return slot;
    }
}

void *names_find(const name_table *table, const char *name)
{
    return table->count ? slot_for(table, name)->value : NULL;
}

static bool grow(name_table *table, arena *memory)
{
    name_table grown = {.capacity = larger(16, 2 * table->capacity), .count = table->count};
    grown.slots = arena_array(memory, grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].name)
            *slot_for(&grown, table->slots[i].name) = table->slots[i];
    *table = grown;
    return true;
}

bool names_add(name_table *table, arena *memory, const char *name, void *value)
{
    if (2 * table->count >= table->capacity && !grow(table, memory))
        return false;
    *slot_for(table, name) = (name_entry){name, value};
    table->count++;
    return true;
}

/* Case is free, and two swapped neighbours are one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            size_t best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = smaller(best, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

/* A slip of the fingers is about one edit in four letters. A name of two letters has too few to
 * spare one, but it may have gained or lost one. A name may also be cut short. */
static bool is_near(const char *given, const char *known, size_t distance)
{
    size_t given_length = strlen(given), known_length = strlen(known);
    size_t longer = larger(given_length, known_length);
    return distance <= (longer + 1) / 4 || (distance == 1 && given_length + known_length == 3) ||
           (given_length >= 3 && strncmp(given, known, given_length) == 0);
}

void suggestion_offer(suggestion *guess, const char *known)
{
    if (!*known)
        return;
    if (guess->choice_count < sizeof guess->choices / sizeof *guess->choices)
        guess->choices[guess->choice_count] = known;
    guess->choice_count++;

    /* The dashes that all options begin with do not make two of them alike. */
    const char *given = guess->given + strspn(guess->given, "-"),
               *bare = known + strspn(known, "-");
    size_t given_length = strlen(given), bare_length = strlen(bare);
    if (larger(given_length, bare_length) > LONGEST_COMPARED)
        return;
    size_t distance = edit_distance(given, given_length, bare, bare_length);
    if (is_near(given, bare, distance) && (!guess->nearest || distance < guess->distance)) {
        guess->nearest = known;
        guess->distance = distance;
    }
}

bool suggest(const suggestion *guess)
{
    if (guess->nearest) {
        failure_append("; did you mean \"%s\"?", guess->nearest);
        return false;
    }
    size_t shown = smaller(guess->choice_count, sizeof guess->choices / sizeof *guess->choices);
    for (size_t i = 0; i < shown; i++)
        failure_append("%s\"%s\"", i ? ", " : "; the choices are ", guess->choices[i]);
    if (shown < guess->choice_count)
        failure_append(" and %zu more", guess->choice_count - shown);
    return false;
}

bool suggest_from_table(const name_table *table, const char *given)
{
    suggestion guess = {.given = given};
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].name)
            suggestion_offer(&guess, table->slots[i].name);
    return suggest(&guess);
}
