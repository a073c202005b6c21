"""Workers that run the tests of formats written in Python. Each is a fork of the process with the configurations."""

from __future__ import annotations

import copy
import os
import signal
from types import SimpleNamespace

import lit
from lit import Test, TestRunner, _host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def fork(requests: str, replies: str, variables: dict[str, str]) -> int:
    os.mkfifo(requests)
    os.mkfifo(replies)
    child = os.fork()
    if child:
        os.setpgid(child, child)
        return child
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.environ.update(variables)
        lit._channel.connect(os.open(requests, os.O_RDONLY), os.open(replies, os.O_WRONLY))
        for call in iter(lit._channel.receive, None):
            reference, marks = call["args"]
            lit._channel.send({"return": execute(reference, marks, variables)})
    finally:
        # The configurations' exit handlers are the parent's to run.
        os._exit(0)


def trace() -> str:
    import traceback

    return traceback.format_exc()


def execute(reference: Any, marks: dict[str, bool], variables: dict[str, str]) -> Any:
    lit_config = _host.lit_config
    warnings = lit_config.numWarnings
    try:
        test = own_copy(_host.find_test(*reference), marks)
        test.config.environment.update(variables)
        result = test.config.test_format.execute(test, lit_config)
        test.setResult(Test.Result(*result) if isinstance(result, tuple) else result)
        outcome = test.result._describe()
        if test.result.code is Test.UNSUPPORTED:
            outcome["missing_features"] = test.getMissingRequiredFeatures()
    except BaseException:
        outcome = Test.Result(Test.UNRESOLVED, f"Exception during script execution:\n{trace()}\n")._describe()
    return [outcome, lit_config.numWarnings - warnings]


def own_copy(shared: Any, marks: dict[str, bool]) -> Any:
    """A test that its format may change, along with its configuration, without touching the next."""
    test = copy.copy(shared)
    test.config = shared.config._copy()
    test.xfails = [*shared.xfails, *["*"] * marks["xfail"]]
    test.requires, test.unsupported = list(shared.requires), list(shared.unsupported)
    test.xfail_not = shared.xfail_not or marks["xfail_not"]
    test.exclude_xfail, test.unsupported_not = marks["exclude_xfail"], marks["unsupported_not"]
    test._marked_unsupported = marks["unsupported"]
    return test


def update(test: Any, failure: Any, lines: Any) -> str | None:
    command = SimpleNamespace(args=failure["args"], redirects=[])
    streams = {name: failure[name] for name in ("stdout", "stderr")}
    result = SimpleNamespace(
        command=command, exitCode=failure["status"], timeoutReached=False, outputFiles=[], **streams
    )
    commands = [TestRunner.buildPdbgCommand(line["label"], line["text"]) for line in lines]
    try:
        outputs = (updater(result, test, commands) for updater in _host.lit_config.test_updaters)
        return next(map(str, filter(None, outputs)), None)
    except Exception:
        return f"Exception occurred in test updater:\n{trace()}"
