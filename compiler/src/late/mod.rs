//! The passes that run once every instruction is real and every register physical.
//!
//! They settle the order of instructions, and then add what the hardware needs between them to run that order right:
//! cache control, waits and cures for hazards. Last come the hints that only make it faster.

mod branches;
mod class;
mod clauses;
mod dataflow;
mod delay;
mod dual;
mod facts;
mod hazards;
mod loops;
mod m0;
mod memory_model;
mod reorder;
mod sets;
mod waits;

use crate::Result;
use crate::flow::{self, Loops};
use crate::mir::{Block, Function};
use crate::pipeline::Pipeline;

type Pass = fn(&mut Function, &isa::Target, &Loops<Block>);

/// Runs them all.
pub fn run(pipeline: &mut Pipeline<'_>, function: &mut Function) -> Result<()> {
    let (target, mut forest) = (pipeline.target, Loops::of_mir(function));
    let mut pass = |name, function: &mut Function, forest: &Loops<Block>, run: Pass| {
        run(function, target, forest);
        pipeline.after(name, function)
    };
    pass("reuse-m0", function, &forest, m0::run)?;
    pass("reorder", function, &forest, |function, target, _| reorder::run(function, target))?;
    pass("align-loops", function, &forest, loops::align)?;
    pass("dual-issue", function, &forest, |function, target, _| dual::run(function, target))?;
    pass("memory-model", function, &forest, |function, target, _| memory_model::run(function, target))?;
    pass("waits", function, &forest, waits::run)?;
    pass("remove-skips", function, &forest, |function, target, _| flow::remove_skips(function, target))?;
    pass("hazards", function, &forest, hazards::run)?;
    while branches::relax(function, target, &forest)? {
        forest = Loops::of_mir(function);
        pass("long-branches", function, &forest, hazards::run)?;
    }
    pass("clauses", function, &forest, |function, target, _| clauses::run(function, target))?;
    pass("delay", function, &forest, delay::run)
}
