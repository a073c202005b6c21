//! Forward dataflow over a function's blocks, and edits that keep its instruction lists dense.

use cranelift_entity::EntityRef;

use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, InstFlags, Operand};

/// What may be true at a point of the code.
pub trait State: Clone {
    /// Adds what may be true on another path, and says whether that is news.
    fn join(&mut self, other: &Self) -> bool;
}

/// Calls `visit` on each block with the state at its start, until the states at all joins stop growing. The last
/// visit to a block has its final state.
pub fn solve<S: State>(
    function: &mut Function,
    loops: &Loops<Block>,
    entry: S,
    mut visit: impl FnMut(&mut Function, Block, &mut S),
) {
    let order = loops.order();
    let mut states: Vec<Option<Box<S>>> = vec![None; function.blocks.len()];
    let mut is_stale = vec![false; order.len()];
    let is_join = |block: Block| loops.preds(block).len() + usize::from(block == order[0]) > 1;
    (states[order[0].index()], is_stale[0]) = (Some(Box::new(entry)), true);
    let mut restart = Some(0);
    while let Some(first) = restart.take() {
        for (rank, &block) in order.iter().enumerate().skip(first) {
            if !std::mem::take(&mut is_stale[rank]) {
                continue;
            }
            let start = &mut states[block.index()];
            let Some(mut state) = (if is_join(block) { start.clone() } else { start.take() }) else { continue };
            visit(function, block, &mut state);
            for &next in &function.blocks[block].successors {
                match &mut states[next.index()] {
                    Some(known) if is_join(next) => {
                        if !known.join(&state) {
                            continue;
                        }
                    }
                    slot => *slot = Some(state.clone()),
                }
                let next = loops.rank(next) as usize;
                is_stale[next] = true;
                if next <= rank {
                    restart = Some(restart.map_or(next, |known: usize| known.min(next)));
                }
            }
        }
    }
}

/// Instructions to add to a block, each before an index of the list as it is now. The indices never fall.
pub type Additions = Vec<(usize, Inst)>;

/// Empties `additions` into `insts`, moving each instruction once.
pub fn insert(insts: &mut Vec<Inst>, additions: &mut Additions) {
    if additions.is_empty() {
        return;
    }
    let room = Vec::with_capacity(insts.len() + additions.len());
    let mut old = std::mem::replace(insts, room).into_iter();
    let mut copied = 0;
    for (at, mut inst) in additions.drain(..) {
        insts.extend(old.by_ref().take(at - std::mem::replace(&mut copied, at)));
        // The distance from an `s_getpc_b64` to the literals that count from it grows by the new word.
        for glued in old.as_mut_slice().iter_mut().take_while(|next| next.flags.contains(InstFlags::GLUED)) {
            inst.flags |= InstFlags::GLUED;
            for operand in &mut glued.operands {
                if let Operand::Symbol(symbol) = operand {
                    symbol.addend += 4;
                }
            }
        }
        insts.push(inst);
    }
    insts.extend(old);
}
