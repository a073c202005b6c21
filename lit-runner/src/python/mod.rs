//! Python configurations and formats, evaluated by a real interpreter that imports our own `lit` package.
//!
//! One child evaluates every configuration and keeps the objects; we know them by number and get their settings as
//! data. It stays for the whole run, since a configuration may own temporary files. Tests of a format written in Python
//! run in workers forked from it. Either side can call the other over the `channel`: Python fetches the package's
//! modules that way, and has scripts parsed, expanded and run by our `engine`.

mod channel;
mod engine;
mod wire;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::config::{Backing, Group};
use crate::formats::transcript::{Failure, Job};
use crate::outcome::{Code, Outcome};
use crate::settings::say;
use crate::test::Kind;
use crate::{Config, Error, Origin, Settings, Suite, Test, files, platform};
use channel::Channel;
use wire::{ConfigData, Patterns};

const BOOTSTRAP: &str = include_str!("../../python/bootstrap.py");

pub struct Interpreter {
    settings: Arc<Settings>,
    main: Mutex<Main>,
    /// Those that are not running a test.
    workers: Mutex<Vec<Worker>>,
}

struct Main {
    channel: Channel,
    child: Child,
    configs: HashMap<usize, Arc<Config>>,
    patterns: Patterns,
}

struct Worker {
    channel: Channel,
    group: u32,
}

/// What a call gave, and the configurations that it made or changed.
#[derive(Deserialize)]
struct Reply<T> {
    value: T,
    configs: Vec<ConfigData>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Interpreter {
    pub fn start(settings: &Arc<Settings>) -> Result<Arc<Self>, Error> {
        // Installed into a Python environment, we use that environment.
        let is_environment =
            ["pyvenv.cfg", "conda-meta"].iter().any(|mark| settings.tools_folder.with_file_name(mark).exists());
        let beside = Some(settings.tools_folder.join("python3")).filter(|python| is_environment && python.exists());
        let program = settings.python.clone().or(beside).unwrap_or_else(|| "python3".into());
        let (near, far) = platform::duplex()?;
        let mut command = Command::new(&program);
        command.args(["-c", BOOTSTRAP]).env_clear().envs(&settings.env).current_dir(&settings.cwd).stdin(far);
        let child = command.spawn().map_err(|error| {
            let (program, error) = (program.display(), tool::describe(&error));
            Error::Message(format!(
                "the suite needs Python, but {program} cannot be run ({error}); name one with --python"
            ))
        })?;
        drop(command);
        let channel = Channel::new(near.try_clone()?, near, settings.clone());
        let main = Main { channel, child, configs: HashMap::new(), patterns: Patterns::default() };
        let this = Self { settings: settings.clone(), main: Mutex::new(main), workers: Mutex::default() };
        let environment = wire::strings(settings.test_environment(&[]));
        let shared = serde_json::to_value(&**settings).map_err(|error| Error::Message(format!("--path: {error}")))?;
        this.call::<()>("start", json!([shared, environment, Vec::from_iter(settings.features())]))?;
        Ok(Arc::new(this))
    }

    fn call<T: DeserializeOwned>(&self, function: &str, args: Value) -> Result<T, Error> {
        let main = &mut *lock(&self.main);
        let Some(Reply { value, configs }) = main.channel.call(function, args)? else {
            return Err(match main.child.wait().map(platform::status_code)? {
                status @ 1.. => Error::Exit(status as u8),
                status => {
                    Error::Message(format!("Python ended with status {status} while evaluating the configuration"))
                }
            });
        };
        for data in configs {
            main.configs.insert(data.id, Arc::new(data.into_config(&mut main.patterns)));
        }
        Ok(value)
    }

    /// A configuration as it is now.
    pub fn config(&self, id: usize) -> Result<Arc<Config>, Error> {
        lock(&self.main)
            .configs
            .get(&id)
            .cloned()
            .ok_or_else(|| Error::Message("Python named an unknown configuration".into()))
    }

    pub fn load_suite(self: &Arc<Self>, file: &Path, folder: &Path) -> Result<Suite, Error> {
        let (id, config, name, source_root, exec_root) =
            self.call("load_suite", json!([file.to_string_lossy(), folder.to_string_lossy()]))?;
        let (settings, backing) = (self.settings.clone(), Backing::Python(self.clone(), id));
        Ok(Suite {
            name,
            source_root,
            exec_root,
            origin: Origin::Python,
            settings,
            folder: files::real(folder),
            config: self.config(config)?,
            backing,
        })
    }

    pub fn load_local(&self, above: &Config, file: &Path) -> Result<Arc<Config>, Error> {
        self.config(self.call("load_local", json!([above.id, file.to_string_lossy()]))?)
    }

    /// The tests that a Python format makes of a folder or a file.
    pub fn discover(&self, place: &Test, is_folder: bool) -> Result<Vec<Test>, Error> {
        let found: Vec<(usize, usize, String, PathBuf)> =
            self.call("discover", json!([reference(place), is_folder]))?;
        let test =
            |(id, config, path, file)| Ok(Test::new(&place.suite, &self.config(config)?, path, Kind::Python(id, file)));
        found.into_iter().map(test).collect()
    }

    /// Ends discovery. A configuration may have changed one that was loaded before it, so the tests get theirs anew.
    /// Gives every configuration file that was read.
    pub fn settle(&self, tests: &mut [Test]) -> Result<Vec<PathBuf>, Error> {
        let (errors, warnings, asks_for_groups, files): (usize, usize, Vec<usize>, _) =
            self.call("settle", json!([]))?;
        self.settings.warnings.fetch_add(warnings, Ordering::Relaxed);
        if errors > 0 {
            say(format_args!("{errors} errors, exiting."));
            return Err(Error::Exit(2));
        }
        let mut grouped: HashMap<(usize, String), Arc<Config>> = HashMap::new();
        for test in tests.iter_mut().filter(|test| test.suite.is_python()) {
            test.config = self.config(test.config.id)?;
            if asks_for_groups.contains(&test.config.id)
                && let Some(group) = self.call::<Option<Group>>("group_of", json!([reference(test)]))?
            {
                let config = grouped.entry((test.config.id, group.name.clone()));
                test.config = config
                    .or_insert_with(|| Arc::new(Config { group: Some(group), ..Config::clone(&test.config) }))
                    .clone();
            }
        }
        Ok(files)
    }

    /// Runs a test by its format's Python code.
    pub fn execute(&self, test: &Test) -> Outcome {
        let run = || {
            let idle = lock(&self.workers).pop();
            let mut worker = idle.map_or_else(|| self.fork(), Ok)?;
            let Some((outcome, warnings)) = worker.channel.call("execute", json!([reference(test), test.marks]))?
            else {
                platform::kill_group(worker.group);
                self.settings.groups.forget(worker.group);
                return Err(Error::Message("The Python worker ended while it ran this test".into()));
            };
            self.settings.warnings.fetch_add(warnings, Ordering::Relaxed);
            let (leaks, used) = worker.channel.take_observations();
            lock(&self.workers).push(worker);
            Ok(Outcome { leaks, used, ..outcome })
        };
        run().unwrap_or_else(|error| Outcome::new(Code::UNRESOLVED, error.to_string()))
    }

    fn fork(&self) -> Result<Worker, Error> {
        let folder = tempfile::tempdir()?;
        let [requests, replies] = ["requests", "replies"].map(|name| folder.path().join(name));
        let args = json!([
            requests.to_string_lossy(),
            replies.to_string_lossy(),
            wire::strings(self.settings.temp_variables())
        ]);
        let fork = || self.call::<u32>("fork", args).map(|group| (group, group)).map_err(std::io::Error::other);
        let group = self.settings.groups.start(fork)?;
        // Opening a FIFO waits for the other side, which opens them in this order too.
        let requests = File::options().write(true).open(requests)?;
        Ok(Worker { channel: Channel::new(File::open(replies)?, requests, self.settings.clone()), group })
    }

    /// Offers a failed command to the configuration's own `test_updaters`.
    pub fn update(&self, job: &Job<'_>, failure: &Failure) -> Option<String> {
        let updated = self.call("update", json!([reference(job.test), failure, job.lines]));
        updated.unwrap_or_else(|error| Some(error.to_string()))
    }
}

/// How Python finds or makes the object for a test.
fn reference(test: &Test) -> Value {
    let suite = if let Backing::Python(_, id) = test.suite.backing { Some(id) } else { None };
    let object = if let Kind::Python(id, _) = test.kind { Some(id) } else { None };
    json!([suite, test.config.id, test.path, object])
}

impl Drop for Interpreter {
    /// Waits for the configurations' exit handlers.
    fn drop(&mut self) {
        lock(&self.workers).clear();
        let main = &mut *lock(&self.main);
        main.channel.hang_up();
        // Nothing is left to do about a failure.
        let _ = main.child.wait();
    }
}
