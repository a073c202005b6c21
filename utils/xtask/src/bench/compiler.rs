//! The compiler on kernels of the size that are compiled at run time, and on single functions of up to 100,000
//! instructions. `WAVELIT_KERNELS` may name a folder of more `.ll` kernels.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Bench, Call, Cost};

const PROCESSORS: [&str; 4] = ["gfx900", "gfx942", "gfx1100", "gfx1200"];
/// The instructions in one step of [`kernel`].
const STEP: usize = 10;

pub fn run(bench: &Bench) -> Result<()> {
    let mut files = vec![bench.write("empty.ll", "")?, bench.write("200-lines.ll", kernel(200, false))?];
    if let Some(folder) = std::env::var_os("WAVELIT_KERNELS") {
        let paths =
            std::fs::canonicalize(folder)?.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.extend(paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "ll")));
        files[2..].sort();
    }
    for file in &files {
        PROCESSORS.iter().try_for_each(|cpu| race(bench, file, cpu, 7, true).map(drop))?;
    }
    library(bench)?;
    [("one-block", false), ("many-blocks", true)]
        .into_iter()
        .try_for_each(|(name, branches)| scale(bench, name, branches))
}

fn race(bench: &Bench, file: &Path, cpu: &str, rounds: usize, with_reference: bool) -> Result<Cost> {
    let (mcpu, input) = (format!("-mcpu={cpu}"), file.to_string_lossy());
    let call =
        |program| Call::new(program, ["-mtriple=amdgcn-amd-amdhsa", &mcpu, "-filetype=obj", &input, "-o", "out.o"]);
    let label = format!("llc: {} {cpu}", file.file_stem().unwrap_or_default().display());
    bench.race(&label, rounds, &call("amdgpu-llc"), with_reference.then(|| call("llc")).as_ref())
}

/// The library in a program that calls it again and again.
fn library(bench: &Bench) -> Result<()> {
    let Some(caller) = bench.example("wavelit-compiler", "recompile")? else { return Ok(()) };
    for (times, size, branches) in [(100, 200, false), (10, 2_000, false), (1, 100_000, false), (1, 100_000, true)] {
        let file = bench.write("library.ll", kernel(size, branches))?;
        let call = Call::new(&caller, [&times.to_string(), "gfx1100", &*file.to_string_lossy()]);
        let blocks = if branches { ", branching" } else { "" };
        bench.race(&format!("llc: library, {times} x {size} lines{blocks}"), 3, &call, None)?;
    }
    Ok(())
}

/// Time and memory must follow the size of the function.
fn scale(bench: &Bench, name: &str, branches: bool) -> Result<()> {
    for cpu in ["gfx942", "gfx1200"] {
        let mut costs = Vec::new();
        for size in [1_000, 10_000, 100_000] {
            let file = bench.write(format!("{name}-{size}.ll"), kernel(size, branches))?;
            let cost = race(bench, &file, cpu, 3, size == 1_000)?;
            let (micros, kilobytes) = (cost.time.as_secs_f64() * 1e6 / size as f64, cost.megabytes * 1e3 / size as f64);
            println!("  {micros:.2} µs and {kilobytes:.2} kB an instruction");
            costs.push((micros, kilobytes));
        }
        ensure!(costs[2].0 < 3.0 * costs[1].0, "compile time grows much faster than {name} does");
        ensure!(costs[2].1 < 2.0 * costs[1].1, "memory grows much faster than {name} does");
    }
    Ok(())
}

/// A kernel that loads, computes and stores again and again. With `branches`, each step ends in a condition, which is
/// in turn the same for all lanes and different.
fn kernel(instructions: usize, branches: bool) -> String {
    let mut ir = String::from(
        "define amdgpu_kernel void @steps(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) {
b0:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %sum0 = uitofp i32 %id to float
  %index0 = mul i32 %id, %n
",
    );
    for (last, step) in (0..instructions / STEP).zip(1..) {
        let _ = write!(
            ir,
            "  %index{step} = add i32 %index{last}, %n
  %from{step} = getelementptr float, ptr addrspace(1) %in, i32 %index{step}
  %x{step} = load float, ptr addrspace(1) %from{step}
  %to{step} = getelementptr float, ptr addrspace(1) %out, i32 %index{step}
"
        );
        let tested = if step % 2 == 0 { "%n" } else { "%id" };
        let _ = match branches {
            true => write!(
                ir,
                "  %c{step} = icmp ugt i32 {tested}, {step}
  br i1 %c{step}, label %t{step}, label %b{step}
t{step}:
  %y{step} = fmul float %x{step}, %sum{last}
  store float %y{step}, ptr addrspace(1) %to{step}
  br label %b{step}
b{step}:
  %sum{step} = phi float [ %y{step}, %t{step} ], [ %sum{last}, %b{last} ]
"
            ),
            false => write!(
                ir,
                "  %y{step} = fmul float %x{step}, %sum{last}
  %z{step} = fadd float %y{step}, {step}.0
  %c{step} = fcmp ogt float %z{step}, %x{step}
  %w{step} = select i1 %c{step}, float %z{step}, float %y{step}
  %sum{step} = fsub float %w{step}, %sum{last}
  store float %w{step}, ptr addrspace(1) %to{step}
"
            ),
        };
    }
    ir + "  ret void\n}\n"
}
