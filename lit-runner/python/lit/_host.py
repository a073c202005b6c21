"""The functions that the runner calls. It knows suites, configurations and tests by their places in lists here."""

import os

import lit
from lit import _export
from lit.LitConfig import LitConfig
from lit.TestingConfig import TestingConfig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

lit_config: LitConfig
# The arguments of each TestSuite, and the object once a format has needed it.
suites: "list[list[Any]]" = []
tests: "list[Any]" = []
configs: "list[TestingConfig]" = []
# What the runner has been told of each configuration, and what it is yet to be told.
described: "dict[int, Any]" = {}
news: "list[Any]" = []
signal: "Any" = __import__("_signal")


def serve(call: "Any") -> None:
    while call:
        value = globals()[call["call"]](*call["args"])
        lit._channel.send({"return": {"value": value, "configs": news}})
        news.clear()
        call = lit._channel.receive()


def start(settings: "dict[str, Any]", environment: "dict[str, str]", features: "list[str]") -> None:
    global lit_config
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    TestingConfig._defaults = (environment, features)
    lit_config = LitConfig._from_settings(settings)


def describe(config: TestingConfig) -> int:
    """Tells the runner of a configuration if it is new or has changed, and gives its number."""
    known = described.get(id(config))
    if not known:
        configs.append(config)
    data = _export.config(config, lit_config)
    data["id"] = known["id"] if known else len(configs) - 1
    if data != known:
        described[id(config)] = data
        news.append(data)
    return int(data["id"])


def load_suite(file: str, folder: str) -> "list[Any]":
    config = TestingConfig.fromdefaults(lit_config)
    config.load_from_path(file, lit_config)
    roots = [os.path.realpath(root or folder) for root in (config.test_source_root, config.test_exec_root)]
    suites.append([config.name, *roots, config, None])
    return [len(suites) - 1, describe(config), config.name, *roots]


def load_local(above: int, file: str) -> int:
    config = configs[above]._copy()
    config.load_from_path(file, lit_config)
    return describe(config)


def find_test(suite: int, config: int, path: str, test: "int | None") -> "Any":
    if test is not None:
        return tests[test]
    entry = suites[suite]
    entry[-1] = entry[-1] or lit.Test.TestSuite(*entry[:-1])
    return lit.Test.Test(entry[-1], tuple(path.split("/")) if path else (), configs[config])


def discover(reference: "Any", is_folder: bool) -> "list[Any]":
    place = find_test(*reference)
    method = getattr(place.config.test_format, "getTestsInDirectory" if is_folder else "getTestsForPath", None)
    # Formats written before lit 17 have no getTestsForPath.
    found = list(method(place.suite, place.path_in_suite, lit_config, place.config) or ()) if method else [place]
    numbers = {key: describe(config) for key, config in {id(test.config): test.config for test in found}.items()}
    tests.extend(found)
    numbered = enumerate(found, len(tests) - len(found))
    return [[at, numbers[id(test.config)], "/".join(test.path_in_suite), test.getFilePath()] for at, test in numbered]


def settle() -> "list[Any]":
    # From here on the runner deals with Ctrl-C, and then lets this process end in good order.
    signal.signal(signal.SIGINT, lambda *_: None)
    for config in configs:
        describe(config)
    asks_for_groups = [at for at, config in enumerate(configs) if callable(config.parallelism_group)]
    return [lit_config.numErrors, lit_config.numWarnings, asks_for_groups, lit_config._files]


def group_of(reference: "Any") -> "Any":
    test = find_test(*reference)
    return _export.group(test.config.parallelism_group(test), lit_config)


def fork(requests: str, replies: str, variables: "dict[str, str]") -> int:
    from lit import _worker

    return _worker.fork(requests, replies, variables)


def update(reference: "Any", failure: "Any", lines: "Any") -> "str | None":
    from lit import _worker

    return _worker.update(find_test(*reference), failure, lines)
