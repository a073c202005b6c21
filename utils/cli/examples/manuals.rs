//! Writes each program's manual page and shell completions under a `share` folder, for `cargo xtask dist` and for
//! packagers: `cargo run --package wavelit --example manuals -- DIR`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Command;
use clap_complete::{Generator, Shell};

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Zsh, "zsh/site-functions"),
    (Shell::Fish, "fish/vendor_completions.d"),
];

fn commands() -> impl Iterator<Item = Command> {
    let own = [
        filecheck::command(),
        lit_runner::command(),
        update_checks::command(),
        compiler::llc::command(),
        isa::mc::command(),
        emulator::command(),
    ];
    own.into_iter().chain(test_tools::commands())
}

fn main() -> io::Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).ok_or(io::Error::other("name the folder to write to"))?);
    commands().try_for_each(|command| describe(command, &share))
}

fn describe(mut command: Command, share: &Path) -> io::Result<()> {
    let name = command.get_name().to_owned();
    let write = |folder: &str, file: String, text: &[u8]| {
        fs::create_dir_all(share.join(folder))?;
        fs::write(share.join(folder).join(file), text)
    };
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).source(concat!("Wavelit ", env!("CARGO_PKG_VERSION"))).render(&mut page)?;
    write("man/man1", format!("{name}.1"), &page)?;
    COMPLETIONS.into_iter().try_for_each(|(shell, folder)| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        write(folder, shell.file_name(&name), &script)
    })
}

#[test]
fn every_program_has_a_page_and_completions() {
    let share = tempfile::tempdir().unwrap();
    commands().try_for_each(|command| describe(command, share.path())).unwrap();
    let read = |path: String| fs::read_to_string(share.path().join(path)).unwrap();
    let tables = include_str!("../Cargo.toml").split("[[bin]]\nname = \"").skip(1);
    let programs: Vec<_> = tables.filter_map(|table| table.split('"').next()).collect();
    assert_eq!(programs.len(), commands().count());
    for name in programs {
        assert!(read(format!("man/man1/{name}.1")).contains("SYNOPSIS"));
        assert!(read(format!("zsh/site-functions/_{name}")).starts_with(&format!("#compdef {name}")));
    }
    assert!(read("bash-completion/completions/FileCheck.bash".into()).contains("--implicit-check-not"));
}
