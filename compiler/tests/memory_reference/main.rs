//! Seeded memory operations on every processor, compiled by us and by the `llc` under `$WAVELIT_REFERENCE/bin`.
//!
//! The two must synchronise alike in every case. `WAVELIT_CASES` sets the number of functions for each processor,
//! `WAVELIT_SEED` the seed, and `WAVELIT_SHOW_DIFFERENCES` also prints the functions that differ in any other way.

mod generate;
mod listing;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use compiler::{Options, Output, compile};
use fastrand::Rng;
use isa::{Feature, Generation, Target};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("the setting is a number"))
}

/// Functions for one processor, under a random runtime and in random modes.
struct Batch {
    triple: &'static str,
    features: String,
    target: Target,
    cases: Vec<generate::Case>,
    declarations: String,
}

fn batches(count: u64) -> impl Iterator<Item = Batch> {
    let mut rng = Rng::with_seed(setting("WAVELIT_SEED", 1));
    let processors = Target::processors().filter_map(|name| Target::new(name, "").ok().filter(|it| it.name() == name));
    processors.filter(|target| !target.name().starts_with("generic")).map(move |target| {
        let triples = ["amdgcn--", "amdgcn-amd-amdpal", "amdgcn-mesa-mesa3d", "amdgcn-amd-amdhsa"];
        let triple = triples[rng.usize(..if target.generation() == Generation::Gfx6 { 3 } else { 4 })];
        let is_rdna = target.generation() >= Generation::Gfx10;
        let modes =
            [("+tgsplit", target.has(Feature::Gfx90aInsts)), ("+cumode", is_rdna), ("+wavefrontsize64", is_rdna)];
        let modes: Vec<_> = modes.into_iter().filter(|mode| mode.1 && rng.u8(..3) == 0).map(|mode| mode.0).collect();
        let (cases, declarations) = generate::functions(&mut rng, &target, !triple.ends_with("hsa"), count);
        let features = modes.join(",");
        Batch { triple, target: Target::new(target.name(), &features).unwrap(), features, cases, declarations }
    })
}

impl Batch {
    fn flags(&self) -> [String; 3] {
        let Batch { triple, features, target, .. } = self;
        [format!("-mtriple={triple}"), format!("-mcpu={}", target.name()), format!("-mattr={features}")]
    }

    fn module(&self, cases: &[generate::Case]) -> String {
        cases.iter().map(|case| &*case.text).chain([&*self.declarations]).collect()
    }

    fn ours(&self, output: Output) -> Vec<u8> {
        let (triple, cpu) = (Some(self.triple.into()), Some(self.target.name().into()));
        let options =
            Options { triple, cpu, features: self.features.clone(), output, verify: true, ..Options::default() };
        let ir = self.module(&self.cases);
        compile(ir.as_bytes(), &options).result.unwrap_or_else(|errors| {
            let describe = |error: &compiler::Diagnostic| {
                let lines: Vec<_> = ir.lines().skip(error.line.saturating_sub(1) as usize).take(5).collect();
                format!("{error}\n{}\n", lines.join("\n"))
            };
            panic!("{:?}:\n{}", self.flags(), errors.iter().map(describe).collect::<String>())
        })
    }

    /// The reference has faults of its own, so the functions that it refuses are left out.
    fn theirs(&self, folder: &Path, cases: &[generate::Case]) -> Vec<u8> {
        let mut llc = Command::new(folder.join("bin/llc"));
        // Combining the atomics of a wave into one is another subject.
        llc.args(self.flags()).arg("-amdgpu-atomic-optimizer-strategy=None").env("LLVM_DISABLE_SYMBOLIZATION", "1");
        llc.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = llc.spawn().expect("the reference has bin/llc");
        child.stdin.take().unwrap().write_all(self.module(cases).as_bytes()).unwrap();
        match child.wait_with_output().unwrap() {
            output if output.status.success() => output.stdout,
            _ if cases.len() == 1 => Vec::new(),
            _ => cases.chunks(cases.len().div_ceil(2)).flat_map(|half| self.theirs(folder, half)).collect(),
        }
    }
}

#[test]
fn the_object_has_the_code_of_the_listing() {
    let text = |bytes: &[u8]| {
        use object::{Object, ObjectSection};
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(bytes).unwrap();
        file.section_by_name(".text").unwrap().data().unwrap().to_vec()
    };
    for batch in batches(4) {
        let options = isa::asm::Options::new(batch.target, batch.triple);
        let assembled =
            isa::asm::assemble(&batch.ours(Output::Assembly), &options).unwrap_or_else(|why| panic!("{why}"));
        assert!(text(&assembled.to_relocatable()) == text(&batch.ours(Output::Relocatable)), "{:?}", batch.flags());
    }
}

/// How many functions there were, and how many were identical, longer, and synchronised differently.
type Counts = [usize; 4];

#[test]
fn synchronises_as_the_reference_does() {
    let Some(folder) = std::env::var_os("WAVELIT_REFERENCE") else {
        return eprintln!("skipped: WAVELIT_REFERENCE is not set");
    };
    let (mut counts, mut refused) = (BTreeMap::<&str, Counts>::new(), 0);
    for batch in batches(setting("WAVELIT_CASES", 12)) {
        let listings = [batch.ours(Output::Assembly), batch.theirs(folder.as_ref(), &batch.cases)];
        let [ours, theirs] = listings.each_ref().map(|bytes| listing::functions(str::from_utf8(bytes).unwrap()));
        for case in &batch.cases {
            let (ours, Some(theirs)) = (&ours[&*case.name], theirs.get(&*case.name)) else {
                println!("the reference refuses: {}\n{}", batch.flags().join(" "), case.text);
                refused += 1;
                continue;
            };
            let acquires = ["acq", "seq_cst"].iter().any(|ordering| case.text.contains(ordering));
            let steps = |code| listing::synchronisation(code, batch.target.generation() >= Generation::Gfx10, acquires);
            let is_alike = steps(ours) == steps(theirs);
            for subject in [case.subject, "all"] {
                let facts = [true, ours == theirs, ours.len() > theirs.len(), !is_alike];
                counts.entry(subject).or_default().iter_mut().zip(facts).for_each(|(sum, is)| *sum += usize::from(is));
            }
            if !is_alike || ours != theirs && std::env::var_os("WAVELIT_SHOW_DIFFERENCES").is_some() {
                let verdict = if is_alike { "differs" } else { "SYNCHRONISES DIFFERENTLY" };
                let (flags, ours, theirs) = (batch.flags().join(" "), ours.join("\n  "), theirs.join("\n  "));
                println!("{verdict}: {}: {flags}\n{}ours:\n  {ours}\ntheirs:\n  {theirs}\n", case.subject, case.text);
            }
        }
    }
    for (subject, [total, identical, longer, unlike]) in &counts {
        println!(
            "{subject}: of {total}, {identical} are identical, {longer} longer and {unlike} synchronise differently"
        );
    }
    assert!(refused < counts["all"][0] / 20, "the reference refuses {refused} functions");
    assert_eq!(counts["all"][3], 0);
}
