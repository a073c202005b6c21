//! Emitting ALU instructions whose operands the hardware can read.
//!
//! A vector instruction reads only one or two scalar values, over the constant bus, and before gfx10 only its short
//! encoding has room for a literal. Whatever does not fit is first moved to a register.

use isa::{Accepts, Feature, Form, Format, Modifiers, Opcode, OperandInfo, Traits, ValueType};
use smallvec::SmallVec;

use super::{Selector, Src, imm};
use crate::ir::Op;
use crate::mir::{Bank, Class, Inst, Operand, RegFlags};

/// A source of a vector instruction, with its modifiers.
#[derive(Clone, Copy)]
pub struct Input {
    pub src: Src,
    pub neg: bool,
    pub abs: bool,
    /// For packed instructions: the sign of the high half, and which half feeds the low and the high operation.
    pub neg_high: bool,
    pub from_high: bool,
    pub high_from_high: bool,
}

impl From<Src> for Input {
    fn from(src: Src) -> Input {
        Input { src, neg: false, abs: false, neg_high: false, from_high: false, high_from_high: false }
    }
}

impl Input {
    pub fn has_modifiers(&self) -> bool {
        self.neg || self.abs
    }

    /// Sets the modifiers' bits for the source at `index`.
    fn mark(&self, mods: &mut Modifiers, index: usize) {
        mods.neg |= u8::from(self.neg) << index;
        mods.abs |= u8::from(self.abs) << index;
        mods.neg_hi |= u8::from(self.neg_high) << index;
        mods.op_sel |= u8::from(self.from_high) << index;
        mods.op_sel_hi |= u8::from(self.high_from_high) << index;
    }
}

const MOST_SOURCES: usize = 3;

/// The bits of a constant as an operand of this type has them.
fn narrowed(bits: i64, ty: ValueType) -> i64 {
    if ty.bits() == 16 { (bits as i16).into() } else { bits }
}

/// Whether the 32 bits of a literal can stand for a constant.
fn is_literal(bits: i64, operand: &OperandInfo, size: u8) -> bool {
    match operand.ty {
        _ if size == 1 => true,
        // Assembly shows only the high half, and up to 64 that would be read as an inline integer.
        ValueType::F64 => bits as u32 == 0 && !(0..=64).contains(&(bits >> 32)),
        // Instructions differ in how they extend it.
        _ => size == 2 && (0..1 << 31).contains(&bits),
    }
}

impl Selector<'_> {
    pub fn push(&mut self, inst: Inst) {
        match inst.opcode().map(|opcode| (opcode, self.target.info(opcode))) {
            Some((opcode, None)) => self.lacks(format_args!("the instruction `{}`", opcode.name())),
            Some((_, Some(info))) if info.is(Traits::WRITES_SCC) => self.scc = None,
            None if inst.defs().any(|reg| reg == isa::Reg::SCC.into()) => self.scc = None,
            _ => {}
        }
        self.insts.push(inst);
    }

    /// The instruction just emitted.
    pub fn last(&mut self) -> &mut Inst {
        self.insts.last_mut().expect("an instruction was just emitted")
    }

    fn operand_infos(&self, opcode: Opcode) -> &'static [OperandInfo] {
        self.target.info(opcode).unwrap_or(opcode.info()).operands()
    }

    /// Emits a scalar instruction on scalar operands, and gives its result if it has one.
    pub fn s(&mut self, opcode: Opcode, srcs: impl IntoIterator<Item = Src>) -> Src {
        let infos = self.operand_infos(opcode);
        let result =
            infos.first().filter(|info| info.def).map(|info| self.mir.new_reg(Class::scalar(info.size(self.target))));
        let mut inst = Inst::new(opcode, result.map(Operand::def).as_slice());
        let mut literal = None;
        for (src, info) in srcs.into_iter().zip(&infos[inst.operands.len()..]) {
            inst.operands.push(match src {
                Src::Undef(_) => Operand::Imm(0),
                Src::Imm(bits, _) if isa::is_inline_constant(bits, info.ty, self.target) => Operand::Imm(bits),
                Src::Imm(bits, size) if is_literal(bits, info, size) && *literal.get_or_insert(bits) == bits => {
                    Operand::Imm(bits)
                }
                _ => self.sgpr(src).into(),
            });
        }
        self.push(inst);
        result.map_or(Src::Undef(0), Src::Reg)
    }

    /// Emits a vector instruction without modifiers, and gives its first result.
    pub fn v<const N: usize>(&mut self, opcode: Opcode, srcs: [Src; N]) -> Src {
        self.vector(opcode, &srcs.map(Input::from), Modifiers::default())[0]
    }

    /// Whether a constant is an inline one as the first source of `opcode`.
    pub fn is_inline(&self, opcode: Opcode, bits: i64) -> bool {
        let source = self.operand_infos(opcode).iter().find(|info| !info.def);
        source.is_some_and(|info| isa::is_inline_constant(narrowed(bits, info.ty), info.ty, self.target))
    }

    /// Whether a three-operand instruction can read all its scalar sources over the constant bus.
    pub fn fits(&self, opcode: Opcode, srcs: &[Src]) -> bool {
        let on_bus = |&(index, &src): &(usize, &Src)| {
            self.is_scalar(src)
                && !src.constant().is_some_and(|bits| self.is_inline(opcode, bits))
                && !srcs[..index].contains(&src)
        };
        srcs.iter().enumerate().filter(on_bus).count() as u32 <= self.target.constant_bus_limit(opcode)
    }

    /// Emits a vector instruction, and gives its one or two results.
    pub fn vector(&mut self, opcode: Opcode, inputs: &[Input], mut mods: Modifiers) -> [Src; 2] {
        let info = self.target.info(opcode).unwrap_or(opcode.info());
        let (defs, sources) = info.operands().split_at(1 + usize::from(info.operands()[1].def));
        let mut srcs = [Src::Undef(0); MOST_SOURCES];
        for (index, (&input, source)) in inputs.iter().zip(sources).enumerate() {
            let takes_signs = source.takes(Accepts::NEG) || info.format == Format::Vop3p;
            let input = if input.has_modifiers() && !takes_signs { self.applied(input, source.ty) } else { input };
            input.mark(&mut mods, index);
            srcs[index] = match input.src {
                Src::Undef(size) if source.takes(Accepts::INLINE) => Src::Imm(0, size),
                Src::Imm(bits, size) => Src::Imm(narrowed(bits, source.ty), size),
                src => src,
            };
        }
        if info.is(Traits::PACKED) && inputs.len() == 2 {
            mods.op_sel_hi |= 1 << 2;
        }
        let count = inputs.len().min(sources.len());
        let has_short = matches!(info.format, Format::Vop1 | Format::Vop2 | Format::Vopc);
        // The short encodings keep lane masks in `vcc`, and reach only half of the registers with 16-bit operands.
        let is_mask = |info: &OperandInfo| info.ty == ValueType::Mask;
        let has_halves = || info.operands().iter().any(|info| info.takes(Accepts::HALF));
        let may_be_short = has_short
            && mods == Modifiers::default()
            && !is_mask(&defs[0])
            && !sources.iter().any(is_mask)
            && !(self.target.generation() >= isa::Generation::Gfx11 && has_halves());
        let mut operands = [Operand::Undef; MOST_SOURCES];
        let operands = &mut operands[..count];
        let has_literal = self.legal_sources(opcode, sources, &srcs[..count], may_be_short, operands);
        // A carry is tied to `vcc` only if there is no other way to have a literal.
        let wants_short = may_be_short && (defs.len() == 1 || has_literal && !self.target.has(Feature::Vop3Literal));
        let short = wants_short.then(|| self.mir.short_opcode(opcode, operands, self.target)).flatten();

        let mut inst = Inst { mods, ..Inst::new(short.unwrap_or(opcode), &[]) };
        inst.form = if short.is_none() && has_short { Form::E64 } else { Form::Plain };
        let mut results = [Src::Undef(0); 2];
        for (result, info) in results.iter_mut().zip(defs) {
            let reg = self.mir.new_reg(if is_mask(info) {
                Class::lane_mask(self.target)
            } else {
                Class::vector(info.size(self.target))
            });
            let is_early = !is_mask(info) && self.writes_early(opcode);
            inst.operands.push(Operand::Reg(
                reg,
                if is_early { RegFlags::DEF | RegFlags::EARLY_CLOBBER } else { RegFlags::DEF },
            ));
            *result = Src::Reg(reg);
        }
        operands.iter().for_each(|&operand| inst.operands.push(operand));
        let carry = (short.is_some() && defs.len() == 2)
            .then(|| std::mem::replace(&mut inst.operands[1], Operand::def(self.target.vcc())));
        self.push(inst);
        if let Some(carry) = carry.and_then(Operand::reg) {
            self.push(Inst::copy(carry, self.target.vcc()));
        }
        results
    }

    /// Whether an instruction may write part of its result before it has read all its sources.
    fn writes_early(&self, opcode: Opcode) -> bool {
        match opcode {
            Opcode::V_MAD_U64_U32 | Opcode::V_MAD_I64_I32 => self.target.has(Feature::MadIntraFwdBug),
            _ => matches!(opcode, Opcode::V_QSAD_PK_U16_U8 | Opcode::V_MQSAD_PK_U16_U8 | Opcode::V_MQSAD_U32_U8),
        }
    }

    /// An input with its modifiers done by instructions of their own.
    fn applied(&mut self, input: Input, ty: ValueType) -> Input {
        self.with_sign(input.src, if ty.bits() == 16 { 0x8000 } else { 0x8000_0000 }, input.neg, input.abs).into()
    }

    /// A float whose top dword has the sign bits `signs`, after an absolute value and a negation.
    pub fn with_sign(&mut self, src: Src, signs: u32, neg: bool, abs: bool) -> Src {
        let mut dwords = self.dwords(src);
        let top = dwords.len() - 1;
        dwords[top] = match (neg, abs) {
            (true, true) => self.alu(Op::Or, dwords[top], imm(signs)),
            (true, false) => self.alu(Op::Xor, dwords[top], imm(signs)),
            (false, true) => self.alu(Op::And, dwords[top], imm(!signs)),
            (false, false) => dwords[top],
        };
        self.join(&dwords)
    }

    /// Makes an operand of each source, and says whether one is a literal. The constant bus goes to lane masks first,
    /// then to scalar registers, then to constants.
    fn legal_sources(
        &mut self,
        opcode: Opcode,
        infos: &[OperandInfo],
        srcs: &[Src],
        may_be_short: bool,
        operands: &mut [Operand],
    ) -> bool {
        let mut order = SmallVec::<usize, MOST_SOURCES>::new();
        for (index, (&src, info)) in srcs.iter().zip(infos).enumerate() {
            let takes_inline = info.takes(Accepts::INLINE) && info.ty != ValueType::Mask;
            match src {
                Src::Reg(reg) if self.mir.bank(reg) == Bank::Vector => operands[index] = reg.into(),
                Src::Imm(bits, _) if takes_inline && isa::is_inline_constant(bits, info.ty, self.target) => {
                    operands[index] = Operand::Imm(bits);
                }
                _ => order.push(index),
            }
        }
        if order.is_empty() {
            return false;
        }
        order.sort_by_key(|&index| (infos[index].ty != ValueType::Mask, srcs[index].constant().is_some()));
        let limit = self.target.constant_bus_limit(opcode) as usize - usize::from(opcode.info().is(Traits::READS_VCC));
        let (mut bus, mut literal) = (SmallVec::<usize, 2>::new(), None);
        for index in order {
            let (src, info) = (srcs[index], &infos[index]);
            let earlier = bus.iter().copied().find(|&other| srcs[other] == src && infos[other].ty == info.ty);
            operands[index] = match earlier {
                _ if !self.is_scalar(src) || !info.takes(Accepts::SGPR) && !self.target.has_e32(opcode) => {
                    self.vgpr(src).into()
                }
                Some(other) => operands[other],
                None if bus.len() >= limit => self.vgpr(src).into(),
                None => {
                    bus.push(index);
                    let others_are_vgprs =
                        srcs.iter().enumerate().all(|(other, &src)| other == index || !self.is_scalar(src));
                    let can_be_first =
                        index == 0 || opcode.swapped().is_some_and(|swapped| self.target.has_e32(swapped));
                    let has_room =
                        self.target.has(Feature::Vop3Literal) || may_be_short && others_are_vgprs && can_be_first;
                    let fits =
                        |&bits: &i64| has_room && info.ty != ValueType::Mask && is_literal(bits, info, src.size());
                    match src.constant().filter(fits) {
                        Some(bits) if *literal.get_or_insert(bits) == bits => Operand::Imm(bits),
                        _ => self.sgpr(src).into(),
                    }
                }
            };
        }
        literal.is_some()
    }
}
