//! Compiles a file to a code object many times over, as a program that makes kernels at run time would:
//! `recompile TIMES PROCESSOR FILE`. `cargo xtask bench llc` times the library with it.

use compiler::{Options, Output, compile};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<_> = std::env::args().collect();
    let [_, times, cpu, file] = &args[..] else { return Err("usage: recompile TIMES PROCESSOR FILE".into()) };
    let ir = std::fs::read(file)?;
    let options = Options { cpu: Some(cpu.clone()), output: Output::Loadable, ..Options::default() };
    for _ in 0..times.parse::<u32>()? {
        let code_object = compile(&ir, &options).result.map_err(|errors| format!("{file}:{}", errors[0]))?;
        std::hint::black_box(code_object);
    }
    Ok(())
}
