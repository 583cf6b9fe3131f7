"""How a notebook shows our objects: as a small table of HTML, in which all text stays text."""

import html
from collections.abc import Iterable, Sequence

_MOST_ROWS, _MOST_COLUMNS, _MOST_NOTES, _MOST_LETTERS = 60, 30, 20, 200
_NO_MATH = "tex2jax_ignore mathjax_ignore"  # as MathJax 2 and 3 call it


def html_table(
    rows: Sequence[Sequence[str]],
    *,
    title: str = "",
    header: Sequence[str] = (),
    notes: Sequence[str] = (),
    align: str = "left",
) -> str:
    """Each row starts with its name, and `align` is for its other cells."""
    n_columns = max(map(len, [header, *rows[:1]]))
    below = list(notes[:_MOST_NOTES])
    for what, n_all, most in [
        ("rows", len(rows), _MOST_ROWS),
        ("columns", n_columns, _MOST_COLUMNS),
        ("notes", len(notes), _MOST_NOTES),
    ]:
        if n_all > most:
            below.append(f"These are the first {most} of {n_all:,} {what}.")
    top = f"<p><strong>{_as_html(title)}</strong></p>" if title else ""
    head = f"<thead>{_row(header, 'th', align)}</thead>" if header else ""
    body = "".join(_row(row, "td", align) for row in rows[:_MOST_ROWS])
    bottom = "".join(f"<p><small>{_as_html(note)}</small></p>" for note in below)
    return f'<div class="{_NO_MATH}">{top}<table>{head}<tbody>{body}</tbody></table>{bottom}</div>'


def html_facts(title: str, facts: Iterable[tuple[str, str]]) -> str:
    """Each has a name, and is left out if it is empty."""
    return html_table([fact for fact in facts if fact[1]], title=title)


def _row(texts: Sequence[str], tag: str, align: str) -> str:
    name, *others = map(_as_html, texts[:_MOST_COLUMNS])
    cells = "".join(f'<{tag} style="text-align: {align}">{each}</{tag}>' for each in others)
    return f'<tr><th style="text-align: left">{name}</th>{cells}</tr>'


def _as_html(text: str) -> str:
    if len(text) > _MOST_LETTERS:
        text = text[:_MOST_LETTERS] + "..."
    # A formula cannot cross a tag, so this serves where a viewer drops the classes.
    return html.escape(one_line(text)).replace("$", "<span>$</span>")


def one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)
