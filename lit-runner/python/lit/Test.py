"""Tests and results, as formats written in Python see them."""

from __future__ import annotations

import os

from lit import _export
from lit.BooleanExpression import BooleanExpression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar


class ResultCode:
    """There is one for each name. Those of a configuration follow the runner's own in the summary."""

    _known: ClassVar[dict[str, ResultCode]] = {}

    def __new__(cls, name: str, *_: object, **__: object) -> ResultCode:
        return cls._known.setdefault(name, super().__new__(cls))

    def __init__(self, name: str, label: str, isFailure: bool) -> None:
        self.name, self.label, self.isFailure = name, label, isFailure

    def __reduce__(self) -> Any:
        return ResultCode, (self.name, self.label, self.isFailure)

    def __repr__(self) -> str:
        return f"ResultCode{(self.name, self.isFailure)!r}"

    @staticmethod
    def all_codes() -> list[ResultCode]:
        return list(ResultCode._known.values())

    def _describe(self) -> dict[str, Any]:
        place = list(self._known).index(self.name)
        # Ranks up to 100 are the runner's, which has codes that Python never gives.
        rank = place if place <= list(self._known).index("XPASS") else 100 + place
        return {"rank": rank, "name": self.name, "label": self.label, "is_failure": bool(self.isFailure)}


EXCLUDED = ResultCode("EXCLUDED", "Excluded", False)
SKIPPED = ResultCode("SKIPPED", "Skipped", False)
UNSUPPORTED = ResultCode("UNSUPPORTED", "Unsupported", False)
PASS = ResultCode("PASS", "Passed", False)
FLAKYPASS = ResultCode("FLAKYPASS", "Passed With Retry", False)
FIXED = ResultCode("FIXED", "Passed After Update", False)
XFAIL = ResultCode("XFAIL", "Expectedly Failed", False)
UNRESOLVED = ResultCode("UNRESOLVED", "Unresolved", True)
TIMEOUT = ResultCode("TIMEOUT", "Timed Out", True)
FAIL = ResultCode("FAIL", "Failed", True)
XPASS = ResultCode("XPASS", "Unexpectedly Passed", True)


class MetricValue:
    def __init__(self, value: Any = None) -> None:
        self.value = value

    def format(self) -> str:
        return str(self.value)

    def todata(self) -> Any:
        return self.value


class IntMetricValue(MetricValue):
    pass


class RealMetricValue(MetricValue):
    def format(self) -> str:
        return f"{self.value:.4f}"


class JSONMetricValue(MetricValue):
    def format(self) -> str:
        import json

        return json.dumps(self.value, indent=2, sort_keys=True)


def toMetricValue(value: Any) -> MetricValue:
    if isinstance(value, MetricValue):
        return value
    if isinstance(value, int):
        return IntMetricValue(value)
    return RealMetricValue(value) if isinstance(value, float) else JSONMetricValue(value)


class Result:
    def __init__(
        self,
        code: ResultCode,
        output: Any = "",
        elapsed: float | None = None,
        attempts: int = 1,
        max_allowed_attempts: int | None = None,
        test_updater_outputs: Any = (),
    ) -> None:
        self.code, self.output, self.elapsed = code, output, elapsed
        self.attempts, self.max_allowed_attempts = attempts, max_allowed_attempts
        self.test_updater_outputs = list(test_updater_outputs)
        self.start = self.pid = None
        self.metrics: dict[str, MetricValue] = {}
        self.microResults: dict[str, Result] = {}
        # What the runner put in an outcome that lit's interface has no name for.
        self._rest: dict[str, Any] = {}

    def addMetric(self, name: str, value: MetricValue) -> None:
        _add(self.metrics, "metrics", name, value, MetricValue)

    def addMicroResult(self, name: str, microResult: Result) -> None:
        _add(self.microResults, "microResult", name, microResult, Result)

    @staticmethod
    def _from_outcome(data: dict[str, Any]) -> Result:
        code = ResultCode._known[data["code"]["name"]]
        result = Result(code, data["output"], None, data["attempts"] or 1, data["max_attempts"], data["updates"])
        result._rest = {name: data[name] for name in ("line", "cases")}
        return result

    def _describe(self) -> dict[str, Any]:
        output = self.output.decode(errors="replace") if isinstance(self.output, bytes) else str(self.output or "")
        return {
            **self._rest,
            "code": self.code._describe(),
            "output": output,
            "elapsed": self.elapsed,
            "start": self.start,
            "attempts": self.attempts,
            "max_attempts": self.max_allowed_attempts or self.attempts,
            "updates": self.test_updater_outputs,
            "metrics": {name: {"text": value.format(), "data": value.todata()} for name, value in self.metrics.items()},
            "micro": [(name, result._describe()) for name, result in self.microResults.items()],
        }


def _add(table: dict[str, Any], what: str, name: str, value: object, kind: type) -> None:
    if name in table:
        raise ValueError(f"result already includes {what} for {name!r}")
    if not isinstance(value, kind):
        raise TypeError(f"expected a {kind.__name__}, not {value!r}")
    table[name] = value


class TestSuite:
    def __init__(self, name: str, source_root: str, exec_root: str, config: Any, lit_config: Any = None) -> None:
        self.name, self.source_root, self.exec_root, self.config = name, source_root, exec_root, config

    def getSourcePath(self, components: Any) -> str:
        return os.path.join(self.source_root, *map(str, components))

    def getExecPath(self, components: Any) -> str:
        return os.path.join(self.exec_root, *map(str, components))


class Test:
    xfail_not = exclude_xfail = unsupported_not = previous_failure = _marked_unsupported = False
    previous_elapsed = 0.0

    def __init__(
        self, suite: TestSuite, path_in_suite: Any, config: Any, file_path: Any = None, gtest_json_file: Any = None
    ) -> None:
        self.suite, self.path_in_suite, self.config = suite, path_in_suite, config
        self.file_path, self.gtest_json_file = file_path, gtest_json_file
        self.xfails: list[str] = []
        self.requires: list[str] = []
        self.unsupported: list[str] = []
        self.allowed_retries = getattr(config, "test_retry_attempts", None) or 0
        self.result: Any = None

    def setResult(self, result: Result) -> None:
        if not isinstance(result, Result):
            raise TypeError(f"a format must give a Result or a pair of code and output, not {result!r}")
        self.result = result
        try:
            if self.isExpectedToFail():
                result.code = {PASS: XPASS, FAIL: XFAIL}.get(result.code, result.code)
        except ValueError as error:
            result.code, result.output = UNRESOLVED, f"Error in XFAIL list:\n{error}"

    def isFailure(self) -> bool:
        return bool(self.result.code.isFailure)

    def getFullName(self) -> str:
        return f"{self.suite.config.name} :: {'/'.join(self.path_in_suite)}"

    def getFilePath(self) -> str:
        return str(self.file_path or self.getSourcePath())

    def getSourcePath(self) -> str:
        return self.suite.getSourcePath(self.path_in_suite)

    def getExecPath(self) -> str:
        return self.suite.getExecPath(self.path_in_suite)

    def _holds(self, condition: str) -> bool:
        return BooleanExpression.evaluate(condition, self.config.available_features)

    def isExpectedToFail(self) -> bool:
        return not self.xfail_not and any(condition == "*" or self._holds(condition) for condition in self.xfails)

    def getMissingRequiredFeaturesFromList(self, features: Any) -> list[str]:
        return [condition for condition in self.requires if not BooleanExpression.evaluate(condition, features)]

    def getMissingRequiredFeatures(self) -> list[str]:
        return self.getMissingRequiredFeaturesFromList(self.config.available_features)

    def getUnsupportedFeatures(self) -> list[str]:
        return [] if self.unsupported_not else list(filter(self._holds, self.unsupported))

    def isWithinFeatureLimits(self) -> bool:
        limits = set(self.config.limit_to_features)
        needs_one = self.getMissingRequiredFeaturesFromList(set(self.config.available_features) - limits)
        return not limits or bool(needs_one and not self.getMissingRequiredFeatures())

    def _describe(self, lit_config: Any) -> dict[str, Any]:
        marks = {name: bool(getattr(self, name)) for name in ("xfail_not", "exclude_xfail", "unsupported_not")}
        return {
            "suite": self.suite.config.name,
            "source_root": self.suite.source_root,
            "exec_root": self.suite.exec_root,
            "path": "/".join(self.path_in_suite),
            "config": _export.execution(self.config, lit_config),
            "marks": dict(marks, unsupported=self._marked_unsupported, xfail="*" in self.xfails),
        }
