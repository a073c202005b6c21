//! `lit.toml`: a suite's configuration as data.
//!
//! The file's top level and each table under `[folders]` have the same keys. A folder's table is applied to the
//! configuration of the folder above it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSetBuilder};
use serde::Deserialize;

use super::{Backing, Format, Group, ShTest};
use crate::files::{parent, real};
use crate::formats::gtest::GoogleTest;
use crate::script::pattern::{self, Pattern};
use crate::script::substitution::{Rule, Value, mask};
use crate::shell::find_in_path;
use crate::text::NO_BREAK_SPACES;
use crate::{Config, Error, Origin, Settings, Suite, platform, script};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    name: Option<String>,
    source_root: Option<String>,
    exec_root: Option<String>,
    params: BTreeMap<String, String>,
    folders: BTreeMap<String, Table>,

    suffixes: Option<Vec<String>>,
    excludes: Vec<String>,
    googletest: Option<GoogleTestTable>,
    features: Vec<String>,
    program_features: BTreeMap<String, String>,
    requires: Option<String>,
    unsupported: Option<bool>,
    substitutions: BTreeMap<String, String>,
    regex_substitutions: Vec<(String, String)>,
    recursion_limit: Option<u32>,
    tools: BTreeMap<String, String>,
    path: Vec<String>,
    environment: BTreeMap<String, String>,
    pass_environment: Vec<String>,
    shell: Option<ShellKind>,
    preamble: Option<Vec<String>>,
    pipefail: Option<bool>,
    timeout: Option<u64>,
    retries: Option<u32>,
    parallelism: Option<std::num::NonZeroUsize>,
    lint: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GoogleTestTable {
    suffix: String,
    prefix: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum ShellKind {
    Internal,
    External,
}

/// The suite that a `lit.toml` describes.
pub fn load(file: &Path, settings: &Arc<Settings>) -> Result<Suite, Error> {
    let bytes = std::fs::read(file).map_err(|error| Error::at(file, tool::describe(&error)))?;
    let text = String::from_utf8_lossy(&bytes);
    let table = toml::from_str(&text).map_err(|error: toml::de::Error| {
        let line =
            error.span().map_or(1, |span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        let is_pasted = text.lines().nth(line - 1).is_some_and(|line| line.contains(NO_BREAK_SPACES));
        let hint = if is_pasted { "; the line has a non-breaking space" } else { "" };
        Error::Message(format!("{}:{line}: {}{hint}", file.display(), error.message()))
    })?;
    suite(&table, &real(&parent(file)), Origin::Toml, settings).map_err(|message| Error::at(file, message))
}

/// The suite that stands in for a folder that is in none.
pub fn stand_in(folder: &Path, settings: &Arc<Settings>) -> Result<Suite, Error> {
    let mut suite = suite(&Table::default(), folder, Origin::None, settings).map_err(Error::Message)?;
    // Nobody has said what the commands need, so they get all that the user has.
    let environment = &mut Arc::make_mut(&mut suite.config).environment;
    *environment = settings.env.clone().into_iter().chain(std::mem::take(environment)).collect();
    Ok(suite)
}

fn suite(table: &Table, root: &Path, origin: Origin, settings: &Arc<Settings>) -> Result<Suite, String> {
    let reader = Reader { root, params: &table.params, settings };
    let config = Arc::new(reader.apply(table, "", defaults(settings))?);
    let mut folders: BTreeMap<String, Arc<Config>> = BTreeMap::new();
    let source_root = table.source_root.as_ref().map_or(Ok(root.into()), |path| reader.path(path))?;
    for (path, table) in &table.folders {
        let path = path.trim_end_matches('/');
        let above = Path::new(path).ancestors().find_map(|above| folders.get(above.to_str()?)).unwrap_or(&config);
        let config =
            check_folder(table, path, &source_root).and_then(|()| reader.apply(table, path, Config::clone(above)));
        folders.insert(path.into(), Arc::new(config.map_err(|message| format!("[folders.\"{path}\"]: {message}"))?));
    }
    let folder_name = root.file_name().unwrap_or_default().to_string_lossy();
    Ok(Suite {
        name: table.name.clone().unwrap_or_else(|| folder_name.into_owned()),
        exec_root: table
            .exec_root
            .as_ref()
            .map_or_else(|| default_exec_root(root, settings), |path| reader.path(path))?,
        source_root,
        origin,
        settings: settings.clone(),
        folder: root.into(),
        config,
        backing: Backing::Folders(folders),
    })
}

fn check_folder(table: &Table, path: &str, source_root: &Path) -> Result<(), String> {
    let Table { name, source_root: source, exec_root, params, folders, .. } = table;
    if name.is_some() || source.is_some() || exec_root.is_some() || !params.is_empty() || !folders.is_empty() {
        return Err("name, source-root, exec-root, params and folders belong at the top level".into());
    }
    if path.split('/').any(|part| matches!(part, "" | "." | "..")) || !source_root.join(path).is_dir() {
        return Err("the suite has no such folder".into());
    }
    Ok(())
}

fn defaults(settings: &Settings) -> Config {
    Config {
        features: settings.features().chain([format!("system-{}", platform::SYSTEM)]).collect(),
        environment: settings.test_environment(std::slice::from_ref(&settings.tools_folder)),
        format: Format::Sh(ShTest::default()),
        pipefail: true,
        retries: settings.max_retries.unwrap_or(0),
        per_test_coverage: settings.per_test_coverage,
        lint: true,
        ..Config::default()
    }
}

/// A folder of the user's own among the temporary files, the same for every run of this suite.
fn default_exec_root(root: &Path, settings: &Settings) -> Result<PathBuf, String> {
    let temp = settings.var("TEST_TMPDIR").or(settings.var("TMPDIR")).map_or_else(std::env::temp_dir, PathBuf::from);
    let ours = platform::private_folder(&settings.cwd.join(temp), "wavelit");
    let ours = ours.map_err(|error| format!("no place for outputs ({}); set exec-root", tool::describe(&error)))?;
    let mut hasher = DefaultHasher::new();
    root.hash(&mut hasher);
    Ok(real(&ours).join(format!("{:016x}", hasher.finish())))
}

struct Reader<'a> {
    root: &'a Path,
    params: &'a BTreeMap<String, String>,
    settings: &'a Settings,
}

impl Reader<'_> {
    fn apply(&self, table: &Table, folder: &str, mut config: Config) -> Result<Config, String> {
        self.discovery(table, folder, &mut config)?;
        self.environment(table, &mut config)?;
        self.features(table, &mut config)?;
        config.substitutions.splice(..0, self.rules(table)?);
        if let Format::Sh(format) = &mut config.format {
            format.external = table.shell.map_or(format.external, |shell| shell == ShellKind::External);
            if let Some(preamble) = &table.preamble {
                format.preamble = preamble.iter().map(|line| self.interpolate(line, mask)).collect::<Result<_, _>>()?;
            }
        }
        config.recursion_limit = table.recursion_limit.or(config.recursion_limit);
        config.pipefail = table.pipefail.unwrap_or(config.pipefail);
        config.timeout = self.settings.timeout.or(table.timeout).unwrap_or(config.timeout);
        config.retries = table.retries.unwrap_or(config.retries);
        config.lint = table.lint.unwrap_or(config.lint);
        if let Some(limit) = table.parallelism {
            config.group = Some(Group { name: self.root.join(folder).display().to_string(), limit: limit.get() });
        }
        Ok(config)
    }

    fn discovery(&self, table: &Table, folder: &str, config: &mut Config) -> Result<(), String> {
        if let Some(suffixes) = &table.suffixes {
            config.suffixes = suffixes.clone();
        }
        if let Some(GoogleTestTable { suffix, prefix }) = &table.googletest {
            config.format = Format::GoogleTest(GoogleTest::of_programs(suffix, prefix.clone()));
        }
        let (patterns, names): (Vec<_>, Vec<_>) =
            table.excludes.iter().partition(|text| text.contains(['/', '*', '?', '[', '{']));
        config.excluded_names.extend(names.into_iter().cloned());
        if !patterns.is_empty() {
            let mut set = GlobSetBuilder::new();
            for pattern in patterns {
                // As in .gitignore, a pattern without a slash matches at any depth.
                let pattern = pattern.trim_end_matches('/');
                let depth = if pattern.contains('/') { "" } else { "**" };
                let whole = Path::new(&globset::escape(folder)).join(depth).join(pattern.trim_start_matches('/'));
                set.add(
                    GlobBuilder::new(&whole.to_string_lossy())
                        .literal_separator(true)
                        .build()
                        .map_err(|e| e.to_string())?,
                );
            }
            config.excluded_paths.push(set.build().map_err(|error| error.to_string())?);
        }
        Ok(())
    }

    fn environment(&self, table: &Table, config: &mut Config) -> Result<(), String> {
        let passed =
            table.pass_environment.iter().filter_map(|name| Some((name.into(), self.settings.var(name)?.clone())));
        config.environment.extend(passed);
        for (name, value) in &table.environment {
            config.environment.insert(name.into(), self.interpolate(value, str::to_owned)?.into());
        }
        for folder in table.path.iter().rev() {
            let path = config.environment.entry("PATH".into()).or_default();
            *path = [self.path(folder)?.as_os_str(), path].join(OsStr::new(platform::PATH_SEPARATOR));
        }
        for (name, program) in &table.tools {
            let program = self.interpolate(program, str::to_owned)?;
            let program = if program.contains('/') { self.root.join(program).display().to_string() } else { program };
            config.tools.insert(name.clone(), program);
        }
        Ok(())
    }

    fn features(&self, table: &Table, config: &mut Config) -> Result<(), String> {
        for feature in &table.features {
            config.features.insert(self.interpolate(feature, str::to_owned)?);
        }
        let path = config.environment.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        for (feature, program) in &table.program_features {
            let program = self.interpolate(program, str::to_owned)?;
            let found = if program.contains('/') {
                self.root.join(program).is_file()
            } else {
                find_in_path(program, &path).is_some()
            };
            config.features.extend(found.then(|| feature.clone()));
        }
        config.unsupported = table.unsupported.unwrap_or(config.unsupported);
        if let Some(condition) = &table.requires {
            config.unsupported |= !script::condition::evaluate(condition, &config.features)?;
        }
        Ok(())
    }

    fn rules(&self, table: &Table) -> Result<Vec<Rule>, String> {
        let mut rules = Vec::new();
        // In reverse order, `%cc1` comes before `%cc`.
        for (key, value) in table.substitutions.iter().rev() {
            if key.is_empty() {
                return Err("a substitution has an empty key".into());
            }
            rules.push(Rule {
                key: Arc::new(Pattern::literal(key)),
                value: Value::Text(self.interpolate(value, mask)?),
            });
        }
        for (key, value) in &table.regex_substitutions {
            pattern::compile(key)?;
            rules.push(Rule {
                key: Arc::new(Pattern::new(key)),
                value: Value::Template(self.interpolate(value, mask)?),
            });
        }
        Ok(rules)
    }

    fn path(&self, text: &str) -> Result<PathBuf, String> {
        Ok(real(&self.root.join(self.interpolate(text, str::to_owned)?)))
    }

    /// Replaces `%{root}` and `%{param:NAME}`.
    fn interpolate(&self, text: &str, spell_path: fn(&str) -> String) -> Result<String, String> {
        let text = text.replace("%{root}", &spell_path(&self.root.to_string_lossy()));
        crate::text::replace_braced(&text, "%{param:", |name| {
            let value = self.settings.params.get(name).or(self.params.get(name));
            value.cloned().ok_or_else(|| format!("unable to find '{name}' parameter, use '--param={name}=VALUE'"))
        })
    }
}
