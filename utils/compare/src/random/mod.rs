//! Seeded random programs, with their results computed on the host.
//!
//! A program is a kernel in LLVM IR and the functions that it calls. It has no undefined behaviour, no race and no
//! fast-math flag, so it has one right output. Each instruction is made together with a closure that says what it
//! means; running the closures gives that output without a compiler.

mod array;
mod atomic;
mod builder;
mod call;
mod expression;
mod flow;
mod generator;
mod host;
mod idiom;
mod memory;
mod operations;
mod plan;
mod types;
mod wave;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use emulator::{Argument, CodeObject, Launch};
use fastrand::Rng;

use call::Callee;
use generator::{Generator, Kernel};
use host::{Function, Value};
use memory::{Column, INPUT, LDS_REGIONS, Layout, OUTPUT, REGION};
pub use plan::Features;
use plan::Plan;
use types::{I32, Scalar, Type};

/// Ends an endless loop within a minute or so. A long program with wide divisions can need over a quarter of it.
const INSTRUCTION_LIMIT: u64 = 200_000_000;

/// What programs are drawn from.
#[derive(Clone, Copy)]
pub struct Options {
    /// The constructs that a program may have. Each has about half of them.
    pub features: Features,
    /// The most statements in a kernel.
    pub statements: usize,
    pub wave_size: usize,
    /// Makes every statement's value a result, so that the first wrong one shows the fault.
    pub trace: bool,
}

impl Options {
    /// The usual limit on statements.
    pub const STATEMENTS: usize = 48;
}

/// A program, how to launch it, and what its first argument then holds.
pub struct Program {
    pub ir: String,
    launch: Launch,
    expected: Vec<u8>,
    columns: Vec<Column>,
}

impl Program {
    pub fn generate(seed: u64, options: &Options) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let plan = Plan::draw(rng, options);
        let mut layout = Layout::new(plan.groups * plan.group_size);
        let mut module = Module::default();
        let mut callees = Vec::new();
        for n in 0..if plan.features.contains(Features::CALLS) { rng.usize(1..4) } else { 0 } {
            callees.push(module.callee(Generator::new(rng, &plan, &mut layout, &callees), format!("function{n}")));
        }
        let (kernel, scalars) = module.kernel(Generator::new(rng, &plan, &mut layout, &callees));

        let mut memory = vec![0; layout.end];
        memory[INPUT..][..layout.input.len()].copy_from_slice(&layout.input);
        for group in 0..plan.groups as u128 {
            let arguments = || [OUTPUT as u128, INPUT as u128].into_iter().chain(scalars.concat()).chain([group]);
            let mut frames: Vec<_> = (0..plan.group_size).map(|item| kernel.enter(item, arguments())).collect();
            kernel.run_group(&mut frames, &mut memory);
        }

        let mut arguments = vec![Argument::Buffer(vec![0; layout.output_size]), Argument::Buffer(layout.input)];
        arguments.extend(kernel.parameters[2..].iter().zip(&scalars).map(|(parameter, elements)| {
            let mut bytes = vec![0; parameter.ty.bytes().next_power_of_two()];
            host::store(&mut bytes, parameter.ty, elements);
            Argument::Value(bytes)
        }));
        let mut launch = Launch::new([plan.groups as u32, 1, 1], [plan.group_size as u32, 1, 1], arguments);
        launch.instruction_limit = INSTRUCTION_LIMIT;
        let expected = memory[OUTPUT..][..layout.output_size].to_vec();
        Self { ir: module.text(&plan), launch, expected, columns: layout.columns }
    }

    /// Runs the program's code object, and describes the first wrong value.
    pub fn check(&self, code: &[u8]) -> Result<()> {
        let mut launch = self.launch.clone();
        let object = CodeObject::load(code)?;
        let kernel = object.kernel(None)?;
        ensure!(kernel.room() >= kernel.largest_group, "the kernel has too many VGPRs for its largest work-group");
        object.run(&mut launch)?;
        let Argument::Buffer(output) = &launch.arguments[0] else { unreachable!("the first argument is the output") };
        let differs = |&at: &usize| output[at] != self.expected[at];
        // Values come before memory, as they say more about where the fault is.
        let values = self.columns.get(1).map_or(0, |column| column.start);
        let Some(at) = (values..output.len()).chain(0..values).find(differs) else { return Ok(()) };
        let Some(column) = self.columns.iter().rfind(|column| column.start <= at) else {
            bail!("byte {at} of the shared cells is {:#x}, not {:#x}", output[at], self.expected[at]);
        };
        let item = (at - column.start) / column.stride;
        let [got, expected] = [output, &self.expected].map(|buffer| {
            let bytes = buffer[column.start + item * column.stride..][..column.stride].iter().rev();
            bytes.map(|byte| format!("{byte:02x}")).collect::<String>()
        });
        bail!("{} in work-item {item} is 0x{got}, not 0x{expected}", column.name)
    }

    /// Writes a form of the program as `NAME.ll`, with a `LAUNCH:` line, and its input as `NAME.in`.
    pub fn save(&self, ir: &str, folder: &Path, name: &str) -> Result<()> {
        fs::create_dir_all(folder)?;
        let mut line =
            format!("; LAUNCH: --groups {} --group-size {}", self.launch.groups[0], self.launch.group_size[0]);
        for (n, argument) in self.launch.arguments.iter().enumerate() {
            line += &match argument {
                Argument::Value(bytes) => {
                    format!(" u8={}", bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(","))
                }
                Argument::Buffer(bytes) if n == 1 => {
                    fs::write(folder.join(format!("{name}.in")), bytes)?;
                    format!(" u8:{}=@{name}.in", bytes.len())
                }
                _ => format!(" x32:{}", self.expected.len() / 4),
            };
        }
        Ok(fs::write(folder.join(format!("{name}.ll")), format!("{ir}{line}\n"))?)
    }
}

/// The text of the functions generated so far.
#[derive(Default)]
struct Module {
    definitions: String,
    declarations: BTreeSet<String>,
}

impl Module {
    fn callee(&mut self, mut g: Generator<'_>, name: String) -> Callee {
        // Many parameters go on the stack.
        let count = if g.rng.u8(..6) == 0 { g.rng.usize(20..40) } else { g.rng.usize(1..6) };
        for _ in 0..count {
            let ty = g.any_type();
            g.variables.push(g.code.parameter(ty));
        }
        if g.has(Features::MEMORY) {
            g.regions.push(g.code.parameter(Type::of(Scalar::Pointer(0))));
            g.make_regions();
        }
        g.make_array();
        let results: Vec<_> = (0..g.pick(&[1, 1, 2, 3])).map(|_| g.any_type()).collect();
        g.results = Some(results.clone());
        if g.rng.u8(..4) == 0 {
            let item = g.work_item();
            g.variables.push(item);
        }
        g.statements(g.plan.statements / 4 + 1);
        g.leave();
        let extension = g.pick(&["", "zeroext", "signext"]);
        let parameters = g.code.passed(&g.code.function.parameters, extension);
        let head =
            |name: &str| format!("internal {} @{name}({parameters}) noinline norecurse", call::result_type(&results));
        let twin = (g.rng.u8(..4) == 0).then(|| format!("{name}.twin"));
        for name in twin.iter().chain([&name]) {
            self.define(&head(name), &mut g);
        }
        Callee { name, twin, extension, results, function: Rc::new(g.code.function) }
    }

    /// Gives the kernel and its scalar arguments. On the host, its last parameter is the work-group's number.
    fn kernel(&mut self, mut g: Generator<'_>) -> (Function, Vec<Vec<u128>>) {
        let [output, input] = [(); 2].map(|()| g.code.parameter(Type::of(Scalar::Pointer(1))));
        let mut scalars = Vec::new();
        for _ in 0..g.rng.usize(..=g.plan.variables[1].min(6)) {
            let ty = g.any_type();
            let argument = g.code.parameter(if ty.bytes().is_power_of_two() { ty.stored() } else { I32 });
            scalars.push((0..argument.ty.lanes).map(|_| argument.ty.scalar.sample(g.rng)).collect());
            g.variables.push(argument);
        }
        let parameters = g.code.typed(&g.code.function.parameters).replacen(" %v1", " noalias readonly %v1", 1);
        let parameters = parameters.replacen(" %v0", g.pick(&[" %v0", " noalias %v0"]), 1);
        let [item, first_item, global_item] = work_item_ids(&mut g);
        g.kernel = Some(Kernel { output, input, item, global_item, first_item });
        make_variables(&mut g);
        if g.has(Features::MEMORY) {
            g.make_regions();
        }
        g.make_array();
        let exchanges = if g.has(Features::WAVE) { g.rng.usize(1..4) } else { 0 };
        for _ in 0..exchanges {
            g.statements(g.plan.statements / (exchanges + 1));
            g.exchange();
        }
        g.results = Some(Vec::new());
        g.statements(g.plan.statements.div_ceil(exchanges + 1));
        g.variables.clone().into_iter().for_each(|value| g.observe(value));
        g.leave();
        // A larger work-group leaves each wave fewer registers.
        let largest = g.pick(&[g.plan.group_size, 256, 1024]);
        let head = format!("amdgpu_kernel void @random({parameters}) \"amdgpu-flat-work-group-size\"=\"1,{largest}\"");
        self.define(&head, &mut g);
        (g.code.function, scalars)
    }

    fn define(&mut self, head: &str, g: &mut Generator<'_>) {
        self.definitions += &format!("define {head} {{\n{}}}\n\n", g.code.body());
        self.declarations.append(&mut g.code.declarations);
    }

    fn text(self, plan: &Plan) -> String {
        let lds = |(name, bytes): (String, usize)| {
            format!("@{name} = internal addrspace(3) global [{} x i8] poison, align 16\n", plan.group_size * bytes)
        };
        let regions = (0..LDS_REGIONS).map(|n| (format!("regions{n}"), REGION));
        let globals: String = regions.chain([("exchange".to_owned(), 4)]).map(lds).collect();
        let declarations: String = self.declarations.into_iter().collect();
        format!("target triple = \"amdgcn-amd-amdhsa\"\n\n{globals}\n{}{declarations}!0 = !{{}}\n", self.definitions)
    }
}

fn work_item_ids(g: &mut Generator<'_>) -> [Value; 3] {
    let item = g.work_item();
    let (group, call) = (g.code.parameter(I32), g.code.intrinsic(I32, "amdgcn.workgroup.id.x", &[]));
    g.code.line(&format!("{} = {call}", g.code.name(group)));
    let first = g.code.binary_with("mul", group, g.plan.group_size as u128);
    [item, first, g.code.binary("add", first, item)]
}

/// Loads the variables' first values. The plan counts them in registers.
fn make_variables(g: &mut Generator<'_>) {
    for (uniform, registers) in [(true, g.plan.variables[1]), (false, g.plan.variables[0])] {
        (g.wants_uniform, g.uniform) = (uniform, g.variables.len());
        let mut used = 0;
        while used < registers {
            let ty = g.any_type();
            let value = g.input(ty);
            g.variables.push(value);
            used += if registers < 10 { 1 } else { ty.bytes().div_ceil(4) };
        }
    }
}
