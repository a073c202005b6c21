//! Keeps the results of consecutive loads apart from their addresses.
//!
//! Where a page fault can be retried (XNACK), the hardware replays a whole run of loads of one kind, a soft clause. No
//! load of the run may then overwrite the input of any, or the run has to be broken with a wait state. Making the
//! inputs live to the end of the run rules that out, at the price of registers, so it is done only where half of the
//! file stays free and no wave is lost.

use isa::{Format, Setting, Target, Traits};

use super::intervals::Intervals;
use super::segments::{covers, overlapping};
use crate::mir::{Bank, Function, Inst, Pseudo};

/// The most loads that are kept together.
const MAX_LENGTH: usize = 15;

/// Lengthens the live ranges of the inputs of each clause.
pub fn protect(function: &Function, target: &Target, intervals: &mut Intervals) {
    if !matches!(target.xnack(), Setting::Any | Setting::On) {
        return;
    }
    let mut spare = None;
    for &block in &function.layout {
        let insts = &function.blocks[block].insts;
        let mut start = 0;
        while start < insts.len() {
            let mut length = clause_length(&insts[start..]);
            if length > 1 {
                let spare = spare.get_or_insert_with(|| spare_registers(function, target, intervals));
                let first = intervals.slot(block, start);
                length = affordable(function, &insts[start..start + length], first, intervals, spare);
                if length > 1 {
                    extend_inputs(&insts[start..start + length], first, intervals);
                }
            }
            start += length.max(1);
        }
    }
}

/// How many loads of a clause can keep their inputs in the registers that are to spare.
fn affordable(function: &Function, clause: &[Inst], first: u32, intervals: &Intervals, spare: &[[i32; 2]]) -> usize {
    let mut kept = [0; 2];
    let fits = |&(inst, slot): &(&Inst, u32)| {
        for reg in inst.uses().filter(|reg| reg.vreg().is_some()) {
            let dying = intervals.units.of(reg).filter(|&unit| !covers(&intervals.segments[unit], slot + 1)).count();
            kept[usize::from(function.bank(reg) != Bank::Scalar)] += dying as i32;
        }
        (0..2).all(|bank| kept[bank] <= spare[slot as usize / 2][bank])
    };
    clause.iter().zip((first..).step_by(2)).take_while(fits).count()
}

/// For a plain load, whether it is a scalar one.
fn load_kind(inst: &Inst) -> Option<bool> {
    let format = inst.format().filter(|&format| format == Format::Smem || format.is_vmem())?;
    let result = inst.defs().next().filter(|_| !inst.traits().intersects(Traits::STORE))?;
    inst.uses().all(|input| input.vreg() != result.vreg()).then_some(format == Format::Smem)
}

fn clause_length(insts: &[Inst]) -> usize {
    let Some(kind) = insts[0].access.expand().and_then(|_| load_kind(&insts[0])) else { return 0 };
    let feeds = |from: &Inst, to: &Inst| from.defs().any(|result| to.uses().any(|input| input.overlaps(result)));
    let belongs = |&(index, inst): &(usize, &Inst)| {
        inst.is(Pseudo::ImplicitDef)
            || load_kind(inst) == Some(kind)
                && insts[..index].iter().all(|earlier| !feeds(earlier, inst) && !feeds(inst, earlier))
    };
    let loads =
        insts.iter().enumerate().take(MAX_LENGTH).take_while(belongs).filter(|(_, inst)| inst.opcode().is_some());
    loads.last().map_or(0, |(index, _)| index + 1)
}

fn extend_inputs(clause: &[Inst], first: u32, intervals: &mut Intervals) {
    let end = first + 2 * clause.len() as u32;
    for (inst, slot) in clause.iter().zip((first..).step_by(2)) {
        for unit in inst.uses().filter(|reg| reg.vreg().is_some()).flat_map(|reg| intervals.units.of(reg)) {
            let segments = &mut intervals.segments[unit];
            let found = overlapping(segments, slot, slot + 1);
            let room = segments.get(found.end).map_or(end, |next| next.start.min(end));
            segments[found].iter_mut().for_each(|segment| segment.end = segment.end.max(room));
        }
    }
}

/// After each instruction, how many more SGPRs and VGPRs could be live.
fn spare_registers(function: &Function, target: &Target, intervals: &Intervals) -> Vec<[i32; 2]> {
    let mut spare = vec![[0; 2]; intervals.end() as usize / 2 + 1];
    for (vreg, class) in function.classes.iter().filter(|(_, class)| class.bank != Bank::Accum) {
        for list in intervals.of(vreg) {
            for segment in list {
                spare[segment.start as usize / 2][class.bank as usize] -= 1;
                spare[segment.end as usize / 2][class.bank as usize] += 1;
            }
        }
    }
    let budget = function.budget;
    let goal = budget.for_waves(target, budget.waves);
    let mut left =
        [Bank::Scalar, Bank::Vector].map(|bank| goal[bank as usize].min(u32::from(budget.limit(bank)) / 2) as i32);
    for change in &mut spare {
        left = [left[0] + change[0], left[1] + change[1]];
        *change = left;
    }
    spare
}
