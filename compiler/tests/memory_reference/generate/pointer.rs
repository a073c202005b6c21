//! Loads, stores, atomics and fences through pointers.

use isa::{Generation, Opcode};

use super::{Draft, Lanes, Outcome};

const SCALARS: [(&str, u32); 7] =
    [("i8", 1), ("i16", 2), ("i32", 4), ("i32", 4), ("float", 4), ("i64", 8), ("double", 8)];
const VECTORS: [(&str, u32); 7] = [
    ("<2 x half>", 4),
    ("<4 x i16>", 8),
    ("<2 x i32>", 8),
    ("<3 x float>", 16),
    ("<4 x float>", 16),
    ("<2 x i64>", 16),
    ("<8 x i32>", 32),
];
const ORDERINGS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
/// Says that a flat address is not private.
const SHARED: &str = "!noalias.addrspace !2";

pub fn operation(draft: &mut Draft<'_>) -> Outcome {
    // We take a kernel's flat arguments for global ones, which need fewer waits.
    let flat = u8::from(draft.target.generation() == Generation::Gfx6 || draft.is_kernel());
    let private = if draft.convention.is_empty() { 5 } else { 3 };
    let space = draft.pick(&[1, 1, 1, 3, flat, flat, private]);
    let kind = draft.rng.u8(if space == 5 { 0..4 } else { 0..12 });
    match kind {
        0 if draft.one_in(3) => return load(draft, 4),
        0 | 1 => return load(draft, space),
        2 | 3 => return store(draft, space),
        _ => {}
    }
    // A store before or after gives the waits something to wait for.
    neighbour(draft, "before");
    let outcome = match kind {
        4 => atomic_load(draft, space),
        5 => atomic_store(draft, space),
        6 => fence(draft),
        7 => compare_and_swap(draft, space),
        8 => float_update(draft, space),
        _ => integer_update(draft, space),
    };
    neighbour(draft, "after");
    outcome
}

fn neighbour(draft: &mut Draft<'_>, name: &str) {
    if let Some(space) = draft.pick(&[None, None, Some(1), Some(3)]) {
        let pointer = draft.parameter(&format!("ptr addrspace({space})"), name, Lanes::Either);
        // An ordinary store could change places with another, or leave a loop.
        draft.lines.push(format!("store atomic i32 1, {pointer} syncscope(\"singlethread\") monotonic, align 4"));
    }
}

/// An address made of a base, perhaps an index, and a constant.
fn address(draft: &mut Draft<'_>, space: u8, ty: &str) -> String {
    let pointer = format!("ptr addrspace({space})");
    let mut base = draft.parameter(&pointer, "base", Lanes::Either);
    if draft.is_kernel() && draft.rng.bool() {
        draft.call("id", "i32", "workitem.id.x", &[]);
        draft.lines.push(format!("%own = getelementptr inbounds {ty}, {base}, i32 %id"));
        base = format!("{pointer} %own");
    } else if space == 1 && !draft.is_kernel() && draft.one_in(4) {
        let index = draft.parameter("i32", "index", Lanes::Differ);
        draft.lines.push(format!("%wide = zext {index} to i64"));
        draft.lines.push(format!("%own = getelementptr inbounds i8, {base}, i64 %wide"));
        base = format!("{pointer} %own");
    }
    let offset = draft.pick(&[0, 0, 32, 2016, 2048, 4064, 4096, 40000, if space < 3 { -32 } else { 64 }]);
    draft.lines.push(format!("%p = getelementptr inbounds i8, {base}, i32 {offset}"));
    format!("{pointer} %p")
}

/// The type of a plain access, `volatile` or nothing, and what follows the address.
fn plain(draft: &mut Draft<'_>) -> (&'static str, &'static str, String) {
    let types = if draft.one_in(3) { VECTORS } else { SCALARS };
    let (ty, align) = draft.pick(&types);
    let (volatile, hint) = (draft.pick(&["", "", "volatile"]), draft.pick(&["", "", ", !nontemporal !0"]));
    let align =
        if align <= 8 && volatile.is_empty() && hint.is_empty() && draft.one_in(4) { align.div_ceil(2) } else { align };
    (ty, volatile, format!("align {align}{hint}"))
}

fn load(draft: &mut Draft<'_>, space: u8) -> Outcome {
    let (mut ty, volatile, rest) = plain(draft);
    let pointer = address(draft, space, ty);
    let extension = draft.pick(&[None, Some("zext"), Some("sext")]).filter(|_| ["i8", "i16"].contains(&ty));
    let name = if extension.is_some() { "narrow" } else { "result" };
    draft.lines.push(format!("%{name} = load {volatile} {ty}, {pointer}, {rest}"));
    if let Some(extension) = extension {
        draft.lines.push(format!("%result = {extension} {ty} %narrow to i32"));
        ty = "i32";
    }
    Outcome { subject: "load", result: Some(ty.into()) }
}

fn store(draft: &mut Draft<'_>, space: u8) -> Outcome {
    let (ty, volatile, rest) = plain(draft);
    let pointer = address(draft, space, ty);
    if ["i8", "i16"].contains(&ty) && draft.rng.bool() {
        let whole = draft.parameter("i32", "whole", Lanes::Either);
        draft.lines.push(format!("%value = trunc {whole} to {ty}"));
    } else {
        draft.parameter(ty, "value", Lanes::Either);
    }
    draft.lines.push(format!("store {volatile} {ty} %value, {pointer}, {rest}"));
    Outcome { subject: "store", result: None }
}

/// A scope, and one of `orderings`.
fn ordered(draft: &mut Draft<'_>, orderings: &[&str]) -> String {
    let scope = match (draft.pick(&["", "agent", "workgroup", "wavefront", "singlethread"]), draft.one_in(3)) {
        ("", false) => String::new(),
        ("", true) => "syncscope(\"one-as\")".into(),
        (scope, one) => format!("syncscope(\"{scope}{}\")", if one { "-one-as" } else { "" }),
    };
    format!("{scope} {}", draft.pick(orderings))
}

fn atomic_load(draft: &mut Draft<'_>, space: u8) -> Outcome {
    let (ty, align) = draft.pick(&SCALARS);
    // An unordered access may pass its neighbours.
    let orderings = &["monotonic", "acquire", "seq_cst"];
    let (pointer, order) = (address(draft, space, ty), ordered(draft, orderings));
    draft.lines.push(format!("%result = load atomic {ty}, {pointer} {order}, align {align}"));
    Outcome { subject: "atomic load", result: Some(ty.into()) }
}

fn atomic_store(draft: &mut Draft<'_>, space: u8) -> Outcome {
    let (ty, align) = draft.pick(&SCALARS);
    let (pointer, value) = (address(draft, space, ty), draft.parameter(ty, "value", Lanes::Either));
    let order = ordered(draft, &["monotonic", "release", "seq_cst"]);
    draft.lines.push(format!("store atomic {value}, {pointer} {order}, align {align}"));
    Outcome { subject: "atomic store", result: None }
}

fn fence(draft: &mut Draft<'_>) -> Outcome {
    let order = ordered(draft, &ORDERINGS[1..]);
    draft.lines.push(format!("fence {order}"));
    Outcome { subject: "fence", result: None }
}

fn compare_and_swap(draft: &mut Draft<'_>, space: u8) -> Outcome {
    let ty = draft.pick(&["i32", "i32", "i64"]);
    let (pointer, value) = (address(draft, space, ty), draft.parameter(ty, "value", Lanes::Either));
    let (success, failure) = (ordered(draft, &ORDERINGS), draft.pick(&["monotonic", "acquire", "seq_cst"]));
    draft.lines.push(format!("%pair = cmpxchg {pointer}, {ty} 7, {value} {success} {failure}, {SHARED}"));
    draft.lines.push(format!("%result = extractvalue {{{ty}, i1}} %pair, 0"));
    Outcome { subject: "atomic cmpxchg", result: draft.rng.bool().then(|| ty.into()) }
}

fn float_update(draft: &mut Draft<'_>, space: u8) -> Outcome {
    let name = draft.pick(&["fadd", "fadd", "fsub", "fmin", "fmax"]);
    let packed = if draft.target.supports(Opcode::V_PK_ADD_F16) && name == "fadd" { "<2 x half>" } else { "float" };
    let ty = draft.pick(&["float", "double", packed]);
    let marks = draft.pick(&[
        "",
        ", !amdgpu.no.remote.memory !1",
        ", !amdgpu.no.fine.grained.memory !1",
        ", !amdgpu.no.fine.grained.memory !1, !amdgpu.ignore.denormal.mode !1",
    ]);
    // Where only global memory has the instruction, `llc` tests a flat address's kind and we loop.
    let marks = if name == "fadd" && space == 0 { "" } else { marks };
    Outcome { subject: "atomic float", result: update(draft, space, name, ty, marks) }
}

fn integer_update(draft: &mut Draft<'_>, space: u8) -> Outcome {
    let names = ["xchg", "add", "sub", "and", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "udec_wrap"];
    let loops = draft.one_in(6);
    let (name, ty) = match (draft.pick(&names), draft.pick(&["i32", "i32", "i64"])) {
        (name, _) if loops && draft.rng.bool() => (name, draft.pick(&["i8", "i16"])),
        (_, ty) if loops => (draft.pick(&["nand", "usub_cond", "usub_sat"]), ty),
        native => native,
    };
    let subject = if loops { "atomic loop" } else { "atomic integer" };
    Outcome { subject, result: update(draft, space, name, ty, "") }
}

fn update(draft: &mut Draft<'_>, space: u8, name: &str, ty: &str, marks: &str) -> Option<String> {
    let (pointer, value) = (address(draft, space, ty), draft.parameter(ty, "value", Lanes::Either));
    let order = ordered(draft, &ORDERINGS);
    draft.lines.push(format!("%result = atomicrmw {name} {pointer}, {value} {order}{marks}, {SHARED}"));
    draft.rng.bool().then(|| ty.into())
}
