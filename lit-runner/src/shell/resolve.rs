//! Finding what a command's name stands for, and noticing when it is one of our own tools.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use tool::{Environment, Tool};

use super::Shell;
use crate::platform;

/// What a name stands for.
pub enum Program {
    External(PathBuf),
    /// A tool that can run in this process, and its binary if there is one.
    Tool(Tool, Option<PathBuf>),
    /// Our `not`. The shell applies it itself, so that the command after it stays under the shell's control.
    Not,
}

fn own_tool(name: &OsStr, binary: Option<PathBuf>) -> Option<Program> {
    Some(match name.to_str()? {
        "FileCheck" => Program::Tool(filecheck::run, binary),
        "count" => Program::Tool(test_tools::count, binary),
        "split-file" => Program::Tool(test_tools::split_file, binary),
        "not" => Program::Not,
        _ => return None,
    })
}

/// The first file of this name in a list of folders, such as PATH.
pub fn find_in_path(name: impl AsRef<Path>, path: &OsStr) -> Option<PathBuf> {
    std::env::split_paths(path).map(|folder| folder.join(&name)).find(|candidate| candidate.is_file())
}

impl Shell {
    pub(super) fn resolve(&self, name: &OsStr, env: &Environment) -> Option<Program> {
        let alias = name.to_str().and_then(|name| self.config.tools.get(name));
        let name = alias.map_or(name, OsStr::new);
        match name.to_str() {
            Some("cat") => return Some(Program::Tool(test_tools::cat, None)),
            Some("diff") => return Some(Program::Tool(test_tools::diff, None)),
            _ => {}
        }
        let has_folder = name.as_encoded_bytes().iter().any(|&byte| std::path::is_separator(byte as char));
        let direct = has_folder.then(|| self.cwd.join(name));
        let beside = alias.map(|_| self.settings.tools_folder.join(name));
        // After `env -i` the test's own PATH still finds the program.
        let path = env.get(OsStr::new("PATH")).or(self.env.get(OsStr::new("PATH")));
        let on_path = path.into_iter().flat_map(std::env::split_paths).map(|folder| folder.join(name));
        for candidate in direct.into_iter().chain(beside).chain(on_path.map(|path| self.settings.cwd.join(path))) {
            match fs::metadata(&candidate) {
                Ok(found) if !found.is_dir() => return Some(self.classify(candidate, &found)),
                // Our tools count as present in their own folder, built or not.
                _ if candidate.parent() == Some(&self.settings.tools_folder) && own_tool(name, None).is_some() => break,
                _ => {}
            }
        }
        own_tool(name, None)
    }

    fn classify(&self, path: PathBuf, found: &Metadata) -> Program {
        let name = path.file_name().unwrap_or_default();
        let is_ours =
            || fs::metadata(self.settings.tools_folder.join(name)).is_ok_and(|ours| platform::same_file(&ours, found));
        let tool = own_tool(name, Some(path.clone())).filter(|_| self.settings.builtin_tools || is_ours());
        tool.unwrap_or(Program::External(path))
    }
}
