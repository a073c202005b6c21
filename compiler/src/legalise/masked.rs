//! Loads and stores of the lanes of a vector that a mask picks. Neighbours with one condition share a branch.

use smallvec::SmallVec;

use crate::ir::{Access, Op, Type};
use crate::opt::{Expr, Node, Nodes};

/// `MaskedLoad` and `MaskedStore`.
pub fn lower<'a>(expr: Expr<'a, '_>, access: Access) -> Node<'a> {
    let (b, pointer, data) = (expr.b, expr.args[0], expr.args[2]);
    let (element, is_scattered, loads) = (data.ty().element(), pointer.ty().is_vector(), expr.ty != Type::VOID);
    let (mut results, mut lane) = (Nodes::new(), 0);
    for run in expr.args[1].pieces(Type::I1).chunk_by(|a, b| a == b && !is_scattered) {
        let offset = lane * element.bytes();
        let part = data.slice(8 * offset, element.repeated(run.len() as u32));
        let (address, access) = match is_scattered {
            true => (pointer.lane(lane), access),
            false => (pointer.offset(offset.into()), access.at_offset(offset.into())),
        };
        let perform = || {
            if loads {
                return b.emit(Op::Load(access), part.ty(), &[address]).parts();
            }
            b.emit(Op::Store(access), Type::VOID, &[address, part]);
            Nodes::new()
        };
        let otherwise = if loads { part.parts() } else { SmallVec::new() };
        results.extend(b.only_if(run[0], ["masked.access", "masked.end"], perform, otherwise));
        lane += run.len() as u32;
    }
    if loads { b.join(&results, expr.ty) } else { b.undef(Type::VOID) }
}
