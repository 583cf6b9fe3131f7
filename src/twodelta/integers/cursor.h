/* Search and intersection: a cursor moves forward through a sorted column, and decodes only the
   blocks in which it stops. */
#ifndef TWODELTA_INTEGERS_CURSOR_H
#define TWODELTA_INTEGERS_CURSOR_H

#include "twodelta/integers/blocks.h"

/* Starts as zeros but for `column`, whose scratch holds the keys of the current block. */
typedef struct {
    tdi_column *column;
    size_t next_block;
    size_t at, n; /* within the current block; equal only before the first seek and at the end */
} tdi_cursor;

static size_t tdi_position(const tdi_cursor *cursor) {
    if (cursor->at == cursor->n) return cursor->column->count;
    return (cursor->next_block - 1) * TDI_BLOCK + cursor->at;
}

static tdi_status tdi_enter_block(tdi_cursor *cursor, size_t number) {
    tdi_column *column = cursor->column;
    const tdi_format *format = &column->format;
    const size_t n = tdi_block_count(column, number);
    const int is_signed = format->is_signed;
    uint64_t *keys = column->scratch, before = cursor->n ? keys[cursor->n - 1] : 0;
    TDI_TRY(tdi_decode_block(column, number, keys));
    if (!format->lane->ascends(keys, n, is_signed, 0)) return TDI_OUT_OF_ORDER;
    if (format->lane->bits == 64) {
        for (size_t i = 0; i < n; i++) keys[i] = tdi_key(keys[i], 64, is_signed);
    } else {
        for (size_t i = n; i--;) { /* widen in place */
            uint32_t value;
            memcpy(&value, (uint8_t *)keys + 4 * i, 4);
            keys[i] = tdi_key(value, 32, is_signed);
        }
    }
    cursor->next_block = number + 1;
    cursor->at = 0;
    cursor->n = n;
    return keys[0] < before ? TDI_OUT_OF_ORDER : TDI_OK;
}

/* The last block from `low` on that opens below `key`, or else `low`. The stride doubles until
   it overshoots, so a short hop checks few blocks. */
static tdi_status tdi_find_block(tdi_column *column, size_t low, uint64_t key, size_t *found) {
    const int bits = column->format.lane->bits;
    size_t high = column->blocks, stride = 1;
    while (high - low > 1) {
        size_t probe = low + tdi_lesser(stride, (high - low) / 2);
        tdi_reader src;
        uint64_t first;
        int method;
        TDI_TRY(tdi_open_block(column, probe, &src));
        TDI_TRY(tdi_take_opening(&src, bits, &method, &first));
        if (tdi_key(first, bits, column->format.is_signed) < key) {
            low = probe;
            stride *= 2;
        } else {
            high = probe;
        }
    }
    *found = low;
    return TDI_OK;
}

/* Move on to the first value that is not below `key`, or to the end. */
static tdi_status tdi_seek(tdi_cursor *cursor, uint64_t key) {
    const uint64_t *keys = cursor->column->scratch;
    while (cursor->at == cursor->n || keys[cursor->n - 1] < key) {
        size_t number;
        cursor->at = cursor->n;
        if (cursor->next_block == cursor->column->blocks) return TDI_OK;
        TDI_TRY(tdi_find_block(cursor->column, cursor->next_block, key, &number));
        TDI_TRY(tdi_enter_block(cursor, number));
    }
    for (size_t span = cursor->n - cursor->at; span > 1; span -= span / 2)
        cursor->at += keys[cursor->at + span / 2 - 1] < key ? span / 2 : 0;
    return TDI_OK;
}

/* The position at which each of n ascending keys would be inserted, before its equals. */
static tdi_status tdi_search(tdi_cursor *cursor, const uint64_t *keys, size_t n, int64_t *out) {
    for (size_t i = 0; i < n; i++) {
        TDI_TRY(tdi_seek(cursor, keys[i]));
        out[i] = (int64_t)tdi_position(cursor);
    }
    return TDI_OK;
}

/* Starts as zeros but for the cursors' columns. Values are compared as keys less each side's
   bias, which is 2^63 for a signed column that meets an unsigned one, and otherwise 0. */
typedef struct {
    tdi_cursor sides[2];
    uint64_t floor; /* common values below this have been given */
    int done;
    tdi_column *moving; /* the column read last, for messages */
} tdi_intersection;

/* Give the next common values, once each and in two's complement, until one side's block runs
   out. There may be none. `out` has room for a block. */
static tdi_status tdi_intersect(tdi_intersection *both, uint64_t *out, size_t *count) {
    tdi_cursor *a = &both->sides[0], *b = &both->sides[1];
    const uint64_t *left = a->column->scratch, *right = b->column->scratch;
    const uint64_t sign = tdi_key(0, 64, a->column->format.is_signed & b->column->format.is_signed);
    uint64_t bias[2], last = UINT64_MAX;
    size_t found = 0;
    *count = 0;
    for (int k = 0; k < 2; k++) {
        tdi_cursor *side = &both->sides[k];
        const uint64_t *keys = side->column->scratch;
        bias[k] = tdi_key(0, 64, side->column->format.is_signed) - sign;
        both->moving = side->column;
        both->done = both->floor > UINT64_MAX - bias[k];
        if (!both->done) TDI_TRY(tdi_seek(side, both->floor + bias[k]));
        both->done |= side->at == side->n;
        if (both->done) return TDI_OK;
        both->floor = keys[side->at] - bias[k];
        if (keys[side->n - 1] - bias[k] < last) last = keys[side->n - 1] - bias[k];
    }
    if (last < both->floor) return TDI_OK;
    for (size_t i = a->at, j = b->at, m = a->n, n = b->n; i < m && j < n;) {
        uint64_t x = left[i] - bias[0], y = right[j] - bias[1];
        out[found] = x ^ sign;
        found += x == y;
        i += x <= y;
        j += y <= x;
    }
    for (size_t k = 0; k < found; k++)
        if (k == 0 || out[k] != out[*count - 1]) out[(*count)++] = out[k];
    both->done = last == UINT64_MAX;
    both->floor = last + 1;
    return TDI_OK;
}

#endif
