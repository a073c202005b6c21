//! From paths to tests: finding each path's suite, then walking its folders with their configurations.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::config::{self, Backing, Format};
use crate::files::{parent, real};
use crate::python::Interpreter;
use crate::test::Kind;
use crate::text::{repr, tuple};
use crate::{Config, Error, Settings, Suite, Test};

const NEVER_SEARCHED: [&str; 3] = ["Output", ".svn", ".git"];
/// A site configuration stands for the others, and one that needs no Python comes before one that does.
const SUITE_FILES: [&str; 5] = ["site.cfg.py", "site.cfg", "toml", "cfg.py", "cfg"];
const LOCAL_FILES: [&str; 2] = ["local.cfg.py", "local.cfg"];

/// Finds tests. It reads each configuration once.
pub struct Finder {
    /// The settings that its tests run with.
    pub settings: Arc<Settings>,
    pub(crate) python: Option<Arc<Interpreter>>,
    /// By the real path of the folder with the configuration file.
    suites: HashMap<PathBuf, Arc<Suite>>,
    /// By the suite's folder and the path in the suite.
    configs: HashMap<(PathBuf, String), Arc<Config>>,
    /// The Python configurations that could not be loaded.
    unusable: HashSet<PathBuf>,
    /// The GoogleTest programs listed so far.
    programs: HashSet<PathBuf>,
    /// The real paths of the symbolic links that the walk is inside.
    links: Vec<PathBuf>,
    pub(crate) config_files: Vec<PathBuf>,
    pub(crate) folders: Vec<PathBuf>,
}

impl Finder {
    /// A finder that has read nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings: Arc::new(settings),
            python: None,
            suites: HashMap::new(),
            configs: HashMap::new(),
            unusable: HashSet::new(),
            programs: HashSet::new(),
            links: Vec::new(),
            config_files: Vec::new(),
            folders: Vec::new(),
        }
    }

    /// The test that a file is, whatever its suffix. Outside any suite, its suite has [`crate::Origin::None`].
    pub fn test_for_file(&mut self, file: &Path) -> Result<Test, Error> {
        let file = self.absolute(file);
        let folder = real(&parent(&file));
        let suite = self.usable_suite(&file)?.filter(|suite| folder.starts_with(&suite.source_root));
        let suite = suite.map_or_else(|| config::toml::stand_in(&folder, &self.settings).map(Arc::new), Ok)?;
        let folder = folder.strip_prefix(&suite.source_root).unwrap_or(&folder).to_string_lossy();
        let path = join(&folder, &file.file_name().unwrap_or_default().to_string_lossy());
        Ok(Test::new(&suite, &self.config(&suite, &folder)?, path, Kind::File))
    }

    /// The suite above a file. A Python configuration that fails, as most do without their build tree, counts as none.
    fn usable_suite(&mut self, file: &Path) -> Result<Option<Arc<Suite>>, Error> {
        let Some(config) = file.ancestors().find_map(|folder| self.config_file(folder, &SUITE_FILES)) else {
            return Ok(None);
        };
        if self.unusable.contains(&config) {
            return Ok(None);
        }
        match self.locate(file) {
            Err(_) if config.extension().is_some_and(|extension| extension != "toml") => {
                self.settings.note(format_args!("{} cannot be loaded, so tools come from PATH", config.display()));
                self.unusable.insert(config);
                self.python = None;
                Ok(None)
            }
            found => Ok(found?.map(|(suite, _)| suite)),
        }
    }

    /// The tests that the files and folders stand for.
    pub fn find(&mut self, inputs: &[PathBuf]) -> Result<Vec<Test>, Error> {
        let mut tests = Vec::new();
        for input in inputs {
            let before = tests.len();
            if let Some((suite, path)) = self.locate(&self.absolute(input))? {
                self.settings.trace(format_args!(
                    "resolved input {} to {}::{}",
                    repr(input),
                    repr(&suite.name),
                    tuple(&path)
                ));
                self.collect(&suite, &path, &mut tests)?;
                if tests.len() == before && !suite.is_python() && suite.source_root.join(&path).exists() {
                    let config = self.config(&suite, &path)?;
                    self.settings.note(format_args!("the suite's tests there have suffixes = {:?}", config.suffixes));
                }
            } else {
                self.settings.warn(format_args!("unable to find test suite for {}", repr(input)));
            }
            if tests.len() == before {
                self.settings.warn(format_args!("input {} contained no tests", repr(input)));
            }
        }
        if inputs.len() > 1 {
            // Two runs of one test would share its files. Suites written for lit count on its counting both.
            let mut seen = HashSet::new();
            tests.retain(|test| test.suite.is_python() || seen.insert((Arc::as_ptr(&test.suite), test.path.clone())));
        }
        if let Some(python) = &self.python {
            self.config_files.extend(python.settle(&mut tests)?);
        }
        Ok(tests)
    }

    /// Without `..`, but with symbolic links as the user named them.
    fn absolute(&self, path: &Path) -> PathBuf {
        self.settings.cwd.join(path).components().fold(PathBuf::new(), |path, part| match part {
            Component::ParentDir => parent(&path),
            _ => path.join(part),
        })
    }

    fn config_file(&self, folder: &Path, endings: &[&str]) -> Option<PathBuf> {
        endings
            .iter()
            .map(|ending| folder.join(format!("{}.{ending}", self.settings.config_prefix)))
            .find(|file| file.exists())
    }

    /// The nearest suite at or above a path, and the path within it.
    fn locate(&mut self, path: &Path) -> Result<Option<(Arc<Suite>, String)>, Error> {
        for folder in path.ancestors().filter(|folder| folder.is_dir()) {
            if let Some(suite) = self.suite_at(folder)? {
                return Ok(Some((suite, path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned())));
            }
        }
        Ok(None)
    }

    fn suite_at(&mut self, folder: &Path) -> Result<Option<Arc<Suite>>, Error> {
        let Some(file) = self.config_file(folder, &SUITE_FILES) else { return Ok(None) };
        let key = real(folder);
        if let Some(suite) = self.suites.get(&key) {
            return Ok(Some(suite.clone()));
        }
        let file = self.settings.config_map.get(&real(&file)).cloned().unwrap_or(file);
        self.settings.trace(format_args!("loading suite config {}", repr(&file)));
        self.config_files.push(file.clone());
        let suite = Arc::new(if file.extension().is_some_and(|extension| extension == "toml") {
            config::toml::load(&file, &self.settings)?
        } else {
            let python = self.python.take().map_or_else(|| Interpreter::start(&self.settings), Ok)?;
            self.python.insert(python).load_suite(&file, folder)?
        });
        self.suites.insert(key, suite.clone());
        Ok(Some(suite))
    }

    fn config(&mut self, suite: &Suite, folder: &str) -> Result<Arc<Config>, Error> {
        let key = (suite.folder.clone(), folder.to_owned());
        if let Some(config) = self.configs.get(&key) {
            return Ok(config.clone());
        }
        let above = if folder.is_empty() { suite.config.clone() } else { self.config(suite, folder_of(folder))? };
        let config = match (&suite.backing, self.config_file(&suite.source_root.join(folder), &LOCAL_FILES)) {
            (Backing::Python(python, _), Some(file)) => {
                self.settings.trace(format_args!("loading local config {}", repr(&file)));
                self.config_files.push(file.clone());
                python.load_local(&above, &file)?
            }
            (Backing::Python(..), None) => above,
            (Backing::Folders(folders), file) => {
                if let Some(file) = file.filter(|_| suite.origin == crate::Origin::Toml) {
                    self.settings
                        .warn(format_args!("{} is not read in a lit.toml suite; use [folders]", file.display()));
                }
                folders.get(folder).cloned().unwrap_or(above)
            }
        };
        self.configs.insert(key, config.clone());
        Ok(config)
    }

    fn collect(&mut self, suite: &Arc<Suite>, path: &str, tests: &mut Vec<Test>) -> Result<(), Error> {
        let source = suite.source_root.join(path);
        match source.metadata() {
            Ok(found) if found.is_dir() => self.collect_folder(suite, path, tests),
            Ok(_) => {
                let config = self.config(suite, folder_of(path))?;
                let plain = Test::new(suite, &config, path.into(), Kind::File);
                match (&config.format, &suite.backing) {
                    _ if config.standalone || self.settings.runs_any_file => tests.push(plain),
                    (Format::Python, Backing::Python(python, _)) => tests.extend(python.discover(&plain, false)?),
                    (Format::GoogleTest(format), _) => tests.extend(format.tests_of(&plain, &mut self.programs)),
                    (Format::Sh(_), _) if !config.is_test_file(path) => {}
                    _ => tests.push(plain),
                }
                Ok(())
            }
            Err(_) => Ok(()),
        }
    }

    fn collect_folder(&mut self, suite: &Arc<Suite>, path: &str, tests: &mut Vec<Test>) -> Result<(), Error> {
        let config = self.config(suite, path)?;
        if config.standalone {
            if !config.suffixes.is_empty() || !config.excluded_names.is_empty() {
                self.settings.warn("standalone_tests set in LIT config but suffixes or excludes are also set");
            }
            return Ok(());
        }
        let test = |path| Test::new(suite, &config, path, Kind::File);
        match (&config.format, &suite.backing) {
            (Format::Python, Backing::Python(python, _)) => tests.extend(python.discover(&test(path.into()), true)?),
            (Format::GoogleTest(format), _) => tests.extend(format.tests_in(&test(path.into()), &mut self.programs)),
            _ => {}
        }
        let source = suite.source_root.join(path);
        let mut folders = Vec::new();
        for entry in source.read_dir().map_err(|error| Error::at(&source, tool::describe(&error)))? {
            let entry = entry?;
            let (kind, name) = (entry.file_type()?, entry.file_name());
            let path = join(path, &name.to_string_lossy());
            if kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()) {
                if !NEVER_SEARCHED.iter().any(|never| name == *never) && !config.excludes(&path) {
                    folders.push((path, kind.is_symlink().then(|| real(&entry.path()))));
                }
            } else if matches!(config.format, Format::Sh(_)) && config.is_test_file(&path) {
                tests.push(test(path));
            }
        }
        folders.sort();
        for (path, link) in folders {
            // A link to a folder that the walk is already in would never end.
            if link.as_ref().is_none_or(|link| !self.links.contains(link) && !real(&source).starts_with(link)) {
                let depth = self.links.len();
                self.links.extend(link);
                self.collect_subfolder(suite, &path, tests)?;
                self.links.truncate(depth);
            }
        }
        self.folders.push(source);
        Ok(())
    }

    /// A subfolder may be a suite of its own, by a configuration among the outputs or among the sources.
    fn collect_subfolder(&mut self, suite: &Arc<Suite>, path: &str, tests: &mut Vec<Test>) -> Result<(), Error> {
        let source = suite.source_root.join(path);
        let built = if suite.is_python() { self.suite_at(&suite.exec_root.join(path))? } else { None };
        match built.map_or_else(|| self.suite_at(&source), |built| Ok(Some(built)))? {
            Some(nested) if Arc::ptr_eq(&nested, suite) => {}
            Some(nested) => {
                let before = tests.len();
                self.collect(&nested, "", tests)?;
                if tests.len() == before {
                    self.settings.warn(format_args!("test suite {} contained no tests", repr(&nested.name)));
                }
            }
            None if !suite.is_python() && source == suite.exec_root => {}
            None => self.collect_folder(suite, path, tests)?,
        }
        Ok(())
    }
}

/// A path in a suite, whose root is the empty path.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { [folder, "/", name].concat() }
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
