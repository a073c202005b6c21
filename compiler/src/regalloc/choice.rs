//! Which registers of a file a function may use, and which of those it would rather.

use isa::Target;

use super::intervals::Intervals;
use super::matrix::Mask;
use crate::abi::{RETURN_ADDRESS, is_callee_saved};
use crate::ir::CallingConv;
use crate::mir::{Bank, Function};

pub struct Choice {
    pub allowed: Mask,
    /// The registers that cost nothing to use.
    pub cheap: Mask,
    /// The registers that a call leaves alone.
    pub preserved: Mask,
}

impl Choice {
    pub fn new(function: &Function, target: &Target, intervals: &Intervals, bank: Bank) -> Choice {
        let (limit, first) = (usize::from(function.budget.limit(bank)), bank.first_unit());
        let (is_callable, has_calls) = (!function.convention.is_entry(), !intervals.calls.is_empty());
        let mut allowed = Mask::below(limit);
        // Arguments and results may lie beyond the budget, which has then been spent anyway.
        if bank == Bank::Vector && (is_callable || has_calls) {
            let is_named = |&index: &usize| !intervals.segments[usize::from(first) + index].is_empty();
            (limit..256).take_while(is_named).for_each(|index| allowed.set(index, true));
        }
        for reg in function.reserved.iter().filter(|&&reg| Bank::of(reg) == bank) {
            reg.units().for_each(|unit| allowed.set(unit % 256, false));
        }
        let saved_by = |convention| -> Mask {
            (0..limit).filter(|&index| is_callee_saved(convention, first + index as u16, target)).collect()
        };
        let mut preserved = match function.convention {
            _ if !is_callable && !has_calls => Mask::default(),
            CallingConv::Kernel if function.frame.calls_graphics => {
                saved_by(CallingConv::C) & saved_by(CallingConv::Gfx)
            }
            CallingConv::C | CallingConv::Kernel => saved_by(CallingConv::C),
            _ => saved_by(CallingConv::Gfx),
        };
        if has_calls && bank == Bank::Scalar {
            RETURN_ADDRESS.units().for_each(|unit| preserved.set(unit, false));
        }
        Choice { allowed, cheap: if is_callable { allowed & !preserved } else { allowed }, preserved }
    }
}
