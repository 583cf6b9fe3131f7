"""R's saved objects, .rds and .rda, as the rdata package parses them."""

import dataclasses
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._io.compression import gathered
from twodelta._runtime.extras import needing
from twodelta.errors import FormatError, TooLargeError

MAGIC_BYTES = 16
MAX_BYTES = 1 << 33  # once decompressed

_WORKSPACE = re.compile(rb"RD[XAB][23]\r?\n")
_OBJECT = re.compile(rb"X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n")
_MOST_COUNTED_VALUES = 1 << 24  # in all the sequences such as 1:n, which R stores in a few bytes
_BARE_VECTORS = 13, 14  # the flags of integers and of reals that have no attributes
_MARKED_ENCODINGS = {4: "cp1252", 8: "utf-8"}  # by a string's flag. R reads its latin1 so
_OF_THE_C_LOCALE = None, "ANSI_X3.4-1968", "US-ASCII", "ASCII"  # which leaves UTF-8 as it came
_MOST_LISTED = 1000  # items of a list that is searched
_MOST_NESTED = 3


def recognises(head: bytes) -> bool:
    """`head` has been decompressed."""
    return bool(_WORKSPACE.match(head) or _OBJECT.match(head))


class _RFile(NamedTuple):
    name: str
    encoding: str  # of the strings that have no mark

    def text_in(self, string: Any, errors: str = "strict") -> str | None:
        value = getattr(string, "value", None)
        if not isinstance(value, bytes):
            return None
        mark = string.info.gp & sum(_MARKED_ENCODINGS)
        encoding = "ascii" if value.isascii() else _MARKED_ENCODINGS.get(mark, self.encoding)
        try:
            return value.decode(encoding, errors)
        except (UnicodeError, LookupError):
            raise FormatError(
                f"The text {value!r:.60} in {self.name} is not in {encoding:.40}.",
                remedy='Convert its column in R, as with iconv(x, "latin1", "UTF-8").',
            ) from None


class RValue:
    """One of rdata's parsed objects. Its own conversion would copy a matrix several times."""

    def __init__(self, parsed: Any, file: _RFile) -> None:
        self._parsed, self._file = parsed.referenced_object or parsed, file
        self.type: str = self._parsed.info.type.name

    def __len__(self) -> int:
        is_vector = self.type in ("LGL", "INT", "REAL", "STR", "VEC")
        return len(self._parsed.value) if is_vector else 0

    def pairs(self) -> Iterator[tuple[str, "RValue"]]:
        """Of a pairlist, which is how attributes and a workspace's objects are held."""
        rest = self._parsed
        while rest.info.type.name == "LIST":
            tag, (value, rest) = rest.tag, rest.value
            symbol = getattr(tag, "referenced_object", None) or tag
            name = self._file.text_in(getattr(symbol, "value", None))
            yield name or "", RValue(value, self._file)

    def attribute(self, name: str) -> "RValue | None":
        return self.attributes().get(name)

    def attributes(self) -> dict[str, "RValue"]:
        if self._parsed.attributes is None:
            return {}
        return dict(RValue(self._parsed.attributes, self._file).pairs())

    def texts_in(self, attribute: str) -> list[str | None]:
        """Empty unless that attribute is text."""
        found = self.attribute(attribute)
        return found.values() if found is not None and found.type == "STR" else []

    def describe(self) -> str:
        kinds = {
            "LGL": "logical",
            "INT": "integer",
            "REAL": "numeric",
            "STR": "character",
            "VEC": "list",
        }
        return next(filter(None, self.texts_in("class")), None) or kinds.get(self.type, "object")

    def inherits(self, name: str) -> bool:
        return name in self.texts_in("class")

    @property
    def is_numeric(self) -> bool:
        return self.type in ("INT", "REAL") and not self.inherits("factor")

    @property
    def is_atomic(self) -> bool:
        return self.type in ("LGL", "INT", "REAL", "STR")

    @property
    def is_list(self) -> bool:
        """One that is no table."""
        return self.type == "VEC" and not self.inherits("data.frame")

    def numbers(self) -> NDArray[Any]:
        """Not copied. An integer NA is masked. A factor gives its codes."""
        numbers: NDArray[Any] = self._parsed.value
        return numbers

    def values(self, errors: str = "strict") -> list[Any]:
        """Of an atomic vector, with None for NA. A factor gives its levels."""
        if self.type == "STR":
            return [self._file.text_in(each, errors) for each in self._parsed.value]
        values = self.numbers().tolist()
        if self.inherits("factor"):
            levels = dict(enumerate(self.texts_in("levels"), 1))
            return [levels.get(code) for code in values]
        if self.inherits("integer64") and self.type == "REAL":  # as data.table reads a GEOID
            return list(np.asarray(self.numbers()).view(np.int64).tolist())
        return with_none_for_nan(values)

    def items(self) -> list["RValue"]:
        """Those of a list; none for anything else."""
        listed = self._parsed.value if self.type == "VEC" else ()
        return [RValue(each, self._file) for each in listed]

    def columns(self) -> dict[str, "RValue"]:
        """Those of a data frame, or the named items of any list."""
        return {name: column for name, column in self.named_items() if name}

    def vectors(self, length: int) -> dict[str, Callable[[], list[Any]]]:
        """Its atomic columns of that length. Each is decoded when it is called."""
        columns = self.columns().items()
        return {
            name: each.values for name, each in columns if each.is_atomic and len(each) == length
        }

    def named_items(self) -> Iterator[tuple[str | None, "RValue"]]:
        """A name in another encoding is spelt as R prints it, and spoils no other item."""
        found = self.attribute("names")
        names = found.values("backslashreplace") if found and found.type == "STR" else []
        return zip(itertools.chain(names, itertools.repeat(None)), self.items(), strict=False)

    def scalars(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these attributes that are short vectors, as JSON would have them."""
        found, attributes = {}, self.attributes()
        for name in names:
            value = attributes.get(name)
            if value is not None and value.is_atomic and 0 < len(value) <= 8:
                found[name] = value.values()[0] if len(value) == 1 else value.values()
        return found


class Found(NamedTuple):
    """An object of a file, or an item of a list in it."""

    name: str  # as R would reach it. The one object of an .rds has the name ""
    value: RValue
    holder: RValue | None = None  # that list

    @property
    def own_name(self) -> str:
        return self.name.rpartition("$")[2]

    def lies_beside(self, other: "Found") -> bool:
        """Whether it is in the other's list, in one around that, or in none."""
        return other.name.startswith(self.name.removesuffix(self.own_name))


def _with_items(found: Found, depth: int = 0) -> Iterator[Found]:
    yield found
    value = found.value
    if value.is_list and len(value) <= _MOST_LISTED and depth < _MOST_NESTED:
        for number, (name, item) in enumerate(value.named_items(), 1):
            path = f"{found.name}${name}" if name else f"{found.name}[[{number}]]"
            yield from _with_items(Found(path, item, value), depth + 1)


def read_objects(chunks: Iterable[bytes], file_name: str) -> list[Found]:
    """Each is followed by what it holds, if it is a list."""
    with needing("r", "Reading R's files"):
        from rdata import parser

    try:
        data = _gathered(chunks, file_name)
        is_workspace = bool(_WORKSPACE.match(data))
        extension = ".rda" if is_workspace else ".rds"
        constructors = _with_own_sequences(parser.DEFAULT_ALTREP_MAP)
        constructors[b"deferred_string"] = partial(_as_character, constructors[b"deferred_string"])
        parsed = parser.parse_data(data, extension=extension, altrep_constructor_dict=constructors)
        encoding = "utf-8" if parsed.extra.encoding in _OF_THE_C_LOCALE else parsed.extra.encoding
        top = RValue(parsed.object, _RFile(file_name, str(encoding)))
        if _claimed_length(data) > len(top):
            raise EOFError
    except FormatError:
        raise
    except MemoryError:
        raise TooLargeError(f"{file_name} does not fit in memory.") from None
    except (NotImplementedError, KeyError) as error:
        raise FormatError(
            f"{file_name} is damaged, or holds a kind of R object that cannot be read: "
            f"{error!s:.100}.",
            remedy="Save just the plans or the map, with saveRDS(x, path, version = 2).",
        ) from None
    except (
        AssertionError,
        AttributeError,
        EOFError,
        IndexError,
        OverflowError,
        RecursionError,
        TypeError,
        UnboundLocalError,
        ValueError,
    ):
        raise FormatError(
            f"{file_name} is cut short or damaged, or is several files put together: it is not "
            "one whole R object."
        ) from None
    objects = top.pairs() if is_workspace else [("", top)]
    found = (each for name, value in objects for each in _with_items(Found(name, value)))
    return list(itertools.islice(found, len(data)))  # more are references to the same few


def _gathered(chunks: Iterable[bytes], file_name: str) -> bytes:
    too_large = FormatError(f"{file_name} is over the limit of 8 GiB for an R file, decompressed.")
    data = gathered(chunks, MAX_BYTES, too_large)
    if not recognises(data):
        raise FormatError(f"{file_name} is not an R file: it starts with {data[:20]!r}.")
    return data


def _claimed_length(data: bytes) -> int:
    """That of a binary .rds of bare numbers, which rdata would take cut short. Otherwise 0."""

    def integer_at(offset: int) -> int:
        return int.from_bytes(data[offset : offset + 4])

    if not data.startswith(b"X"):
        return 0
    start = 14 if integer_at(2) == 2 else 18 + integer_at(14)  # version 3 names its encoding
    return integer_at(start + 4) if integer_at(start) in _BARE_VECTORS else 0


def _with_own_sequences(constructors: Any) -> dict[bytes, Any]:
    """rdata writes out a sequence such as 1:n whatever its length, and ends n:1 too soon."""
    n_values = 0.0

    def sequence(construct: Any, state: Any) -> Any:
        nonlocal n_values
        length, start, step = state.value
        n_values += abs(length)
        if not n_values <= _MOST_COUNTED_VALUES:
            raise NotImplementedError("sequences of over 2^24 numbers")
        info, first = construct(dataclasses.replace(state, value=[1, start, 1]))
        return info, first + int(step) * np.arange(int(length), dtype=first.dtype)

    return {
        name: partial(sequence, construct) if name.startswith(b"compact_") else construct
        for name, construct in constructors.items()
    }


def _as_character(construct: Any, state: Any) -> Any:
    """R keeps as.character(numbers) as the numbers. rdata spells integers and NA as reals."""
    numbers, scipen = state.value[:2]
    one = dataclasses.replace(numbers, value=[0.0])
    info, [string] = construct(dataclasses.replace(state, value=(one, scipen)))
    values = numbers.value.tolist()
    if numbers.info.type.name == "INT":
        texts = [None if each is None else str(each) for each in values]
    else:
        texts = [_spelt(each, int(scipen.value[0])) for each in with_none_for_nan(values)]
    return info, [dataclasses.replace(string, value=text and text.encode()) for text in texts]


def _spelt(number: float | None, scipen: int) -> str | None:
    """As R does: to 15 digits, and with an exponent if that is shorter by more than `scipen`."""
    if number is None:
        return None
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    rounded = float(f"{number:.15g}") + 0.0  # which has no sign if it is 0
    fixed = f"{number + 0.0:.0f}" if number.is_integer() else None
    fixed = fixed or np.format_float_positional(rounded, trim="-")
    scientific = np.format_float_scientific(rounded, trim="-")
    return scientific if len(fixed) - len(scientific) > scipen else fixed


def the_only(objects: list[Found], candidates: list[Found], file_name: str, what: str) -> Found:
    """`candidates` are the objects that are `what` is wanted."""
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise FormatError(
            f"{file_name} holds more than one {what}: "
            f"{[each.name for each in candidates[:8]]!r:.200}.",
            remedy="Save the one to read with saveRDS.",
        )
    held = [f"{each.value.describe()} {each.name}".strip() for each in objects[:8]]
    raise FormatError(
        f"{file_name} holds no {what}, but only: {', '.join(held) or 'nothing'!s:.300}."
    )


def with_none_for_nan(values: list[Any]) -> list[Any]:
    """R's missing real is a NaN."""
    return [None if isinstance(each, float) and math.isnan(each) else each for each in values]
