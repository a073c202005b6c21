//! The buffer intrinsics.

use isa::{Feature, Generation, Opcode};

use super::{Draft, Lanes, Outcome};

/// A type, and its spelling in an intrinsic's name.
type Type = (&'static str, &'static str);

const I32: Type = ("i32", "i32");
const I64: Type = ("i64", "i64");
const F32: Type = ("float", "f32");
const F64: Type = ("double", "f64");
const V2F16: Type = ("<2 x half>", "v2f16");
const FLOATS: [Type; 3] = [F32, ("<2 x float>", "v2f32"), ("<4 x float>", "v4f32")];

/// The start of an intrinsic's name, and the operands from the resource on.
struct Address {
    family: String,
    operands: Vec<String>,
}

pub fn operation(draft: &mut Draft<'_>) -> Outcome {
    let kind = draft.rng.u8(..12);
    let (subject, result) = match kind {
        0 => ("buffer scalar load", scalar_load(draft)),
        1..=3 => ("buffer load", load(draft)),
        4..=6 => ("buffer store", store(draft)),
        7 => ("buffer special load", special_load(draft)),
        8 | 9 => ("buffer atomic", float_atomic(draft)),
        _ => ("buffer atomic", integer_atomic(draft)),
    };
    Outcome { subject, result: result.map(String::from) }
}

fn address(draft: &mut Draft<'_>, is_atomic: bool) -> Address {
    let (is_struct, is_pointer) = (draft.rng.bool(), draft.rng.bool());
    let mut operands = vec![match is_pointer {
        true if draft.one_in(4) => {
            let base = draft.parameter("ptr addrspace(1)", "base", Lanes::MostlyAgree);
            let fields = [base, "i16 0".into(), "i32 4096".into(), "i32 159744".into()];
            draft.call("resource", "ptr addrspace(8)", "make.buffer.rsrc.p8.p1", &fields);
            "ptr addrspace(8) %resource".into()
        }
        true => draft.parameter("ptr addrspace(8)", "resource", Lanes::MostlyAgree),
        false => draft.parameter("<4 x i32>", "resource", Lanes::MostlyAgree),
    }];
    if is_struct {
        operands.push(if draft.one_in(4) { "i32 0".into() } else { draft.parameter("i32", "index", Lanes::Either) });
    }
    operands.push(offset(draft));
    let constant = format!("i32 {}", draft.pick(&[0, 0, 16, 4096]));
    operands.push(if draft.one_in(3) { draft.parameter("i32", "scalar", Lanes::MostlyAgree) } else { constant });
    operands.push(format!("i32 {}", cache_bits(draft, is_atomic)));
    let family = [if is_struct { "struct" } else { "raw" }, if is_pointer { ".ptr" } else { "" }].concat();
    Address { family, operands }
}

fn offset(draft: &mut Draft<'_>) -> String {
    let constant = draft.pick(&[0, 0, 16, 4080, 4096, 8208, 1 << 23]);
    if draft.one_in(3) {
        return format!("i32 {constant}");
    }
    let variable = draft.parameter("i32", "variable", Lanes::Either);
    draft.lines.push(format!("%offset = add {variable}, {constant}"));
    "i32 %offset".into()
}

fn cache_bits(draft: &mut Draft<'_>, is_atomic: bool) -> u32 {
    let bits = match draft.target.generation() {
        Generation::Gfx12 => draft.rng.u32(..3) | draft.rng.u32(..4) << 3,
        Generation::Gfx10 | Generation::Gfx11 if !is_atomic => draft.rng.u32(..8),
        _ if draft.target.has(Feature::Gfx940Insts) => draft.rng.u32(..4) | draft.rng.u32(..2) << 4,
        _ => draft.rng.u32(..4),
    };
    // An atomic's lowest bit says whether it returns.
    if draft.rng.bool() { 0 } else { bits & !u32::from(is_atomic) }
}

/// `.format` or nothing, and a type that goes with it.
fn element(draft: &mut Draft<'_>) -> (&'static str, Type) {
    let has_halves = draft.target.generation() >= Generation::Gfx8;
    match draft.rng.u8(..4) {
        0 if has_halves => (".format", draft.pick(&[("half", "f16"), V2F16, ("<4 x half>", "v4f16")])),
        0 | 1 => (".format", draft.pick(&FLOATS)),
        2 => ("", draft.pick(&FLOATS)),
        _ => ("", draft.pick(&[("i8", "i8"), ("i16", "i16"), I32, ("<2 x i32>", "v2i32")])),
    }
}

fn load(draft: &mut Draft<'_>) -> Option<&'static str> {
    let (Address { family, operands }, (form, (ty, suffix))) = (address(draft, false), element(draft));
    draft.call("result", ty, &format!("{family}.buffer.load{form}.{suffix}"), &operands);
    Some(ty)
}

fn store(draft: &mut Draft<'_>) -> Option<&'static str> {
    let (Address { family, mut operands }, (form, (ty, suffix))) = (address(draft, false), element(draft));
    operands.insert(0, draft.parameter(ty, "value", Lanes::Either));
    draft.call("", "void", &format!("{family}.buffer.store{form}.{suffix}"), &operands);
    None
}

/// With a status word, to LDS, or atomic.
fn special_load(draft: &mut Draft<'_>) -> Option<&'static str> {
    let Address { family, mut operands } = address(draft, false);
    let generation = draft.target.generation();
    match draft.rng.u8(..3) {
        0 if !draft.target.has(Feature::Gfx90aInsts) => {
            draft.call("pair", "{ i32, i32 }", &format!("{family}.buffer.load.sl_i32i32s"), &operands);
            draft.lines.extend([0, 1].map(|part| format!("%part{part} = extractvalue {{ i32, i32 }} %pair, {part}")));
            draft.lines.push("%result = xor i32 %part0, %part1".into());
        }
        1 if matches!(generation, Generation::Gfx9 | Generation::Gfx10) => {
            operands.insert(operands.len() - 1, "i32 8".into());
            operands.splice(1..1, [draft.parameter("ptr addrspace(3)", "local", Lanes::MostlyAgree), "i32 4".into()]);
            draft.call("", "void", &format!("{family}.buffer.load.lds"), &operands);
            draft.lines.push("%result = load i32, ptr addrspace(3) %local".into());
        }
        _ => draft.call("result", "i32", &format!("{family}.atomic.buffer.load.i32"), &operands),
    }
    Some("i32")
}

fn scalar_load(draft: &mut Draft<'_>) -> Option<&'static str> {
    let (ty, suffix) = draft.pick(&FLOATS);
    let operands = [draft.parameter("<4 x i32>", "resource", Lanes::MostlyAgree), offset(draft), "i32 0".into()];
    draft.call("result", ty, &format!("s.buffer.load.{suffix}"), &operands);
    Some(ty)
}

fn float_atomic(draft: &mut Draft<'_>) -> Option<&'static str> {
    let (name, ty, opcode) = draft.pick(&[
        ("fadd", F32, Opcode::BUFFER_ATOMIC_ADD_F32),
        ("fadd", F64, Opcode::BUFFER_ATOMIC_ADD_F64),
        ("fadd", V2F16, Opcode::BUFFER_ATOMIC_PK_ADD_F16),
        ("fadd", ("<2 x bfloat>", "v2bf16"), Opcode::BUFFER_ATOMIC_PK_ADD_BF16),
        ("fmin", F32, Opcode::BUFFER_ATOMIC_FMIN),
        ("fmax", F32, Opcode::BUFFER_ATOMIC_FMAX),
        ("fmin", F64, Opcode::BUFFER_ATOMIC_MIN_F64),
        ("fmax", F64, Opcode::BUFFER_ATOMIC_MAX_F64),
    ]);
    if !draft.target.supports(opcode) {
        return integer_atomic(draft);
    }
    // gfx908 adds, but cannot return the old value.
    atomic(draft, name, ty).filter(|_| !draft.target.has(Feature::MaiInsts) || draft.target.has(Feature::Gfx90aInsts))
}

fn integer_atomic(draft: &mut Draft<'_>) -> Option<&'static str> {
    let names = ["swap", "add", "sub", "smin", "umin", "smax", "umax", "and", "or", "xor", "inc", "dec", "cmpswap"];
    let (name, ty) = (draft.pick(&names), draft.pick(&[I32, I32, I64]));
    atomic(draft, name, ty)
}

fn atomic(draft: &mut Draft<'_>, name: &str, (ty, suffix): Type) -> Option<&'static str> {
    let Address { family, mut operands } = address(draft, true);
    if name == "cmpswap" {
        operands.insert(0, draft.parameter(ty, "expected", Lanes::Either));
    }
    operands.insert(0, draft.parameter(ty, "value", Lanes::Differ));
    draft.call("result", ty, &format!("{family}.buffer.atomic.{name}.{suffix}"), &operands);
    draft.rng.bool().then_some(ty)
}
