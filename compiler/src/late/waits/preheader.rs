//! Waiting once before a loop instead of in every round.
//!
//! A wait inside a loop for a load from before it would also wait, in later rounds, for whatever the loop has started
//! since. If the loop never needs those itself, it is better to drain the loads on the way in.

use isa::{Generation, Target};

use super::flight::Flight;
use crate::flow::Loops;
use crate::late::class::Class;
use crate::late::facts::Facts;
use crate::late::loops::{body, preheader};
use crate::late::sets::Units;
use crate::mir::{Block, Function};

/// Whether `block` is the one way into a loop and should wait for all loads at its end.
pub fn should_drain(function: &Function, loops: &Loops<Block>, block: Block, flight: &Flight, target: &Target) -> bool {
    let &[header] = &function.blocks[block].successors[..] else { return false };
    if flight.is_idle() || preheader(function, loops, header) != Some(block) || target.generation() >= Generation::Gfx12
    {
        return false;
    }
    let (mut read, mut loaded, mut class) = (Units::default(), Units::default(), Class::empty());
    let mut facts = Facts::default();
    for inst in body(loops, header).into_iter().flat_map(|block| &function.blocks[block].insts) {
        facts.read(inst, target);
        facts.reads.iter().for_each(|&reg| read.add(reg));
        if facts.class.intersects(Class::VMEM) {
            class |= facts.class;
            facts.writes.iter().for_each(|&reg| loaded.add(reg));
        }
        if facts.reads.iter().any(|&reg| loaded.has_any(reg)) {
            return false;
        }
    }
    let counts_as_load = if target.generation() < Generation::Gfx10 { Class::LOAD | Class::STORE } else { Class::LOAD };
    class.intersects(counts_as_load) && !read.meets(&loaded) && read.meets(&flight.loading())
}
