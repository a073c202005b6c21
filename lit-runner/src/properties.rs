//! Properties that must hold for any input, tried on seeded random ones.

use std::path::PathBuf;

use fastrand::Rng;

use crate::script::condition::{Features, evaluate};
use crate::script::conditional::Choice;
use crate::script::paths::Paths;
use crate::script::pattern::{self, Pattern};
use crate::script::substitution::Expander;
use crate::shell::{self, Capture};
use crate::text::shell_quote;
use crate::{Script, ScriptError};

/// What means something to a shell or to a substitution.
const AWKWARD: &[&str] =
    &["a", "7", " ", "\t", "'", "\"", "\\", "$", "`", "*", "?", "|", "&", ";", "<", ">", "(", "%t", "%%", "é", "#"];

fn for_seeds(count: u64, property: impl Fn(&mut Rng)) {
    (0..count).for_each(|seed| property(&mut Rng::with_seed(seed)));
}

fn text(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn words(line: &str) -> Vec<String> {
    let parsed = shell::parse(line).unwrap_or_else(|error| panic!("{error}: {line}"));
    let words = &parsed.pipelines[0].commands[0].words;
    assert!(words.iter().all(|word| word.glob.is_none()), "a pattern in {line}");
    words.iter().map(|word| word.text.clone()).collect()
}

fn expand(test: &str, source: &str) -> Result<Vec<String>, ScriptError> {
    let paths = Paths { source: source.into(), temp_base: PathBuf::from("/out/test") };
    let features = Features::new();
    let expander = Expander::new([].iter(), Some(&paths), Choice::By(&features), Some(3));
    Ok(expander.expand(Script::parse(test.as_bytes())?.steps.iter())?.into_iter().map(|line| line.text).collect())
}

#[test]
fn the_shell_reads_back_the_words_that_the_log_quotes() {
    for_seeds(2000, |rng| {
        let given: Vec<_> = (0..rng.usize(1..5)).map(|_| text(rng, AWKWARD, 6)).collect();
        assert_eq!(words(&given.iter().map(|word| shell_quote(word)).collect::<Vec<_>>().join(" ")), given);
    });
}

#[test]
fn a_path_is_one_word_however_it_is_quoted() {
    for_seeds(2000, |rng| {
        let path = format!("/{}/test", text(rng, AWKWARD, 6));
        let lines = expand("RUN: tool %s '%s' \"%s\" --in=%s", &path).unwrap();
        assert_eq!(words(&lines[0]), ["tool", &path, &path, &path, &format!("--in={path}")]);
    });
}

/// An expression with only the parentheses that it needs, and its value when `yes` is the one feature.
/// `level` is 0 for an operand of `||`, 1 of `&&` and 2 of `!`.
fn expression(rng: &mut Rng, depth: u32, level: u8) -> (String, bool) {
    let leaves = [("yes", true), ("no", false), ("true", true), ("y{{.s}}", true), ("{{ye|es}}", false)];
    if depth == 0 {
        let (text, value) = leaves[rng.usize(..leaves.len())];
        return (text.into(), value);
    }
    let own_level = rng.u8(..3);
    let [(left, a), (right, b)] = [(); 2].map(|()| expression(rng, depth - 1, own_level));
    let (text, value) = match own_level {
        0 => (format!("{left} || {right}"), a || b),
        1 => (format!("{left}&&{right}"), a && b),
        _ => (format!("!{left}"), !a),
    };
    (if own_level < level { format!("({text})") } else { text }, value)
}

#[test]
fn conditions_have_the_usual_precedence() {
    let features = Features::from(["yes".into()]);
    for_seeds(300, |rng| {
        let (text, value) = expression(rng, 3, 0);
        assert_eq!(evaluate(&text, &features), Ok(value), "{text}");
    });
}

#[test]
fn a_key_replaces_what_its_regular_expression_matches() {
    let syntax = ["a", "b", "ab", "%", "{", "}", "{2}", "{,1}", "*", "?", "+", "|", "(", ")", "(?<!a)", "(?i)", "[ab]"];
    let syntax = [&syntax[..], &[r"\b", r"\.", r"\x61", ".", "^"]].concat();
    for_seeds(1500, |rng| {
        let source = text(rng, &syntax, 5);
        let (Ok(regex), key) = (pattern::compile(&source), Pattern::new(&source)) else { return };
        for _ in 0..8 {
            let line = text(rng, &["a", "b", "A", "%", "{", "}", ".", " "], 6);
            let replaced =
                if key.may_match(&line) { key.replace(&line, "X", false, 1000) } else { Ok(Some(line.clone())) };
            assert_eq!(replaced, Ok(Some(regex.replace_all(&line, "X").into())), "{source} in {line}");
        }
    });
}

#[test]
fn any_test_is_expanded_or_blamed_on_one_of_its_lines() {
    let directives = ["\nRUN:", "\nRUN: a", "\nDEFINE: %{a} =", "\nREDEFINE: %{a}=", "\nXFAIL:", "\nEND.", "\r"];
    let inside = ["%{a}", "%if a ", "%{", "%}", "%else", "%(line-", ")", "{{", "}}", "!", ",", "2>", "\u{fdd1}"];
    let pieces = [AWKWARD, &directives, &directives, &inside].concat();
    for_seeds(5000, |rng| {
        let test = text(rng, &pieces, 16);
        match expand(&test, "/test") {
            Ok(lines) => {
                let pipelines = lines.iter().filter_map(|line| shell::parse(line).ok()).flat_map(|line| line.pipelines);
                assert!(pipelines.flat_map(|pipeline| pipeline.commands).all(|command| !command.words.is_empty()));
            }
            Err(error) => assert!(error.line <= test.split('\n').count(), "{error} in {test:?}"),
        }
    });
}

#[test]
fn a_capture_keeps_both_ends_however_the_stream_arrives() {
    for_seeds(1000, |rng| {
        let (stream, limit) = (text(rng, &["a", "b", "c", "d"], 60), rng.usize(..20));
        let mut capture = Capture::new(limit);
        stream.as_bytes().chunks(rng.usize(1..30)).for_each(|chunk| capture.push(chunk));
        let expected = match stream.len().saturating_sub(2 * limit) {
            0 => stream,
            omitted => format!("{}\n[{omitted} bytes omitted]\n{}", &stream[..limit], &stream[limit + omitted..]),
        };
        assert_eq!(capture.text(), expected);
    });
}
