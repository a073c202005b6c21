//! How long an instruction takes, roughly: enough to put slow ones early and their users late.

use std::sync::atomic::{AtomicU8, Ordering};

use isa::{Feature, Format, Generation, Opcode, Role, Target, Traits, ValueType};

use crate::mir::{Bank, Function, Inst, Op, Pseudo};

/// The cost of an instruction, in cycles of issue.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// Until its first result can be used.
    pub latency: u16,
    /// Until a further result, a carry or `scc`, can.
    pub side_latency: u16,
    /// Until the next instruction can start.
    pub issue: u8,
}

/// Instructions that take the same time.
#[derive(Clone, Copy)]
enum Rate {
    Scalar,
    Simple,
    Wide,
    Convert,
    Multiply,
    Divide,
    Transcendental,
    DoubleAdd,
    DoubleConvert,
    DoubleDivide,
    DoubleTranscendental,
    ScalarMemory,
    Memory,
    Export,
    Branch,
    Barrier,
}

/// By [`Rate`]. The columns are GCN with slow, half-rate and full-rate doubles, then gfx10, then gfx11 and later.
const LATENCIES: [[u16; 5]; 16] = [
    [1, 1, 1, 2, 2],
    [1, 1, 1, 5, 5],
    [2, 2, 1, 6, 6],
    [4, 4, 4, 5, 5],
    [4, 4, 1, 8, 8],
    [16, 1, 1, 5, 5],
    [4, 4, 4, 10, 10],
    [8, 2, 1, 22, 38],
    [4, 4, 1, 22, 38],
    [16, 4, 1, 22, 38],
    [16, 4, 4, 24, 40],
    [5, 5, 5, 20, 20],
    [80, 80, 80, 320, 320],
    [4, 4, 4, 16, 16],
    [8, 8, 8, 32, 32],
    [500, 500, 500, 2000, 2000],
];

/// In a cached class: the opcode has been looked at, and it has a carry.
const KNOWN: u8 = 0x80;
const CARRIES: u8 = 0x40;

impl Timing {
    /// The cost of `inst`.
    pub fn of(function: &Function, target: &Target, inst: &Inst) -> Timing {
        let class = match inst.op {
            Op::Isa(opcode) if opcode.info().is(Traits::MFMA) => {
                return Timing { latency: matrix_passes(opcode, target), side_latency: 1, issue: 1 };
            }
            Op::Isa(opcode) => class(opcode),
            Op::Pseudo(Pseudo::ImplicitDef) => return Timing::default(),
            Op::Pseudo(Pseudo::Copy) if function.bank(inst.reg(0)) == Bank::Vector => {
                (if inst.reg(0).size() > 1 { Rate::Wide } else { Rate::Simple }) as u8
            }
            Op::Pseudo(Pseudo::Spill | Pseudo::Reload) => Rate::Memory as u8,
            Op::Pseudo(Pseudo::Fence) => Rate::Simple as u8,
            Op::Pseudo(_) => Rate::Scalar as u8,
        };
        let column = match target.generation() {
            Generation::Gfx11 | Generation::Gfx12 => 4,
            Generation::Gfx10 => 3,
            _ if target.has(Feature::Gfx90aInsts) => 2,
            Generation::Gfx6 | Generation::Gfx7 if target.has(Feature::HalfRate64Ops) => 1,
            _ => 0,
        };
        let carries = class & CARRIES != 0;
        let side_latency = if carries { LATENCIES[Rate::Scalar as usize][column] } else { 1 };
        Timing { latency: LATENCIES[usize::from(class) % 16][column], side_latency, issue: 1 + u8::from(carries) }
    }
}

/// The [`Rate`] of an opcode, and whether it [`CARRIES`]. Worked out from its name, once.
fn class(opcode: Opcode) -> u8 {
    static CLASSES: [AtomicU8; Opcode::COUNT] = [const { AtomicU8::new(0) }; Opcode::COUNT];
    let cached = &CLASSES[opcode.index()];
    if cached.load(Ordering::Relaxed) == 0 {
        let carries =
            opcode.info().operands().iter().skip(1).any(|operand| matches!(operand.role, Role::Carry | Role::Sdst));
        cached.store(KNOWN | if carries { CARRIES } else { 0 } | rate(opcode) as u8, Ordering::Relaxed);
    }
    cached.load(Ordering::Relaxed)
}

fn rate(opcode: Opcode) -> Rate {
    let info = opcode.info();
    match info.format {
        _ if info.is(Traits::BRANCH) => Rate::Branch,
        _ if opcode == Opcode::S_BARRIER => Rate::Barrier,
        Format::Smem | Format::Ds | Format::Ldsdir => Rate::ScalarMemory,
        Format::Exp => Rate::Export,
        format if format.is_salu() => Rate::Scalar,
        format if format.is_vmem() => Rate::Memory,
        _ => vector_rate(opcode),
    }
}

fn vector_rate(opcode: Opcode) -> Rate {
    let (info, name) = (opcode.info(), &opcode.name()[2..]);
    let has = |ty| info.operands().iter().any(|operand| operand.ty == ty);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let divides = starts(&["div_scale", "div_fmas", "trig_preop"]);
    match has(ValueType::F64) {
        true if info.is(Traits::TRANSCENDENTAL) => Rate::DoubleTranscendental,
        true if divides => Rate::DoubleDivide,
        true if starts(&["cvt_"]) => Rate::DoubleConvert,
        true => Rate::DoubleAdd,
        _ if info.is(Traits::TRANSCENDENTAL) => Rate::Transcendental,
        _ if divides => Rate::Divide,
        _ if info.format == Format::Vop1 && starts(&["cvt_"]) && name.contains("32") => Rate::Convert,
        _ if starts(&["mul_lo_u32", "mul_lo_i32", "mul_hi_", "mad_u64", "mad_i64"]) && !name.ends_with("24") => {
            Rate::Multiply
        }
        _ if has(ValueType::B64) && !starts(&["lshl_add"]) => Rate::Wide,
        _ => Rate::Simple,
    }
}

/// For how many passes of four cycles an MFMA occupies the matrix unit.
pub fn matrix_passes(opcode: Opcode, target: &Target) -> u16 {
    let name = opcode.name();
    let shape = name.split('_').find(|part| part.starts_with(|c: char| c.is_ascii_digit())).unwrap_or_default();
    let mut sizes = shape.split(|letter: char| !letter.is_ascii_digit()).map(|digits| digits.parse().unwrap_or(0));
    let (rows, depth): (u16, u16) = (sizes.next().unwrap_or(0), sizes.nth(1).unwrap_or(0));
    // gfx940 doubles the rate of the shapes of one block, apart from those of plain floats.
    let is_fast = target.has(Feature::Gfx940Insts) && depth * rows >= 128 && (depth > 4 || name.contains("xf32"));
    match rows {
        _ if name.contains("f64") && rows == 4 => 4,
        _ if name.contains("f64") => 8 << u16::from(target.has(Feature::Gfx950Insts)),
        _ if name.contains("f8f6f4") => rows / 2,
        _ if is_fast => rows / 4,
        _ => rows / 2,
    }
}
