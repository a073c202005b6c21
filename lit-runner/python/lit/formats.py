"""Test formats. The runner carries out a plain ShTest or GoogleTest itself; these methods serve their subclasses."""

import os
import sys

import lit
from lit import _export

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TestFormat:
    def getTestsForPath(self, testSuite: "Any", path_in_suite: "Any", litConfig: "Any", localConfig: "Any") -> "Any":
        yield lit.Test.Test(testSuite, path_in_suite, localConfig)


class FileBasedTest(TestFormat):
    """A test for each file with one of the configuration's suffixes."""

    def getTestsForPath(self, testSuite: "Any", path_in_suite: "Any", litConfig: "Any", localConfig: "Any") -> "Any":
        name = path_in_suite[-1]
        if name.endswith(tuple(localConfig.suffixes)) and name[0] != "." and name not in localConfig.excludes:
            yield lit.Test.Test(testSuite, path_in_suite, localConfig)

    def getTestsInDirectory(
        self, testSuite: "Any", path_in_suite: "Any", litConfig: "Any", localConfig: "Any"
    ) -> "Any":
        for entry in list(os.scandir(testSuite.getSourcePath(path_in_suite))):
            if not entry.is_dir():
                yield from self.getTestsForPath(testSuite, (*path_in_suite, entry.name), litConfig, localConfig)


class ExecutableTest(FileBasedTest):
    """A program that passes by exiting with status 0."""

    def execute(self, test: "Any", litConfig: "Any") -> "Any":
        if test.config.unsupported:
            return lit.Test.UNSUPPORTED, "Test is unsupported"
        out, err, status = lit.util.executeCommand([test.getSourcePath()])
        return (lit.Test.FAIL, out + err) if status else (lit.Test.PASS, "")


class ShTest(FileBasedTest):
    def __init__(
        self,
        execute_external: bool = False,
        extra_substitutions: "Any" = (),
        preamble_commands: "Any" = (),
        force_execute_external: bool = False,
    ) -> None:
        self.execute_external = execute_external
        self.extra_substitutions = [] if extra_substitutions == () else extra_substitutions
        self.preamble_commands = [] if preamble_commands == () else preamble_commands

    def execute(self, test: "Any", litConfig: "Any") -> "Any":
        settings = (self.execute_external, self.extra_substitutions, self.preamble_commands)
        return lit.TestRunner.executeShTest(test, litConfig, *settings)


class GoogleTest(TestFormat):
    def __init__(
        self, test_sub_dirs: "Any", test_suffix: str, run_under: "Any" = (), test_prefix: "Any" = None
    ) -> None:
        self.test_sub_dirs = str(test_sub_dirs).split(";")
        self.test_suffixes = {str(test_suffix), f"{test_suffix}.py"}
        self.test_prefix = test_prefix
        self.run_under = __import__("shlex").split(run_under) if isinstance(run_under, str) else list(run_under or ())

    def _describe(self) -> "dict[str, Any]":
        naming = {"folders": self.test_sub_dirs, "suffixes": sorted(self.test_suffixes), "prefix": self.test_prefix}
        return {**naming, "run_under": self.run_under, "python": sys.executable}

    def prepareCmd(self, cmd: "list[str]") -> "list[str]":
        return [*self.run_under, *[sys.executable] * cmd[0].endswith(".py"), *cmd]

    def _shards(self, suite: "Any", path: "Any", litConfig: "Any", config: "Any", is_folder: bool) -> "Any":
        place = lit.Test.Test(suite, path, config)._describe(litConfig)
        for name, shard in lit._ask("list_shards", place, self._describe(), is_folder):
            test: Any = lit.Test.Test(suite, tuple(name.split("/")), config, shard["program"])
            test._shard = shard
            yield test

    def getTestsForPath(self, testSuite: "Any", path_in_suite: "Any", litConfig: "Any", localConfig: "Any") -> "Any":
        return self._shards(testSuite, path_in_suite, litConfig, localConfig, False)

    def getTestsInDirectory(
        self, testSuite: "Any", path_in_suite: "Any", litConfig: "Any", localConfig: "Any"
    ) -> "Any":
        return self._shards(testSuite, path_in_suite, litConfig, localConfig, True)

    def execute(self, test: "Any", litConfig: "Any") -> "Any":
        shard = dict(test._shard, command=self.prepareCmd([test.file_path]))
        return lit.Test.Result._from_outcome(lit._ask("run_shard", test._describe(litConfig), shard))


_export.remember(FileBasedTest, ShTest, GoogleTest)
# In lit these are modules of their own.
base = shtest = googletest = sys.modules[__name__]
sys.modules.update({f"{__name__}.{name}": base for name in ("base", "shtest", "googletest")})
