//! Opening a command's redirections.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Fault;
use super::streams::Stream;
use super::syntax::Redirect;
use super::words::expand;
use crate::text::repr;

/// Where one of a command's output descriptors leads.
#[derive(Clone)]
pub enum Sink {
    Stream(Stream),
    File(Arc<File>),
}

/// A command's three descriptors.
pub struct Descriptors {
    /// `None` for the pipe from the command before.
    pub stdin: Option<File>,
    pub stdout: Sink,
    pub stderr: Sink,
    /// The files opened for writing, as the test names them and as found.
    pub written: Vec<(String, PathBuf)>,
}

impl Descriptors {
    pub fn open(redirects: &[Redirect], cwd: &Path) -> Result<Self, Fault> {
        let (stdout, stderr) = (Sink::Stream(Stream::Stdout), Sink::Stream(Stream::Stderr));
        let mut this = Self { stdin: None, stdout, stderr, written: Vec::new() };
        for redirect in redirects {
            let Redirect { descriptor, operator, target } = redirect;
            match (descriptor, *operator, target.text.as_str()) {
                (None | Some(0), "<", _) => this.stdin = Some(open(redirect, cwd, File::options().read(true))?.0),
                (Some(2), ">&", "1") => this.stderr = this.stdout.clone(),
                (None | Some(1), ">&", "2") => this.stdout = this.stderr.clone(),
                (Some(2), ">&", "2") | (None | Some(1), ">&", "1") => {}
                (None | Some(1), ">" | ">>", _) => this.stdout = this.create(redirect, cwd)?,
                (Some(2), ">" | ">>", _) => this.stderr = this.create(redirect, cwd)?,
                (None, ">&" | "&>", _) => {
                    this.stdout = this.create(redirect, cwd)?;
                    this.stderr = this.stdout.clone();
                }
                _ => {
                    let descriptor = descriptor.map_or(String::new(), |number| format!(" {number}"));
                    let target = repr(&target.text);
                    return Err(Fault::Refused(format!(
                        "Unsupported redirect: (('{operator}',{descriptor}), {target})"
                    )));
                }
            }
        }
        Ok(this)
    }

    fn create(&mut self, redirect: &Redirect, cwd: &Path) -> Result<Sink, Fault> {
        let appends = redirect.operator == ">>";
        let (file, path) =
            open(redirect, cwd, File::options().write(true).create(true).append(appends).truncate(!appends))?;
        self.written.push((redirect.target.text.clone(), path));
        Ok(Sink::File(Arc::new(file)))
    }
}

fn open(redirect: &Redirect, cwd: &Path, options: &OpenOptions) -> Result<(File, PathBuf), Fault> {
    let [name] = &expand(&redirect.target, cwd)[..] else {
        return Err(Fault::Refused("Unsupported: glob in redirect expanded to multiple files".into()));
    };
    let path = cwd.join(name);
    let file = options.open(&path).map_err(|error| Fault::Io(format!("cannot open {}: {error}", repr(&path))))?;
    Ok((file, path))
}
