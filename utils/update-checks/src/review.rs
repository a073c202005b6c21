//! `--review`: shows each function's change and asks whether to take it.

use std::io::{self, BufRead, Write};
use std::path::Path;

use crate::diff;
use crate::draft::{Edit, Section};
use crate::update::Update;

/// A dialogue that lasts over all files.
pub struct Review {
    in_colour: bool,
    pub has_quit: bool,
}

/// A part of a file that is accepted or skipped as one.
struct Change {
    title: String,
    /// The section, unless the change is the whole file's.
    section: Option<usize>,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Review {
    pub fn new(in_colour: bool) -> Self {
        Self { in_colour, has_quit: false }
    }

    /// Takes the skipped changes out of an update. Returns whether any is left.
    pub fn ask(
        &mut self,
        name: &Path,
        update: &mut Update,
        input: &mut dyn BufRead,
        out: &mut dyn Write,
    ) -> io::Result<bool> {
        let changes = changes(update);
        let mut is_skipped = vec![false; update.draft.sections.len()];
        let (mut accepts_rest, mut has_accepted) = (false, false);
        for Change { title, section, old, new } in &changes {
            let mut is_accepted = accepts_rest;
            if !accepts_rest && !self.has_quit {
                let titles = ["old", "new"].map(|age| format!("{}: {title} ({age})", name.display()));
                write!(out, "{}", diff::unified(old, new, titles, self.in_colour))?;
                let answer = answer(title, input, out)?;
                (is_accepted, accepts_rest, self.has_quit) =
                    (matches!(answer, 'y' | 'a'), answer == 'a', answer == 'q');
            }
            has_accepted |= is_accepted;
            section.inspect(|&section| is_skipped[section] = !is_accepted);
        }
        update.draft.undo(|section| is_skipped[section]);
        Ok(has_accepted)
    }
}

/// Asks until there is a valid answer. The end of the input quits.
fn answer(title: &str, input: &mut dyn BufRead, out: &mut dyn Write) -> io::Result<char> {
    loop {
        write!(out, "Accept the change to {title}? [y]es, [n]o, [a]ll of this file, [q]uit: ")?;
        out.flush()?;
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line)? == 0 {
            return writeln!(out).map(|()| 'q');
        }
        if let Some(letter @ (b'y' | b'n' | b'a' | b'q')) = line.trim_ascii().first().map(u8::to_ascii_lowercase) {
            return Ok(letter.into());
        }
    }
}

/// The changed subjects. The NOTE line and the list of unused prefixes go along with whichever is accepted.
fn changes(update: &Update) -> Vec<Change> {
    let Update { draft, source, .. } = update;
    let by_section = draft.edits.chunk_by(|one, other| one.0 == other.0).filter(|_| !draft.is_indivisible);
    let change = |edits: &[(usize, Edit)]| {
        let title = match &draft.sections[edits[0].0] {
            Section::Subject(subject) => format!("'{subject}'"),
            Section::Globals => "the globals".to_owned(),
            Section::Note | Section::UnusedPrefixes => return None,
        };
        let old = edits.iter().filter_map(|(_, edit)| match edit {
            Edit::Keep(line) | Edit::Drop(line) => Some(source.line(*line)),
            Edit::Add(_) => None,
        });
        let (old, new) = (joined(old), joined(edits.iter().filter_map(|(_, edit)| edit.text(source))));
        (old != new).then_some(Change { title, section: Some(edits[0].0), old, new })
    };
    let mut changes: Vec<_> = by_section.filter_map(change).collect();
    if changes.is_empty() {
        changes.push(Change {
            title: "the file".to_owned(),
            section: None,
            old: update.old.clone(),
            new: update.content(),
        });
    }
    changes
}

fn joined<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<u8> {
    lines.flat_map(|line| [line, "\n"]).collect::<String>().into_bytes()
}
