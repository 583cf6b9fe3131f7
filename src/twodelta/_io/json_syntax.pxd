"""Passing over JSON, strictly. Each function gives the end, or NULL to decline.

The text must end in a newline or a zero byte, which stops every scan. Only what any parser takes is
taken, within one line. A `loose` scan needs the zero byte: it takes newlines too, and the NaN and
Infinity that Python writes.
"""

from libc.stdint cimport uint8_t

ctypedef const uint8_t* Text

cdef enum:
    MAX_DEPTH = 64
    MAX_DIGITS = 400  # Python refuses very long integers


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c"0" <= byte <= c"9"


cdef inline Text past_blanks(Text at, bint loose) noexcept nogil:
    while at[0] <= c" " and (at[0] in b" \t\r" or (loose and at[0] == c"\n")):
        at += 1
    return at


cdef inline Text past_space(Text at) noexcept nogil:
    return past_blanks(at, False)


cdef inline Text past_digits(Text start) noexcept nogil:
    cdef Text at = start
    while is_digit(at[0]):
        at += 1
    return at if 0 < at - start <= MAX_DIGITS else NULL


cdef inline Text past_natural(Text at) noexcept nogil:
    return at + 1 if at[0] == c"0" else past_digits(at)


cdef inline Text past_number(Text at) noexcept nogil:
    at = past_natural(at + (at[0] == c"-"))
    if at != NULL and at[0] == c".":
        at = past_digits(at + 1)
    if at != NULL and (at[0] == c"e" or at[0] == c"E"):
        at = past_digits(at + 1 + (at[1] == c"+" or at[1] == c"-"))
    return at


cdef inline Text past_escape(Text at) noexcept nogil:
    cdef int i
    if at[1] != c"u":
        return at + 2 if at[1] in b'"\\/bfnrt' else NULL
    for i in range(2, 6):
        if not is_digit(at[i]) and not c"a" <= at[i] | 0x20 <= c"f":
            return NULL
    return at + 6


cdef inline Text past_character(Text at) noexcept nogil:
    """One of several bytes, in the shortest UTF-8 and no surrogate."""
    cdef int i, size = 2 + (at[0] >= 0xE0) + (at[0] >= 0xF0)
    cdef uint8_t low = 0xA0 if at[0] == 0xE0 else 0x90 if at[0] == 0xF0 else 0x80
    cdef uint8_t high = 0x9F if at[0] == 0xED else 0x8F if at[0] == 0xF4 else 0xBF
    if not 0xC2 <= at[0] <= 0xF4 or not low <= at[1] <= high:
        return NULL
    for i in range(2, size):
        if at[i] & 0xC0 != 0x80:
            return NULL
    return at + size


cdef inline Text past_string(Text at) noexcept nogil:
    if at[0] != c'"':
        return NULL
    at += 1
    while at != NULL and at[0] >= 0x20:
        if at[0] == c'"':
            return at + 1
        if at[0] == c"\\":
            at = past_escape(at)
        else:
            at = at + 1 if at[0] < 0x80 else past_character(at)
    return NULL


cdef inline Text past_word(Text at, const char* word) noexcept nogil:
    while word[0] and at[0] == <uint8_t>word[0]:
        at += 1
        word += 1
    if word[0]:
        return NULL
    return at


cdef inline Text past_colon(Text at, bint loose) noexcept nogil:
    """From the end of a key to the start of its value."""
    if at == NULL:
        return NULL
    at = past_blanks(at, loose)
    return past_blanks(at + 1, loose) if at[0] == c":" else NULL


cdef inline Text past_separator(Text at, uint8_t closer) noexcept nogil:
    """Loosely, from the end of an item to the start of the next, or to the closer."""
    if at == NULL:
        return NULL
    at = past_blanks(at, True)
    if at[0] != c",":
        return at if at[0] == closer else NULL
    at = past_blanks(at + 1, True)
    if at[0] == closer:
        return NULL
    return at


cdef inline Text past_value(Text at, int depth, bint loose) noexcept nogil:
    cdef uint8_t opener = at[0]
    if is_digit(opener):
        return past_number(at)
    if opener == c'"':
        return past_string(at)
    if opener == c"t" or opener == c"f" or opener == c"n":
        return past_word(at, "true" if opener == c"t" else "false" if opener == c"f" else "null")
    if opener == c"[" or opener == c"{":
        return past_items(at, depth, loose)
    if loose and opener == c"N":
        return past_word(at, "NaN")
    if loose and at[opener == c"-"] == c"I":
        return past_word(at + (opener == c"-"), "Infinity")
    return past_number(at)


cdef inline Text past_items(Text at, int depth, bint loose) noexcept nogil:
    cdef uint8_t closer = c"]" if at[0] == c"[" else c"}"
    at = past_blanks(at + 1, loose)
    if at[0] == closer:
        return at + 1
    while depth < MAX_DEPTH:
        if closer == c"}":
            at = past_colon(past_string(at), loose)
        if at != NULL:
            at = past_value(at, depth + 1, loose)
        if at == NULL:
            break
        at = past_blanks(at, loose)
        if at[0] != c",":
            return at + 1 if at[0] == closer else NULL
        at = past_blanks(at + 1, loose)
    return NULL
