//! The samples, read both ways by us and by the `llvm-mc` under `$WAVELIT_REFERENCE/bin`.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::samples::{self, Samples};
use super::{bytes_of, text_of};
use crate::image::FIRST_MSAA_DIMENSION;
use crate::{
    Feature, Flags, Form, Format, Generation, Inst, Opcode, Operand, OperandInfo, Reg, Role, Target, Traits, ValueType,
};

/// Follows each sample, so that one that is refused shifts no other.
const MARK: &str = "\ts_movk_i32 s3, 0x7abc";
const MARK_BYTES: &str = "[0xbc,0x7a,0x03,0xb0]";

fn ours(flags: &[String], input: &str) -> Vec<u8> {
    let args: Vec<OsString> =
        ["amdgpu-mc"].into_iter().chain(flags.iter().map(String::as_str)).map(Into::into).collect();
    let (mut stdout, env, cwd) = (Vec::new(), &Default::default(), Path::new(""));
    let (stdin, stderr) = (&mut input.as_bytes(), &mut std::io::sink());
    crate::mc::run(&mut tool::Context {
        args: &args,
        env,
        cwd,
        stdin,
        stdout: &mut stdout,
        stderr,
        owns_process: false,
    });
    stdout
}

fn theirs(program: &Path, flags: &[String], input: &str) -> Vec<u8> {
    let mut command = Command::new(program);
    let mut child =
        command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // It reads all of its input before it writes.
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().stdout
}

/// What was printed for each sample.
fn answers(output: &[u8]) -> Vec<String> {
    let output = String::from_utf8_lossy(output);
    let words = |part: &str| part.lines().skip(1).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    output.split(MARK).skip(1).map(words).collect()
}

fn differences(program: &Path, Samples { target, mattr, .. }: &Samples, mode: &str, lines: &[String]) -> Vec<String> {
    let flags =
        ["-triple=amdgcn", "-show-encoding", mode, &format!("-mcpu={}", target.name()), &format!("-mattr={mattr}")]
            .map(String::from);
    let mark = if mode == "-disassemble" { MARK_BYTES } else { MARK };
    let input: String = lines.iter().flat_map(|line| [mark, "\n", line, "\n"]).collect();
    let (ours, theirs) = (answers(&ours(&flags, &input)), answers(&theirs(program, &flags, &input)));
    assert_eq!((ours.len(), theirs.len()), (lines.len(), lines.len()), "{flags:?}");
    let differing = lines.iter().zip(ours.iter().zip(&theirs)).filter(|(_, (ours, theirs))| ours != theirs);
    differing
        .map(|(line, (ours, theirs))| {
            format!("{} {mattr}: {line}\n  ours:   {ours}\n  theirs: {theirs}", target.name())
        })
        .collect()
}

/// The instructions that the reference refuses, or encodes or prints as something else.
fn is_mishandled(inst: &Inst, target: &Target) -> bool {
    let (info, mods, infos) = (inst.opcode.info(), &inst.mods, inst.operand_infos(target));
    let is_float_atomic = info.is(Traits::ATOMIC) && inst.opcode.name().contains("_f");
    let is_signed_literal = |(slot, operand): (&OperandInfo, &Operand)| {
        let has_sign = slot.role.source().is_some_and(|source| (mods.neg | mods.abs) >> source & 1 != 0);
        has_sign && slot.ty == ValueType::F64 && operand.imm().is_some()
    };
    let is_exec = |operand: &Operand| operand.reg().is_some_and(|reg| reg.overlaps(Reg::EXEC));
    let has_sampler = infos.iter().any(|slot| slot.role == Role::Ssamp);
    // It takes lane selectors for inline constants.
    (128..256).contains(&mods.dpp_ctrl)
        // It drops these bits.
        || mods.sext != 0 && inst.form != Form::Sdwa
        || mods.neg | mods.abs != 0 && (inst.opcode, inst.form) == (Opcode::V_PK_FMAC_F16, Form::Sdwa)
        || info.is(Traits::ATOMIC) && mods.flags.contains(Flags::DLC) && target.generation() == Generation::Gfx10
        || is_float_atomic && mods.flags.contains(Flags::SCC) && !target.has(Feature::Gfx940Insts)
        || mods.op_sel != 0 && info.format == Format::Vopc && inst.operands.iter().rev().take(2).any(|operand| !matches!(operand, Operand::Half(..)))
        // It lacks these shapes.
        || infos.iter().zip(&inst.operands).any(|(slot, operand)| slot.ty == ValueType::Mask && !slot.def && is_exec(operand))
        || info.is(Traits::ATOMIC) && (mods.th, mods.scope) == (3, 3)
        || infos.iter().zip(&inst.operands).any(is_signed_literal)
        || info.is(Traits::GATHER) && mods.flags.contains(Flags::D16 | Flags::TFE)
        || (has_sampler || info.is(Traits::TAKES_LOD)) && mods.dim >= FIRST_MSAA_DIMENSION
        // It closes the bars after `vcc`.
        || (inst.opcode, inst.form) == (Opcode::V_CNDMASK_B32, Form::Dpp) && mods.abs > 1
}

#[test]
fn valid_instructions_read_the_same_as_in_the_reference() {
    let Some(folder) = std::env::var_os("WAVELIT_REFERENCE") else {
        return eprintln!("skipped: WAVELIT_REFERENCE does not name LLVM's tools");
    };
    let (program, mut found) = (Path::new(&folder).join("bin/llvm-mc"), Vec::new());
    for samples in samples::of_every_row(4) {
        let (target, insts) =
            (&samples.target, samples.insts.iter().filter(|inst| !is_mishandled(inst, &samples.target)));
        found.extend(differences(
            &program,
            &samples,
            "-assemble",
            &insts.clone().map(|inst| text_of(inst, target)).collect::<Vec<_>>(),
        ));
        // The reference has no disassembler for the generations before.
        if target.generation() >= Generation::Gfx8 {
            let words: Vec<_> = insts.map(|inst| format!("{:?}", bytes_of(inst, target))).collect();
            found.extend(differences(&program, &samples, "-disassemble", &words));
        }
    }
    assert!(found.is_empty(), "{} differ:\n{}", found.len(), found.join("\n"));
}
