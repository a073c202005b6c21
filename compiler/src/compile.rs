//! The library's front door: IR text and a target in, bytes or diagnostics out.

use isa::Target;
use isa::object::Os;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::emit::{self, Output, Triple};
use crate::pipeline::{self, Pipeline};
use crate::{Diagnostic, Result, ir, parse};

/// A thread is started for each so many IR values, which take several times as long to compile as it does to start.
const VALUES_WORTH_A_THREAD: usize = 1000;

/// What to compile for and what to make. The default is HSA assembly for the processor that the IR names.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Such as `amdgcn-amd-amdhsa`. If absent, the IR's own triple, or else that one.
    pub triple: Option<String>,
    /// Such as `gfx942`. If absent, the `target-cpu` of the first function that has one.
    pub cpu: Option<String>,
    /// Such as `+wavefrontsize64,-xnack`. These override each function's `target-features`.
    pub features: String,
    /// What to make.
    pub output: Output,
    /// The most threads that functions are compiled on. With 0, one for each core. A small module needs none.
    pub threads: usize,
    /// 4, 5 or 6. If absent, what the IR's module flag says, or else 6.
    pub code_object_version: Option<u8>,
    /// Add an offset that is out of an instruction's range to the address whole, instead of splitting it.
    pub whole_offsets: bool,
    /// Check the machine code after each pass.
    pub verify: bool,
    /// The passes whose output goes into [`Compiled::dump`]; `all` names every one.
    pub print_after: Vec<String>,
}

/// The result of a compilation, and what was asked to be shown on the way.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The output, or the first error of each function that has one.
    pub result: std::result::Result<Vec<u8>, Vec<Diagnostic>>,
    /// What [`Options::print_after`] asked for.
    pub dump: String,
}

/// Compiles textual LLVM IR. It may be called from many threads at once, and the output never depends on them.
///
/// ```
/// use compiler::{Options, Output, compile};
///
/// let ir = "define amdgpu_kernel void @zero(ptr addrspace(1) %p) { store i32 0, ptr addrspace(1) %p  ret void }";
/// let options = Options { cpu: Some("gfx942".into()), output: Output::Loadable, ..Options::default() };
/// let code_object = compile(ir.as_bytes(), &options).result.unwrap();
/// assert!(code_object.starts_with(b"\x7fELF"));
/// ```
pub fn compile(source: &[u8], options: &Options) -> Compiled {
    let mut dump = String::new();
    Compiled { result: compile_module(source, options, &mut dump), dump }
}

fn compile_module(
    source: &[u8],
    options: &Options,
    dump: &mut String,
) -> std::result::Result<Vec<u8>, Vec<Diagnostic>> {
    let alone = |error| vec![error];
    let (mut module, mut functions) = parse::parse(source).map_err(alone)?;
    let machine = Machine::new(&module, &functions, options).map_err(alone)?;
    crate::legalise::prepare(&mut module, &mut functions, &machine.target).map_err(alone)?;

    let needs_listing = options.output == Output::Assembly || emit::has_assembly(&module, &functions);
    let one = |(number, function)| machine.compile(&module, function, needs_listing.then_some(number));
    let results: Vec<_> = match pool(&functions, options.threads) {
        Some(pool) => pool.install(|| functions.into_par_iter().enumerate().map(one).collect()),
        None => functions.into_iter().enumerate().map(one).collect(),
    };

    let (mut codes, mut errors) = (Vec::with_capacity(results.len()), Vec::new());
    for (result, text) in results {
        dump.push_str(&text);
        result.map_or_else(|error| errors.push(error), |code| codes.push(code));
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let Machine { triple, target, pipeline, .. } = machine;
    let unit = emit::Unit::new(&module, codes, triple, target, pipeline.code_object_version).map_err(alone)?;
    unit.write(options.output, needs_listing).map_err(alone)
}

/// As many threads as the work is worth, if that is more than one and the system grants them.
fn pool(functions: &[ir::Function], most: usize) -> Option<ThreadPool> {
    let sizes = functions.iter().map(|function| function.values.len());
    let beside_the_largest = sizes.clone().sum::<usize>() - sizes.max()?;
    let worth = Some(functions.len().min(1 + beside_the_largest / VALUES_WORTH_A_THREAD)).filter(|&count| count > 1)?;
    let threads = worth.min(if most == 0 { std::thread::available_parallelism().ok()?.get() } else { most });
    (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).build().ok())?
}

/// The options and the IR's own wishes, resolved.
struct Machine<'a> {
    triple: Triple,
    /// The target of the output as a whole.
    target: Target,
    features: &'a str,
    pipeline: pipeline::Options,
}

impl<'a> Machine<'a> {
    fn new(module: &ir::Module, functions: &[ir::Function], options: &'a Options) -> Result<Machine<'a>> {
        let triple =
            Triple::new(options.triple.as_deref().or(module.triple.as_deref()).unwrap_or("amdgcn-amd-amdhsa"))?;
        let named = functions.iter().find_map(|function| Some((function.attributes.get("target-cpu")?, function.line)));
        let generic = (if triple.os == Os::Hsa { "generic-hsa" } else { "generic" }, 0);
        let (cpu, line) = options.cpu.as_deref().map(|cpu| (cpu, 0)).or(named).unwrap_or(generic);
        let target = Target::new(cpu, &options.features).map_err(|error| Diagnostic::new(line, error.to_string()))?;

        if options.output == Output::Loadable && (triple.os != Os::Hsa || cpu == generic.0) {
            return Err(Diagnostic::new(
                0,
                "a loadable code object needs a processor and the triple amdgcn-amd-amdhsa",
            ));
        }

        let flag = module.code_object_version.map(|version| version / 100);
        let version = options.code_object_version.map(u32::from).or(flag).unwrap_or(6);
        if !(4..=6).contains(&version) {
            return Err(Diagnostic::unsupported(0, format_args!("code object version {version}")));
        }
        if version < 6 && target.has(isa::Feature::GenericProcessor) {
            return Err(Diagnostic::new(0, format!("{cpu} is only available on code object version 6 or better")));
        }
        let pipeline = pipeline::Options {
            os: triple.os,
            code_object_version: version as u8,
            whole_offsets: options.whole_offsets,
            verify: options.verify,
            print_after: options.print_after.clone(),
        };
        let mut machine = Machine { triple, target, features: &options.features, pipeline };
        machine.target = functions.first().map_or(target, |function| machine.target_of(function));
        Ok(machine)
    }

    /// All code is for the one processor that the output names. A function's own features count unless they
    /// describe another processor.
    fn target_of(&self, function: &ir::Function) -> Target {
        let name = self.target.name();
        let is_this = |cpu| Target::new(cpu, "").is_ok_and(|other| other.name() == name);
        let fits = function.attributes.get("target-cpu").is_none_or(is_this);
        let own = function.attributes.get("target-features").filter(|_| fits).unwrap_or_default();
        Target::new(name, &[own, self.features].join(",")).unwrap_or(self.target)
    }

    /// `number` is the function's place in the listing, if one is wanted.
    fn compile(
        &self,
        module: &ir::Module,
        mut function: ir::Function,
        number: Option<usize>,
    ) -> (Result<emit::Code>, String) {
        let target = self.target_of(&function);
        let mut pipeline = Pipeline { module, target: &target, options: &self.pipeline, dump: String::new() };
        let code = pipeline::compile(&mut pipeline, &mut function)
            .and_then(|code| emit::Code::new(function, code, target, number));
        (code, pipeline.dump)
    }
}
