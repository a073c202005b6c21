"""Helpers that configurations use, including those that later releases of lit dropped."""

import os

import lit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def is_string(value: object) -> bool:
    return isinstance(value, str)


def to_string(value: "Any") -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


to_unicode = to_string


def to_bytes(value: "Any") -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()


def pythonize_bool(value: "Any") -> bool:
    """The truth of a value from CMake or the command line."""
    if value is None or isinstance(value, (int, float)):
        return bool(value)
    word = value.lower() if isinstance(value, str) else None
    if word not in ("1", "true", "on", "yes", "", "0", "false", "off", "no"):
        raise ValueError(f'"{value}" is not a valid boolean')
    return word in ("1", "true", "on", "yes")


def make_word_regex(word: str) -> str:
    return rf"\b{word}\b"


def usable_core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def abs_path_preserve_drive(path: "Any") -> "Any":
    return path.resolve() if hasattr(path, "resolve") else os.path.realpath(path)


def mkdir_p(path: str) -> None:
    os.makedirs(path or ".", exist_ok=True)


mkdir = mkdir_p


def listdir_files(
    dirname: str, suffixes: "Any" = None, exclude_filenames: "Any" = None, prefixes: "Any" = None
) -> "Any":
    endings, beginnings = (("",) if given is None else tuple(given) for given in (suffixes, prefixes))
    names = [entry.name for entry in os.scandir(dirname) if not entry.is_dir() and entry.name[0] != "."]
    return (n for n in names if n.endswith(endings) and n.startswith(beginnings) and n not in (exclude_filenames or ()))


def which(command: str, paths: "str | None" = None) -> "str | None":
    search = os.environ.get("PATH") if paths is None else os.fspath(paths)
    candidates = (os.path.join(folder, command) for folder in (search or os.defpath).split(os.pathsep))
    return next((os.path.abspath(path) for path in candidates if os.path.isfile(path)), None)


def checkToolsPath(dir: str, tools: "list[str]") -> bool:
    return all(os.path.exists(os.path.join(dir, tool)) for tool in tools)


def whichTools(tools: "list[str]", paths: str) -> "str | None":
    return next((folder for folder in paths.split(os.pathsep) if checkToolsPath(folder, tools)), None)


def memoize(function: "Any") -> "Any":
    import functools

    return functools.lru_cache(maxsize=None)(function)


class ExecuteCommandTimeoutException(Exception):
    def __init__(self, msg: str, out: str, err: str, exitCode: int) -> None:
        super().__init__(msg)
        self.msg, self.out, self.err, self.exitCode = msg, out, err, exitCode


def executeCommand(
    command: "Any",
    cwd: "Any" = None,
    env: "Any" = None,
    input: "Any" = None,
    timeout: "Any" = 0,
    redirect_stderr: bool = False,
) -> "tuple[str, str, int]":
    """The command's output, its errors and its status. A timeout of 0 is none."""
    import subprocess

    pipe = subprocess.PIPE
    errors = subprocess.STDOUT if redirect_stderr else pipe
    process = subprocess.Popen(command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=errors)
    try:
        out, err = process.communicate(to_bytes(input or ""), timeout or None)
    except subprocess.TimeoutExpired as late:
        killProcessAndChildren(process.pid)
        so_far = (to_string(late.stdout or ""), to_string(late.stderr or ""))
        raise ExecuteCommandTimeoutException(f"Reached timeout of {timeout} seconds", *so_far, process.wait()) from None
    return to_string(out), to_string(err or ""), process.returncode


def runCommandCached(lit_config: "Any", cmd: "Any", allow_failure: bool, **kwargs: "Any") -> "Any":
    import subprocess

    try:
        return subprocess.run(cmd, capture_output=True, check=True, **kwargs).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        return (
            None if allow_failure else lit_config.fatal(f"Failed to run {cmd}: {error} {getattr(error, 'stderr', '')}")
        )


def killProcessAndChildrenIsSupported() -> "tuple[bool, str]":
    return True, ""


def killProcessAndChildren(pid: int) -> None:
    lit._ask("kill", pid)


def isAIXTriple(target_triple: str) -> bool:
    return "aix" in target_triple


def isMacOSTriple(target_triple: str) -> bool:
    return "darwin" in target_triple or "macos" in target_triple


def _ask_xcode(config: "Any", lit_config: "Any", question: str) -> "str | None":
    command = ["xcrun", question, "--sdk", "macosx"]
    answer = isMacOSTriple(config.target_triple) and lit_config.run_command_cached(command, allow_failure=True)
    return to_string(answer).strip() if answer else None


def usePlatformSdkOnDarwin(config: "Any", lit_config: "Any") -> None:
    path = _ask_xcode(config, lit_config, "--show-sdk-path")
    if path:
        lit_config.note(f"using SDKROOT: {path!r}")
        config.environment["SDKROOT"] = path


def findPlatformSdkVersionOnMacOS(config: "Any", lit_config: "Any") -> "str | None":
    return _ask_xcode(config, lit_config, "--show-sdk-version")
