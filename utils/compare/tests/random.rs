//! Random programs, compiled by the library and run in the emulator, against results computed on the host.

use compare::random::{Features, Options, Program};
use compare::tools::Machine;
use rayon::prelude::*;

const PROGRAMS: u64 = 400;

fn generate(seed: u64, processor: &str) -> Program {
    let wave_size = Machine::new(processor).wave_size();
    Program::generate(
        seed,
        &Options { features: Features::all(), statements: Options::STATEMENTS, wave_size, trace: false },
    )
}

fn compile(ir: &str, processor: &str) -> anyhow::Result<Vec<u8>> {
    let options =
        compiler::Options { cpu: Some(processor.into()), output: compiler::Output::Loadable, ..Default::default() };
    compiler::compile(ir.as_bytes(), &options).result.map_err(|errors| anyhow::anyhow!("{}", errors[0]))
}

#[test]
fn random_programs_give_the_hosts_results() {
    let failure = |seed: u64| {
        let processor = compare::PROCESSORS[seed as usize % compare::PROCESSORS.len()];
        let program = generate(seed, processor);
        let error = compile(&program.ir, processor).and_then(|code| program.check(&code)).err()?;
        Some(format!("cargo xtask compare --random 1 --seed {seed} --mcpu {processor}\n{error:#}"))
    };
    let failures: Vec<_> = (0..PROGRAMS).into_par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A program whose results did not depend on what it computes would pass with any compiler.
#[test]
fn a_wrong_operation_is_noticed() {
    let is_noticed = |&seed: &u64| {
        let program = generate(seed, "gfx1100");
        program.check(&compile(&program.ir.replace(" = xor ", " = or "), "gfx1100").unwrap()).is_err()
    };
    assert!((0..12).filter(is_noticed).count() >= 6);
}
