"""Configurations as the data that the runner reads."""

import sys

from lit.TestingConfig import SubstituteCaptures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each class or module whose work the runner does natively, with its functions as we defined them.
originals: "list[tuple[Any, dict[str, Any]]]" = []


def functions(owner: "Any") -> "dict[str, Any]":
    return {name: member for name, member in vars(owner).items() if callable(member)}


def remember(*owners: "Any") -> None:
    originals.extend((owner, functions(owner)) for owner in owners)


def is_native(test_format: "Any", kind: str) -> bool:
    """Whether the format is exactly ours, with no method replaced in it, in its class or in lit.TestRunner."""
    return (
        type(test_format) is getattr(sys.modules.get("lit.formats"), kind, None)
        and not functions(test_format)
        and all(functions(owner) == members for owner, members in originals)
    )


def rules(substitutions: "Any") -> "list[Any]":
    def source(key: "Any") -> str:
        return key if isinstance(key, str) else ("(?i)" if key.flags & 2 else "") + str(key.pattern)

    return [(source(key), str(value), isinstance(value, SubstituteCaptures)) for key, value in substitutions]


def names(items: "Any") -> "list[str]":
    return sorted(map(str, items))


def group(name: "Any", lit_config: "Any") -> "Any":
    limit = None if callable(name) else lit_config.parallelism_groups.get(name)
    return None if limit is None else {"name": str(name), "limit": int(limit)}


def test_format(given: "Any") -> "Any":
    if is_native(given, "ShTest"):
        return {"sh": [bool(given.execute_external), rules(given.extra_substitutions), list(given.preamble_commands)]}
    if is_native(given, "GoogleTest"):
        return {"googletest": given._describe()}
    return "none" if given is None else "python"


def execution(config: "Any", lit_config: "Any") -> "dict[str, Any]":
    """What it takes to run commands that are already expanded."""
    timeout = config.maxIndividualTestTime or lit_config.maxIndividualTestTime or 0
    return {
        "features": names(config.available_features),
        "limit_to_features": names(config.limit_to_features),
        "environment": {name: str(value) for name, value in config.environment.items()},
        "pipefail": bool(config.pipefail),
        "timeout": max(0, -int(-timeout // 1)),
        "per_test_coverage": bool(lit_config.per_test_coverage),
    }


def config(config: "Any", lit_config: "Any") -> "dict[str, Any]":
    return {
        **execution(config, lit_config),
        "format": test_format(config.test_format),
        "suffixes": names(config.suffixes),
        "excludes": names(config.excludes),
        "standalone": bool(config.standalone_tests),
        "unsupported": bool(config.unsupported),
        "substitutions": rules(config.substitutions),
        "recursion_limit": config.recursiveExpansionLimit,
        "retries": max(0, int(getattr(config, "test_retry_attempts", None) or 0)),
        "group": group(config.parallelism_group, lit_config),
    }
