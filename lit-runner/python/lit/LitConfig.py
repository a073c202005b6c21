"""`lit_config`: the settings of the whole run."""

import os
import sys

import lit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_LEVELS = ["fatal", "error", "warning", "note"]


class LitConfig:
    progname = "lit"
    diagnostic_level = "note"
    order = "smart"
    config_prefix = "lit"
    useValgrind = valgrindLeakCheck = noExecute = debug = isWindows = echo_all_commands = False
    per_test_coverage = update_tests = False
    gtest_sharding = True
    maxIndividualTestTime = numErrors = numWarnings = 0
    maxIndividualTestTimeIsSupported = (True, "")
    maxRetriesPerTest: "int | None" = None
    bashPath: "str | None" = None
    _forced_timeout: "int | None" = None

    def __init__(self, **settings: "Any") -> None:
        self.path: list[str] = []
        self.params: dict[str, Any] = {}
        self.valgrindArgs: list[str] = []
        self.parallelism_groups: dict[Any, int | None] = {}
        self.test_updaters: list[Any] = []
        self._outputs: dict[str, Any] = {}
        self._files: list[str] = []
        self.quiet = settings.get("diagnostic_level") == "error"
        vars(self).update(settings)

    @staticmethod
    def _from_settings(given: "dict[str, Any]") -> "LitConfig":
        shared = [
            "path",
            "params",
            "order",
            "debug",
            "config_prefix",
            "per_test_coverage",
            "gtest_sharding",
            "update_tests",
        ]
        return LitConfig(
            diagnostic_level=given["level"],
            useValgrind=bool(given["valgrind"]),
            valgrindLeakCheck=given["valgrind_leaks"],
            valgrindArgs=given["valgrind"],
            noExecute=given["no_execute"],
            maxRetriesPerTest=given["max_retries"],
            maxIndividualTestTime=given["timeout"] or 0,
            _forced_timeout=given["timeout"],
            **{name: given[name] for name in shared},
        )

    def load_config(self, config: "Any", path: str) -> "Any":
        self.dbg(f"load_config from {path!r}")
        config.load_from_path(path, self)
        return config

    def substitute(self, string: str) -> str:
        """Fills `%(name)s` from the parameters."""
        try:
            return string % self.params
        except KeyError as missing:
            self.fatal(f"unable to find {missing} parameter, use '--param={missing.args[0]}=VALUE'")

    def getBashPath(self) -> str:
        if self.bashPath is None:
            self.bashPath = lit.util.which("bash", os.pathsep.join([*self.path, os.environ.get("PATH", "")])) or ""
        return self.bashPath

    def getToolsPath(self, dir: "str | None", paths: str, tools: "list[str]") -> "Any":
        return lit.util.whichTools(tools, dir if dir and os.path.isabs(dir) and os.path.isdir(dir) else paths)

    def run_command_cached(self, cmd: "Any", allow_failure: bool = False, **kwargs: "Any") -> "Any":
        """The command's standard output. It runs once in a run."""
        key = repr((cmd, allow_failure, kwargs))
        if key not in self._outputs:
            self._outputs[key] = lit.util.runCommandCached(self, cmd, allow_failure, **kwargs)
        return self._outputs[key]

    def diagnostic_level_enabled(self, kind: str) -> bool:
        return self.debug if kind == "debug" else _LEVELS.index(kind) <= _LEVELS.index(self.diagnostic_level)

    def _say(self, kind: str, message: object) -> None:
        if self.diagnostic_level_enabled(kind):
            # The place to name is the configuration's, however deep in this package the message arose.
            frame: Any = sys._getframe()
            while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("lit", "__main__"):
                frame = frame.f_back
            place = f"{os.path.abspath(frame.f_code.co_filename)}:{frame.f_lineno}: " if frame else ""
            print(f"{self.progname}: {place}{kind}: {message}", file=sys.stderr, flush=True)

    def dbg(self, message: object) -> None:
        self._say("debug", message)

    def note(self, message: object) -> None:
        self._say("note", message)

    def warning(self, message: object) -> None:
        self.numWarnings += 1
        self._say("warning", message)

    def error(self, message: object) -> None:
        self.numErrors += 1
        self._say("error", message)

    def fatal(self, message: object) -> "NoReturn":
        self._say("fatal", message)
        sys.exit(2)
