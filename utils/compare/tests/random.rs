//! Random programs, compiled by the library and run in the emulator, against results computed on the host.

use std::ops::Range;

use compare::random::{Features, Options, Program};
use compare::tools::Machine;
use rayon::prelude::*;

fn generate(seed: u64, processor: &str, statements: usize) -> Program {
    let wave_size = Machine::new(processor).wave_size();
    Program::generate(seed, &Options { features: Features::all(), statements, wave_size, trace: false })
}

fn compile(ir: &str, processor: &str) -> anyhow::Result<Vec<u8>> {
    let options =
        compiler::Options { cpu: Some(processor.into()), output: compiler::Output::Loadable, ..Default::default() };
    compiler::compile(ir.as_bytes(), &options).result.map_err(|errors| anyhow::anyhow!("{}", errors[0]))
}

fn check(seeds: Range<u64>, statements: usize) {
    let failure = |seed: u64| {
        let processor = compare::PROCESSORS[seed as usize % compare::PROCESSORS.len()];
        let program = generate(seed, processor, statements);
        let error = compile(&program.ir, processor).and_then(|code| program.check(&code)).err()?;
        Some(format!(
            "cargo xtask compare --random 1 --seed {seed} --statements {statements} --mcpu {processor}\n{error:#}"
        ))
    };
    let failures: Vec<_> = seeds.into_par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn random_programs_give_the_hosts_results() {
    check(0..400, Options::STATEMENTS);
}

/// Only these have so many live scalars that some go to the stack.
#[test]
fn long_programs_give_the_hosts_results() {
    check(200_072..200_080, 400);
}

/// A program whose results did not depend on what it computes would pass with any compiler.
#[test]
fn a_wrong_operation_is_noticed() {
    let is_noticed = |&seed: &u64| {
        let program = generate(seed, "gfx1100", Options::STATEMENTS);
        program.check(&compile(&program.ir.replace(" = xor ", " = or "), "gfx1100").unwrap()).is_err()
    };
    assert!((0..12).filter(is_noticed).count() >= 6);
}
