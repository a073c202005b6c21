//! `s_clause`: from gfx10 on, keeps other waves' accesses from coming between a run of this wave's, so that those to
//! one place share cache lines ("Instruction Clauses" in the RDNA manuals).

use isa::{Generation, Opcode, Reg, Target};

use super::class::Class;
use super::dataflow::{Additions, insert};
use crate::mir::{Access, Function, Inst, Operand};

/// What decides whether an access can join a clause.
struct Member<'a> {
    kind: Class,
    base: Option<Reg>,
    access: Option<&'a Access>,
}

impl<'a> Member<'a> {
    fn of(inst: &Inst, function: &'a Function, target: &Target) -> Option<Member<'a>> {
        let access = Some(function.access(inst)?);
        let class = Class::of(inst, target);
        let unit = match class {
            _ if class.contains(Class::SMEM) => Class::SMEM,
            _ if class.contains(Class::FLAT) => Class::FLAT,
            _ if class.intersects(Class::VMEM) => Class::GLOBAL | class & (Class::IMAGE | Class::SAMPLE),
            _ => return None,
        };
        let kind = match target.generation() {
            Generation::Gfx10 if !class.contains(Class::LOAD) => return None,
            Generation::Gfx10 => unit,
            _ => unit | class & (Class::LOAD | Class::STORE),
        };
        let mut sources =
            inst.operands.iter().filter(|operand| !operand.is_def()).filter_map(|operand| operand.reg()?.physical());
        let base = match class.intersects(Class::BUFFER | Class::IMAGE) {
            true => sources.find(|reg| reg.is_scalar()),
            false if class.contains(Class::SCRATCH | Class::STORE) && inst.operands[0] == Operand::Off => {
                sources.nth(1)
            }
            false => sources.next(),
        };
        let writes_lds = !class.contains(Class::STORE) && inst.defs().next().is_none();
        (!writes_lds).then_some(Member { kind, base, access })
    }

    fn continues(&self, earlier: &Member<'_>) -> bool {
        let object = |member: &Member<'_>| member.access.and_then(|access| Some((access.space, access.base?)));
        self.kind == earlier.kind
            && (self.base == earlier.base || object(self).is_some() && object(self) == object(earlier))
    }
}

pub fn run(function: &mut Function, target: &Target) {
    let longest = match target.generation() {
        Generation::Gfx10 => 63,
        Generation::Gfx11 | Generation::Gfx12 => 32,
        _ => return,
    };
    let mut additions = Additions::new();
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        // The last member, the index of the first, and the instructions from that to the current one.
        let (mut last, mut start, mut length): (Option<Member<'_>>, _, _) = (None, 0, 0);
        for (at, inst) in function.blocks[block].insts.iter().enumerate() {
            if inst.is(crate::mir::Pseudo::ImplicitDef) {
                continue;
            }
            length += 1;
            if inst.is(Opcode::S_NOP) {
                continue;
            }
            let member = Member::of(inst, function, target);
            if length <= longest
                && member.as_ref().zip(last.as_ref()).is_some_and(|(member, last)| member.continues(last))
            {
                additions.pop_if(|(known, _)| *known == start);
                additions.push((start, Inst::new(Opcode::S_CLAUSE, &[Operand::Imm(length - 1)])));
            } else {
                (start, length) = (at, 1);
            }
            last = member;
        }
        insert(&mut function.blocks[block].insts, &mut additions);
    }
}
