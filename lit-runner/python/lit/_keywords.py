"""Directives as Python objects, and the keywords that a format adds to the built-in ones."""

from __future__ import annotations

import enum

import lit
from lit.BooleanExpression import BooleanExpression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

kPdbgRegex = r"""%dbg\(([^)'"]*)\)((?:.|\n)*)"""


def buildPdbgCommand(msg: str, cmd: str) -> str:
    """A command with its name for the log."""
    return f"%dbg({msg}) {cmd}"


class CommandDirective(str):
    """A RUN line. It is a string, as up to lit 15, with the attributes of later releases."""

    command: str
    start_line_number: int
    end_line_number: int
    keyword: str

    def __new__(cls, start_line_number: int, end_line_number: int, keyword: str, line: str) -> CommandDirective:
        self = super().__new__(cls, line.rstrip())
        self.start_line_number, self.end_line_number, self.keyword = start_line_number, end_line_number, keyword
        self.command = line.rstrip()
        return self

    def __getnewargs__(self) -> Any:
        return self.start_line_number, self.end_line_number, self.keyword, self.command


class SubstDirective:
    """A DEFINE or REDEFINE line."""

    def __init__(self, step: dict[str, Any]) -> None:
        self._step = step
        self.name, self.value, self.new_subst = step["name"], step["value"], not step["redefines"]
        self.start_line_number, self.end_line_number = step["line"], step["last_line"]
        self.keyword = "DEFINE:" if self.new_subst else "REDEFINE:"


def from_step(step: dict[str, Any]) -> Any:
    if "name" in step:
        return SubstDirective(step)
    return CommandDirective(step["line"], step["last_line"], "RUN:", buildPdbgCommand(step["label"], step["text"]))


def to_step(directive: Any) -> dict[str, Any]:
    if isinstance(directive, SubstDirective):
        return dict(directive._step, name=directive.name, value=directive.value)
    label, text = "command line", getattr(directive, "command", directive)
    if text.startswith("%dbg("):
        label, _, text = text[len("%dbg(") :].partition(")")
    number = label.rpartition(" ")[2]
    line = int(number) if number.isdigit() else 0
    return {"line": line, "last_line": line, "label": label, "text": text.lstrip()}


class ParserKind(enum.IntEnum):
    TAG, COMMAND, LIST, SPACE_LIST, BOOLEAN_EXPR, INTEGER, CUSTOM = range(7)


class IntegratedTestKeywordParser:
    """Collects the values of one keyword."""

    def __init__(self, keyword: str, kind: Any, parser: Any = None, initial_value: Any = None) -> None:
        endings = {ParserKind.TAG: (".",), ParserKind.CUSTOM: (":", ".")}.get(kind, (":",))
        if not keyword.endswith(endings):
            raise ValueError(f"Keyword '{keyword}' of kind '{kind.name}' must end in '{' '.join(endings)}'")
        if (parser is None) == (kind == ParserKind.CUSTOM):
            raise ValueError("a parser is for ParserKind.CUSTOM, which requires one")
        self.keyword, self.kind, self.parser, self.value = keyword, kind, parser, initial_value
        self.parsed_lines: list[tuple[int, str]] = []

    def getValue(self) -> Any:
        return self.value

    def parseLine(self, line_number: int, line: str) -> None:
        self.parsed_lines.append((line_number, line))
        try:
            if self.parser:
                self.value = self.parser(line_number, line, self.value)
            elif self.kind == ParserKind.TAG:
                self.value = not line.strip() or self.value
            else:
                self.value = [] if self.value is None else self.value
                self.value.extend(self._items(line_number, line))
        except ValueError as error:
            raise ValueError(f"{error}\nin {self.keyword} directive on test line {line_number}") from None

    def _items(self, number: int, line: str) -> list[Any]:
        if self.kind == ParserKind.INTEGER:
            return [int(line)]
        if self.kind == ParserKind.SPACE_LIST:
            return line.split()
        if self.kind == ParserKind.LIST:
            return [item.strip() for item in line.split(",")]
        open_item = self.value.pop() if self.value and str(self.value[-1]).endswith("\\") else None
        if self.kind == ParserKind.COMMAND:
            start = open_item[:-1] if open_item else buildPdbgCommand(f"{self.keyword} at line {number}", "")
            first = open_item.start_line_number if open_item else number
            return [CommandDirective(first, number, self.keyword, start + lit._ask("line_numbers", line, number))]
        joined = (open_item or " ")[:-1] + line.strip()
        conditions = [item.strip() for item in joined.split(",") if item.strip()]
        for condition in conditions:
            if condition != "*" and not condition.endswith("\\"):
                BooleanExpression.evaluate(condition, [])
        return conditions
