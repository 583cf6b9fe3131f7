/* What follows a column's header: an index, then blocks that each decode alone. */
#ifndef TWODELTA_INTEGERS_BLOCKS_H
#define TWODELTA_INTEGERS_BLOCKS_H

#include "twodelta/_kernels/crc32c.h"
#include "twodelta/integers/lanes.h"

/* Values in a block, and bytes in an index entry: where the block starts, and its checksum. */
enum { TDI_BLOCK = 8192, TDI_ENTRY = 12 };

typedef struct {
    const tdi_lane *lane;
    td_crc_function crc;
    int is_signed, value_bits;
} tdi_format;

static tdi_format tdi_format_for(int level, size_t itemsize, int is_signed) {
    tdi_format format = {tdi_lane_for(level, itemsize), td_crc_for(level), is_signed,
                         8 * (int)itemsize};
    return format;
}

TD_INLINE size_t tdi_lane_size(const tdi_format *format) { return (size_t)format->lane->bits / 8; }

TD_INLINE uint64_t tdi_key_at(const tdi_format *format, const void *values, size_t i) {
    const int bits = format->lane->bits;
    uint64_t value = bits == 32 ? ((const uint32_t *)values)[i] : ((const uint64_t *)values)[i];
    return tdi_key(value, bits, format->is_signed);
}

/* The block's place is checksummed too, which covers the index and catches a moved block. */
static uint32_t tdi_checksum(const tdi_format *format, uint64_t number, uint64_t start,
                             const uint8_t *block, size_t size) {
    const uint64_t place[3] = {number, start, start + size};
    return format->crc(format->crc(0, (const uint8_t *)place, sizeof place), block, size);
}

/* Room enough for n values by any method, in blocks or in Parquet's groups. */
static size_t tdi_bound(size_t n) { return TDI_LONGEST_VARINT * n + n / TDI_BLOCK + 1024; }

typedef struct {
    tdi_format format;
    int method, sorted;
    uint8_t *index;
    uint64_t number, offset; /* of the next block */
    uint64_t last_key;
} tdi_encoder;

/* The first of the methods that give the fewest bytes. */
static int tdi_smallest_method(const tdi_format *format, const void *values, size_t n) {
    size_t least = SIZE_MAX;
    int best = TDI_PLAIN;
    for (int method = 0; method < TDI_AUTO; method++) {
        size_t size;
        uint64_t unused;
        if (method == TDI_GAPS && !format->lane->ascends(values, n, format->is_signed, 1)) continue;
        if (method == TDI_VARINT && least <= n) break; /* a varint takes a byte at least */
        size = format->lane->put_block(values, n, format->is_signed, method, NULL, &unused);
        if (size < least) {
            least = size;
            best = method;
        }
    }
    return best;
}

/* Write the next block, of n > 0 values, and its index entry. */
static tdi_status tdi_encode_block(tdi_encoder *encoder, const void *values, size_t n,
                                   uint8_t *out) {
    const tdi_format *format = &encoder->format;
    const int strictly = encoder->method == TDI_GAPS;
    uint8_t *entry = encoder->index + TDI_ENTRY * encoder->number;
    int method = encoder->method == TDI_AUTO ? tdi_smallest_method(format, values, n)
                                             : encoder->method;
    uint64_t delta_bits;
    size_t size = format->lane->put_block(values, n, format->is_signed, method, out, &delta_bits);
    uint32_t checksum = tdi_checksum(format, encoder->number, encoder->offset, out, size);
    if (encoder->sorted) {
        uint64_t first = tdi_key_at(format, values, 0), last = encoder->last_key;
        const int follows = encoder->number == 0 || (strictly ? first > last : first >= last);
        const int has_small_deltas = delta_bits < INT32_MAX / TDI_BLOCK;
        encoder->last_key = tdi_key_at(format, values, n - 1);
        /* Those can pass the type's end only once in a block, which then ends below its start. */
        if (has_small_deltas)
            encoder->sorted = follows && encoder->last_key >= first;
        else
            encoder->sorted = follows && format->lane->ascends(values, n, format->is_signed, strictly);
    }
    memcpy(entry, &encoder->offset, 8);
    memcpy(entry + 8, &checksum, 4);
    encoder->number++;
    encoder->offset += size;
    return strictly && !encoder->sorted ? TDI_OUT_OF_ORDER : TDI_OK;
}

/* Write n values, whole blocks unless they are the last, to `out`, which has tdi_bound(n) bytes. */
static tdi_status tdi_encode(tdi_encoder *encoder, const void *values, size_t n, uint8_t *out) {
    const uint64_t start = encoder->offset;
    for (size_t i = 0; i < n; i += TDI_BLOCK) {
        const uint8_t *block = (const uint8_t *)values + i * tdi_lane_size(&encoder->format);
        TDI_TRY(tdi_encode_block(encoder, block, tdi_lesser(n - i, TDI_BLOCK),
                                 out + (encoder->offset - start)));
    }
    return TDI_OK;
}

typedef struct {
    tdi_format format;
    const uint8_t *data, *index; /* the whole index is known to lie inside the data */
    size_t size, count, blocks;
    size_t number, offset; /* of the block opened last, for messages */
    uint64_t *scratch;     /* room for a block */
} tdi_column;

TD_INLINE size_t tdi_block_count(const tdi_column *column, size_t number) {
    return tdi_lesser(column->count - number * TDI_BLOCK, TDI_BLOCK);
}

/* Find a block's bytes and check them. */
static tdi_status tdi_open_block(tdi_column *column, size_t number, tdi_reader *src) {
    const uint8_t *entry = column->index + TDI_ENTRY * number;
    const uint64_t first = (uint64_t)(column->index - column->data) + TDI_ENTRY * column->blocks;
    const uint64_t start = tdi_load64(entry);
    const uint64_t end = number + 1 < column->blocks ? tdi_load64(entry + TDI_ENTRY) : column->size;
    uint32_t checksum;
    column->number = number;
    column->offset = (size_t)(entry - column->data);
    if ((number ? start < first : start != first) || start > end || end > column->size ||
        end - start > tdi_bound(TDI_BLOCK))
        return TDI_BAD_OFFSET;
    column->offset = (size_t)start;
    src->at = column->data + start;
    src->end = column->data + end;
    checksum = tdi_checksum(&column->format, number, start, src->at, tdi_left(src));
    return memcmp(&checksum, entry + 8, 4) ? TDI_BAD_CHECKSUM : TDI_OK;
}

static tdi_status tdi_decode_block(tdi_column *column, size_t number, void *out) {
    const tdi_format *format = &column->format;
    const size_t n = tdi_block_count(column, number);
    tdi_reader src;
    TDI_TRY(tdi_open_block(column, number, &src));
    TDI_TRY(format->lane->take_block(&src, n, out));
    if (format->value_bits < format->lane->bits) {
        uint64_t keys[2];
        format->lane->extremes(out, n, format->is_signed, keys);
        for (int k = 0; k < 2; k++)
            if (tdi_key(keys[k], format->value_bits, format->is_signed) != keys[k])
                return TDI_BIG_NUMBER;
    }
    return tdi_left(&src) ? TDI_LEFT_OVER : TDI_OK;
}

/* Decode the block that holds value `start` into the scratch; point at its part of the range. */
static tdi_status tdi_decode_part(tdi_column *column, size_t start, size_t stop, const void **part,
                                  size_t *n) {
    *part = (uint8_t *)column->scratch + start % TDI_BLOCK * tdi_lane_size(&column->format);
    *n = tdi_lesser(stop - start, TDI_BLOCK - start % TDI_BLOCK);
    return tdi_decode_block(column, start / TDI_BLOCK, column->scratch);
}

static tdi_status tdi_decode(tdi_column *column, size_t start, size_t stop, uint8_t *out) {
    const size_t lane_size = tdi_lane_size(&column->format);
    for (size_t n; start < stop; start += n, out += n * lane_size) {
        n = tdi_block_count(column, start / TDI_BLOCK);
        if (start % TDI_BLOCK == 0 && n <= stop - start) {
            TDI_TRY(tdi_decode_block(column, start / TDI_BLOCK, out));
        } else {
            const void *part;
            TDI_TRY(tdi_decode_part(column, start, stop, &part, &n));
            memcpy(out, part, n * lane_size);
        }
    }
    return TDI_OK;
}

/* The sums of the keys' low and high halves, over fewer than 2^31 values. */
static tdi_status tdi_sum(tdi_column *column, size_t start, size_t stop, uint64_t halves[2]) {
    halves[0] = halves[1] = 0;
    for (size_t n; start < stop; start += n) {
        const void *part;
        TDI_TRY(tdi_decode_part(column, start, stop, &part, &n));
        column->format.lane->add_keys(part, n, column->format.is_signed, halves);
    }
    return TDI_OK;
}

/* The least and the greatest key. */
static tdi_status tdi_extremes(tdi_column *column, size_t start, size_t stop, uint64_t keys[2]) {
    keys[0] = UINT64_MAX;
    keys[1] = 0;
    for (size_t n; start < stop; start += n) {
        const void *part;
        uint64_t own[2];
        TDI_TRY(tdi_decode_part(column, start, stop, &part, &n));
        column->format.lane->extremes(part, n, column->format.is_signed, own);
        if (own[0] < keys[0]) keys[0] = own[0];
        if (own[1] > keys[1]) keys[1] = own[1];
    }
    return TDI_OK;
}

#endif
