//! The files that seeds are cut from.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{Case, Target};

/// Longer seeds make slow cases in which a change seldom matters.
const MAX_SEED: usize = 12 << 10;
/// So that a few huge files do not crowd out the rest.
const SEEDS_PER_SAMPLE: usize = 40;

/// A file, or a part of one as `split-file` would cut it.
pub struct Sample<'a> {
    /// That of the part's name, or else of the file's.
    pub extension: &'a str,
    /// The part.
    pub bytes: &'a [u8],
    /// The part, without what is not UTF-8.
    pub text: &'a str,
    /// All of the file.
    pub file: &'a str,
}

/// The distinct seeds of all files in these places, or in the project's tests.
pub fn seeds(target: &Target, places: &[PathBuf]) -> Result<Vec<Case>> {
    let own = [Path::new(env!("CARGO_MANIFEST_DIR")).join("../../test")];
    let (mut seeds, mut seen) = (Vec::new(), HashSet::new());
    for place in if places.is_empty() { &own } else { places } {
        for entry in walkdir::WalkDir::new(place).follow_links(true).sort_by_file_name() {
            let path = entry?.into_path();
            if !path.is_file() {
                continue;
            }
            let bytes = std::fs::read(&path)?;
            let (file, name) = (String::from_utf8_lossy(&bytes), path.to_string_lossy());
            for (name, bytes) in parts(&name, &bytes) {
                let (extension, text) = (name.rsplit('.').next().unwrap_or_default(), String::from_utf8_lossy(bytes));
                let mut found = (target.seeds)(&Sample { extension, bytes, text: &text, file: &file });
                found.retain(|seed| (1..=MAX_SEED).contains(&seed.input.len()));
                let step = found.len().div_ceil(SEEDS_PER_SAMPLE).max(1);
                seeds.extend(found.into_iter().step_by(step).filter(|seed| seen.insert(seed.input.clone())));
            }
        }
    }
    Ok(seeds)
}

/// The name and the bytes of what precedes the first separator, and of each part.
fn parts<'a>(name: &'a str, bytes: &'a [u8]) -> Vec<(&'a str, &'a [u8])> {
    let (mut parts, mut name, mut start, mut end) = (Vec::new(), name, 0, 0);
    for line in crate::mutate::lines(bytes) {
        let after_mark = line.strip_prefix(b"//").unwrap_or(&line[1..]);
        if let Some(Ok(next)) = after_mark.strip_prefix(b"--- ").map(str::from_utf8) {
            parts.push((name, &bytes[start..end]));
            (name, start) = (next.trim(), end + line.len());
        }
        end += line.len();
    }
    parts.push((name, &bytes[start..]));
    parts
}
