"""The `lit` package that configurations import: the interface of lit 14 to 23, over Wavelit's runner.

Submodules load when first used, as in `lit.util.which(...)` after a plain `import lit`.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__versioninfo__ = (23, 1, 8)
__version__ = "23.1.8"

_channel: "Any" = sys.modules["__main__"].channel
_ask: "Any" = _channel.ask


def __getattr__(name: str) -> "Any":
    if name not in ("BooleanExpression", "LitConfig", "Test", "TestRunner", "TestingConfig", "formats", "llvm", "util"):
        raise AttributeError(f"module 'lit' has no attribute {name!r}")
    __import__(f"lit.{name}")
    return sys.modules[f"lit.{name}"]
