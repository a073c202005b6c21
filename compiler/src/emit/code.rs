//! One function, finished: its bytes, and all that the module as a whole needs to know of it.

use cranelift_entity::SecondaryMap;
use isa::{Feature, Fixup, FixupKind, Opcode, Target};

use super::listing::Origins;
use super::lower::lower;
use super::usage::Usage;
use super::{S_NOP, body};
use crate::mir::{self, Block, Operand, Pseudo};
use crate::{Diagnostic, Result, abi, ir};

pub struct Code {
    pub(super) name: Box<str>,
    /// The function that it was compiled from, without its body.
    pub(super) source: ir::Function,
    pub(super) target: Target,
    pub(super) abi: abi::Entry,
    /// Without any inline assembly.
    pub(super) bytes: Vec<u8>,
    pub(super) align: u32,
    /// The offset of each literal that a linker fills in. Their names are in `symbols`.
    pub(super) relocations: Vec<(u32, mir::Symbol)>,
    pub(super) symbols: Vec<Box<str>>,
    /// The name of each function that it calls, or `None` for a call through a pointer.
    pub(super) callees: Vec<Option<Box<str>>>,
    pub(super) usage: Usage,
    /// How many SGPRs and VGPRs were spilled.
    pub(super) spills: (u32, u32),
    pub(super) listing: String,
    pub(super) origins: Origins,
}

impl Code {
    /// Encodes `function`, and prints it if it has a `number` in the module's listing.
    pub fn new(
        mut source: ir::Function,
        function: mir::Function,
        target: Target,
        number: Option<usize>,
    ) -> Result<Code> {
        (source.values, source.blocks) = Default::default();
        let mut encoder = Encoder {
            function: &function,
            target: &target,
            stream: isa::Stream::new(&target),
            padded: Vec::new(),
            layout: Layout::default(),
        };
        while !encoder.encode()? {}
        let Layout { bytes, relocations, .. } = encoder.layout;
        let (listing, origins) =
            number.map(|number| body::print(&function, &target, number)).transpose()?.unwrap_or_default();
        let callee = |call: &mir::Inst| match call.operands.get(1) {
            Some(Operand::Symbol(symbol)) => Some(function.symbols[symbol.name as usize].clone()),
            _ => None,
        };
        Ok(Code {
            callees: function.insts().filter(|inst| inst.has_callee()).map(callee).collect(),
            align: function.blocks.values().map(|block| block.align).max().unwrap_or(0),
            usage: Usage::of(&function),
            spills: (function.frame.spilled_sgprs, function.frame.spilled_vgprs),
            name: function.name,
            abi: function.abi,
            symbols: function.symbols,
            source,
            target,
            bytes,
            relocations,
            listing,
            origins,
        })
    }
}

/// A place in the code that holds the distance to a block.
struct Reference {
    to: Block,
    /// The offset of the field, and where the distance counts from.
    field: usize,
    origin: usize,
    is_branch: bool,
}

#[derive(Default)]
struct Layout {
    bytes: Vec<u8>,
    relocations: Vec<(u32, mir::Symbol)>,
    references: Vec<Reference>,
    starts: SecondaryMap<Block, usize>,
    /// What the last `s_getpc_b64` gives.
    pc: usize,
}

struct Encoder<'a> {
    function: &'a mir::Function,
    target: &'a Target,
    stream: isa::Stream<'a>,
    /// The references, by index, that an `s_nop` follows: gfx1010 cannot branch 0x3f words ahead. An assembler adds the
    /// same ones, so they are not in the listing.
    padded: Vec<usize>,
    layout: Layout,
}

impl Encoder<'_> {
    /// Says whether the result stands, rather than needing another round with more padding.
    fn encode(&mut self) -> Result<bool> {
        let instructions: usize = self.function.blocks.values().map(|block| block.insts.len()).sum();
        self.layout = Layout { bytes: Vec::with_capacity(8 * instructions), ..Layout::default() };
        for &block in &self.function.layout {
            let (data, bytes) = (&self.function.blocks[block], &mut self.layout.bytes);
            let padding = bytes.len().next_multiple_of(data.align.max(4) as usize) - bytes.len();
            (0..padding / 4).for_each(|_| bytes.extend(S_NOP.to_le_bytes()));
            self.layout.starts[block] = bytes.len();
            data.insts.iter().try_for_each(|inst| self.add(inst))?;
        }
        let known = self.padded.len();
        for (index, &Reference { to, field, origin, is_branch }) in self.layout.references.iter().enumerate() {
            let distance = self.layout.starts[to] as i64 - origin as i64;
            let (value, size) = if is_branch { (distance / 4, 2) } else { (distance, 4) };
            if is_branch && i16::try_from(value).is_err() {
                return Err(Diagnostic::new(self.function.line, "internal error: a branch cannot reach its target"));
            }
            self.layout.bytes[field..field + size].copy_from_slice(&value.to_le_bytes()[..size]);
            if is_branch && value == 0x3f && self.target.has(Feature::Offset3fBug) {
                self.padded.push(index);
            }
        }
        self.padded.sort_unstable();
        Ok(self.padded.len() == known)
    }

    fn add(&mut self, inst: &mir::Inst) -> Result<()> {
        let (function, layout) = (self.function, &mut self.layout);
        let fault = |why: &dyn std::fmt::Display| {
            Diagnostic::new(
                function.line,
                format!("cannot encode '{}' for {}: {why}", function.display(inst), self.target.name()),
            )
        };
        let Some(lowered) = lower(inst, function, self.target) else {
            let is_known =
                [Pseudo::ImplicitDef, Pseudo::InlineAsm, Pseudo::Return].into_iter().any(|pseudo| inst.is(pseudo));
            return if is_known { Ok(()) } else { Err(fault(&"it is not an instruction")) };
        };
        let fixup = self.stream.encode(&lowered, &mut layout.bytes).map_err(|error| fault(&error))?;
        if lowered.opcode == Opcode::S_GETPC_B64 {
            layout.pc = layout.bytes.len();
        }
        let Some(Fixup { offset: field, kind, expr }) = fixup else { return Ok(()) };
        match inst.operands[expr as usize] {
            Operand::Symbol(symbol) => layout.relocations.push((field as u32, symbol)),
            Operand::Block(to) => {
                let is_branch = kind == FixupKind::Branch;
                if self.padded.binary_search(&layout.references.len()).is_ok() {
                    layout.bytes.extend(S_NOP.to_le_bytes());
                }
                layout.references.push(Reference {
                    to,
                    field,
                    origin: if is_branch { field + 4 } else { layout.pc },
                    is_branch,
                });
            }
            _ => {}
        }
        Ok(())
    }
}
