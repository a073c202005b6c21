//! Small functions around one memory operation.

use std::fmt::Write;

use fastrand::Rng;

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// An operation on `%p`, which may read `%value` and define `%result`.
struct Operation {
    text: String,
    ty: &'static str,
    has_result: bool,
    /// Whether other accesses stay on their side of it.
    is_ordered: bool,
}

fn operation(rng: &mut Rng, pointer: &str, is_private: bool) -> Operation {
    let scope = pick(rng, &["", "agent", "workgroup", "wavefront", "singlethread"]);
    let scope = match (scope, rng.u8(..3) == 0) {
        ("", false) => String::new(),
        ("", true) => "syncscope(\"one-as\")".into(),
        (scope, one) => format!("syncscope(\"{scope}{}\")", if one { "-one-as" } else { "" }),
    };
    let any_order = pick(rng, &["monotonic", "acquire", "release", "acq_rel", "seq_cst"]);
    let (integer, align) = pick(rng, &[("i32", 4), ("i32", 4), ("i64", 8)]);
    let (plain, plain_align) = pick(rng, &[("i8", 1), ("i16", 2), ("i32", 4), ("float", 4), ("i64", 8), ("double", 8)]);
    let (volatile, hint) =
        pick(rng, &[("", ""), ("volatile", ""), ("", ", !nontemporal !0"), ("volatile", ", !nontemporal !0")]);

    let (text, ty, has_result, is_ordered) = match rng.u8(if is_private { 0..2 } else { 0..9 }) {
        0 => {
            (format!("%result = load {volatile} {plain}, {pointer} %p, align {plain_align}{hint}"), plain, true, false)
        }
        1 => (format!("store {volatile} {plain} %value, {pointer} %p, align {plain_align}{hint}"), plain, false, false),
        2 => {
            let order = pick(rng, &["unordered", "monotonic", "acquire", "seq_cst"]);
            let text = format!("%result = load atomic {plain}, {pointer} %p {scope} {order}, align {plain_align}");
            (text, plain, true, order != "unordered")
        }
        3 => {
            let order = pick(rng, &["unordered", "monotonic", "release", "seq_cst"]);
            let text = format!("store atomic {plain} %value, {pointer} %p {scope} {order}, align {plain_align}");
            (text, plain, false, order != "unordered")
        }
        4 => (
            format!("fence {scope} {}", pick(rng, &["acquire", "release", "acq_rel", "seq_cst"])),
            integer,
            false,
            true,
        ),
        5 => {
            let failure = pick(rng, &["monotonic", "acquire", "seq_cst"]);
            let text = format!(
                "%pair = cmpxchg {pointer} %p, {integer} 7, {integer} %value {scope} {any_order} {failure}, align {align}, !noalias.addrspace !2
  %result = extractvalue {{{integer}, i1}} %pair, 0"
            );
            (text, integer, rng.bool(), true)
        }
        6 => {
            let (name, ty) = (pick(rng, &["fadd", "fsub", "fmin", "fmax"]), pick(rng, &["float", "double"]));
            // Where only global memory has the instruction, `llc` tests a flat address's kind and we loop.
            let marks = pick(rng, &["", ", !amdgpu.no.fine.grained.memory !1, !amdgpu.ignore.denormal.mode !1"]);
            let marks = if name == "fadd" && pointer.ends_with("(0)") { "" } else { marks };
            let text = format!(
                "%result = atomicrmw {name} {pointer} %p, {ty} %value {scope} {any_order}{marks}, !noalias.addrspace !2"
            );
            (text, ty, rng.bool(), true)
        }
        _ => {
            let name =
                pick(rng, &["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "umin", "uinc_wrap", "udec_wrap"]);
            let ty = if rng.u8(..8) == 0 { "i16" } else { integer };
            (
                format!(
                    "%result = atomicrmw {name} {pointer} %p, {ty} %value {scope} {any_order}, !noalias.addrspace !2"
                ),
                ty,
                rng.bool(),
                true,
            )
        }
    };
    Operation { text, ty, has_result, is_ordered }
}

/// A function called `name`. A plain store before or after the operation gives its waits something to wait for.
pub fn function(rng: &mut Rng, name: &str, has_flat: bool) -> String {
    let convention = pick(rng, &["", "", "amdgpu_kernel", "amdgpu_cs"]);
    let space =
        pick(rng, &[1, 1, 1, 3, u8::from(!has_flat), u8::from(!has_flat), if convention.is_empty() { 5 } else { 3 }]);
    let pointer = format!("ptr addrspace({space})");
    let Operation { text, ty, has_result, is_ordered } = operation(rng, &pointer, space == 5);
    let mut neighbour = |name| {
        let space = pick(rng, &[None, Some(1), Some(3)]).filter(|_| is_ordered);
        space.map(|space| (format!("ptr addrspace({space})"), name))
    };
    let (before, after) = (neighbour("before"), neighbour("after"));
    let stores_result = has_result && !convention.is_empty();
    let out = stores_result.then(|| ("ptr addrspace(1)".to_owned(), "out"));

    let mut parameters = vec![(pointer.clone(), "base"), (ty.to_owned(), "value")];
    parameters.extend([&before, &after, &out].into_iter().flatten().cloned());
    rng.shuffle(&mut parameters);
    let mut declare = |(ty, name): &(String, &str)| {
        // `llc` combines the atomics of a wave whose address is uniform, which is another subject.
        let may_be_uniform = *name != "base" || !text.contains("atomicrmw");
        let is_uniform = convention != "amdgpu_kernel" && may_be_uniform && rng.u8(..3) == 0;
        format!("{ty} {}%{name}", if is_uniform { "inreg " } else { "" })
    };
    let parameters = parameters.iter().map(&mut declare).collect::<Vec<_>>().join(", ");
    let returned = if has_result && !stores_result { ty } else { "void" };

    let mut ir = format!("define {convention} {returned} @{name}({parameters}) {{\n");
    let base = if convention == "amdgpu_kernel" && (text.contains("atomicrmw") || rng.bool()) {
        let _ = writeln!(ir, "  %id = call i32 @llvm.amdgcn.workitem.id.x()");
        let _ = writeln!(ir, "  %own = getelementptr inbounds {ty}, {pointer} %base, i32 %id");
        "own"
    } else {
        "base"
    };
    let offset = pick(rng, &[0, 0, 8, 2040, 2048, 4088, 4096, 40000, if space < 3 { -8 } else { 16 }]);
    let _ = writeln!(ir, "  %p = getelementptr inbounds i8, {pointer} %{base}, i32 {offset}");
    let store = |neighbour: Option<(String, &str)>| {
        neighbour.map(|(pointer, name)| format!("  store i32 1, {pointer} %{name}\n"))
    };
    ir.extend(store(before).into_iter().chain([format!("  {text}\n")]).chain(store(after)));
    if stores_result {
        let _ = writeln!(ir, "  store volatile {ty} %result, ptr addrspace(1) %out");
    }
    ir + &if returned == "void" { "  ret void\n}\n".into() } else { format!("  ret {ty} %result\n}}\n") }
}

/// What the functions refer to.
pub const PRELUDE: &str = "declare i32 @llvm.amdgcn.workitem.id.x()\n!0 = !{i32 1}\n!1 = !{}\n!2 = !{i32 5, i32 6}\n";
