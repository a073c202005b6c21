//! amdgpu-mc on an empty file, a kernel, and files of ten and a hundred times its size: to text, to an object, and back.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::{Bench, Call, Cost};

const KERNEL: usize = 2_000;
const TARGET: [&str; 2] = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100"];
/// The instructions in one step of [`program`].
const STEP: usize = 10;

pub fn run(bench: &Bench) -> Result<()> {
    bench.write("empty.s", "")?;
    race(bench, "start-up", &["empty.s"])?;
    let mut costs = Vec::new();
    for size in [KERNEL, 10 * KERNEL, 100 * KERNEL] {
        costs.push(both_ways(bench, size)?);
    }
    ensure!(costs[2].time < 30 * costs[1].time, "assembling takes more than linear time");
    bench.write(
        "macros.s",
        ".macro step i\nv_add_f32 v[\\i % 256], 1.0, v1\n.endm\ni = 0\n.rept 20000\nstep i\ni = i + 1\n.endr\n",
    )?;
    race(bench, "20000 uses of a macro", &["-filetype=obj", "macros.s", "-o", "macros.o"])?;
    library(bench)
}

fn race(bench: &Bench, label: &str, args: &[&str]) -> Result<Cost> {
    let call = |program| Call::new(program, TARGET.iter().chain(args));
    bench.race(&format!("mc: {label}"), 5, &call("amdgpu-mc"), Some(&call("llvm-mc")))
}

/// Gives the cost of making the object.
fn both_ways(bench: &Bench, size: usize) -> Result<Cost> {
    bench.write("in.s", program(size))?;
    race(bench, &format!("{size} to text"), &["-show-encoding", "in.s", "-o", "listing.s"])?;
    let cost = race(bench, &format!("{size} to an object"), &["-filetype=obj", "in.s", "-o", "in.o"])?;
    let listing = std::fs::read_to_string(bench.scratch.join("listing.s"))?;
    let encodings = listing.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    bench.write("in.txt", encodings.flat_map(|bytes| [bytes, "\n"]).collect::<String>().replace('A', "0x00"))?;
    race(bench, &format!("{size} from hexadecimal"), &["-disassemble", "in.txt"])?;
    let theirs = Call::new("llvm-objdump", ["-d", "in.o"]);
    bench.race(
        &format!("mc: {size} from an object"),
        5,
        &Call::new("amdgpu-mc", ["-disassemble", "in.o"]),
        Some(&theirs),
    )?;
    Ok(cost)
}

/// The library in a program that assembles a kernel a hundred times.
fn library(bench: &Bench) -> Result<()> {
    let Some(example) = bench.example("wavelit-isa", "assemble")? else { return Ok(()) };
    for size in [KERNEL, 10 * KERNEL] {
        bench.write("in.s", program(size))?;
        let call = Call::new(&example, ["gfx1100", "in.s", "100"]);
        bench.race(&format!("mc: library, 100 x {size}"), 3, &call, None)?;
    }
    Ok(())
}

/// Loads, arithmetic in several encodings, stores and branches, in the proportions of compiled code.
fn program(instructions: usize) -> String {
    let mut text = String::new();
    for step in 0..instructions / STEP {
        let [a, b, c] = [step % 61, step % 59, step % 53].map(|index| 4 * index);
        let (scalar, offset) = (step % 48 * 2, step % 500 * 4);
        let _ = write!(
            text,
            "  s_load_b32 s{scalar}, s[0:1], {offset:#x}
  global_load_b128 v[{a}:{}], v{b}, s[2:3] offset:{offset}
  s_waitcnt vmcnt(0) lgkmcnt(0)
  v_fma_f32 v{c}, v{a}, -|v{b}|, s{scalar}
  v_add_nc_u32_e32 v{b}, {step}, v{a}
  v_dual_mul_f32 v{a}, 0.5, v{b} :: v_dual_mov_b32 v1, s{scalar}
  v_mov_b32_dpp v{b}, v{c} row_shl:1 row_mask:0xf bank_mask:0xf
  v_cmpx_gt_f32_e32 0, v{c}
  s_cbranch_execz .L{step}
  ds_store_b32 v{b}, v{c} offset:{offset} ; a comment
.L{step}:
",
            a + 3
        );
    }
    text
}
