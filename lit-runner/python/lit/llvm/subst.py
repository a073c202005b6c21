"""Substitutions that replace a tool's name by its path."""

from __future__ import annotations

import os
import re

from lit import util

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class FindTool:
    """A program to look for. `-D NAME=COMMAND` overrides the search."""

    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, config: Any, dirs: str) -> str | None:
        command: str | None = config.lit_config.params.get(self.name, util.which(self.name, dirs))
        verifies = self.name == "llc" and os.environ.get("LLVM_ENABLE_MACHINE_VERIFIER") == "1"
        return f"{command} -verify-machineinstrs" if command and verifies else command


class ToolSubst:
    """Replaces `key` as a whole word, unless a character of `pre` comes before it or one of `post` after it.

    `unresolved` says what a missing tool leads to: "warn", "fatal", "break" (add none of this group) or "ignore".
    """

    def __init__(
        self,
        key: str,
        command: Any = None,
        pre: str = r".-^/\<",
        post: str = "-.",
        verbatim: bool = False,
        unresolved: str = "warn",
        extra_args: list[str] | None = None,
        launcher: str | None = None,
    ) -> None:
        self.key, self.unresolved, self.extra_args, self.launcher = key, unresolved, extra_args, launcher
        self.command = FindTool(key) if command is None else command
        self.was_resolved = False
        self.regex = key if verbatim else _not_among(pre, "<!") + _as_word(key) + _not_among(post, "!")

    def resolve(self, config: Any, search_dirs: str) -> tuple[str, str, str | None] | None:
        """The key, any `| ` that it swallows, and the command. None for a substitution to leave out."""
        bounded = re.search(r"\\b(\S+)\\b", self.regex)
        if not bounded:
            return None
        found = self.command.resolve(config, search_dirs) if isinstance(self.command, FindTool) else str(self.command)
        if found:
            found = " ".join([*filter(None, [self.launcher]), found, *(self.extra_args or ())])
        elif self.unresolved == "ignore":
            return None
        elif self.unresolved != "break":
            report = {"warn": config.lit_config.note, "fatal": config.lit_config.fatal}[self.unresolved]
            report(f"Did not find {bounded[1]} in {search_dirs}")
            found = os.path.join(config.config.llvm_tools_dir, bounded[1])
        self.was_resolved = bool(found)
        return self.regex, "| " if self.regex.startswith(r"\| ") else "", found


def _not_among(characters: str, assertion: str) -> str:
    return f"(?{assertion}({'|'.join(map(re.escape, characters))}))" if characters else ""


def _as_word(key: str) -> str:
    """Boundaries go around the word, after any sign such as `%`. As in lit, signs after it are no part of the key."""
    return re.sub(r"(\w(?:.*\w)?).*", lambda word: rf"\b{word[1]}\b", key, count=1)
