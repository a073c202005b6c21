//! Seeded mutations of tests and of their tools' output: nothing panics, and no line of input is lost.

use std::path::Path;

use fastrand::Rng;
use lit_runner::{Finder, Script, Settings};

use crate::flags::Programs;
use crate::format::Format;
use crate::layout::{self, Printed};
use crate::probe::{self, Probe};
use crate::runs::Plan;
use crate::source::{Formats, Source};

/// Lit tests whose last parts are an example of a kind, after what its tool prints, and the example's name.
const EXAMPLES: [(&str, &str); 7] = [
    ("llc.test", "expected.ll"),
    ("targets.test", "expected.ll"),
    ("opt.test", "expected.ll"),
    ("analyze.test", "expected.ll"),
    ("mir.test", "expected.mir"),
    ("mca.test", "expected.s"),
    ("mc.test", "expected.s"),
];
const SPLINTERS: [&str; 16] =
    ["\n", "\n\n", "é", "%", "!", "@", ":", "[[", "{{", "}\n", "(", " ", "\t", "#", "...\n", "---\n"];

fn mutate(text: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(..4) {
        let from = text.floor_char_boundary(random.usize(..=text.len()));
        let to = text.floor_char_boundary(from + random.usize(..30) * usize::from(random.bool()));
        text.replace_range(from..to, if random.bool() { SPLINTERS[random.usize(..SPLINTERS.len())] } else { "" });
    }
    text
}

/// The lines that are not comments.
fn code<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    lines.filter(|line| line.trim_start().starts_with(char::is_alphabetic) && !line.contains("NOTE:")).collect()
}

#[test]
fn mutated_tests_keep_their_input() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../test/update-checks");
    let scratch = tempfile::tempdir().unwrap();
    let mut finder = Finder::new(Settings::new(&std::env::vars_os().collect(), scratch.path()).unwrap());
    let mut random = Rng::with_seed(3);
    for (file, name) in EXAMPLES {
        let text = std::fs::read_to_string(folder.join(file)).unwrap();
        let (outputs, example) = text.split_once("END.\n").unwrap().1.split_once(&format!("#--- {name}\n")).unwrap();
        let example = example.split("#--- ").next().unwrap();
        let test = finder.test_for_file(&scratch.path().join(name)).unwrap();
        let mut proposed = 0;
        for _ in 0..150 {
            let source = Source::new(mutate(example, &mut random).into_bytes());
            let Ok(formats) = Formats::read(&source, Format::default()) else { continue };
            let Ok(script) = Script::parse(&source.bytes) else { continue };
            let Ok(plan) = Plan::new(&test, &script, &source, None, &formats.header, &Programs::default()) else {
                continue;
            };
            if plan.runs.is_empty() {
                continue;
            }
            let texts: Vec<_> = plan.runs.iter().map(|_| mutate(outputs, &mut random)).collect();
            let printed = if file == "mc.test" {
                let statements = probe::statements(&source, &formats, plan.marker);
                let probe = |disassembles| Probe {
                    feed: |input: &str| Ok(mutate(input, &mut Rng::with_seed(input.len() as u64))),
                    disassembles,
                };
                Printed::ByStatement(
                    texts.iter().map(|_| probe(random.bool()).outcomes(&statements).unwrap()).collect(),
                )
            } else {
                Printed::Whole(texts)
            };
            let Ok(proposal) = layout::propose(&source, &formats, &plan, &printed, true) else { continue };
            assert_eq!(code(proposal.draft.lines(&source)), code(source.lines()));
            proposed += 1;
        }
        assert!(proposed > 50, "only {proposed} mutations of {file} were laid out");
    }
}
