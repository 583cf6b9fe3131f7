/* Chances that are learnt from what has been coded. All is in integers, so every platform agrees.
 */
#ifndef TWODELTA_LEARNING_H
#define TWODELTA_LEARNING_H

#include "range_coder.h"

/* A yes or no that is expected about as often as it has come lately. */
typedef struct {
    uint16_t seen[2];
} td_flag;

static int td_code_flag(td_coder *coder, td_flag *flag, int bit) {
    uint32_t n_seen = flag->seen[0] + flag->seen[1];
    bit = td_code_bit(coder, (2u * flag->seen[1] + 1) * 32768 / (n_seen + 1), bit);
    flag->seen[bit]++;
    if (n_seen == 1023) {
        flag->seen[0] /= 2;
        flag->seen[1] /= 2;
    }
    return bit;
}

#define TD_NUMBER_BITS 25

/* A whole number from 1 to 2^25 - 1, by its length in bits and then its digits. */
typedef struct {
    td_flag is_longer[TD_NUMBER_BITS], second_digit[TD_NUMBER_BITS];
} td_number;

static uint32_t td_code_number(td_coder *coder, td_number *model, uint32_t value) {
    int length = 1;
    while (length < TD_NUMBER_BITS &&
           td_code_flag(coder, &model->is_longer[length - 1], value >> length != 0)) {
        length++;
    }
    if (length == 1) return 1;
    uint32_t n_rests = 1u << (length - 2);
    int digit = td_code_flag(coder, &model->second_digit[length - 1], (value & n_rests) != 0);
    return (2u + digit) * n_rests + td_code_uniform(coder, n_rests, value & (n_rests - 1));
}

/* A term of a logistic model. It takes smaller steps as its evidence grows. */
typedef struct {
    int32_t value;    /* log odds, in 65,536ths */
    int32_t evidence; /* in 4,096ths */
} td_weight;

#define TD_MAX_VALUE (1 << 20)
#define TD_MAX_EVIDENCE (1 << 20)

TD_INLINE int64_t td_clamp(int64_t x, int64_t limit) {
    if ((uint64_t)(x + limit) <= 2 * (uint64_t)limit) return x;
    return x < 0 ? -limit : limit;
}

/* The logistic function, from log odds in 256ths to a chance in 65,536ths. */
TD_INLINE int32_t td_chance_of(int64_t log_odds) {
    static const int32_t at_halves[33] = {
        22,    36,    60,    98,    162,   267,   439,   720,   1179,  1921,  3108,
        4971,  7812,  11955, 17625, 24743, 32768, 40793, 47911, 53581, 57724, 60565,
        62428, 63615, 64357, 64816, 65097, 65269, 65374, 65438, 65476, 65500, 65514};
    uint32_t place = (uint32_t)(td_clamp(log_odds, 2047) + 2048), part = place % 128;
    const int32_t *below = at_halves + place / 128;
    return (int32_t)((below[0] * (128 - part) + below[1] * part) / 128);
}

/* What one answer teaches every term that had a say in it. */
typedef struct {
    int32_t error, information;
} td_lesson;

TD_INLINE td_lesson td_lesson_of(int32_t chance, int answer) {
    td_lesson lesson = {65536 * answer - chance, (chance * (65536 - chance)) >> 20};
    return lesson;
}

/* `caution` is evidence that the term is taken to have had from the start. */
TD_INLINE void td_learn(td_weight *weight, int32_t input, td_lesson lesson, int32_t caution) {
    int32_t evidence = weight->evidence + ((lesson.information * input * input) >> 16);
    weight->evidence = evidence < TD_MAX_EVIDENCE ? evidence : TD_MAX_EVIDENCE;
    int32_t step = lesson.error * input * 16 / (weight->evidence + caution);
    weight->value = (int32_t)td_clamp(weight->value + step, TD_MAX_VALUE);
}

/* A term that has a say in every question soon has all the evidence that it needs. */
TD_INLINE void td_learn_slope(int64_t *slope, int32_t input, td_lesson lesson) {
    *slope = td_clamp(*slope + lesson.error * input / 8192, TD_MAX_VALUE);
}

#endif
