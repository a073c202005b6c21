//! Reads the instruction tables: for each operation, its number, names and shape in each family.

use crate::formats::Formats;
use crate::syntax::{FAMILIES, Statement, camel_case, intern};

/// The family whose shape stands for an operation that it has.
const CANONICAL_FAMILY: usize = 3;

/// An operation in one family.
pub struct Cell {
    pub format: String,
    pub code: u32,
    /// Its index in [`Rows::infos`].
    pub info: usize,
    /// The name that is printed, then others that are read.
    pub names: Vec<String>,
}

pub struct Row {
    pub name: String,
    pub cells: Vec<Option<Cell>>,
    pub swapped: Option<String>,
}

impl Row {
    pub fn canonical(&self) -> &Cell {
        self.cells[CANONICAL_FAMILY..].iter().chain(&self.cells).flatten().next().expect("a row has a number")
    }
}

#[derive(Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    /// Each distinct description, as a Rust expression.
    pub infos: Vec<String>,
}

impl Rows {
    pub fn read(&mut self, statements: &[Statement], formats: &Formats) {
        let (mut format, mut shape) = ("", None);
        for statement in statements {
            match (&statement.words[..], shape) {
                (&["format", name], _) => format = name,
                (["shape", ..], _) => shape = Some(statement),
                (words, Some(shape)) if words.len() > FAMILIES.len() => self.row(statement, shape, format, formats),
                _ => statement.fail("expected 'format', 'shape', or under them a name and a number for each family"),
            }
        }
    }

    fn row(&mut self, statement: &Statement, shape: &Statement, format: &str, formats: &Formats) {
        let name = statement.words[0];
        let (numbers, extras) = statement.words[1..].split_at(FAMILIES.len());
        let mut row = Row { name: name.into(), cells: Vec::new(), swapped: None };
        for (family, &number) in numbers.iter().enumerate() {
            if number == "-" {
                row.cells.push(None);
                continue;
            }
            let (format, code) = number.split_once(':').unwrap_or((format, number));
            if !formats.uses.iter().any(|layout| layout.family == family && layout.format == format) {
                statement.fail(&format!("{} has no format '{format}'", FAMILIES[family]));
            }
            let mut names = vec![name.to_owned()];
            let mut info = format!("OpInfo::new(Format::{})", camel_case(format));
            for word in shape.words[1..].iter().chain(extras).filter_map(|word| statement.for_family(word, family)) {
                match word.split_once('=') {
                    Some(("name", new)) => names.insert(0, new.into()),
                    Some(("only", new)) => names[0] = new.into(),
                    Some(("alias", other)) => names.push(other.into()),
                    Some(("swap", other)) => row.swapped = Some(other.into()),
                    Some((key @ ("needs" | "lacks"), feature)) => info += &format!(".{key}(Feature::{feature})"),
                    Some((role, description)) => info += &operand(format, role, description),
                    None if word == "commutes" => row.swapped = Some(name.into()),
                    None => match formats.admits.get(word) {
                        Some(modifiers) => info.extend(modifiers.iter().map(|modifier| format!(".admit({modifier})"))),
                        None => info += &format!(".with(Traits::{})", word.to_uppercase()),
                    },
                }
            }
            let info = intern(&mut self.infos, info);
            row.cells.push(Some(Cell { format: format.into(), code: statement.number(code), info, names }));
        }
        self.rows.push(row);
    }
}

/// The builder call for `ROLE=TYPE[*DWORDS[|DWORDS]][:OPTION]...`.
fn operand(format: &str, role: &str, description: &str) -> String {
    let mut options = description.split(':');
    let sized = options.next().unwrap_or_default();
    let (ty, natural) = sized.split_once('*').unwrap_or((sized, natural_size(sized)));
    let (dwords, other_dwords) = natural.split_once('|').unwrap_or((natural, natural));
    let is_valu = format.starts_with("vop") || format.starts_with("vint") || format == "scaled";
    let is_value = matches!(ty, "b16" | "b32" | "b64" | "f16" | "bf16" | "f32" | "f64") || ty.starts_with("pk_");
    let is_source = role.starts_with("src");
    let mut kinds = match role {
        _ if ty == "mask" => "s",
        "literal" => "l",
        _ if !is_value => "",
        _ if is_source && is_valu => "vsil",
        _ if is_source => "sil",
        "soffset" => "si",
        "sdst" | "sdata" | "sbase" | "saddr" | "srsrc" | "ssamp" => "s",
        _ => "v",
    };
    let is_float = matches!(ty, "f16" | "bf16" | "f32" | "f64");
    let defaults = [
        ("NEG", is_valu && is_source && is_float && !matches!(format, "vop3p" | "scaled")),
        ("HALF", is_valu && role != "literal" && role != "sdst" && matches!(ty, "b16" | "f16" | "bf16")),
        ("NO_NULL", matches!(role, "srsrc" | "ssamp") || role == "saddr" && format == "global"),
        ("NO_EXEC", role == "saddr" && format == "global"),
        ("DATA", matches!(role, "vdst" | "vdata" | "data0" | "data1")),
    ];
    let mut flags: Vec<_> = defaults.iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_string()).collect();
    for option in options {
        match option {
            "no_neg" => flags.retain(|flag| flag != "NEG"),
            "any" => flags.retain(|flag| !flag.starts_with("NO_")),
            "whole" => flags.retain(|flag| flag != "HALF"),
            _ if option.bytes().all(|letter| b"vasil".contains(&letter)) => kinds = option,
            _ => flags.push(option.to_uppercase()),
        }
    }
    let letters = [('v', "VGPR"), ('a', "AGPR"), ('s', "SGPR"), ('i', "INLINE"), ('l', "LITERAL")];
    flags.extend(letters.iter().filter(|(letter, _)| kinds.contains(*letter)).map(|(_, flag)| flag.to_string()));
    let accepts: String = flags.iter().map(|flag| format!("Accepts::{flag},")).collect();
    format!(
        ".operand(Role::{}, ValueType::{}, [{dwords}, {other_dwords}], &[{accepts}])",
        camel_case(role),
        camel_case(ty)
    )
}

fn natural_size(ty: &str) -> &'static str {
    match ty {
        "b64" | "f64" | "pk_f32" => "2",
        "mask" => "1|2",
        _ => "1",
    }
}
