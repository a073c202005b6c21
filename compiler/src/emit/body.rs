//! The listing of one function's blocks, with `llc`'s comments on blocks and loops.

use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use isa::{Opcode, Target};

use super::inline_asm;
use super::listing::{Origins, comment, line, quoted};
use super::lower::{lower, relocation};
use crate::Result;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand, Pseudo};

/// Loops nested deeper than this are left out of the comments on other loops, which would grow with the square.
const DEEPEST_LISTED: u32 = 32;

struct Printer<'a> {
    function: &'a Function,
    target: &'a Target,
    number: usize,
    loops: Loops<Block>,
    /// Each block's place in the layout, which is its number in the listing.
    places: SecondaryMap<Block, usize>,
    /// The headers of the loops directly inside each loop.
    children: SecondaryMap<Block, Vec<Block>>,
    long_jumps: usize,
    out: String,
    origins: Origins,
}

pub fn print(function: &Function, target: &Target, number: usize) -> Result<(String, Origins)> {
    let (loops, mut is_named) = (Loops::of_mir(function), SecondaryMap::<Block, bool>::new());
    let (mut places, mut children) = (SecondaryMap::new(), SecondaryMap::<Block, Vec<Block>>::new());
    for (place, &block) in function.layout.iter().enumerate() {
        places[block] = place;
        if let Some(outer) = loops.enclosing(block).filter(|_| loops.is_header(block)) {
            children[outer].push(block);
        }
    }
    let mut count = 0;
    for inst in function.insts().inspect(|_| count += 1) {
        if let [Operand::Block(to), ..] | [_, _, Operand::Block(to), ..] = inst.operands[..] {
            is_named[to] = true;
        }
    }
    let (out, origins) = (String::with_capacity(48 * count), Origins::new());
    let mut printer = Printer { function, target, number, loops, places, children, long_jumps: 0, out, origins };
    for &block in &function.layout {
        printer.label(block, is_named[block]);
        let insts = &function.blocks[block].insts;
        let ends_in_jump =
            insts.iter().rev().take(5).any(|inst| matches!(inst.operands[..], [_, _, Operand::Block(_), ..]));
        let jump = insts.iter().rposition(|inst| ends_in_jump && inst.is(Opcode::S_GETPC_B64));
        for (at, inst) in insts.iter().enumerate() {
            printer.inst(inst)?;
            if Some(at) == jump {
                printer.long_jumps += 1;
                line!(printer.out, ".Lpost_getpc{number}_{}:", printer.long_jumps);
            }
        }
    }
    Ok((printer.out, printer.origins))
}

impl Printer<'_> {
    fn label(&mut self, block: Block, is_named: bool) {
        let (data, number, place) = (&self.function.blocks[block], self.number, self.places[block]);
        if data.align > 4 {
            line!(self.out, "\t.p2align\t{}", data.align.ilog2());
        }
        _ = if is_named { write!(self.out, ".LBB{number}_{place}:") } else { write!(self.out, "; %bb.{place}:") };
        if let Some(name) = &data.name {
            comment(&mut self.out, format_args!("%{name}"));
        }
        match self.loops.innermost(block) {
            Some(header) if header == block => self.describe_loop(header),
            Some(header) => {
                let (place, depth) = (self.places[header], self.loops.depth(header));
                comment(&mut self.out, format_args!("  in Loop: Header=BB{number}_{place} Depth={depth}"));
            }
            None if data.name.is_none() => self.out.push('\n'),
            None => {}
        }
    }

    fn describe_loop(&mut self, header: Block) {
        let (number, depth) = (self.number, self.loops.depth(header));
        let indent = |depth: u32| 2 * depth.min(DEEPEST_LISTED) as usize;
        let parents: Vec<_> = self.loops.around(header).skip(1).take(DEEPEST_LISTED as usize).collect();
        for parent in parents.into_iter().rev() {
            let (place, depth) = (self.places[parent], self.loops.depth(parent));
            comment(
                &mut self.out,
                format_args!("{:1$}Parent Loop BB{number}_{place} Depth={depth}", "", indent(depth)),
            );
        }
        let inner = if self.children[header].is_empty() { "Inner " } else { "" };
        comment(&mut self.out, format_args!("=>{:1$}This {inner}Loop Header: Depth={depth}", "", indent(depth) - 2));
        let mut pending: Vec<_> = self.children[header].iter().rev().copied().collect();
        while let Some(child) = pending.pop() {
            let (place, depth) = (self.places[child], self.loops.depth(child));
            comment(&mut self.out, format_args!("{:1$}Child Loop BB{number}_{place} Depth {depth}", "", indent(depth)));
            pending.extend(self.children[child].iter().rev().filter(|_| depth < DEEPEST_LISTED));
        }
    }

    fn inst(&mut self, inst: &Inst) -> Result<()> {
        let Printer { function, target, number, ref places, long_jumps, ref mut out, .. } = *self;
        if let Some(lowered) = lower(inst, function, target) {
            out.push('\t');
            isa::print_with(&lowered, target, out, &mut |index, out| match inst.operands[index as usize] {
                Operand::Block(to) if index == 0 => _ = write!(out, ".LBB{number}_{}", places[to]),
                Operand::Block(to) => {
                    _ = write!(out, "(.LBB{number}_{}-.Lpost_getpc{number}_{long_jumps})&4294967295", places[to]);
                }
                Operand::Symbol(symbol) => {
                    out.extend([&quoted(&function.symbols[symbol.name as usize]), relocation(symbol.relocation).1]);
                    if symbol.addend != 0 {
                        _ = write!(out, "{:+}", symbol.addend);
                    }
                }
                _ => {}
            });
            out.push('\n');
        } else if let Some(asm) = function.inline_asm(inst) {
            out.push_str("\t;;#ASMSTART\n");
            let start = out.len();
            inline_asm::expand(asm, &inst.operands[1..], function, (number, self.origins.len()), out)?;
            self.origins.push((start..out.len(), asm.line));
            out.push_str("\t;;#ASMEND\n");
        } else if inst.is(Pseudo::Return) {
            out.push_str("\t; return to shader part epilog\n");
        } else if let Some(reg) = inst.defs().next().and_then(|reg| reg.physical()) {
            comment(out, format_args!("implicit-def: ${}", unit_names(reg)));
        }
        Ok(())
    }
}

/// A register as LLVM's machine IR spells it, such as `vgpr2_vgpr3`.
fn unit_names(reg: isa::Reg) -> String {
    let bank = match () {
        _ if reg.is_sgpr() => "sgpr",
        _ if reg.is_vgpr() => "vgpr",
        _ if reg.is_agpr() => "agpr",
        _ => return reg.to_string(),
    };
    (reg.index()..).take(reg.size.into()).map(|index| format!("{bank}{index}")).collect::<Vec<_>>().join("_")
}
