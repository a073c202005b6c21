//! Assembles a file in memory, as a run-time compiler would: `assemble PROCESSOR FILE [TIMES]`.

use isa::Target;
use isa::asm::{Options, assemble};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [cpu, file, times @ ..] = &args[..] else { return Err("usage: assemble PROCESSOR FILE [TIMES]".into()) };
    let (text, options) = (std::fs::read(file)?, Options::new(Target::new(cpu, "")?, "amdgcn-amd-amdhsa"));
    let mut size = 0;
    for _ in 0..times.first().map_or(Ok(1), |times| times.parse())? {
        size = assemble(&text, &options)?.to_shared()?.len();
    }
    println!("a code object of {size} bytes");
    Ok(())
}
