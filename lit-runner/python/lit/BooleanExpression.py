"""Conditions over features, evaluated by the runner."""

from __future__ import annotations

import lit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class BooleanExpression:
    @staticmethod
    def evaluate(string: str, variables: Iterable[str]) -> bool:
        return bool(lit._ask("evaluate", string, [str(name) for name in variables]))
