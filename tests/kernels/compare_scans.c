/* Runs every set of scans in this build against portable C, and prints the names of those run. */
#include <stdio.h>

#include "twodelta/_kernels/scan.h"

enum { MOST = 700, ROOM = MOST + TD_PADDING, WORDS = ROOM / 64 + 2 };

/* All that one set makes of one pair of plans. */
typedef struct {
    uint16_t relabelled[MOST], undone[MOST], lengths[MOST + TD_RUN_SLACK];
    uint16_t expanded[MOST], narrowed[MOST], shifted[MOST];
    uint64_t dealt[2][1 + WORDS], gathered[2][1 + WORDS], differing[WORDS];
    td_moved compared[WORDS], moved[WORDS];
    uint64_t kind, size, n_lengths, held, n_differing, seen, seen_above;
} Outcome;

static uint64_t state = 1;

static uint32_t below(uint32_t n) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33) % n;
}

static void gather_pair(const td_scans *set, const uint16_t *plan, size_t n, td_pair *pair,
                        uint64_t room[2][1 + WORDS]) {
    set->gather(plan, n, pair->a, NULL, pair->of_a = (td_set){room[0] + 1, room[0]});
    set->gather(plan, n, pair->b, NULL, pair->of_b = (td_set){room[1] + 1, room[1]});
}

/* Write the delta from `next`, and play it on `old`. */
static void run_delta(const td_scans *set, const uint16_t *old, const uint16_t *next, size_t n,
                      td_pair *pair, Outcome *out) {
    uint16_t plan[ROOM], a = pair->a, b = pair->b;
    memcpy(out->compared, pair->moved, pair->n_moved * sizeof(td_moved));
    gather_pair(set, next, n, pair, out->gathered);
    set->project(pair);
    out->size = pair->size;
    out->n_lengths = set->lengths(out->lengths, pair);
    memset(out->lengths + out->n_lengths, 0, sizeof out->lengths - 2 * out->n_lengths);
    if (!(pair->bits[0] & 1)) pair->a = b, pair->b = a;
    gather_pair(set, old, n, pair, out->dealt);
    pair->moved = out->moved;
    memcpy(plan, old, sizeof plan);
    out->held = set->deal(plan, pair, out->lengths, out->n_lengths);
    memcpy(out->relabelled, plan, n * 2);
    set->swap(plan, pair);
    memcpy(out->undone, plan, n * 2);
}

static void run(const td_scans *set, const uint16_t *old, const uint16_t *next, size_t n, Outcome *out) {
    uint16_t plan[ROOM], runs[2 * MOST];
    uint64_t wide[MOST], bits[WORDS] = {0};
    td_moved moved[WORDS];
    td_pair pair = {.n_occupied = 1, .bits = bits, .moved = moved};
    size_t n_runs = 0;
    memset(out, 0, sizeof *out);
    out->kind = set->compare(old, next, n, &pair);
    if (out->kind == TD_DELTA) run_delta(set, old, next, n, &pair, out);
    out->n_differing = set->differ(old, next, n, out->differing);
    for (size_t i = 0; i < n; i++) {
        if (i == 0 || next[i] != next[i - 1]) runs[2 * n_runs] = next[i], runs[2 * n_runs++ + 1] = 0;
        runs[2 * n_runs - 1]++;
        wide[i] = next[i];
    }
    set->expand(plan, runs, n_runs);
    memcpy(out->expanded, plan, n * 2);
    out->seen = set->narrow(out->narrowed, wide, n, 8);
    for (size_t i = 0; i < n; i++) wide[i] += UINT64_MAX / 3;
    out->seen_above = set->narrow_from(out->shifted, wide, n, UINT64_MAX / 3, 5);
}

int main(void) {
    static const uint16_t labels[] = {0, 1, 255, 256, 32767, 32768, 65535};
    static Outcome expected, found;
    int kinds[3] = {0, 0, 0};
    for (int trial = 0; trial < 6000; trial++) {
        uint16_t old[ROOM], next[ROOM], a = labels[below(7)], b = labels[below(7)];
        size_t n = 1 + trial % MOST, stickiness = 1 + below(40), from = below((uint32_t)n);
        for (size_t i = 0; i < ROOM; i++) {
            old[i] = next[i] = i && below((uint32_t)stickiness) ? old[i - 1] : labels[below(7)];
            if (i >= from && (old[i] == a || old[i] == b)) next[i] = below(3) ? a : b;
        }
        if (below(4) == 0) next[below((uint32_t)n)] = labels[below(7)];
        run(&td_none_scans, old, next, n, &expected);
        kinds[expected.kind]++;
        if (expected.kind == TD_DELTA && memcmp(expected.relabelled, next, n * 2) != 0) return 2;
        if (expected.kind == TD_DELTA && memcmp(expected.undone, old, n * 2) != 0) return 2;
        for (int i = 1; td_all_scans[i]; i++) {
            if (!td_level_available(td_all_scans[i]->level)) continue;
            run(td_all_scans[i], old, next, n, &found);
            if (memcmp(&expected, &found, sizeof found) != 0) {
                printf("%s differs in trial %d\n", td_all_scans[i]->name, trial);
                return 1;
            }
        }
    }
    for (int i = 0; td_all_scans[i]; i++)
        if (td_level_available(td_all_scans[i]->level)) puts(td_all_scans[i]->name);
    return kinds[TD_REPEAT] && kinds[TD_DELTA] && kinds[TD_SNAPSHOT] ? 0 : 3;
}
