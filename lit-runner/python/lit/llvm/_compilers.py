"""The part of `llvm_config` that sets a suite up for Clang or LLD."""

from __future__ import annotations

import os
import re

from lit.llvm.subst import ToolSubst

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Variables that change what Clang does.
_CLANG_VARIABLES = """
    COMPILER_PATH LIBRARY_PATH CPATH INCLUDE C_INCLUDE_PATH CPLUS_INCLUDE_PATH OBJC_INCLUDE_PATH OBJCPLUS_INCLUDE_PATH
    RC_DEBUG_OPTIONS CINDEXTEST_PREAMBLE_FILE LIBCLANG_TIMING LIBCLANG_OBJTRACKING LIBCLANG_LOGGING LIBCLANG_NOTHREADS
    LIBCLANG_BGPRIO_INDEX LIBCLANG_BGPRIO_EDIT LIBCLANG_RESOURCE_USAGE LIBCLANG_CODE_COMPLETION_LOGGING
"""
_STANDARDS = ["98", "11", "14", "17", "20", "2b"]
# A closed range comes before the open one that it starts with.
_STANDARD_RANGES = ["98-14", "98-", "11-14", "11-", "14-", "17-20", "17-", "20-", "23-"]
_DRIVER_MODES = {"%clang_cpp": "cpp", "%clang_cl": "cl", "%clang_dxc": "dxc", "%clangxx": "g++"}
_DISCOURAGED = {
    "clang": "%clang",
    "clang++": "%clangxx",
    "clang-cc": "%clang_cc1",
    "clang-cl": "%clang_cl",
    "clang -cc1 -analyze": "%clang_analyze_cc1",
    "clang -cc1": "%clang_cc1",
}
_LINKERS = ["ld.lld", "lld-link", "ld64.lld", "wasm-ld"]


class Compilers:
    # LLVMConfig has these.
    config: Any
    lit_config: Any
    with_environment: Any
    clear_environment: Any
    get_process_output: Any
    check_process_success: Any
    add_tool_substitutions: Any
    use_llvm_tool: Any

    def _folders(self, *settings: str) -> list[str]:
        return [folder for folder in (getattr(self.config, name, None) for name in settings) if folder]

    def _use_folders(self, project: str, additional: Any) -> list[str]:
        """Puts the build's programs and libraries first, and gives the folders of the programs."""
        own = self.config.name.lower()
        programs = [*additional, *self._folders(f"{own}_tools_dir", f"{project}_tools_dir", "llvm_tools_dir")]
        libraries = self._folders(f"{own}_libs_dir", f"{project}_libs_dir", "llvm_shlib_dir", "llvm_libs_dir")
        self.with_environment("PATH", programs, append_path=True)
        self.with_environment("LD_LIBRARY_PATH", libraries, append_path=True)
        return programs

    def _triple_parts(self, triple: str, abi: str) -> tuple[str, ...]:
        parts = re.match(r"(\w+)-(\w+)-(\w+)", triple) or self.lit_config.fatal(
            f"Could not turn '{triple}' into {abi} ABI triple"
        )
        return tuple(parts.groups())

    def normalize_triple(self, triple: str) -> str:
        return triple if triple.count("-") >= 3 else f"{triple}-unknown"

    def make_itanium_abi_triple(self, triple: str) -> str:
        parts = self._triple_parts(triple, "Itanium")
        return "-".join([*parts, "gnu"]) if parts[2].lower() == "windows" else triple

    def make_msabi_triple(self, triple: str) -> str:
        processor, vendor, system = (part.lower() for part in self._triple_parts(triple, "MS"))
        if system == "windows" and triple.endswith("-msvc"):
            return triple
        return (
            f"{processor}-{vendor}-windows-msvc" if re.match(r"x86|amd64$|i\d86", processor) else "i686-pc-windows-msvc"
        )

    def get_clang_builtin_include_dir(self, clang: str) -> str:
        folder = self.get_process_output([clang, "-print-file-name=include"])[0].strip()
        return str(folder or self.lit_config.fatal(f"Couldn't find the include dir for Clang ('{clang}')"))

    def clang_has_bounds_safety(self, additional_flags: Any = None) -> bool:
        clang = self.config.clang
        command = [clang, *(additional_flags or ()), "-fbounds-safety", "-###"]
        return bool(clang and os.path.exists(clang) and self.check_process_success(command))

    def get_clang_has_lsan(self, clang: str, triple: str) -> bool:
        version = self.get_process_output([clang.split()[0], "--version"])[0] if clang else ""
        on_mac = bool(re.match("x86_64.*-apple", triple)) and "Apple" not in version
        return "clang" in version and ("-linux" in triple or on_mac)

    def clang_setup(self, additional_tool_dirs: Any = ()) -> list[str]:
        """All that Clang's tests need but Clang itself."""
        self.clear_environment(_CLANG_VARIABLES.split())
        target, host = self.config.target_triple, self.config.host_triple
        has_host = host and host != "@LLVM_HOST_TRIPLE@"
        if not target:
            self.lit_config.note("No default target triple was found, some tests may fail as a result.")
        settings = {"%llvmshlibdir": "llvm_shlib_dir", "%pluginext": "llvm_plugin_ext"}
        self.config.substitutions += [
            *((key, value) for key, name in settings.items() for value in self._folders(name)),
            ("%itanium_abi_triple", self.normalize_triple(self.make_itanium_abi_triple(target)) if target else ""),
            ("%ms_abi_triple", self.make_msabi_triple(target) if target else ""),
            ("%target_itanium_abi_host_triple", f"--target={self.make_itanium_abi_triple(host)}" if has_host else ""),
            *((f"%std_cxx{span}", f"-std=c++{_standard(span)}") for span in _STANDARD_RANGES),
        ]
        return self._use_folders("clang", additional_tool_dirs)

    def use_clang(
        self,
        additional_tool_dirs: Any = (),
        additional_flags: Any = (),
        required: bool = True,
        use_installed: bool = False,
    ) -> None:
        folders = self.clang_setup(additional_tool_dirs)
        clang = self.config.clang = self.use_llvm_tool("clang", "CLANG", required, False, folders, use_installed)
        if clang:
            self.config.available_features.add("clang")
            headers = self.get_clang_builtin_include_dir(clang)
            commands = {
                "%clang": [clang],
                "%clang_analyze_cc1": ["%clang_cc1", "-analyze", "-setup-static-analyzer"],
                "%clang_cc1": [clang, "-cc1", "-internal-isystem", headers, "-nostdsysteminc"],
                **{key: [clang, f"--driver-mode={mode}"] for key, mode in _DRIVER_MODES.items()},
            }
            self.add_tool_substitutions(
                [ToolSubst(key, " ".join([*words, *additional_flags])) for key, words in commands.items()]
            )
            self.config.substitutions.append(("%resource_dir", headers))
        # Each of these becomes a command that does not exist, and so fails the test with its advice.
        for name, key in _DISCOURAGED.items():
            self.config.substitutions.append(
                (f" {name} ".replace("+", r"\+"), f"\"*** Do not use '{name}' in tests, use '{key}'. ***\"")
            )
        for mode in ("cc1", "cpp", "cl"):
            self.config.substitutions.append(
                (f" %clang-{mode} ", f"\"*** invalid substitution, use '%clang_{mode}'. ***\"")
            )

    def use_lld(self, additional_tool_dirs: Any = (), required: bool = True, use_installed: bool = False) -> bool:
        """Says whether all of LLD's programs were found."""
        folders = self._use_folders("lld", additional_tool_dirs)
        paths = {name: self.use_llvm_tool(name, None, required, False, folders, use_installed) for name in _LINKERS}
        for name in filter(paths.get, _LINKERS):
            # A linker's name is also the value of `-flavor` and of flags such as `-fuse-ld=`.
            self.config.substitutions.append(
                (rf"(?<![-.^/\\<=])(?<!-flavor\s)\b{re.escape(name)}\b(?![-.])", paths[name])
            )
            self.config.available_features.add(name)
        return all(paths.values())


def _standard(span: str) -> str:
    """The newest standard of a range, or an older one as LIT_CLANG_STD_GROUP counts back."""
    first, last = span.replace("23", "2b").split("-")
    choices = _STANDARDS[_STANDARDS.index(first) : _STANDARDS.index(last or _STANDARDS[-1]) + 1]
    return choices[-1 - int(os.environ.get("LIT_CLANG_STD_GROUP", "0")) % len(choices)]
