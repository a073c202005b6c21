//! Compares two compilers' code for one file of kernels, on the same random data.
//!
//! Fast-math flags leave results open, so a file that has them is compared twice: as it is, within a tolerance, and
//! without the flags, exactly.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use emulator::{Argument, CodeObject, Element, Format, Launch, LaunchFlags};
use regex::Regex;

use crate::infer;
use crate::tools::{self, Compiler, Machine, Ours, Reference};

/// A launch, and the type of each argument.
pub type Trial = (Launch, Vec<Element>);

static RELAXING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?: (?:fast|reassoc|nnan|ninf|nsz|arcp|contract|afn)\b)+|, !fpmath !\d+").expect("a valid pattern")
});

/// Intrinsics whose precision IR leaves open.
static APPROXIMATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@llvm\.(fmuladd|exp|exp10|log|log10|pow|powi|sin|cos)\.").expect("a valid pattern"));

/// How many launches were compared.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub exactly: usize,
    pub within_tolerance: usize,
}

/// A file's launches: those that it gives, or else those that suit the reference's code for this processor.
pub fn launches(path: &Path, machine: &Machine, reference: &Reference) -> Result<Vec<Trial>> {
    let written = written_launches(path)?;
    if !written.is_empty() {
        return Ok(written);
    }
    let ir = reference.read_ir(path, machine)?;
    infer::launches(&ir, &CodeObject::load(&reference.compile(&ir, machine).context(reference.name())?)?)
}

/// Compares a file's launches on one processor. Without `ours`, only runs the reference's code.
pub fn compare(
    path: &Path,
    trials: &[Trial],
    machine: &Machine,
    reference: &Reference,
    ours: Option<&Ours>,
) -> Result<Tally> {
    let written = reference.read_ir(path, machine)?;
    let strict = without_freedom(&written);
    let mut tally = Tally::default();
    for (ir, label) in
        [(&strict, "without fast-math"), (&written, "as written")].into_iter().skip(usize::from(strict == written))
    {
        let load = |compiler: &dyn Compiler| -> Result<_> { Ok(CodeObject::load(&compiler.compile(ir, machine)?)?) };
        let theirs = load(reference).context(reference.name())?;
        let ours = ours.map(|ours| load(ours).context(ours.name())).transpose()?;
        let is_exact = !RELAXING.is_match(ir) && !APPROXIMATE.is_match(ir);
        for trial in trials {
            let name = trial.0.kernel.as_deref().unwrap_or("the kernel");
            compare_launch(trial, &theirs, ours.as_ref(), is_exact).with_context(|| format!("{name}, {label}"))?;
            *(if is_exact { &mut tally.exactly } else { &mut tally.within_tolerance }) += 1;
        }
    }
    Ok(tally)
}

/// The same IR with one right result for each operation, as far as that can be said in IR.
fn without_freedom(ir: &str) -> String {
    let fused = RELAXING.replace_all(ir, "").replace("@llvm.fmuladd.", "@llvm.fma.");
    // Both intrinsics may have been declared.
    let mut declared = std::collections::HashSet::new();
    let is_new = |line: &&str| {
        !line.starts_with("declare")
            || declared.insert(line.split(['@', '(']).rfind(|w| w.starts_with("llvm.fma.")).unwrap_or(line).to_owned())
    };
    fused.split_inclusive('\n').filter(is_new).collect()
}

/// The launches that a file's `LAUNCH:` lines give, with `amdgpu-run`'s flags.
fn written_launches(path: &Path) -> Result<Vec<Trial>> {
    let text = tools::read_text(path)?;
    let lines = text.lines().zip(1..).filter_map(|(line, number)| Some((line.split_once("LAUNCH:")?.1, number)));
    let parse = |line: &str| -> Result<Trial> {
        let flags = LaunchFlags::try_parse_from(std::iter::once("LAUNCH:").chain(line.split_whitespace()))?;
        Ok(flags.resolve(path.parent().unwrap_or(path))?)
    };
    lines.map(|(line, number)| parse(line).with_context(|| format!("line {number}"))).collect()
}

fn compare_launch(
    (launch, elements): &Trial,
    theirs: &CodeObject,
    ours: Option<&CodeObject>,
    is_exact: bool,
) -> Result<()> {
    let (mut expected, mut got) = (launch.clone(), launch.clone());
    theirs.run(&mut expected).context("llc's code")?;
    ensure!(expected.arguments != launch.arguments, "the launch changes no buffer, so it shows nothing");
    let Some(ours) = ours else { return Ok(()) };
    ours.run(&mut got)?;
    for (n, &element) in elements.iter().enumerate() {
        if let (Argument::Buffer(got), Argument::Buffer(expected)) = (&got.arguments[n], &expected.arguments[n]) {
            compare_buffers(element, got, expected, is_exact).with_context(|| format!("argument {n}"))?;
        }
    }
    Ok(())
}

fn compare_buffers(element: Element, got: &[u8], expected: &[u8], is_exact: bool) -> Result<()> {
    if got == expected {
        return Ok(());
    }
    let differing = element.split(got).zip(element.split(expected)).enumerate().filter(|(_, (a, b))| a != b);
    let mut off_by_one = 0;
    for (index, (a, b)) in differing {
        let agree = if let Element::Float(format) = element {
            let [a, b] = [a, b].map(|bits| format.decode(bits as u64));
            // Sums cancel, so an error is measured against 1 where a result is smaller.
            a.is_nan() && b.is_nan() || !is_exact && (a == b || (a - b).abs() / b.abs().max(1.0) <= tolerance(format))
        } else {
            // A float that is rounded to an integer may now and then fall on the other side.
            off_by_one += 1;
            !is_exact && a.abs_diff(b) == 1 && off_by_one <= 2
        };
        if !agree {
            bail!("element {index} is {}, but llc's code gives {}", element.show(a), element.show(b));
        }
    }
    Ok(())
}

fn tolerance(format: Format) -> f64 {
    match format {
        Format::BFloat => 2e-2,
        Format::Half => 4e-3,
        Format::Single => 1e-4,
        Format::Double => 1e-9,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relaxed_code_may_differ_and_only_a_little() {
        let agree = |a: f32, b: f32, is_exact| {
            compare_buffers(Element::Float(Format::Single), &a.to_le_bytes(), &b.to_le_bytes(), is_exact).is_ok()
        };
        assert!(agree(f32::NAN, -f32::NAN, true));
        assert!(!agree(0.0, -0.0, true) && agree(0.0, -0.0, false));
        assert!(!agree(3.0, 3f32.next_up(), true) && agree(3.0, 3f32.next_up(), false));
        assert!(!agree(3.0, 3.01, false) && !agree(f32::NAN, 3.0, false) && !agree(3.0, f32::INFINITY, false));
    }

    #[test]
    fn freedom_is_removed() {
        let declarations = "declare float @llvm.fma.f32(float) #1\ndeclare float @llvm.fmuladd.f32(float) #2\n";
        let strict = without_freedom(&format!("%fast = fdiv nsz afn float %a, %b, !fpmath !3\n{declarations}"));
        assert_eq!(strict, "%fast = fdiv float %a, %b\ndeclare float @llvm.fma.f32(float) #1\n");
    }
}
