"""What the interpreter starts with: a channel to the runner, and an importer that fetches `lit` through it.

Start-up is most of the cost of a small run. So this and the modules that every configuration needs import nothing
that the interpreter has not loaded already: not `json`, `re` or `typing`, and annotations are strings.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

ESCAPES = {code: f"\\u{code:04x}" for code in [*range(32), ord('"'), ord("\\")]}
ROOT = "/<wavelit>/"
quoted: "dict[str, str]" = {}


def encode(value: "Any") -> str:
    """The value as JSON."""
    if isinstance(value, str):
        if len(value) > 1000:
            return f'"{value.translate(ESCAPES)}"'
        return quoted.get(value) or quoted.setdefault(value, f'"{value.translate(ESCAPES)}"')
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(encode, value)) + "]"
    if isinstance(value, dict):
        return "{" + ",".join([f"{encode(str(key))}:{encode(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, (int, float)) and value - value == 0:
        return str(value).lower() if isinstance(value, bool) else repr(value + 0)
    return "null" if value is None or isinstance(value, float) else encode(str(value))


class Channel:
    """Lines of JSON to and from the runner."""

    def connect(self, incoming: int, outgoing: int) -> None:
        self.reader, self.writer = os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb")

    def send(self, message: "Any") -> None:
        sys.stdout.flush()
        self.writer.write(encode(message).encode(errors="replace") + b"\n")
        self.writer.flush()

    def receive(self) -> "Any":
        # The runner's JSON is a Python literal, given these three names.
        return eval(self.reader.readline() or b"None", {"true": True, "false": False, "null": None})

    def ask(self, function: str, *args: "Any") -> "Any":
        """Calls the runner."""
        self.send({"call": {function: args}})
        reply = self.receive()
        if reply is None:
            os._exit(2)
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply["return"]


class Importer:
    """Serves the `lit` package, ahead of any that is installed."""

    sources: "dict[str, tuple[str, str]]"

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        stem = name.replace(".", "/")
        is_package = name in ("lit", "lit.llvm")
        file = stem + ("/__init__.py" if is_package else ".py")
        source = file.startswith("lit/") and channel.ask("source", file)
        if not source:
            return None
        self.sources[name] = (ROOT + file, source)
        make_spec: Any = type(sys.__spec__)
        spec: ModuleSpec = make_spec(name, self, is_package=is_package)
        return spec

    def create_module(self, _: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        module.__file__, source = self.sources[module.__name__]
        exec(compile(source, module.__file__, "exec"), module.__dict__)

    def get_source(self, name: str) -> str:
        return self.sources[name][1]


channel = Channel()
channel.connect(os.dup(0), os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
first_call = channel.receive()
importer: "Any" = Importer()
importer.sources = {}
sys.meta_path.insert(0, importer)
sys.path[:] = [folder for folder in sys.path if folder]
sys.argv[0] = "lit"
__import__("lit._host")._host.serve(first_call)
