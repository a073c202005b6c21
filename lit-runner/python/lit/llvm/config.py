"""`llvm_config`: features, environment and tool substitutions for a suite in an LLVM build."""

from __future__ import annotations

import errno
import os
import re
import sys

from lit import util
from lit.llvm._compilers import Compilers
from lit.llvm.subst import FindTool, ToolSubst

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_SYSTEMS = {"Darwin": "darwin", "Linux": "linux", "FreeBSD": "freebsd", "NetBSD": "netbsd", "SunOS": "solaris"}
_SANITIZERS = {
    "address": "asan",
    "hwaddress": "hwasan",
    "memory": "msan",
    "memorywithorigins": "msan",
    "undefined": "ubsan",
    "thread": "tsan",
}
_BY_TRIPLE = {
    "x86_64.*-apple": "x86_64-apple",
    "x86_64.*-linux": "x86_64-linux",
    "i.86": "target-x86",
    "x86_64": "target-x86_64",
    "aarch64|arm64": "target-aarch64",
    "arm(?!64)": "target-arm",
    "ppc64le.*-linux": "target=powerpc64le-linux",
    "riscv64-.*-elf": "target-riscv64",
    "riscv32-.*-elf.": "target-riscv32",
    "loongarch64": "target-loongarch64",
}
_BY_SETTING = {"have_zlib": "zlib", "have_zstd": "zstd", "reverse_iteration": "reverse_iteration"}


def user_is_root() -> bool:
    return os.getuid() == 0


class LLVMConfig(Compilers):
    def __init__(self, lit_config: Any, config: Any) -> None:
        self.lit_config, self.config = lit_config, config
        choice = os.environ.get("LIT_USE_INTERNAL_SHELL")
        self.use_lit_shell = util.pythonize_bool(choice) if choice else bool(lit_config.update_tests)
        config.available_features.update(self._features())
        if util.pythonize_bool(lit_config.params.get("use_gmalloc")):
            library = lit_config.params.get("gmalloc_path", "/usr/lib/libgmalloc.dylib")
            self.with_environment("DYLD_INSERT_LIBRARIES", library)

    def _features(self) -> Iterator[str]:
        def setting(name: str) -> Any:
            return getattr(self.config, name, None)

        host, target, system = setting("host_triple"), setting("target_triple"), _SYSTEMS.get(os.uname().sysname)
        sanitizers = (setting("llvm_use_sanitizer") or "").lower().split(";")
        conditional = {
            f"system-{system}": system,
            "native": host and host == target,
            "non-root-user": not user_is_root(),
            "long_tests": util.pythonize_bool(self.lit_config.params.get("run_long_tests")),
            # Up to lit 22, tests required this before they used bash's syntax.
            "shell": not self.use_lit_shell,
        }
        yield from (f"host={host}", f"target={target}", "symlinks")
        yield from (feature for feature, holds in conditional.items() if holds)
        yield from (feature for name, feature in _SANITIZERS.items() if name in sanitizers)
        yield from (feature for name, feature in _BY_SETTING.items() if setting(name))
        yield from (feature for pattern, feature in _BY_TRIPLE.items() if re.match(pattern, target or ""))

    def with_environment(self, variable: str, value: Any, append_path: bool = False) -> None:
        """Sets a variable. With `append_path`, moves the given folders to the front of its list."""
        if append_path:
            given = [value] if isinstance(value, (str, os.PathLike)) else list(value)
            present = self.config.environment.get(variable)
            folders = [os.path.normpath(folder) for folder in given + (present.split(os.pathsep) if present else [])]
            value = os.pathsep.join(dict.fromkeys(folders))
        self.config.environment[variable] = value

    def with_system_environment(self, variables: Any, append_path: bool = False) -> None:
        for name in [variables] if isinstance(variables, str) else variables:
            if os.environ.get(name):
                self.with_environment(name, os.environ[name], append_path)

    def clear_environment(self, variables: Any) -> None:
        for name in variables:
            self.config.environment.pop(name, None)

    def _run(self, command: Any) -> Any:
        try:
            return util.executeCommand(command, env=self.config.environment)
        except OSError:
            return self.lit_config.fatal(f"Could not run process {command}")

    def get_process_output(self, command: Any) -> Any:
        return self._run(command)[:2]

    def check_process_success(self, command: Any) -> bool:
        return not self._run(command)[2]

    def feature_config(self, features: Any) -> None:
        """Adds features by llvm-config's answer to each flag: through a function, or a map from patterns."""
        program = os.path.join(self.config.llvm_tools_dir, "llvm-config")
        answers = self.get_process_output([program, *(flag for flag, _ in features)])[0].split("\n")
        for answer, (_, rule) in zip(answers, features):
            found = rule(answer) if callable(rule) else [rule[key] for key in rule if re.search(key, answer)]
            self.config.available_features.update(found)

    def add_tool_substitutions(self, tools: Any, search_dirs: Any = None) -> bool:
        folders = search_dirs or self.config.llvm_tools_dir
        path = folders if isinstance(folders, str) else os.pathsep.join(map(str, folders))
        rules = []
        for tool in tools:
            resolved = (tool if isinstance(tool, ToolSubst) else ToolSubst(tool)).resolve(self, path)
            if resolved:
                key, pipe, command = resolved
                if not command:
                    return False
                rules.append((key, pipe + command))
        self.config.substitutions.extend(rules)
        return True

    def add_err_msg_substitutions(self) -> None:
        names = ["ENOENT", "EISDIR", "EINVAL", "EACCES"]
        given = getattr(self.config, "errc_messages", "")
        messages = given.split(";") if given else [os.strerror(getattr(errno, name)) for name in names]
        self.config.substitutions.extend((f"%errc_{name}", f"'{text}'") for name, text in zip(names, messages))

    def use_default_substitutions(self) -> None:
        self.config.substitutions.append(("%python", f'"{sys.executable}"'))
        # These two are common words, so they count as tools only after a pipe.
        piped = [
            ToolSubst(rf"\| \b{name}\b", FindTool(name), verbatim=True, unresolved="fatal") for name in ("count", "not")
        ]
        self.add_tool_substitutions([ToolSubst("FileCheck", unresolved="fatal"), *piped])
        self.add_err_msg_substitutions()

    def use_llvm_tool(
        self,
        name: str,
        search_env: str | None = None,
        required: bool = False,
        quiet: bool = False,
        search_paths: list[str] | None = None,
        use_installed: bool = False,
    ) -> str | None:
        """A program's path: from a variable, else from the build, else, if allowed, from PATH."""
        environment = self.config.environment
        tool: str | None = environment.get(search_env)
        if not tool:
            tool = util.which(
                name, os.pathsep.join([self.config.llvm_tools_dir] if search_paths is None else search_paths)
            )
        if not tool and use_installed:
            tool = util.which(name, environment["PATH"])
        if tool and not quiet:
            self.lit_config.note(f"using {name}: {os.path.normpath(tool)}")
        if not tool and required:
            advice = f", try setting {search_env} in your environment" if search_env else ""
            self.lit_config.fatal(f"couldn't find '{name}' program{advice}")
        return tool and os.path.normpath(tool)
