//! Compiles `tables/` into static tables.
//!
//! Words of the tables become Rust names (`clamp` is `Modifier::Clamp`), so rustc reports one that means nothing. The
//! large tables hold indices instead of pointers, which leaves the loader nothing to relocate; `src/tables.rs` reads
//! them.

mod formats;
#[path = "../src/hash.rs"]
mod hash;
mod rows;
mod syntax;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use formats::Formats;
use rows::Rows;
use syntax::{FAMILIES, camel_case, statements};

const NONE: usize = 0xffff;
/// The largest opcode number of any format, plus one.
const CODES: usize = 1024;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=tables");
    let formats = formats::read(&statements("formats.txt", &fs::read_to_string("tables/formats.txt")?));
    let files = fs::read_dir("tables")?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut rows = Rows::default();
    for file in files.collect::<std::io::Result<BTreeSet<_>>>()? {
        if file.ends_with(".txt") && file != "formats.txt" {
            rows.read(&statements(&file, &fs::read_to_string(Path::new("tables").join(&file))?), &formats);
        }
    }
    let mut output = Output::default();
    output.opcodes(&rows);
    output.names(&rows);
    output.cells(&rows);
    output.layouts(&formats);
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("tables.bin"), output.numbers)?;
    fs::write(Path::new(&folder).join("tables.rs"), output.source)
}

#[derive(Default)]
struct Output {
    source: String,
    /// All tables of 16-bit numbers, one after another.
    numbers: Vec<u8>,
    /// Where each name starts in `NAMES`, which holds its length and then its letters.
    names: BTreeMap<String, usize>,
}

impl Output {
    fn table(&mut self, name: &str, numbers: impl IntoIterator<Item = usize>) {
        self.source += &format!("const {name}: Table = Table({});\n", self.numbers.len() / 2);
        let narrow = |number| u16::try_from(number).unwrap_or_else(|_| panic!("{name} has outgrown 16 bits"));
        self.numbers.extend(numbers.into_iter().flat_map(|number| narrow(number).to_le_bytes()));
    }

    fn opcodes(&mut self, Rows { rows, infos }: &Rows) {
        let mut spellings: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
        for (index, row) in rows.iter().enumerate() {
            for cell in row.cells.iter().flatten() {
                spellings.entry(&cell.names[0]).or_default().insert(index);
            }
        }
        spellings.extend(rows.iter().enumerate().map(|(index, row)| (row.name.as_str(), BTreeSet::from([index]))));
        self.source += &format!("impl Opcode {{\n/// How many there are.\npub const COUNT: usize = {};\n", rows.len());
        for (name, indices) in spellings.iter().filter(|(_, indices)| indices.len() == 1) {
            self.source
                .extend(indices.iter().map(|at| format!("pub const {}: Self = Self({at});\n", name.to_uppercase())));
        }
        self.source += &format!("}}\nstatic INFOS: [OpInfo; {}] = [\n{}\n];\n", infos.len(), infos.join(",\n"));
        let index = |name: &String| spellings[name.as_str()].first().copied();
        self.table("SWAPPED", rows.iter().map(|row| row.swapped.as_ref().and_then(index).unwrap_or(NONE)));
        self.table("CANONICAL_INFO", rows.iter().map(|row| row.canonical().info));
    }

    /// The names, and a hash table of (name, opcode, families that read the name so).
    fn names(&mut self, Rows { rows, .. }: &Rows) {
        let mut meanings: BTreeMap<(&str, usize), usize> = BTreeMap::new();
        for (index, row) in rows.iter().enumerate() {
            meanings.entry((&row.name, index)).or_default();
            for (family, cell) in row.cells.iter().enumerate() {
                for name in cell.iter().flat_map(|cell| &cell.names) {
                    *meanings.entry((name, index)).or_default() |= 1 << family;
                }
            }
        }
        let mut text = String::new();
        let mut slots = vec![[NONE; 3]; hash::SLOTS];
        for (&(name, opcode), &families) in &meanings {
            let start = *self.names.entry(name.into()).or_insert_with(|| {
                text.push(char::from(name.len() as u8));
                text += name;
                text.len() - name.len() - 1
            });
            let mut probes = (hash::slot(name.as_bytes())..).map(|slot| slot % hash::SLOTS);
            let free = probes.find(|&slot| slots[slot][0] == NONE).expect("the range is endless");
            slots[free] = [start, opcode, families];
        }
        self.source += &format!("static NAMES: &str = {text:?};\n");
        self.table("MNEMONICS", slots.into_iter().flatten());
        self.table("CANONICAL_NAME", rows.iter().map(|row| self.names[&row.name]).collect::<Vec<_>>());
    }

    /// For each family and opcode (info, number, name, next opcode of that number); and the way back from a number.
    fn cells(&mut self, Rows { rows, .. }: &Rows) {
        let mut cells = vec![[NONE; 4]; FAMILIES.len() * rows.len()];
        let mut by_code: BTreeMap<(usize, &str), Vec<usize>> = BTreeMap::new();
        for (index, row) in rows.iter().enumerate().rev() {
            for (family, cell) in row.cells.iter().enumerate() {
                let Some(cell) = cell else { continue };
                let (opcodes, code) = (by_code.entry((family, &cell.format)).or_default(), cell.code as usize);
                assert!(code < CODES, "{} has the number {code}", row.name);
                opcodes.resize(opcodes.len().max(code + 1), NONE);
                let next = std::mem::replace(&mut opcodes[code], index);
                cells[family * rows.len() + index] = [cell.info, code, self.names[&cell.names[0]], next];
            }
        }
        self.table("CELLS", cells.into_iter().flatten());
        let mut start = 0;
        self.source +=
            "static CODE_RANGES: ByFormat<(u16, u16)> = { let mut table = [[(0, 0); Format::COUNT]; FAMILIES];\n";
        for (&(family, format), opcodes) in &by_code {
            let format = camel_case(format);
            self.source += &format!("table[{family}][Format::{format} as usize] = ({start}, {});\n", opcodes.len());
            start += opcodes.len();
        }
        self.source += "table };\n";
        self.table("BY_CODE", by_code.into_values().flatten());
    }

    /// The layouts; which one each family, format and form has; and those that each first nine bits may start.
    fn layouts(&mut self, Formats { layouts, uses, .. }: &Formats) {
        self.source += &format!("static LAYOUTS: [Layout; {}] = [\n{}\n];\n", layouts.len(), layouts.join(",\n"));
        self.source += "static LAYOUT_OF: ByFormat<[u8; Variant::COUNT]> = {\n";
        self.source += "let mut table = [[[u8::MAX; Variant::COUNT]; Format::COUNT]; FAMILIES];\n";
        for formats::Use { family, format, form, layout, .. } in uses {
            let (format, form) = (camel_case(format), camel_case(form));
            self.source +=
                &format!("table[{family}][Format::{format} as usize][Variant::{form} as usize] = {layout};\n");
        }
        self.source += "table };\n";
        let mut most_specific_first: Vec<_> = uses.iter().filter(|layout| layout.form != "dual_y").collect();
        most_specific_first.sort_by_key(|layout| Reverse(layout.mask.count_ones()));
        let (mut starts, mut candidates) = (Vec::new(), Vec::new());
        for (family, top) in (0..FAMILIES.len()).flat_map(|family| (0..512).map(move |top: u128| (family, top << 23))) {
            starts.push(candidates.len());
            let fits = |layout: &&&formats::Use| (layout.fixed ^ top) & layout.mask & (0x1ff << 23) == 0;
            let own = most_specific_first.iter().filter(|layout| layout.family == family);
            candidates.extend(own.filter(fits).map(|layout| layout.layout));
        }
        self.table("CANDIDATE_STARTS", starts.into_iter().chain([candidates.len()]));
        self.table("CANDIDATES", candidates);
    }
}
