//! Finds launches for kernels that come without any.
//!
//! A buffer's element type is the one that the IR first loads or stores through it. The shape of a work-group is the
//! one with which the reference's code writes the most, because with a wrong shape work-items overwrite each other.
//! Of several ranges of data, all are used with which that code stays within its buffers.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use emulator::{Argument, CodeObject, Element, Kernel, Launch, TypedArgument};
use regex::Regex;

use crate::kernel::Trial;

/// The lengths of buffers that are tried in turn.
const LENGTHS: [usize; 4] = [1 << 14, 1 << 17, 1 << 20, 1 << 23];
/// Ranges of floats, each with the number of bits in integers.
const DATA: [(&str, u32); 3] = [("0.25..2", 2), ("-4..4", 6), ("-300..300", 63)];

const NAME: &str = r"%[-\w.$]+";
const SCALAR: &str = r"i8|i16|i32|i64|half|bfloat|float|double";

fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace("NAME", NAME).replace("SCALAR", SCALAR)).expect("a valid pattern")
}

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(ptr|SCALAR)\b[^%]*(NAME)"));
static DERIVED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(NAME) = (?:addrspacecast|getelementptr|phi ptr)[^%]*(NAME)"));
static ACCESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:load|store) [^,]*?\b(SCALAR)\b.*, ptr[^%]*(NAME)"));

/// Launches for every kernel of a code object, which is the reference's for this IR.
pub fn launches(ir: &str, object: &CodeObject) -> Result<Vec<Trial>> {
    let mut all = Vec::new();
    for kernel in &object.kernels {
        let attempt = |found: Result<_>, &length| found.or_else(|_| kernel_launches(ir, object, kernel, length));
        let found = LENGTHS[1..].iter().fold(kernel_launches(ir, object, kernel, LENGTHS[0]), attempt);
        all.extend(found.with_context(|| format!("no launch of {} was found: give it a LAUNCH: line", kernel.name))?);
    }
    (!all.is_empty()).then_some(all).context("there is no kernel")
}

fn kernel_launches(ir: &str, object: &CodeObject, kernel: &Kernel, length: usize) -> Result<Vec<Trial>> {
    let definition = ir
        .split("\ndefine ")
        .find(|text| text.lines().next().is_some_and(|head| head.contains(&format!("@{}(", kernel.name))));
    let definition = definition.context("its definition was not found")?;
    let types = parameter_types(definition);
    let trial = |data: usize| -> Result<Trial> {
        let explicit = kernel.parameters.iter().filter(|parameter| !parameter.is_hidden());
        let mut trial = (Launch::new([1; 3], [1; 3], Vec::new()), Vec::new());
        trial.0.kernel = Some(kernel.name.clone());
        for (n, (parameter, ty)) in explicit.zip(&types).enumerate() {
            let text = argument(&parameter.kind, ty, length, DATA[data]);
            let typed = TypedArgument::parse(&text, n as u64, Path::new("")).map_err(|error| anyhow!(error))?;
            trial.0.arguments.push(typed.argument);
            trial.1.push(typed.element);
        }
        Ok(trial)
    };
    let first = trial(0)?;
    let axes = |intrinsic: &str| ["x", "y", "z"].map(|axis| definition.contains(&format!("{intrinsic}.id.{axis}")));
    let shaped =
        |trial: &Trial, group_size, groups| (Launch { group_size, groups, ..trial.0.clone() }, trial.1.clone());

    let mut best = Err(anyhow!("it changes no buffer"));
    for shape in shapes(kernel, axes("workitem")) {
        match (written(object, &shaped(&first, shape, [1; 3])), &best) {
            (Ok(count), Ok((most, _))) if count <= *most => {}
            (Ok(count), _) => best = Ok((count, shape)),
            // Longer buffers are tried before a shape is given up.
            (Err(error), _) if length < LENGTHS[2] => return Err(error),
            (Err(error), Err(_)) => best = Err(error),
            (Err(_), Ok(_)) => {}
        }
    }
    let (shape, groups) = (best?.1, axes("workgroup").map(|is_used| 1 + u32::from(is_used)));
    let working = |trial: &Trial| {
        [groups, [1; 3]]
            .into_iter()
            .map(|groups| shaped(trial, shape, groups))
            .find(|trial| written(object, trial).is_ok())
    };
    let trials = (0..DATA.len()).map(trial).collect::<Result<Vec<_>>>()?;
    Ok(trials.iter().filter_map(working).collect())
}

/// The scalar type of each parameter, or of what it points to.
fn parameter_types(definition: &str) -> Vec<&str> {
    let (head, body) = definition.split_once('\n').unwrap_or_default();
    let (mut types, mut origins) = (Vec::new(), HashMap::new());
    for (_, [ty, name]) in PARAMETER.captures_iter(head).map(|found| found.extract()) {
        origins.insert(name, types.len());
        types.push(ty);
    }
    for line in body.lines() {
        if let Some((_, [name, from])) = DERIVED.captures(line).map(|found| found.extract()) {
            origins.get(from).copied().map(|origin| origins.insert(name, origin));
        } else if let Some((_, [ty, name])) = ACCESS.captures(line).map(|found| found.extract())
            && let Some(&origin) = origins.get(name).filter(|&&origin| types[origin] == "ptr")
        {
            types[origin] = ty;
        }
    }
    types
}

/// An argument as `amdgpu-run` takes it.
fn argument(kind: &str, ty: &str, length: usize, (floats, bits): (&str, u32)) -> String {
    let name = match ty {
        "half" => "f16",
        "bfloat" => "bf16",
        "float" => "f32",
        "double" => "f64",
        "ptr" => "i32",
        integer => integer,
    };
    let range = match Element::named(name) {
        Some(Element::Signed(size)) if bits >= 8 => format!("-{0}..{0}", i64::MAX >> (64 - 8 * size)),
        Some(Element::Signed(_)) => format!("0..{}", (1 << bits) - 1),
        _ => floats.to_owned(),
    };
    match kind {
        "dynamic_shared_pointer" => "lds:8192".to_owned(),
        "global_buffer" => format!("{name}:{length}={range}"),
        _ if name.starts_with('i') => format!("{name}=64"),
        _ => format!("{name}={range}"),
    }
}

/// The ways to spread a kernel's largest group over the axes that it asks about.
fn shapes(kernel: &Kernel, axes: [bool; 3]) -> Vec<[u32; 3]> {
    let items = kernel.largest_group;
    let pairs = (1..=items).rev().flat_map(|x| (1..=items / x).map(move |y| [x, y, items / (x * y)]));
    let fits = |shape: &[u32; 3]| shape.iter().product::<u32>() == items && (0..3).all(|n| axes[n] || shape[n] == 1);
    let shapes = kernel.required_group.map_or_else(|| pairs.filter(fits).collect(), |shape| vec![shape]);
    if shapes.is_empty() { vec![[1; 3]] } else { shapes }
}

/// How many elements a launch changes, if any.
fn written(object: &CodeObject, (launch, elements): &Trial) -> Result<usize> {
    let mut after = launch.clone();
    object.run(&mut after)?;
    let changed = |((before, after), element): ((&Argument, &Argument), &Element)| match (before, after) {
        (Argument::Buffer(before), Argument::Buffer(after)) if before != after => {
            before.chunks(element.size()).zip(after.chunks(element.size())).filter(|(a, b)| a != b).count()
        }
        _ => 0,
    };
    let count = launch.arguments.iter().zip(&after.arguments).zip(elements).map(changed).sum();
    (count > 0).then_some(count).context("it changes no buffer")
}
