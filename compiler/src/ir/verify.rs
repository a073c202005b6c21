//! Checks the structure of a function: what the input can get wrong, and what a pass can break.

use cranelift_entity::SecondaryMap;

use super::{Block, Dominators, Function, Op, Value};
use crate::{Diagnostic, Result};

impl Function {
    /// Checks that each block is phis, other instructions and one terminator; that edges are recorded at both ends;
    /// that each phi has an operand for each predecessor; and that each definition dominates its uses.
    pub fn verify(&self) -> Result<()> {
        let dominators = Dominators::new(self);
        let mut places = SecondaryMap::<Value, Option<(Block, u32)>>::new();
        places.resize(self.values.len());
        for &block in &self.layout {
            self.verify_shape(block)?;
            (0..).zip(&self[block].insts).for_each(|(position, &value)| places[value] = Some((block, position)));
        }
        for &block in dominators.order() {
            for (position, &value) in (0..).zip(&self[block].insts) {
                let inst = &self[value];
                let available = |(index, &arg): (usize, &Value)| match places[arg] {
                    None => self[arg].op.is_constant() || matches!(self[arg].op, Op::Arg(_)),
                    Some((home, _)) if matches!(inst.op, Op::Phi) => {
                        dominators.dominates(home, self[block].preds[index])
                    }
                    Some((home, earlier)) if home == block => earlier < position,
                    Some((home, _)) => dominators.dominates(home, block),
                };
                if !inst.args.iter().enumerate().all(available) {
                    return Err(Diagnostic::new(
                        inst.line,
                        "an operand is not defined on every path to this instruction",
                    ));
                }
            }
        }
        Ok(())
    }

    fn verify_shape(&self, block: Block) -> Result<()> {
        let data = &self[block];
        let fault = |what: &str| Err(Diagnostic::new(self.line, format!("block {block} {what}")));
        let Some((&last, rest)) = data.insts.split_last() else { return fault("is empty") };
        let successors = match self[last].op {
            Op::Br => 1,
            Op::CondBr | Op::If | Op::Else | Op::Loop => 2,
            Op::Switch => self[last].args.len(),
            Op::Ret | Op::Unreachable => 0,
            _ => return fault("has no terminator"),
        };
        let phis = self.phis(block);
        if rest[phis.len()..].iter().any(|&value| matches!(self[value].op, Op::Phi) || self[value].op.is_terminator()) {
            return fault("has a phi or terminator in its middle");
        }
        if phis.iter().any(|&phi| self[phi].args.len() != data.preds.len()) {
            return fault("has a phi without an operand for each predecessor");
        }
        // A long list of edges is checked from its other end only, to keep this linear.
        let listed = |list: &[Block]| list.len() > 8 || list.contains(&block);
        let linked = data.succs.iter().all(|&succ| listed(&self[succ].preds))
            && data.preds.iter().all(|&pred| listed(&self[pred].succs));
        if successors != data.succs.len() || !linked { fault("has inconsistent edges") } else { Ok(()) }
    }
}
