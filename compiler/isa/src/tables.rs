//! Look-ups in the tables that the build script compiles from `tables/`.

use crate::layout::{Bits, Control, Layout, Variant};
use crate::modifier::Modifier;
use crate::target::Family;
use crate::{Accepts, Feature, Format, OpInfo, Opcode, Role, Target, Traits, ValueType, hash};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

const FAMILIES: usize = Family::Gfx12 as usize + 1;
const NONE: u16 = u16::MAX;

type ByFormat<T> = [[T; Format::COUNT]; FAMILIES];

/// Where a table of 16-bit numbers starts.
#[derive(Clone, Copy)]
struct Table(usize);

impl Table {
    fn row<const N: usize>(self, index: usize) -> [u16; N] {
        static NUMBERS: &[[u8; 2]] = include_bytes!(concat!(env!("OUT_DIR"), "/tables.bin")).as_chunks().0;
        let row = &NUMBERS[self.0 + index * N..][..N];
        std::array::from_fn(|column| u16::from_le_bytes(row[column]))
    }

    fn get(self, index: usize) -> u16 {
        self.row::<1>(index)[0]
    }
}

fn name_at(start: u16) -> &'static str {
    let start = usize::from(start) + 1;
    &NAMES[start..start + usize::from(NAMES.as_bytes()[start - 1])]
}

fn opcode(index: u16) -> Option<Opcode> {
    (index != NONE).then_some(Opcode(index))
}

/// An opcode on one target.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub info: &'static OpInfo,
    /// The number in its own format.
    pub code: u16,
    name: u16,
}

impl Cell {
    /// Half of a dual instruction, whose name is not in the tables.
    pub fn unnamed(info: &'static OpInfo, code: u16) -> Cell {
        Cell { info, code, name: 0 }
    }

    pub fn name(&self) -> &'static str {
        name_at(self.name)
    }
}

fn cell_row(opcode: Opcode, target: &Target) -> [u16; 4] {
    CELLS.row(target.family as usize * Opcode::COUNT + opcode.index())
}

pub(crate) fn cell(opcode: Opcode, target: &Target) -> Option<Cell> {
    let [info, code, name, _] = cell_row(opcode, target);
    INFOS.get(usize::from(info)).filter(|info| info.is_on(target)).map(|info| Cell { info, code, name })
}

/// The opcode that has this number in this format.
pub(crate) fn by_code(format: Format, code: u32, target: &Target) -> Option<(Opcode, Cell)> {
    let (start, count) = CODE_RANGES[target.family as usize][format as usize];
    let mut next = (code < count.into()).then(|| BY_CODE.get(usize::from(start) + code as usize))?;
    loop {
        let candidate = opcode(next)?;
        if let Some(cell) = cell(candidate, target) {
            return Some((candidate, cell));
        }
        next = cell_row(candidate, target)[3];
    }
}

/// Each opcode that is called `name` somewhere, with a bit for each family that calls it so.
pub(crate) fn meanings(name: &[u8]) -> impl Iterator<Item = (Opcode, u16)> {
    let slots = (hash::slot(name)..)
        .map(|slot| MNEMONICS.row::<3>(slot % hash::SLOTS))
        .take_while(|&[start, ..]| start != NONE);
    slots
        .filter(move |&[start, ..]| name_at(start).as_bytes() == name)
        .map(|[_, index, families]| (Opcode(index), families))
}

/// The opcode that `target` calls `name`.
pub(crate) fn by_name(name: &[u8], target: &Target) -> Option<(Opcode, Cell)> {
    let mut here = meanings(name).filter(|(_, families)| families >> target.family as u16 & 1 != 0);
    here.find_map(|(opcode, _)| Some((opcode, cell(opcode, target)?)))
}

pub(crate) fn canonical_name(opcode: Opcode) -> &'static str {
    name_at(CANONICAL_NAME.get(opcode.index()))
}

pub(crate) fn canonical_info(opcode: Opcode) -> &'static OpInfo {
    &INFOS[usize::from(CANONICAL_INFO.get(opcode.index()))]
}

pub(crate) fn swapped(original: Opcode) -> Option<Opcode> {
    opcode(SWAPPED.get(original.index()))
}

pub(crate) fn layout(format: Format, variant: Variant, target: &Target) -> Option<&'static Layout> {
    LAYOUTS.get(usize::from(LAYOUT_OF[target.family as usize][format as usize][variant as usize]))
}

/// The layouts of which an instruction could start with `dword`, the most specific first.
pub(crate) fn candidates(dword: u32, target: &Target) -> impl Iterator<Item = &'static Layout> {
    let at = target.family as usize * 512 + (dword >> 23) as usize;
    let range = CANDIDATE_STARTS.get(at)..CANDIDATE_STARTS.get(at + 1);
    range.map(|index| &LAYOUTS[usize::from(CANDIDATES.get(index.into()))])
}
