//! IR through the whole compiler, assembly, machine code, and code objects through the emulator.

use emulator::{Argument, CodeObject, Launch, Parameter};

use super::{call, words};
use crate::{Case, Sample, Target};

const LINES_PER_SEED: usize = 6;
const INSTRUCTION_LIMIT: u64 = 3000;

fn with_processors(flags: &str) -> Vec<String> {
    let numbered = isa::Target::processors().filter(|name| name.starts_with("gfx"));
    // As often as there are processors, the other flags are chosen.
    numbered.map(|name| format!("-mcpu={name}")).chain(words(&format!("{flags} ").repeat(5))).collect()
}

/// The processors that a sample's RUN lines name, in turn.
fn processors<'a>(sample: &Sample<'a>) -> impl Iterator<Item = &'a str> {
    let named = sample.file.split("mcpu=").skip(1).filter_map(|rest| rest.split_whitespace().next());
    let known: Vec<_> = named.filter(|name| isa::Target::new(name, "").is_ok()).collect();
    if known.is_empty() { vec!["gfx900", "gfx942", "gfx1100", "gfx1200"] } else { known }.into_iter().cycle()
}

fn cases(sample: &Sample<'_>, texts: impl IntoIterator<Item = String>) -> Vec<Case> {
    let case = |(text, name): (String, _)| Case { flags: vec![format!("-mcpu={name}")], input: text.into() };
    texts.into_iter().zip(processors(sample)).map(case).collect()
}

/// The lines that are neither blank nor comments.
fn code<'a>(sample: &Sample<'a>) -> impl Iterator<Item = &'a str> {
    let is_code = |line: &&str| !line.is_empty() && ![";", "//", "#"].iter().any(|mark| line.starts_with(mark));
    sample.text.split_inclusive('\n').filter(move |line| is_code(&line.trim()))
}

pub const IR: Target = Target {
    name: "ir",
    extension: "ll",
    is_binary: false,
    flags: || {
        with_processors(
            "-filetype=obj -filetype=hsaco -global-isel -mattr=+wavefrontsize64 -mattr=+xnack -verify-machineinstrs \
             -mtriple=amdgcn -mtriple=amdgcn--amdpal -mtriple=amdgcn-mesa-mesa3d -amdhsa-code-object-version=4",
        )
    },
    seeds: |sample| cases(sample, modules(sample)),
    run: |case| call(compiler::llc::run, &["amdgpu-llc", "-o", "-"], &case.flags, &case.input),
};

/// A module for each function, with the declarations that it names and all that is not a function. A small module is
/// also kept whole.
fn modules(sample: &Sample<'_>) -> Vec<String> {
    if sample.extension != "ll" {
        return Vec::new();
    }
    let (mut functions, mut rest, mut is_inside) = (Vec::<String>::new(), Vec::new(), false);
    for line in code(sample) {
        if line.starts_with("define ") {
            functions.push(String::new());
            is_inside = true;
        }
        match functions.last_mut().filter(|_| is_inside) {
            Some(function) => function.push_str(line),
            None => rest.push(line),
        }
        is_inside &= line.trim_end() != "}";
    }
    let module = |function: &String| {
        let name = |line| str::strip_prefix(line, "declare ")?.split_once('@')?.1.split('(').next();
        let needed = rest.iter().filter(|line| name(line).is_none_or(|name| function.contains(name)));
        needed.copied().chain([function.as_str()]).collect()
    };
    functions.iter().map(module).chain((functions.len() > 1).then(|| code(sample).collect())).collect()
}

pub const ASSEMBLY: Target = Target {
    name: "assembly",
    extension: "s",
    is_binary: false,
    flags: || {
        with_processors(
            "-show-encoding -filetype=obj -filetype=hsaco -mattr=+wavefrontsize64 -triple=amdgcn-amd-amdhsa",
        )
    },
    seeds: |sample| {
        let lines: Vec<_> = code(sample).filter(|_| sample.extension == "s").collect();
        // Directives belong together.
        let has_directives = lines.iter().any(|line| line.trim_start().starts_with('.'));
        let mut seeds =
            cases(sample, lines.chunks(if has_directives { 150 } else { LINES_PER_SEED }).map(<[_]>::concat));
        let triple = sample.file.contains("amdhsa").then(|| "-triple=amdgcn-amd-amdhsa".to_owned());
        seeds.iter_mut().for_each(|seed| seed.flags.extend(triple.clone()));
        seeds
    },
    run: |case| call(isa::mc::run, &["amdgpu-mc"], &case.flags, &case.input),
};

pub const MACHINE_CODE: Target = Target {
    name: "machine-code",
    extension: "txt",
    is_binary: false,
    flags: || with_processors("-show-encoding -mattr=+wavefrontsize64 -mattr=+real-true16"),
    seeds: |sample| {
        let bytes = |line| str::split_once(line, "encoding: [").map_or(line, |(_, list)| list).trim_end_matches(']');
        let lists: Vec<_> = sample.text.lines().map(bytes).filter(|list| list.starts_with("0x")).collect();
        cases(sample, lists.chunks(LINES_PER_SEED).map(|chunk| chunk.join("\n")))
    },
    run: |case| call(isa::mc::run, &["amdgpu-mc", "-disassemble"], &case.flags, &case.input),
};

pub const CODE_OBJECT: Target =
    Target { name: "code-object", extension: "o", is_binary: true, flags: Vec::new, seeds: objects, run: load };

/// An ELF file as it is, or the kernels of IR, compiled.
fn objects(sample: &Sample<'_>) -> Vec<Case> {
    let compile = |(module, cpu): (String, &str)| {
        let options =
            compiler::Options { cpu: Some(cpu.into()), output: compiler::Output::Loadable, ..Default::default() };
        // A fault of the compiler is for another target to find.
        std::panic::catch_unwind(|| compiler::compile(module.as_bytes(), &options).result.ok()).ok()?
    };
    let kernels = modules(sample).into_iter().filter(|module| module.contains("amdgpu_kernel"));
    let compiled = kernels.zip(processors(sample)).take(3).filter_map(compile);
    let given = sample.bytes.starts_with(b"\x7fELF").then(|| sample.bytes.to_vec());
    given.into_iter().chain(compiled).map(|input| Case { flags: Vec::new(), input }).collect()
}

fn load(case: &Case) -> String {
    let listed = call(isa::mc::run, &["amdgpu-mc", "-disassemble"], &[], &case.input);
    let run = || {
        let object = CodeObject::load(&case.input)?;
        let Some(kernel) = object.kernels.first() else { return Ok(()) };
        let arguments = kernel.parameters.iter().filter(|parameter| !parameter.is_hidden()).map(argument).collect();
        let launch = Launch::new([1; 3], kernel.required_group.unwrap_or([2, 1, 1]), arguments);
        object.run(&mut Launch { kernel: Some(kernel.name.clone()), instruction_limit: INSTRUCTION_LIMIT, ..launch })
    };
    run().map_or_else(|error| error.to_string(), |()| listed)
}

fn argument(parameter: &Parameter) -> Argument {
    match parameter.kind.as_str() {
        "global_buffer" => Argument::Buffer(vec![0; 4096]),
        "dynamic_shared_pointer" => Argument::Lds(256),
        _ => Argument::Value(vec![0; parameter.size.min(4096)]),
    }
}
