//! The new content of a test, as edits to its lines. Nothing else writes the text, so a byte that is not dropped here
//! is kept.

use crate::source::Source;

#[derive(Clone)]
pub enum Edit {
    Keep(usize),
    Drop(usize),
    Add(String),
}

/// What an edit belongs to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Section {
    Note,
    /// The assertions about a function, a line of assembly or a report.
    Subject(String),
    Globals,
    UnusedPrefixes,
}

/// Edits in the order of the new file.
#[derive(Clone)]
pub struct Draft {
    /// Each with the index of its section.
    pub edits: Vec<(usize, Edit)>,
    pub sections: Vec<Section>,
    /// Whether lines have moved, so that no section can be undone alone.
    pub is_indivisible: bool,
}

impl Default for Draft {
    fn default() -> Self {
        Self { edits: Vec::new(), sections: vec![Section::Note], is_indivisible: false }
    }
}

impl Draft {
    /// Makes the following edits part of this section.
    pub fn enter(&mut self, section: Section) {
        if self.sections.last() != Some(&section) {
            self.sections.push(section);
        }
    }

    pub fn push(&mut self, edit: Edit) {
        self.edits.push((self.sections.len() - 1, edit));
    }

    pub fn add(&mut self, lines: impl IntoIterator<Item = String>) {
        lines.into_iter().for_each(|line| self.push(Edit::Add(line)));
    }

    /// Whether the last edit dropped a line.
    pub fn is_dropping(&self) -> bool {
        matches!(self.edits.last(), Some((_, Edit::Drop(_))))
    }

    /// The text of each line of the new file.
    pub fn lines<'a>(&'a self, source: &'a Source) -> impl DoubleEndedIterator<Item = &'a str> {
        self.edits.iter().filter_map(|(_, edit)| edit.text(source))
    }

    /// Takes back the edits of the sections for which `is_rejected` holds.
    pub fn undo(&mut self, is_rejected: impl Fn(usize) -> bool) {
        self.edits.retain(|(section, edit)| !(matches!(edit, Edit::Add(_)) && is_rejected(*section)));
        for (section, edit) in &mut self.edits {
            if let Edit::Drop(line) = *edit
                && is_rejected(*section)
            {
                *edit = Edit::Keep(line);
            }
        }
    }

    /// The new file.
    pub fn render(&self, source: &Source) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(source.bytes.len());
        bytes.extend(source.preamble());
        let mut is_open = false;
        for (_, edit) in self.edits.iter().filter(|(_, edit)| !matches!(edit, Edit::Drop(_))) {
            if is_open {
                bytes.extend(source.newline());
            }
            match edit {
                Edit::Add(line) => [line.as_bytes(), source.newline()].iter().for_each(|part| bytes.extend(*part)),
                Edit::Keep(line) | Edit::Drop(line) => bytes.extend(source.raw(*line)),
            }
            is_open = !bytes.ends_with(b"\n");
        }
        bytes
    }

    /// The new file with every line blank but the assertions just generated.
    pub fn assertions(&self) -> String {
        let mut text = String::new();
        for (section, edit) in &self.edits {
            match (edit, &self.sections[*section]) {
                (Edit::Drop(_), _) => {}
                (Edit::Add(line), Section::Subject(_) | Section::Globals) => text.extend([line, "\n"]),
                _ => text.push('\n'),
            }
        }
        text
    }
}

impl Edit {
    /// The line that the edit leaves in the file.
    pub fn text<'a>(&'a self, source: &'a Source) -> Option<&'a str> {
        match self {
            Self::Keep(line) => Some(source.line(*line)),
            Self::Drop(_) => None,
            Self::Add(line) => Some(line),
        }
    }
}
