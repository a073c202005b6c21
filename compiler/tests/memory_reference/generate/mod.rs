//! Small functions around one memory operation.

mod buffer;
mod pointer;

use std::collections::BTreeSet;

use fastrand::Rng;
use isa::Target;

/// The metadata that the functions refer to.
const METADATA: &str = "!0 = !{i32 1}\n!1 = !{}\n!2 = !{i32 5, i32 6}\n";

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Whether a parameter is the same in all lanes.
#[derive(Clone, Copy, PartialEq)]
enum Lanes {
    Differ,
    Either,
    MostlyAgree,
}

/// A function in the making.
struct Draft<'a> {
    rng: &'a mut Rng,
    target: &'a Target,
    convention: &'static str,
    parameters: Vec<String>,
    lines: Vec<String>,
    declarations: &'a mut BTreeSet<String>,
}

/// What an operation leaves to the function around it.
struct Outcome {
    /// The kind of operation, for the counts.
    subject: &'static str,
    /// The type of `%result`, if that is to be used.
    result: Option<String>,
}

impl Draft<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(self.rng, choices)
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn is_kernel(&self) -> bool {
        self.convention == "amdgpu_kernel"
    }

    /// Adds a parameter, and gives it as an operand.
    fn parameter(&mut self, ty: &str, name: &str, lanes: Lanes) -> String {
        let is_uniform = !self.is_kernel() && lanes != Lanes::Differ && self.one_in(4) == (lanes == Lanes::Either);
        self.parameters.push(format!("{ty} {}%{name}", if is_uniform { "inreg " } else { "" }));
        format!("{ty} %{name}")
    }

    /// Calls an intrinsic with typed operands. `name` is that of the result, unless there is none.
    fn call(&mut self, name: &str, ty: &str, intrinsic: &str, operands: &[String]) {
        let types: Vec<_> = operands.iter().filter_map(|operand| Some(operand.rsplit_once(' ')?.0)).collect();
        self.declarations.insert(format!("declare {ty} @llvm.amdgcn.{intrinsic}({})\n", types.join(", ")));
        let result = if ty == "void" { String::new() } else { format!("%{name} = ") };
        self.lines.push(format!("{result}call {ty} @llvm.amdgcn.{intrinsic}({})", operands.join(", ")));
    }

    /// Hands the result to the caller, the next stage or memory. Gives the type that the function returns.
    fn deliver(&mut self, ty: &str) -> String {
        match self.convention {
            "" | "amdgpu_gfx" => return ty.into(),
            "amdgpu_ps" if ty == "float" && self.rng.bool() => {
                let sources = ["float %result", "float poison", "float poison", "float poison"];
                let operands: Vec<_> = [&["i32 0", "i32 1"][..], &sources, &["i1 true", "i1 false"]].concat();
                self.call("", "void", "exp.f32", &operands.into_iter().map(String::from).collect::<Vec<_>>());
            }
            "amdgpu_ps" | "amdgpu_vs" | "amdgpu_gs" if ty.contains("float") => return ty.into(),
            _ => {
                let out = self.parameter("ptr addrspace(1)", "out", Lanes::Either);
                self.lines.push(format!("store {ty} %result, {out}"));
            }
        }
        "void".into()
    }

    /// Puts the lines so far under a condition or in a loop.
    fn wrap_in_flow(&mut self) {
        let count = self.parameter("i32", "count", Lanes::Either);
        let (head, tail) = match self.rng.bool() {
            true => {
                (format!("%skip = icmp eq {count}, 0\n  br i1 %skip, label %end, label %body\nbody:"), "br label %end")
            }
            false => (
                "br label %body\nbody:\n  %round = phi i32 [ 0, %0 ], [ %next, %body ]".into(),
                "%next = add i32 %round, 1\n  %done = icmp eq i32 %next, %count\n  br i1 %done, label %end, label %body",
            ),
        };
        self.lines.insert(0, head);
        self.lines.push(format!("{tail}\nend:"));
    }
}

/// One generated function.
pub struct Case {
    pub name: String,
    pub subject: &'static str,
    pub text: String,
}

/// `count` functions for a target, and what they refer to. HSA has no shaders.
pub fn functions(rng: &mut Rng, target: &Target, has_shaders: bool, count: u64) -> (Vec<Case>, String) {
    let mut declarations = BTreeSet::new();
    let mut case = |number| {
        let shader = pick(rng, &["amdgpu_ps", "amdgpu_ps", "amdgpu_cs", "amdgpu_vs", "amdgpu_gs", "amdgpu_hs"]);
        let convention = pick(rng, &["", "", "amdgpu_kernel", shader, shader][..if has_shaders { 5 } else { 3 }]);
        let (parameters, lines) = Default::default();
        function(Draft { rng, target, convention, parameters, lines, declarations: &mut declarations }, number)
    };
    let cases: Vec<_> = (0..count).map(&mut case).collect();
    (cases, declarations.into_iter().collect::<String>() + METADATA)
}

fn function(mut draft: Draft<'_>, number: u64) -> Case {
    let Outcome { mut subject, result } =
        if draft.one_in(3) { buffer::operation(&mut draft) } else { pointer::operation(&mut draft) };
    let returned = result.map_or("void".into(), |ty| draft.deliver(&ty));
    if returned == "void" && subject.contains("atomic") && draft.one_in(8) {
        draft.wrap_in_flow();
        subject = "in control flow";
    }
    draft.lines.push(if returned == "void" { "ret void".into() } else { format!("ret {returned} %result") });
    draft.rng.shuffle(&mut draft.parameters);
    let (name, convention) = (format!("f{number}"), draft.convention);
    let (parameters, body) = (draft.parameters.join(", "), draft.lines.join("\n  "));
    let text = format!("define {convention} {returned} @{name}({parameters}) {{\n  {body}\n}}\n");
    Case { name, subject, text }
}
