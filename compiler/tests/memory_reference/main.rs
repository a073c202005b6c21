//! Seeded memory operations, compiled by us and by the `llc` under `$WAVELIT_REFERENCE/bin`.
//!
//! The two must synchronise alike in every case. `WAVELIT_CASES` sets the number of functions for each target,
//! `WAVELIT_SEED` the seed, and `WAVELIT_SHOW_DIFFERENCES` also prints the functions that differ in any other way.

mod generate;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use compiler::{Options, compile};

const TARGETS: &[(&str, &str, &str)] = &[
    ("amdgcn--", "tahiti", ""),
    ("amdgcn-amd-amdhsa", "hawaii", ""),
    ("amdgcn-amd-amdpal", "fiji", ""),
    ("amdgcn--", "gfx900", ""),
    ("amdgcn--", "gfx908", ""),
    ("amdgcn-amd-amdhsa", "gfx90a", ""),
    ("amdgcn-amd-amdpal", "gfx90a", "+tgsplit"),
    ("amdgcn--", "gfx942", ""),
    ("amdgcn-amd-amdhsa", "gfx950", "+tgsplit"),
    ("amdgcn--", "gfx1010", ""),
    ("amdgcn-amd-amdhsa", "gfx1030", "+cumode"),
    ("amdgcn--", "gfx1100", "-real-true16"),
    ("amdgcn-amd-amdpal", "gfx1151", "+wavefrontsize64"),
    ("amdgcn--", "gfx1200", ""),
    ("amdgcn-amd-amdhsa", "gfx1201", "+cumode,+wavefrontsize64"),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("the setting is a number"))
}

fn reference(folder: &Path, ir: &str, (triple, cpu, features): (&str, &str, &str)) -> String {
    let mut llc = Command::new(folder.join("bin/llc"));
    llc.args([format!("-mtriple={triple}"), format!("-mcpu={cpu}"), format!("-mattr={features}")]);
    let mut child = llc.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the reference has bin/llc");
    child.stdin.take().unwrap().write_all(ir.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "the reference refuses the functions for {cpu}");
    String::from_utf8(output.stdout).unwrap()
}

/// The instructions of each function in a listing.
fn functions(listing: &str) -> BTreeMap<&str, Vec<&str>> {
    let (mut found, mut current) = (BTreeMap::<_, Vec<_>>::new(), None);
    for line in listing.lines() {
        let code = line.split(';').next().unwrap_or_default().trim();
        if line.contains("; @") {
            current = code.strip_suffix(':');
        } else if code.starts_with(".section") || code.starts_with(".Lfunc_end") {
            current = None;
        } else if let Some(name) = current.filter(|_| !code.is_empty() && !code.starts_with('.')) {
            found.entry(name).or_default().push(code);
        }
    }
    found
}

/// Whether the earlier accesses on a counter are known to have finished.
#[derive(Clone, Copy, Debug)]
enum Earlier {
    Finished,
    Outstanding,
    /// Finished, but the wait may have been for the result of an ordinary load on the same counter.
    Unclear,
}

impl PartialEq for Earlier {
    fn eq(&self, other: &Earlier) -> bool {
        !matches!((self, other), (Earlier::Finished, Earlier::Outstanding) | (Earlier::Outstanding, Earlier::Finished))
    }
}

/// Each access and cache operation with its cache bits, and the end, each with the state of the counters of loads,
/// stores and the data share. Registers, arithmetic and ordinary loads do not show.
fn synchronisation(code: &[&str], counts_stores: bool) -> Vec<(String, [Earlier; 3])> {
    const BITS: [&str; 8] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "scope:", "th:"];
    const COUNTERS: [[&str; 2]; 3] = [["vmcnt(0)", "loadcnt"], ["vscnt", "storecnt"], ["lgkmcnt(0)", "dscnt"]];
    let (mut steps, mut counters, mut is_loading) = (Vec::new(), [Earlier::Finished; 3], [false; 3]);
    let mut has_flat_result = false;
    for line in code {
        let mnemonic = line.split(' ').next().unwrap_or_default();
        let (unit, operation) = mnemonic.split_once('_').unwrap_or_default();
        let bits: Vec<_> =
            line.split(' ').skip(1).filter(|word| BITS.iter().any(|bit| word.starts_with(bit))).collect();
        if bits.is_empty() && (operation.starts_with("load") || operation.starts_with("read") && unit == "ds") {
            is_loading[0] |= !["s", "ds"].contains(&unit);
            is_loading[2] |= ["s", "ds", "flat"].contains(&unit);
        } else if mnemonic.starts_with("s_wait") {
            has_flat_result &= !line.contains("lgkmcnt(0)") && !line.contains("dscnt");
            for ((counter, is_loading), [old, new]) in counters.iter_mut().zip(&mut is_loading).zip(COUNTERS) {
                if line.contains(old) || line.contains(new) && line.ends_with(" 0x0") {
                    let is_unclear = std::mem::take(is_loading) && !matches!(counter, Earlier::Finished);
                    *counter = if is_unclear { Earlier::Unclear } else { Earlier::Finished };
                }
            }
        } else if ["buffer", "global", "flat", "scratch", "ds"].contains(&unit) {
            if operation.contains("inv") || operation.starts_with("wb") {
                steps.push((format!("{mnemonic} {bits:?}"), counters));
                continue;
            }
            let kind = if unit == "ds" { "local" } else { operation.split('_').next().unwrap_or_default() };
            let returns =
                kind == "load" || kind == "atomic" && ["glc", "sc0", "RETURN"].iter().any(|bit| line.contains(bit));
            steps.push((format!("{kind} {bits:?}"), counters));
            // A flat result is waited for on the data share's counter too.
            is_loading[2] |= unit == "ds" && has_flat_result;
            has_flat_result |= unit == "flat" && returns;
            counters[if unit == "ds" { 2 } else { usize::from(counts_stores && !returns) }] = Earlier::Outstanding;
        }
    }
    steps.push(("end".into(), counters));
    steps
}

#[test]
fn synchronises_as_the_reference_does() {
    let Some(folder) = std::env::var_os("WAVELIT_REFERENCE") else {
        return eprintln!("skipped: WAVELIT_REFERENCE is not set");
    };
    let mut rng = fastrand::Rng::with_seed(setting("WAVELIT_SEED", 1));
    let (mut total, mut identical, mut longer, mut unlike) = (0, 0, 0, 0);
    for &(triple, cpu, features) in TARGETS {
        let mut generate =
            |number| (format!("f{number}"), generate::function(&mut rng, &format!("f{number}"), cpu != "tahiti"));
        let mut sources: BTreeMap<_, _> = (0..setting("WAVELIT_CASES", 30)).map(&mut generate).collect();
        sources.retain(|_, source| !(triple.ends_with("hsa") && source.contains("amdgpu_cs")));
        let ir = sources.values().fold(generate::PRELUDE.to_owned(), |ir, source| ir + source);
        let options = Options {
            triple: Some(triple.into()),
            cpu: Some(cpu.into()),
            features: features.into(),
            verify: true,
            ..Options::default()
        };
        let ours = compile(ir.as_bytes(), &options).result.unwrap_or_else(|errors| {
            let describe = |error: &compiler::Diagnostic| {
                format!("{error}\n{:?}\n", ir.lines().nth(error.line.saturating_sub(1) as usize))
            };
            panic!("{cpu}:\n{}", errors.iter().map(describe).collect::<String>())
        });
        let (ours, theirs) =
            (String::from_utf8(ours).unwrap(), reference(folder.as_ref(), &ir, (triple, cpu, features)));
        let (ours, theirs) = (functions(&ours), functions(&theirs));
        let counts_stores = isa::Target::new(cpu, "").unwrap().generation() >= isa::Generation::Gfx10;
        for (name, source) in &sources {
            let (ours, theirs) = (&ours[&**name], &theirs[&**name]);
            let is_alike = synchronisation(ours, counts_stores) == synchronisation(theirs, counts_stores);
            total += 1;
            identical += usize::from(ours == theirs);
            longer += usize::from(ours.len() > theirs.len());
            unlike += usize::from(!is_alike);
            if !is_alike || ours != theirs && std::env::var_os("WAVELIT_SHOW_DIFFERENCES").is_some() {
                let verdict = if is_alike { "differs" } else { "SYNCHRONISES DIFFERENTLY" };
                println!(
                    "{verdict}: {triple} {cpu} {features}\n{source}ours:\n  {}\ntheirs:\n  {}\n",
                    ours.join("\n  "),
                    theirs.join("\n  ")
                );
            }
        }
    }
    println!("of {total} functions, {identical} are identical, {longer} longer and {unlike} synchronise differently");
    assert_eq!(unlike, 0);
}
