//! Finds functions in machine IR, and binds a variable to each virtual register, named after its defining opcode.

use rustc_hash::FxHashMap;

use super::{Function, scrub, split_digits, split_run};

/// Flags that may stand before the opcode of a definition. After any other, registers are checked by number.
const FLAGS: &[&str] = &[
    "frame-setup",
    "frame-destroy",
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
    "nuw",
    "nsw",
    "exact",
    "nofpexcept",
    "nomerge",
    "disjoint",
];

const ABBREVIATIONS: &[(&str, &str)] = &[
    ("CONSTANT", "C"),
    ("EXTRACT_VECTOR_ELT", "EVEC"),
    ("FCONSTANT", "C"),
    ("GLOBAL_VALUE", "GV"),
    ("IMPLICIT_DEF", "DEF"),
    ("INSERT_VECTOR_ELT", "IVEC"),
    ("INTRINSIC", "INT"),
    ("INTRINSIC_W_SIDE_EFFECTS", "INT"),
    ("MERGE_VALUES", "MV"),
    ("SHUFFLE_VECTOR", "SHUF"),
    ("UNMERGE_VALUES", "UV"),
];

pub fn functions(lines: &[&str]) -> Vec<Function> {
    lines.split(|line| *line == "---").skip(1).filter_map(function).collect()
}

fn function(document: &[&str]) -> Option<Function> {
    let name = document.first()?.strip_prefix("name:")?.trim();
    let section = |key: &str| document.iter().position(|line| line.starts_with(key));
    let fixed_stack = section("fixedStack:").zip(section("stack:")).and_then(|(from, to)| document.get(from + 1..to));
    let mut registers = Registers::default();
    let lines = document[section("body:")? + 1..].iter().take_while(|line| **line != "...");
    let mut body: String = lines.map(|line| registers.bind(&scrub::escape(line)) + "\n").collect();
    if body.ends_with("\n\n") {
        body.pop();
    }
    let preamble = fixed_stack.unwrap_or_default().join("\n");
    Some(Function { name: name.to_owned(), preamble, body, ..Function::default() })
}

#[derive(Default)]
struct Registers {
    /// Variable names by register number.
    names: FxHashMap<String, String>,
    /// How many variables each stem has.
    counts: FxHashMap<String, usize>,
}

impl Registers {
    fn bind(&mut self, line: &str) -> String {
        let (results_end, opcode) = definition(line).unwrap_or((0, ""));
        let mut pattern = String::with_capacity(line.len() * 2);
        let mut rest = line;
        while let Some((before, after)) = rest.split_once('%') {
            pattern.push_str(before);
            let number;
            (number, rest) = split_digits(after);
            if line.len() - after.len() < results_end {
                pattern.extend(["[[", self.define(number, opcode), ":%[0-9]+]]"]);
            } else if let Some(name) = self.names.get(number).filter(|_| !rest.starts_with(is_word_char)) {
                pattern.extend(["[[", name, "]]"]);
            } else {
                pattern.extend(["%", number]);
            }
        }
        pattern + rest
    }

    fn define(&mut self, number: &str, opcode: &str) -> &str {
        self.names.entry(number.to_owned()).or_insert_with(|| {
            let stem = stem(opcode);
            let count = self.counts.entry(stem.clone()).or_default();
            *count += 1;
            if *count == 1 { stem } else { format!("{stem}{}", *count - 1) }
        })
    }
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// For an instruction whose results are all virtual registers: where they end, and its opcode.
fn definition(line: &str) -> Option<(usize, &str)> {
    let (results, rest) = line.split_once(" = ")?;
    let word = rest.split(' ').find(|word| !FLAGS.contains(word))?;
    let (opcode, _) = split_run(word, is_word_char);
    let is_opcode = opcode.len() > 1 && opcode.starts_with(|c: char| c.is_ascii_uppercase() || c == 't');
    (is_opcode && results.trim_start().split(", ").all(is_virtual_register)).then_some((results.len(), opcode))
}

/// Recognises the likes of `dead %1.sub0:vreg_64(<2 x s32>)`.
fn is_virtual_register(operand: &str) -> bool {
    let Some((flags, register)) = operand.split_once('%') else { return false };
    let (number, details) = split_digits(register);
    let is_detail = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._:(<> )".contains(c);
    flags.split_whitespace().all(|flag| matches!(flag, "dead" | "undef"))
        && !number.is_empty()
        && details.chars().all(is_detail)
}

fn stem(opcode: &str) -> String {
    let mut stem = opcode.strip_prefix("G_").unwrap_or(opcode);
    if opcode.ends_with("_PSEUDO") {
        // LLVM's tests keep as many letters as that suffix has.
        stem = stem.get(.."_PSEUDO".len()).unwrap_or(stem);
    }
    let stem = ABBREVIATIONS.iter().find(|(long, _)| *long == stem).map_or(stem, |(_, short)| short);
    // A counter follows, which must not run into the opcode's own digits.
    if stem.ends_with(|c: char| c.is_ascii_digit()) { format!("{stem}_") } else { stem.to_owned() }
}
