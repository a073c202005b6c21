//! The runner as a library: finds the tests under the given paths, runs their commands on this thread, and names the
//! lines that fail. Unlike `lit`, it passes over the tests that are unsupported or expected to fail.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use lit_runner::{Finder, Script, Settings, Test, shell};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let mut finder = Finder::new(Settings::new(&std::env::vars_os().collect(), ".".as_ref())?);
    let mut status = ExitCode::SUCCESS;
    for test in finder.find(&paths)? {
        if let Some(line) = failing_line(&test)? {
            println!("{}:{line}: failed", test.source_path().display());
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

fn failing_line(test: &Test) -> Result<Option<usize>, Box<dyn Error>> {
    let script = Script::read(&test.source_path())?;
    if !test.should_pass(&script) {
        return Ok(None);
    }
    let mut sh = test.shell()?;
    for line in test.expand(&script)? {
        let mut status = 0;
        for pipeline in shell::parse(&line.text)?.pipelines {
            if pipeline.connector.proceeds(status) {
                status = sh.run(&pipeline.commands, b"")?.status;
            }
        }
        if status != 0 {
            return Ok(Some(line.line));
        }
    }
    Ok(None)
}
