"""A score from its definition, as a table's record has it. The text is parsed and never run."""

import ast
import re
from typing import Any

from twodelta.scores import _elections, _population, _regions, _shapes, _stored
from twodelta.scores._engine.formulas import Score

BUILT_IN: dict[str, Any] = dict(
    sorted(
        (name, kind)
        for module in (_elections, _population, _regions, _shapes, _stored)
        for name, kind in vars(module).items()
        if not name.startswith("_") and isinstance(kind, type) and Score in kind.__mro__[1:]
    )
)

_WITH_NOTE = re.compile(r"(.*\)), ((?:on shapes in|on the graph's columns in|for a plan with) .*)")
_MOST_CHARACTERS = 1 << 20


class _WithoutNumPy(ast.NodeTransformer):
    """np.int64(3) is 3."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_numpy = isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) == "np"
        return node.args[0] if is_numpy and len(node.args) == 1 else node


def inputs_noted_in(definition: str) -> str:
    """What it was measured on or compared with, if it says."""
    noted = _WITH_NOTE.fullmatch(definition)
    return noted[2] if noted else ""


def score_defined_by(definition: object) -> Score | None:
    """None unless it is one of ours, with plain values for all its arguments."""
    if not isinstance(definition, str) or len(definition) > _MOST_CHARACTERS:
        return None
    noted = _WITH_NOTE.fullmatch(definition)
    try:
        call = _WithoutNumPy().visit(ast.parse(noted[1] if noted else definition, mode="eval").body)
        if not isinstance(call, ast.Call) or call.args:
            return None
        kind = BUILT_IN[ast.unparse(call.func)]
        given = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
        # Its repr leaves this out, since the note says what was measured.
        if inputs_noted_in(definition).startswith("on shapes") and hasattr(kind, "from_shapes"):
            given["from_shapes"] = True
        score: Score = kind(**given)
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        return None
    return score
