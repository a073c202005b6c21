"""The steps of a ShTest, for formats that take them one at a time. Each is a call to the runner."""

from __future__ import annotations

import os
import sys

import lit
from lit import Test, _export, _host
from lit._keywords import (
    CommandDirective,
    IntegratedTestKeywordParser,
    ParserKind,
    SubstDirective,
    buildPdbgCommand,
    from_step,
    kPdbgRegex,
    to_step,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["CommandDirective", "IntegratedTestKeywordParser", "ParserKind", "buildPdbgCommand", "kPdbgRegex"]
kIsWindows = False


class ScriptFatal(Exception):
    """The script cannot be run at all."""


class _Streams(tuple):  # type: ignore[type-arg]
    """Output, errors, status and timeout. lit 22 added a fifth item, which this has for code that unpacks five."""

    def __iter__(self) -> Any:
        import opcode

        caller = sys._getframe(1)
        instruction = tuple(caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2])
        items = list(super().__iter__())
        return iter([*items, None] if instruction == (opcode.opmap["UNPACK_SEQUENCE"], 5) else items)


def getTempPaths(test: Any) -> tuple[str, str]:
    folder, name = os.path.split(test.getExecPath())
    return os.path.join(folder, "Output"), os.path.join(folder, "Output", name)


def getDefaultSubstitutions(test: Any, tmpDir: str, tmpBase: str, normalize_slashes: bool = False) -> list[Any]:
    builtins = lit._ask("builtins", test.getSourcePath(), tmpBase)
    return [*test.config.substitutions, *[(key, tmpDir if key == "%T" else value) for key, value in builtins]]


def applySubstitutions(script: Any, substitutions: Any, conditions: Any = (), recursion_limit: Any = None) -> list[str]:
    script = list(script)
    lines = lit._ask(
        "expand", list(map(to_step, script)), _export.rules(substitutions), _export.names(conditions), recursion_limit
    )
    commands = [getattr(step, "command", step) for step in script if not isinstance(step, SubstDirective)]
    return [
        buildPdbgCommand(line["label"], line["text"]) if command.startswith("%dbg(") else line["text"]
        for command, line in zip(commands, lines)
    ]


def _parseKeywords(sourcepath: str, additional_parsers: Any = (), require_script: bool = True) -> dict[str, Any]:
    parsers = {parser.keyword: parser for parser in additional_parsers}
    parsed = lit._ask("parse", sourcepath, list(parsers), bool(require_script))
    script = [from_step(step) for step in parsed["steps"]]
    values = {
        **dict.fromkeys(["RUN:", "DEFINE:", "REDEFINE:"], script),
        **{f"{name.upper()}:": parsed[name] or None for name in ("requires", "unsupported")},
        "XFAIL:": parsed["xfails"] or None,
        "ALLOW_RETRIES:": None if parsed["retries"] is None else [parsed["retries"]],
    }
    for keyword in values.keys() & parsers.keys():
        raise ValueError(f"Parser for keyword '{keyword}' already exists")
    for number, keyword, text in parsed["extra"]:
        parsers[keyword].parseLine(number, text)
    return {**values, **{keyword: parser.getValue() for keyword, parser in parsers.items()}}


def parseIntegratedTestScript(test: Any, additional_parsers: Any = (), require_script: bool = True) -> Any:
    """The test's script, or the result of a test that is not to run."""
    try:
        values = _parseKeywords(test.getSourcePath(), additional_parsers, require_script)
    except ValueError as error:
        return Test.Result(Test.UNRESOLVED, str(error))
    conditions = {"xfails": "XFAIL:", "requires": "REQUIRES:", "unsupported": "UNSUPPORTED:"}
    for name, keyword in conditions.items():
        getattr(test, name).extend(values[keyword] or ())
    (test.allowed_retries,) = values["ALLOW_RETRIES:"] or [test.allowed_retries]
    outcome = lit._ask("screen", test._describe(_host.lit_config), {name: getattr(test, name) for name in conditions})
    return Test.Result._from_outcome(outcome) if outcome else values["RUN:"]


def _job(test: Any, litConfig: Any, tmpBase: str, commands: Any, cwd: str, external: bool) -> dict[str, Any]:
    lines = [to_step(command) for command in commands]
    return {
        "test": test._describe(litConfig),
        "lines": lines,
        "cwd": cwd,
        "temp_base": tmpBase or "",
        "external": external,
    }


def _attempt(job: dict[str, Any], logged: bool) -> _Streams:
    ran = lit._ask("attempt", job, logged)
    if ran["is_unresolved"]:
        raise ScriptFatal(ran["stdout"])
    return _Streams(ran[name] for name in ("stdout", "stderr", "status", "timeout"))


def executeScriptInternal(
    test: Any, litConfig: Any, tmpBase: str, commands: Any, cwd: str, debug: bool = True
) -> _Streams:
    return _attempt(_job(test, litConfig, tmpBase, commands, cwd, False), bool(debug))


def executeScript(test: Any, litConfig: Any, tmpBase: str, commands: Any, cwd: str) -> _Streams:
    return _attempt(_job(test, litConfig, tmpBase, commands, cwd, True), True)


def _runShTest(test: Any, litConfig: Any, useExternalSh: bool, script: Any, tmpBase: str) -> Test.Result:
    job = _job(test, litConfig, tmpBase, script, os.path.dirname(test.getExecPath()), bool(useExternalSh))
    return Test.Result._from_outcome(lit._ask("run", job, test.allowed_retries, test.isExpectedToFail()))


def executeShTest(
    test: Any, litConfig: Any, useExternalSh: bool, extra_substitutions: Any = (), preamble_commands: Any = ()
) -> Test.Result:
    if test.config.unsupported:
        return Test.Result(Test.UNSUPPORTED, "Test is unsupported")
    preamble = [buildPdbgCommand("preamble command line", command) for command in preamble_commands]
    parsed = parseIntegratedTestScript(test, require_script=not preamble)
    if isinstance(parsed, Test.Result):
        return parsed
    if litConfig.noExecute:
        return Test.Result(Test.PASS)
    folder, base = getTempPaths(test)
    rules = [*extra_substitutions, *getDefaultSubstitutions(test, folder, base)]
    features, limit = test.config.available_features, test.config.recursiveExpansionLimit
    script = applySubstitutions([*preamble, *parsed], rules, features, recursion_limit=limit)
    return _runShTest(test, litConfig, useExternalSh, script, base)


_export.remember(sys.modules[__name__])
