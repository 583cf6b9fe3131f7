"""Writing a block-assignment CSV: one plan, as an id and a district for each node."""

from typing import IO

from twodelta._formats.csv.cells import LITERAL_NAMES, SPREADSHEET_ERROR, cell_for
from twodelta._formats.ensemble import Ensemble
from twodelta._graph.ids import as_text
from twodelta._matching.labels import LabelNames
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError, OptionError

_ROWS_AT_ONCE = 1 << 16


def suits(plans: Ensemble, n_samples: int) -> bool:
    return n_samples == 1 and plans.header.ids is not None


def write(file: IO[bytes], plans: Ensemble, settings: WriterSettings) -> None:
    node_ids = plans.header.ids
    if node_ids is None:
        raise OptionError("A block assignment needs the nodes' ids.", remedy="Give `graph=`.")
    first, plans = plans.look_ahead(2)
    if sum(batch.n_samples for batch in first) != 1:
        raise OptionError("A block assignment holds one plan.", remedy="Choose it with `select=`.")
    [rows] = plans.rows()
    labels = rows[0].tolist()
    names = plans.finish().label_names or []
    used = {label: names[label] if label < len(names) else label for label in set(labels)}
    # The label of unassigned nodes has None for a name, and gets an empty cell.
    districts = {label: "" if name is None else cell_for(name) for label, name in used.items()}
    texts = [as_text(name) for name in used.values() if name is not None]
    is_literal = names and _would_be_misread(texts, plans.header.unassigned)
    heading = LITERAL_NAMES if is_literal else "district"
    file.write(f"id,{heading}\n".encode())
    for start in range(0, len(labels), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        pairs = zip(node_ids[part], labels[part], strict=True)
        file.write(
            "".join(f"{cell_for(id_)},{districts[label]}\n" for id_, label in pairs).encode()
        )


def _would_be_misread(names: list[str], unassigned: int | None) -> bool:
    """Whether any would be taken for a gap, for a number spelt otherwise, or for another."""
    if any(map(SPREADSHEET_ERROR.fullmatch, names)):
        return True
    reader = LabelNames("the plan", unassigned)
    try:
        labels = reader.labels_of(names, str).tolist()
    except FormatError:
        return True
    read_back = [str(label) if reader.names is None else reader.names[label] for label in labels]
    return unassigned in labels or read_back != names
