//! What the runner and `update-checks` read in a test. Commands are parsed, and never run.

use std::sync::LazyLock;

use lit_runner::{Finder, Script, Settings, Test, shell};

use crate::{Case, Sample, Target};

const SUITE: &str = r#"
name = "fuzz"
suffixes = [".ll", ".mir", ".s"]
features = ["asserts", "system-linux", "target=amdgcn-amd-amdhsa"]
recursion-limit = 5
substitutions = { "%tool" = "tool %s", "%{flags}" = "-O2 %tool" }
"#;
const CONDITIONS: [&str; 4] = ["REQUIRES:", "UNSUPPORTED:", "XFAIL:", "%if "];
/// Parts what a tool prints from the test that is updated with it.
const SEPARATOR: &str = "\n=====\n";

/// A test of each extension, in a suite in the working directory. The files need not exist.
static TESTS: LazyLock<[Test; 3]> = LazyLock::new(|| {
    std::fs::write("lit.toml", SUITE).expect("the working directory is writable");
    let folder = std::env::current_dir().expect("there is a working directory");
    let mut finder = Finder::new(Settings::new(&tool::Environment::new(), &folder).expect("the settings are sound"));
    ["t.ll", "t.mir", "t.s"].map(|name| finder.test_for_file(&folder.join(name)).expect("the suite is sound"))
});

fn case(input: impl Into<Vec<u8>>) -> Case {
    Case { flags: Vec::new(), input: input.into() }
}

pub const SCRIPT: Target = Target {
    name: "script",
    extension: "test",
    is_binary: false,
    flags: Vec::new,
    seeds: |sample| {
        let keywords = || CONDITIONS.iter().chain(&["RUN:", "DEFINE:", "ALLOW_RETRIES:"]);
        let is_directive = |line: &&str| keywords().any(|keyword| line.contains(keyword));
        let directives: Vec<_> = sample.text.split_inclusive('\n').filter(is_directive).collect();
        directives.chunks(8).map(|chunk| case(chunk.concat())).collect()
    },
    run: |case| script(&case.input).err().map(|error| error.to_string()).unwrap_or_default(),
};

fn script(text: &[u8]) -> anyhow::Result<()> {
    let script = Script::parse(text)?;
    TESTS[0].should_pass(&script);
    let parsed: Vec<_> = TESTS[0].expand(&script)?.iter().map(|line| shell::parse(&line.text)).collect();
    parsed.into_iter().try_for_each(|line| line.map(drop)).map_err(anyhow::Error::msg)
}

pub const BOOLEAN: Target = Target {
    name: "boolean",
    extension: "txt",
    is_binary: false,
    flags: Vec::new,
    seeds: |sample| {
        let after_keyword = |line| CONDITIONS.iter().find_map(|keyword| Some(str::split_once(line, keyword)?.1));
        let conditions = sample.text.lines().filter_map(after_keyword).filter_map(|rest| rest.split("%{").next());
        conditions.flat_map(|list| list.split(',')).map(|condition| case(condition.trim())).collect()
    },
    run: |case| {
        let line = [b"RUN: %if ", &case.input[..], b" %{ yes %} %else %{ no %}"].concat();
        let mut required = Script::default();
        required.requires.push(String::from_utf8_lossy(&case.input).into());
        TESTS[0].should_pass(&required);
        (SCRIPT.run)(&self::case(line))
    },
};

pub const UPDATE: Target =
    Target { name: "update", extension: "txt", is_binary: false, flags: Vec::new, seeds: update_seeds, run: update };

/// The tool's output is the other parts of the file if it has some, and what the test's assertions expect otherwise.
fn update_seeds(sample: &Sample<'_>) -> Vec<Case> {
    if !sample.text.contains("| FileCheck") || !["ll", "mir", "s"].contains(&sample.extension) {
        return Vec::new();
    }
    let expected = |line| Some(&str::as_bytes(line)[filecheck::Directive::leading(line.as_bytes())?.pattern.start..]);
    let output = match sample.file.split_once("END.\n").and_then(|(_, parts)| parts.split_once(sample.text)) {
        Some((earlier, _)) => earlier.into(),
        None if sample.text.contains("RUN: opt") => sample.bytes.to_vec(),
        None => {
            sample.text.split_inclusive('\n').filter_map(expected).flat_map(<[u8]>::trim_ascii_start).copied().collect()
        }
    };
    vec![case([&output, SEPARATOR.as_bytes(), sample.bytes].concat())]
}

fn update(case: &Case) -> String {
    let (output, text) = match memchr::memmem::find(&case.input, SEPARATOR.as_bytes()) {
        Some(at) => (&case.input[..at], &case.input[at + SEPARATOR.len()..]),
        None => (&case.input[..], &case.input[..]),
    };
    let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    let test = &TESTS[if has("llvm-mc") { 2 } else { has("\nbody:").into() }];
    update_checks::rehearse(test, text, &String::from_utf8_lossy(output)).err().unwrap_or_default()
}
