//! Merges accesses to neighbouring addresses that only machine operands show to be neighbours: buffer loads and
//! stores become wider ones, and two LDS accesses from one base become a `ds_read2` or `ds_write2`.
//!
//! Loads merge at the first and stores at the last, so each partner moves across what lies between. That is searched
//! within a window, which keeps the pass linear.

use cranelift_entity::SecondaryMap;
use isa::{Flags, Format, Generation, Modifiers, Opcode as O, Opcode, Target};

use crate::mir::{Access, Class, Function, Inst, InstFlags, Operand, Pseudo, Reg, VReg};

/// How many instructions lie between two accesses that merge, at most.
const WINDOW: usize = 48;

/// The instructions that move one dword, two, and so on.
#[rustfmt::skip]
const WIDTHS: [&[(u8, Opcode)]; 3] = [
    &[(1, O::BUFFER_LOAD_DWORD), (2, O::BUFFER_LOAD_DWORDX2), (3, O::BUFFER_LOAD_DWORDX3), (4, O::BUFFER_LOAD_DWORDX4)],
    &[(1, O::BUFFER_STORE_DWORD), (2, O::BUFFER_STORE_DWORDX2), (3, O::BUFFER_STORE_DWORDX3), (4, O::BUFFER_STORE_DWORDX4)],
    &[(1, O::S_BUFFER_LOAD_DWORD), (2, O::S_BUFFER_LOAD_DWORDX2), (4, O::S_BUFFER_LOAD_DWORDX4), (8, O::S_BUFFER_LOAD_DWORDX8)],
];

/// An LDS access, its dwords, and its paired forms that count in elements and in 64 elements.
const PAIRS: [(Opcode, u8, Opcode, Opcode); 4] = [
    (O::DS_READ_B32, 1, O::DS_READ2_B32, O::DS_READ2ST64_B32),
    (O::DS_READ_B64, 2, O::DS_READ2_B64, O::DS_READ2ST64_B64),
    (O::DS_WRITE_B32, 1, O::DS_WRITE2_B32, O::DS_WRITE2ST64_B32),
    (O::DS_WRITE_B64, 2, O::DS_WRITE2_B64, O::DS_WRITE2ST64_B64),
];

/// An access that may merge.
#[derive(Clone, Copy)]
struct Candidate {
    /// The first instruction of its row in [`WIDTHS`], or its own in [`PAIRS`].
    family: Opcode,
    /// The position of its data among the operands.
    data: usize,
    size: u8,
    /// In bytes.
    offset: i64,
    access: Access,
}

/// For the result of a load that has merged: the wider result, and where it is in that.
type Moved = SecondaryMap<VReg, Option<(VReg, u8)>>;

pub fn run(function: &mut Function, target: &Target) {
    let (mut moved, mut has_merged) = (Moved::new(), false);
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        while merge_pairs(function, &mut insts, &mut moved, target) {
            has_merged = true;
        }
        function.blocks[block].insts = insts;
    }
    let operands = function
        .blocks
        .values_mut()
        .filter(|_| has_merged)
        .flat_map(|block| &mut block.insts)
        .flat_map(|inst| &mut inst.operands);
    for operand in operands {
        while let Operand::Reg(Reg::Virtual { vreg, offset, .. }, _) = operand
            && let Some((wider, at)) = moved[*vreg]
        {
            (*vreg, *offset) = (wider, *offset + at);
        }
    }
}

fn candidate(function: &Function, inst: &Inst, target: &Target) -> Option<Candidate> {
    let (access, opcode) = (*function.access(inst)?, inst.opcode()?);
    if !access.how.is_simple()
        || !inst.flags.is_empty()
        || inst.mods.flags.intersects(Flags::TFE | Flags::LDS | Flags::GDS)
    {
        return None;
    }
    let offset = i64::from(inst.mods.offset);
    if let Some(&(_, size, ..)) = PAIRS.iter().find(|row| row.0 == opcode) {
        return Some(Candidate { family: opcode, data: usize::from(access.stores), size, offset, access });
    }
    // The stack interleaves the dwords of all lanes, and a plain pointer may have any alignment.
    let row = WIDTHS.iter().find(|row| {
        row.iter().any(|entry| entry.1 == opcode) && access.space == crate::ir::AddressSpace::BUFFER_RESOURCE
    })?;
    let offset =
        if opcode.info().format == Format::Smem { inst.operands[2].imm()? * scalar_unit(target) } else { offset };
    Some(Candidate { family: row[0].1, data: 0, size: inst.operands[0].reg()?.size(), offset, access })
}

/// The bytes that one step of a scalar load's offset stands for.
fn scalar_unit(target: &Target) -> i64 {
    if target.generation() < Generation::Gfx8 { 4 } else { 1 }
}

/// Whether two accesses differ only in their data and their constant offsets.
fn same_base(a: &Inst, b: &Inst, data: usize) -> bool {
    let is_offset = |index| index == 2 && a.opcode().is_some_and(|opcode| opcode.info().format == Format::Smem);
    Modifiers { offset: 0, ..a.mods } == Modifiers { offset: 0, ..b.mods }
        && a.operands
            .iter()
            .zip(&b.operands)
            .enumerate()
            .all(|(index, (a, b))| index == data || is_offset(index) || a == b)
}

/// One round, in which each access merges at most once. Says whether any did.
fn merge_pairs(function: &mut Function, insts: &mut Vec<Inst>, moved: &mut Moved, target: &Target) -> bool {
    let mut replacements: Vec<(usize, Vec<Inst>)> = Vec::new();
    let mut taken = Vec::new();
    for first in 0..insts.len() {
        let Some(a) = candidate(function, &insts[first], target).filter(|_| !taken.contains(&first)) else { continue };
        taken.retain(|&index| index > first);
        // Accesses between the two that the later one would have to be independent of.
        let mut crossed: Vec<Candidate> = Vec::new();
        for second in first + 1..insts.len().min(first + WINDOW) {
            let other = &insts[second];
            let twin = candidate(function, other, target)
                .filter(|b| b.family == a.family && same_base(&insts[first], other, a.data));
            let Some(b) = twin else {
                let conflicts = |access: &Access| {
                    (access.stores || a.access.stores || !access.how.is_simple()) && access.may_overlap(&a.access)
                };
                if other.flags.contains(InstFlags::SIDE_EFFECTS) || function.access(other).is_some_and(conflicts) {
                    break;
                }
                continue;
            };
            let overlaps = |x: &Candidate, y: &Candidate| {
                x.offset < y.offset + 4 * i64::from(y.size) && y.offset < x.offset + 4 * i64::from(x.size)
            };
            if a.access.stores && (overlaps(&a, &b) || crossed.iter().any(|c| overlaps(c, &b))) {
                break;
            }
            let mut pair = [(&insts[first], a), (other, b)];
            pair.sort_by_key(|(_, candidate)| candidate.offset);
            // One base can serve several objects, so a store that the first load ignores may matter to the second.
            let is_blocked = || {
                let mut between = insts[first + 1..second].iter().filter_map(|inst| function.access(inst));
                !b.access.stores && between.any(|access| access.stores && access.may_overlap(&b.access))
            };
            if !taken.contains(&second)
                && (a.access.object == b.access.object || !is_blocked())
                && let Some(merged) = merge(function, pair, moved, target)
            {
                let (at, gone) = if a.access.stores { (second, first) } else { (first, second) };
                replacements.extend([(at, merged), (gone, Vec::new())]);
                taken.push(second);
                break;
            }
            crossed.push(b);
        }
    }
    if replacements.is_empty() {
        return false;
    }
    replacements.sort_by_key(|&(index, _)| index);
    let mut replacements = replacements.into_iter().peekable();
    for (index, inst) in std::mem::take(insts).into_iter().enumerate() {
        match replacements.next_if(|&(at, _)| at == index) {
            Some((_, merged)) => insts.extend(merged),
            None => insts.push(inst),
        }
    }
    true
}

/// The instructions that do two accesses at once, the one at the lower address first.
fn merge(
    function: &mut Function,
    [(low, a), (high, b)]: [(&Inst, Candidate); 2],
    moved: &mut Moved,
    target: &Target,
) -> Option<Vec<Inst>> {
    let (mut inst, size) = (low.clone(), a.size + b.size);
    let data = [low.operands[a.data].reg()?, high.operands[a.data].reg()?];
    let pair = PAIRS.iter().find(|row| row.0 == a.family);
    if let Some(&(_, _, near, far)) = pair {
        let fits = |unit: i64| {
            a.offset != b.offset && [a.offset, b.offset].iter().all(|offset| offset % unit == 0 && offset / unit < 256)
        };
        let element = 4 * i64::from(a.size);
        let (opcode, unit) = [(far, 64 * element), (near, element)].into_iter().find(|&(_, unit)| fits(unit))?;
        inst.op = opcode.into();
        (inst.mods.offset, inst.mods.offset1) = ((a.offset / unit) as i32, (b.offset / unit) as u8);
    } else {
        let row =
            WIDTHS.iter().find(|row| row[0].1 == a.family).filter(|_| a.offset + 4 * i64::from(a.size) == b.offset)?;
        inst.op = row.iter().find(|entry| entry.0 == size && crate::abi::moves_dwords(target, entry.1, size))?.1.into();
    }
    let bank = function.bank(data[0]);
    // Each result must still start where a tuple of its size may.
    let align = if bank == crate::mir::Bank::Scalar {
        b.size.min(4)
    } else if target.has(isa::Feature::AlignedVgprTuples) {
        b.size.min(2)
    } else {
        1
    };
    if a.size % align != 0 && !a.access.stores {
        return None;
    }
    let object = a.access.object.filter(|_| a.access.object == b.access.object);
    inst.access = function.accesses.push(Access { bytes: 4 * u16::from(size), object, ..a.access }).into();
    if pair.is_some() && a.access.stores {
        inst.operands.insert(2, data[1].into());
        return Some(vec![inst]);
    }
    let whole = function.new_reg(Class::new(bank, size));
    if a.access.stores {
        inst.operands[0] = whole.into();
        return Some(vec![Inst::new(Pseudo::Tuple, &[Operand::def(whole), data[0].into(), data[1].into()]), inst]);
    }
    inst.operands[0] = Operand::Reg(whole, low.operands[0].flags());
    moved[data[0].vreg()?] = Some((whole.vreg()?, 0));
    moved[data[1].vreg()?] = Some((whole.vreg()?, a.size));
    Some(vec![inst])
}
