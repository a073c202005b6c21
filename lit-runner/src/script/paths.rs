//! The substitutions that every test has: `%s`, `%t` and their variants.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use crate::files::{parent, real};

/// The files that a test's commands can name.
pub struct Paths {
    pub source: PathBuf,
    /// `%t` without its `.tmp`.
    pub temp_base: PathBuf,
}

/// How to work out a built-in substitution's value. It runs only for a line that needs it.
#[derive(Clone, Copy)]
pub enum Builtin {
    Other(fn(&Paths) -> String),
    Path(fn(&Paths) -> PathBuf, fn(&Path) -> String),
}

impl Builtin {
    pub fn value(self, paths: &Paths) -> String {
        match self {
            Self::Other(value) => value(paths),
            Self::Path(path, spell) => spell(&path(paths)),
        }
    }
}

/// Every key, in the order in which they apply.
pub fn builtins() -> Vec<(String, Builtin)> {
    type Entry<T> = (&'static str, fn(&Paths) -> T);
    type Spelling = (&'static str, fn(&Path) -> String);
    let others: [Entry<String>; 9] = [
        ("%{pathsep}", |_| crate::platform::PATH_SEPARATOR.into()),
        ("%basename_t", |paths| name(paths.temp_base.file_name())),
        ("%{s:basename}", |paths| name(paths.source.file_name())),
        ("%{s:stem}", |paths| name(paths.source.file_stem())),
        ("%{t:stem}", |paths| name(paths.temp_base.file_name())),
        ("%{fs-src-root}", |paths| name(paths.source.iter().next())),
        ("%{fs-tmp-root}", |paths| name(paths.temp_base.iter().next())),
        ("%{fs-sep}", |_| MAIN_SEPARATOR_STR.into()),
        ("%/et", |paths| plain(&paths.temp_base.with_added_extension("tmp"))),
    ];
    let letters: [Entry<PathBuf>; 5] = [
        ("s", |paths| paths.source.clone()),
        ("S", |paths| parent(&paths.source)),
        ("p", |paths| parent(&paths.source)),
        ("t", |paths| paths.temp_base.with_added_extension("tmp")),
        ("T", |paths| parent(&paths.temp_base)),
    ];
    let spellings: [Spelling; 6] = [
        ("%@", plain),
        ("%/@", plain),
        ("%{@:real}", |path| plain(&real(path))),
        ("%{/@:real}", |path| plain(&real(path))),
        ("%{/@:regex_replacement}", |path| plain(path).replace('@', r"\@").replace('&', r"\&")),
        ("%:@", |path| plain(path).trim_start_matches('/').into()),
    ];
    let paths = letters.into_iter().flat_map(|(letter, path)| {
        spellings.map(|(key, spell)| (key.replace('@', letter), Builtin::Path(path, spell)))
    });
    others.into_iter().map(|(key, value)| (key.into(), Builtin::Other(value))).chain(paths).collect()
}

fn plain(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn name(name: Option<&std::ffi::OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
