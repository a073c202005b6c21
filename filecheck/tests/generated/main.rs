//! Tests on generated check files and inputs. `WAVELIT_CASES` and `WAVELIT_SEED` ask for more of them, or others.

mod case;
mod generator;

use std::path::PathBuf;

use case::Case;
use generator::Generator;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

fn seeds(default_count: u64) -> std::ops::Range<u64> {
    let first = setting("WAVELIT_SEED", 0);
    first..first + setting("WAVELIT_CASES", default_count)
}

/// Compares the exit status and every byte of the report, which under `-v` shows each match and capture.
fn compare(name: &str, generate: fn(&mut Generator) -> Case) {
    let Some(reference) = std::env::var_os("WAVELIT_REFERENCE") else {
        return eprintln!("skipped: WAVELIT_REFERENCE does not name LLVM's tools");
    };
    let program = std::path::absolute(PathBuf::from(reference).join("bin/FileCheck")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut statuses = [0; 3];
    for seed in seeds(300) {
        let case = generate(&mut Generator::new(seed));
        let ours = case.run(folder.path());
        // The reference crashes on a few malformed patterns.
        let Some(theirs) = case.run_reference(&program, folder.path()) else { continue };
        assert!(ours == theirs, "{name}, seed {seed}\n{case}\nours: {ours}\nreference: {theirs}");
        statuses[usize::from(ours.status)] += 1;
    }
    eprintln!("{name}: {statuses:?} cases agree with exit status 0, 1 and 2");
    assert!(statuses.iter().sum::<u64>() * 10 >= seeds(300).count() as u64 * 9, "the reference crashes too often");
}

#[test]
fn regexes_match_and_capture_as_in_the_reference() {
    compare("regexes", Generator::regexes);
}

#[test]
fn directives_combine_as_in_the_reference() {
    compare("directives", Generator::directives);
}

#[test]
fn unordered_groups_resolve_as_in_the_reference() {
    compare("groups", Generator::group);
}

#[test]
fn numbers_compute_as_in_the_reference() {
    compare("numbers", Generator::numbers);
}

#[test]
fn damaged_checks_are_judged_as_in_the_reference() {
    compare("damaged", Generator::damaged);
}

#[test]
fn damaged_checks_never_panic() {
    let folder = tempfile::tempdir().unwrap();
    let mut statuses = [0; 3];
    for seed in seeds(3000) {
        let mut generator = Generator::new(seed);
        let mut case = generator.damaged();
        generator.scramble(&mut case.checks);
        generator.scramble(&mut case.input);
        filecheck::lint(&case.checks, [&filecheck::Options::default()]);
        let outcome = case.run(folder.path());
        assert!(outcome.status == 0 || !outcome.report.is_empty(), "seed {seed} fails in silence\n{case}");
        statuses[usize::from(outcome.status)] += 1;
    }
    assert!(!statuses.contains(&0), "some verdict never occurs: {statuses:?}");
}
