//! `lit --init`: a new suite with one test that passes.

use std::path::Path;

use tool::Context;

use crate::text::shell_quote;
use crate::{Error, files};

const CONFIG: &str = r#"# Files with these endings are tests.
suffixes = [".test"]
excludes = ["Inputs"]

# Seconds after which a test is killed.
timeout = 60

# The program that a command in a RUN line stands for.
[tools]
# my-tool = "../build/my-tool"

# Text to replace in RUN lines.
[substitutions]
# "%flags" = "--verbose"
"#;

const TEST: &str = "\
# A test runs the commands after its RUN keywords; %s is this file.
# FileCheck then looks for each pattern, in order, in what the command prints.

# RUN: echo 'hello, world 42' | FileCheck %s
# CHECK: hello, world {{[0-9]+}}
";

pub fn init(cx: &mut Context<'_>, folder: &Path) -> Result<(), Error> {
    let files = [(folder.join("lit.toml"), CONFIG), (folder.join("first.test"), TEST)];
    let others = ["lit.cfg.py", "lit.cfg"].map(|name| folder.join(name));
    if let Some(file) =
        files.iter().map(|(file, _)| file).chain(&others).find(|file| cx.path(file).symlink_metadata().is_ok())
    {
        return Err(Error::at(file, "already exists; nothing was written"));
    }
    files::create_folder(&cx.path(folder))?;
    for (file, text) in files {
        files::replace(&cx.path(&file), text.as_bytes()).map_err(|error| Error::at(&file, tool::describe(&error)))?;
        writeln!(cx.stdout, "Wrote {}", file.display())?;
    }
    Ok(writeln!(cx.stdout, "Run it with: lit {}", shell_quote(&folder.to_string_lossy()))?)
}
