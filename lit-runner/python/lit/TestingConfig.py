"""`config`: the settings of a suite or of a folder in it."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TestingConfig:
    # The environment and features that the runner starts every suite with.
    _defaults: "tuple[dict[str, str], list[str]]"

    test_format: "Any" = None
    test_source_root: "Any" = None
    test_exec_root: "Any" = None
    parallelism_group: "Any" = None
    name = "<unnamed>"
    unsupported = standalone_tests = is_early = False
    pipefail = True
    maxIndividualTestTime = 0
    _recursion_limit: "int | None" = None

    def __init__(self, parent: "Any" = None, **settings: "Any") -> None:
        self.parent = parent
        self.suffixes: Any = set()
        self.excludes: Any = set()
        self.limit_to_features: Any = set()
        self.substitutions: Any = []
        self.environment: Any = dict(self._defaults[0])
        self.available_features: Any = set(self._defaults[1])
        vars(self).update(settings)

    @staticmethod
    def fromdefaults(litConfig: "Any") -> "TestingConfig":
        return TestingConfig()

    @property
    def root(self) -> "Any":
        return self.parent.root if self.parent else self

    @property
    def recursiveExpansionLimit(self) -> "int | None":
        return self._recursion_limit

    @recursiveExpansionLimit.setter
    def recursiveExpansionLimit(self, value: "Any") -> None:
        if not isinstance(value, (int, type(None))):
            raise ValueError(f"recursiveExpansionLimit must be either None or an integer (got <{value}>)")
        if value and value < 0:
            raise ValueError(f"recursiveExpansionLimit must be a non-negative integer (got <{value}>)")
        self._recursion_limit = value

    def _copy(self) -> "TestingConfig":
        import copy

        # Pairs of strings cannot change, and copying hundreds for each folder would take most of discovery's time.
        shared = {id(rule): rule for rule in self.substitutions if isinstance(rule, tuple)}
        return copy.deepcopy(self, shared)

    def load_from_path(self, path: str, litConfig: "Any") -> None:
        path = os.fspath(path)
        litConfig._files.append(os.path.abspath(path))
        try:
            with open(path, "rb") as file:
                source = file.read()
        except OSError:
            litConfig.fatal(f"unable to load config file: {path!r}")
        # Configurations count on the names that lit's own module happens to have.
        names = {"os": os, "sys": sys, "TestingConfig": TestingConfig, "SubstituteCaptures": SubstituteCaptures}
        names.update(__name__="lit_cfg", __file__=path, config=self, lit_config=litConfig)
        try:
            exec(compile(source, path, "exec"), names)
            litConfig.dbg(f"... loaded config {path!r}")
        except SystemExit as leaving:
            # A bare sys.exit() only ends the file.
            if leaving.args:
                raise
        except BaseException:
            import traceback

            litConfig.fatal(f"unable to parse config file {path!r}, traceback: {traceback.format_exc()}")
        self.finish(litConfig)

    def finish(self, litConfig: "Any") -> None:
        """Gives the next file the types that it expects, whatever this one assigned."""
        self.name, self.suffixes, self.excludes = str(self.name), set(self.suffixes), set(self.excludes)
        self.environment, self.substitutions = dict(self.environment), list(self.substitutions)
        for root in ("test_source_root", "test_exec_root"):
            setattr(self, root, getattr(self, root) and str(getattr(self, root)))
        if litConfig.maxRetriesPerTest is not None and getattr(self, "test_retry_attempts", None) is None:
            self.test_retry_attempts = litConfig.maxRetriesPerTest
        forced = litConfig._forced_timeout
        if forced is not None:
            for asked in {self.maxIndividualTestTime, litConfig.maxIndividualTestTime} - {0, None, forced}:
                litConfig.note(
                    f"The test suite {self.name!r} configuration requested an individual test timeout of {asked}"
                    f" seconds but a timeout of {forced} seconds was requested on the command line."
                    f" Forcing timeout to be {forced} seconds."
                )
            self.maxIndividualTestTime = litConfig.maxIndividualTestTime = forced


class SubstituteCaptures(str):
    """Marks a substitution's value as referring to the key's groups, as `\\1`."""

    @property
    def substitution(self) -> str:
        return str(self)
