"""Delimited text as people save it: any usual separator, empty rows, a title above the header."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Self

from twodelta._formats import lines
from twodelta._formats.content import Content
from twodelta._graph.ids import ID_NAME, as_text
from twodelta._io.compression import as_file
from twodelta._io.json_text import not_utf8
from twodelta._matching.labels import is_gap, is_numeral, is_plain_numeral
from twodelta.errors import FormatError

_SEPARATORS = "\t|;, "  # of those that fit equally well, the first
_PREAMBLE = re.compile(r"sep=|# ")  # what Excel and numpy.savetxt put above a table
_MAX_PREAMBLE_LINES = 1000
_SAMPLE_ROWS = 40
_SAMPLE_CHARACTERS = 1 << 20
_OPEN_CELL = re.compile(r'(^|[\t|;,]) *"[^"]*+(""[^"]*+)*+\Z')
_MOST_CONTINUED_CHARACTERS = 1 << 20  # after the first line of a row
# We write it above names of districts that would pass for numbers or for gaps.
LITERAL_NAMES = "label_name"
DISTRICT = re.compile(f"district|assignment|{LITERAL_NAMES}", re.IGNORECASE)
R_NAME = re.compile(r"V[0-9]{1,10}", re.IGNORECASE)  # of a column that had none
TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")  # as #REF! is

_FORMULA = re.compile(r"[-=+@]")  # a spreadsheet would run it, unless an apostrophe came first
_IN_FORMULA = re.compile(r'="(.*)"')
_NEEDS_QUOTES = re.compile(r'[,"\t|;]')


class Sheet:
    """`header` is None if the first row is data."""

    def __init__(self, name: str, rows: Iterable[tuple[int, str]]) -> None:
        self.name = name
        self._rest = itertools.dropwhile(_is_preamble, rows)
        self._sample: list[tuple[int, str]] = []
        size = 0
        for number, text in itertools.islice(self._rest, _SAMPLE_ROWS):
            self._sample.append((number, text))
            size += len(text)
            if size > _SAMPLE_CHARACTERS and len(self._sample) > 4:
                break
        unquoted = [re.sub(r'"[^"]*"', "0", text).strip("\n ") for _, text in self._sample]
        self.separator = _separator_of(unquoted)
        table = [_trimmed(self.cells(*row)) for row in self._sample]
        header_row = _header_row(table)
        self.header = None if header_row is None else table[header_row]
        start = 0 if header_row is None else header_row + 1
        self._table = table[start:]
        self.title_line = ""  # if that was taken for the header
        del self._sample[:start]
        self.width = max(map(len, self._table), default=0)

    @property
    def first(self) -> list[str]:
        """The cells of the first row of data."""
        return self._table[0] if self._table else []

    @property
    def n_columns(self) -> int:
        return max(self.width, len(self.header or ()))

    @classmethod
    def of(cls, content: Content) -> Self:
        return cls(content.name, _rows(content))

    @classmethod
    def of_head(cls, content: Content) -> Self | None:
        """A sheet of the first bytes, if they could be one."""
        if b"\0" in content.head:
            return None
        head = io.StringIO(content.head.decode(errors="replace"), newline=None)
        rows = ((number, text) for number, text in _numbered(head) if not _is_blank(text))
        sheet = cls(content.name, rows)
        return sheet if sheet.n_columns > 1 else None

    def take_title_for_header(self) -> None:
        """Take a lone word above bare numbers for a header whose other cells are blank."""
        if self.header:
            return
        title = None
        for start, cells in enumerate(self._table):
            if title and any(map(is_numeral, cells)):
                self.header, self.title_line = title, self._sample[start - 1][1].strip("\n")
                del self._sample[:start], self._table[:start]
                return
            if not (cells and is_word(cells[0]) and all(map(is_gap, cells[1:]))):
                return
            title = cells[:1]

    def take_first_row_for_header(self) -> None:
        self.header = self._table.pop(0)
        del self._sample[0]

    def heading(self, index: int) -> str:
        return self.header[index] if self.header and index < len(self.header) else ""

    def column(self, index: int) -> list[str]:
        """Its cells in the first rows of data."""
        return [cell for row in self._table for cell in row[index : index + 1] or [""]]

    def rows(self) -> Iterator[tuple[int, str]]:
        """The data: each row that is not blank, after the number of its first line."""
        return itertools.chain(self._sample, self._rest)

    def where(self, number: int) -> str:
        return f"Line {number:,} of {self.name}"

    def cells(self, number: int, text: str) -> list[str]:
        if '"' not in text:
            cells = text.split(None if self.separator == " " else self.separator)
        else:
            # A stray quote must not swallow the rows below it.
            has_line_break = "\n" in text.rstrip("\n")
            reader = csv.reader(
                [text], delimiter=self.separator, skipinitialspace=True, strict=has_line_break
            )
            try:
                cells = next(reader)
            except csv.Error as error:
                cause = "opens a quote that is not closed" if has_line_break else "is not CSV"
                raise FormatError(f"{self.where(number)} {cause}: {error}.") from None
        return list(map(str.strip, cells))

    def columns_in(self, texts: Sequence[str]) -> list[list[str]] | None:
        """The `cells` of many rows at once, by column. None unless all are bare and as wide."""
        text = "".join(texts).removesuffix("\n")
        counts = set(map(str.count, texts, itertools.repeat(self.separator)))
        if '"' in text or self.separator == " " or len(counts) > 1:
            return None
        cells = list(map(str.strip, text.replace("\n", self.separator).split(self.separator)))
        width = counts.pop() + 1
        return [cells[index::width] for index in range(width)]


def _is_preamble(row: tuple[int, str]) -> bool:
    number, text = row
    return number < _MAX_PREAMBLE_LINES and bool(_PREAMBLE.match(text))


def _separator_of(rows: list[str]) -> str:
    """Names have spaces in them, so a space separates only where nothing else does."""
    others = _SEPARATORS.replace(" ", "")
    best = max(others, key=lambda separator: _fit(rows, separator))
    # Any title comes first, and the very last row may have been cut.
    is_usual = 2 * sum(best in row for row in rows) > len(rows) or all(
        best in row for row in rows[-2:]
    )
    return best if is_usual or _fit(rows, best) >= _fit(rows, " ") else " "


def _fit(rows: list[str], separator: str) -> int:
    """How many rows have equally many cells, plus how many end in a number."""
    split = [row for row in rows if separator in row]
    lasts = (row.rstrip(separator).rpartition(separator)[2].strip() for row in split)
    widths = Counter(row.count(separator) for row in split)
    return max(widths.values(), default=0) + sum(map(str.isdigit, lasts))


def _is_blank(text: str) -> bool:
    return not text.lstrip(_SEPARATORS + '"\n\ufeff')


def _numbered(file: IO[str]) -> Iterator[tuple[int, str]]:
    """Each row after the number of its first line. A cell in quotes may have line breaks."""
    number = 1
    while text := file.readline(lines.MAX_LINE_BYTES + 1):
        # Quotes are mostly at the start of a long row, and finding is quicker than counting.
        if text.count('"', 0, text.rfind('"') + 1) % 2 and _OPEN_CELL.search(text):
            later = _rest_of_row(file)
            yield number, text + "".join(later)
            number += len(later)
        else:
            yield number, text
        number += 1


def _rest_of_row(file: IO[str]) -> list[str]:
    """The lines up to the one that closes an open quote."""
    later: list[str] = []
    n_left = _MOST_CONTINUED_CHARACTERS
    while n_left > 0 and (text := file.readline(lines.MAX_LINE_BYTES + 1)):
        later.append(text)
        n_left -= len(text)
        if text.count('"') % 2:
            break
    return later


def _rows(content: Content) -> Iterator[tuple[int, str]]:
    blank = 0
    file = io.TextIOWrapper(as_file(content.chunks()), "utf-8-sig")
    try:
        for number, text in _numbered(file):
            # Each blank row counts for more than its size, or millions of them would be slow.
            blank = blank + len(text) + 64 if _is_blank(text) else 0
            if (blank or len(text)) > lines.MAX_LINE_BYTES:
                raise lines.too_long(content.name)
            if not blank:
                yield number, text
    except UnicodeError:
        raise not_utf8(content.name) from None


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_word(cell: str) -> bool:
    return not is_numeral(cell) and not is_gap(cell)


def counts(cells: list[str], *, in_any_order: bool = False) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..."""
    if not all(map(is_plain_numeral, cells)):
        return False
    numbers = [float(cell) for cell in cells]
    if in_any_order:
        numbers.sort()
    return numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def _names_columns(cells: list[str]) -> bool:
    """Whether a row is a header, by its own words."""
    if len(cells) < 2:
        return False
    if any(map(ID_NAME.fullmatch, cells[:64])) or any(map(DISTRICT.fullmatch, cells[1:64])):
        return True
    if all(map(R_NAME.fullmatch, cells[-2:])):
        return True
    if len(cells) > 2 and cells[0] in ("name", "sample", "step"):
        return True
    # R and pandas leave the heading of the row names blank.
    return not cells[0] and (len(cells) > 2 or cells[1] == "0" or is_word(cells[1]))


def _heads_numbers(cells: list[str], later: list[list[str]]) -> bool:
    """Whether a row has words above a column that has none."""
    below = [row for row in later if len(row) > 1]
    if not below or len(cells) < 2 or not is_word(cells[0]):
        return False
    if not any(map(is_word, cells[1:])):  # such as a reference plan's name, and then 1, 2, 3
        names = [cell for cell in cells[1:] if not is_gap(cell)]
        are_names = len(cells) > 2 and len(set(names)) == len(names)
        return are_names and all(is_numeral(row[0]) for row in below)
    if len(cells) > 2 and all(map(is_word, cells)) and any(map(is_numeral, below[0])):
        return True
    ends_in_a_district = any(row[-1] == cells[-1] for row in below)
    first_has_words = any(is_word(row[0]) for row in below)
    last_has_words = any(is_word(row[-1]) for row in below)
    return not ends_in_a_district and not (first_has_words and last_has_words)


def _header_row(table: list[list[str]]) -> int | None:
    """Its index. What lies above it is a title, so the search ends at a row that may be data."""
    candidates = []
    for index, row in enumerate(table):
        candidates.append(index)
        if len(row) > 1 and (is_numeral(row[0]) or not is_word(row[-1])):
            break
    for index in candidates:
        if _names_columns(table[index]):
            return index
    for index in candidates:
        if _heads_numbers(table[index], table[index + 1 :]):
            return index
    return None


def _could_be_misread(text: str) -> bool:
    """As a formula, a row of totals or a second header, were it not for its apostrophes."""
    bare = text.lstrip("'")
    return bool(_FORMULA.match(bare) or TOTAL.fullmatch(bare) or ID_NAME.fullmatch(bare))


def _is_protected(cell: str) -> bool:
    return cell.startswith("'") and (cell.lstrip("'").isdigit() or _could_be_misread(cell))


def unprotected(cell: str) -> str:
    """As it was before someone kept a spreadsheet from changing it: '007 or ="007"."""
    if not cell.startswith(("'", "=")):
        return cell
    if _is_protected(cell):
        return cell[1:]
    found = _IN_FORMULA.fullmatch(cell)
    return found[1] if found else cell


def all_unprotected(cells: list[str]) -> list[str]:
    text = "".join(cells)
    return list(map(unprotected, cells)) if "'" in text or "=" in text else cells


def cell_for(value: object) -> str:
    text = as_text(value)
    if text.isdigit() and len(text) < 100:  # as most ids are
        return text
    if "\n" in text or "\r" in text:
        raise FormatError(f"{text!r:.60} has a line break, which a CSV of plans cannot hold.")
    if len(text) >= csv.field_size_limit():
        raise FormatError(f"{text!r:.60} is over the limit of a CSV's cell, 131,071 characters.")
    if _is_protected(text) or (_could_be_misread(text) and not is_numeral(text)):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
