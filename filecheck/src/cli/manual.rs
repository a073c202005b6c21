//! The help text as a clap command, from which the manual page and shell completions are made.

use clap::{Arg, ArgAction, Command, ValueHint};

use super::HELP;

/// Describes FileCheck's command line. Nothing is parsed with it.
pub fn command() -> Command {
    let mut paragraphs = HELP.split("\n\n").skip(1);
    let mut command =
        Command::new("FileCheck").version(env!("CARGO_PKG_VERSION")).about(paragraphs.next().unwrap_or_default());
    command = command.arg(Arg::new("check-file").required(true).value_hint(ValueHint::FilePath));
    for paragraph in paragraphs.clone() {
        let heading = paragraph.lines().next().and_then(|line| line.strip_suffix(':'));
        for (spelling, meaning) in paragraph.split("\n  -").skip(1).filter_map(|entry| entry.split_once("  ")) {
            let meaning = meaning.split_whitespace().collect::<Vec<_>>().join(" ");
            command = match (spelling, heading) {
                // clap has these itself.
                (_, None) => command,
                _ if spelling.starts_with("D#") => command.mut_arg("D", |define| {
                    let help = format!("{}. -{spelling}: {meaning}", define.get_help().cloned().unwrap_or_default());
                    define.help(help)
                }),
                _ => command.arg(flag(spelling).help(meaning).help_heading(heading)),
            };
        }
    }
    let notes: Vec<_> = paragraphs.filter(|paragraph| paragraph.trim_end().ends_with('.')).collect();
    command.after_help(notes.join("\n\n"))
}

/// A flag from its spelling after the first dash: `v`, `D<NAME>=<text>` or `-check-prefix=<prefix>`.
fn flag(spelling: &'static str) -> Arg {
    let (name, value) = spelling.split_at(spelling.find(['=', '<']).unwrap_or(spelling.len()));
    let flag = match name.strip_prefix('-') {
        Some(long) => Arg::new(long).long(long),
        None => Arg::new(name).short(name.chars().next()),
    };
    match value.trim_matches(['=', '<', '>']) {
        "" => flag.action(ArgAction::SetTrue),
        "file" => flag.value_name("file").value_hint(ValueHint::FilePath),
        value => flag.value_name(value).action(ArgAction::Append),
    }
}

#[test]
fn the_help_lists_flags_that_exist() {
    let command = command();
    let longs: Vec<_> = command.get_arguments().filter_map(Arg::get_long).collect();
    assert_eq!(longs.len(), HELP.matches("\n  --").count() - ["help", "version"].len());
    for long in longs {
        let (_, errors) = super::Flags::parse_leniently(&["FileCheck", &format!("--{long}=0")]);
        assert!(errors.iter().all(|error| !error.contains("Unknown")), "{errors:?}");
    }
}
