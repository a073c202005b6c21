//! Machine IR as text, for `-print-after`.

use std::fmt::{self, Display, Formatter};

use isa::Form;

use super::{Bank, Function, Inst, Op, Operand, Reg, RegFlags};

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "machine function {}", self.name)?;
        for &block in &self.layout {
            let data = &self.blocks[block];
            writeln!(f, "{block}: ; {} -> {:?}", data.name.as_deref().unwrap_or(""), data.successors)?;
            for inst in &data.insts {
                writeln!(f, "  {}", self.display(inst))?;
            }
        }
        Ok(())
    }
}

impl Function {
    /// One instruction, with the classes of the registers that it defines.
    pub fn display(&self, inst: &Inst) -> impl Display {
        fmt::from_fn(move |f| {
            match inst.op {
                Op::Isa(opcode) => f.write_str(opcode.name())?,
                Op::Pseudo(pseudo) => write!(f, "{pseudo:?}")?,
            }
            if inst.form != Form::Plain {
                write!(f, ".{:?}", inst.form)?;
            }
            for (index, &operand) in inst.operands.iter().enumerate() {
                f.write_str(if index == 0 { " " } else { ", " })?;
                self.write_operand(f, operand)?;
            }
            let mods = &inst.mods;
            let numbers = [("offset", mods.offset), ("neg", mods.neg.into()), ("abs", mods.abs.into())];
            for (name, value) in numbers.into_iter().filter(|&(_, value)| value != 0) {
                write!(f, " {name}:{value}")?;
            }
            let mut names =
                mods.flags.iter_names().map(|flag| flag.0).chain(inst.flags.iter_names().map(|flag| flag.0));
            names.try_for_each(|name| write!(f, " {}", name.to_lowercase()))
        })
    }

    fn write_operand(&self, f: &mut Formatter<'_>, operand: Operand) -> fmt::Result {
        match operand {
            Operand::Reg(reg, flags) => {
                let shown = if flags.contains(RegFlags::IMPLICIT) { flags } else { flags - RegFlags::DEF };
                shown.iter_names().try_for_each(|(name, _)| write!(f, "{} ", name.to_lowercase()))?;
                self.write_reg(f, reg)
            }
            Operand::Imm(bits @ -16..=64) => write!(f, "{bits}"),
            Operand::Imm(bits) => write!(f, "{bits:#x}"),
            Operand::Block(block) => write!(f, "{block}"),
            Operand::Slot(slot) => write!(f, "{slot}"),
            Operand::Symbol(symbol) => write!(f, "@{}{:+}", self.symbols[symbol.name as usize], symbol.addend),
            Operand::Off => f.write_str("off"),
            Operand::Undef => f.write_str("undef"),
        }
    }

    fn write_reg(&self, f: &mut Formatter<'_>, reg: Reg) -> fmt::Result {
        let (vreg, offset, size) = match reg {
            Reg::Virtual { vreg, offset, size } => (vreg, offset, size),
            Reg::Physical(reg) => return write!(f, "{reg}"),
        };
        let class = self.classes[vreg];
        let bank = match class.bank {
            Bank::Scalar if class.lane_mask => 'm',
            Bank::Scalar => 's',
            Bank::Vector => 'v',
            Bank::Accum => 'a',
        };
        write!(f, "{vreg}:{bank}{}", class.size)?;
        if size == class.size { Ok(()) } else { write!(f, "[{offset}:{}]", offset + size - 1) }
    }
}
