//! Inline assembly: its constraints become operands. The text is assembled when the function is written out.

use isa::Reg;

use super::function::dwords;
use super::value::Dwords;
use super::{Selector, Src};
use crate::ir::{self, InlineAsm, Type, Value};
use crate::mir::{self, Bank, Class, Inst, InstFlags, Operand, Pseudo, RegFlags};
use crate::{Diagnostic, Result};

/// Where a constraint wants its operand.
#[derive(Clone, Copy)]
enum Wanted {
    In(Bank),
    At(Reg),
    Constant,
    /// In the register of the output with this number.
    Like(usize),
}

/// A register as constraints and clobbers name it: `{v0}` or `{s[4:5]}`.
fn named_register(code: &str) -> Option<Reg> {
    let name = code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase();
    let specials =
        [Reg::VCC, Reg::VCC_LO, Reg::VCC_HI, Reg::EXEC, Reg::EXEC_LO, Reg::EXEC_HI, Reg::M0, Reg::FLAT_SCRATCH];
    if let Some(special) =
        specials.into_iter().find(|reg| reg.to_string() == name).or((name == "scc").then_some(Reg::SCC))
    {
        return Some(special);
    }
    let (file, numbers) = name.split_at_checked(1)?;
    let range = numbers.strip_prefix('[').and_then(|range| range.strip_suffix(']')?.split_once(':'));
    let [first, last] = <[&str; 2]>::from(range.unwrap_or((numbers, numbers))).map(|number| number.parse::<u8>().ok());
    let (first, size) = (u16::from(first?), last?.checked_sub(first?).filter(|&more| more < 32)? + 1);
    match file {
        "s" if last? < 106 => Some(Reg::sgpr(first, size)),
        "v" => Some(Reg::vgpr(first, size)),
        "a" => Some(Reg::agpr(first, size)),
        _ => None,
    }
}

/// The registers that the constraints and clobbers name.
pub fn named_registers(asm: &InlineAsm) -> impl Iterator<Item = Reg> {
    asm.constraints.split(',').filter_map(|code| named_register(&code[code.find('{')?..]))
}

fn wanted(code: &str, is_constant: bool) -> Option<Wanted> {
    let code = code.trim_start_matches('%');
    match code.bytes().next()? {
        b'{' => named_register(code).map(Wanted::At),
        b'0'..=b'9' => code.parse::<u8>().ok().map(|output| Wanted::Like(output.into())),
        _ if is_constant && code.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C']) => Some(Wanted::Constant),
        _ => code.bytes().find_map(|letter| match letter {
            b'v' | b'V' => Some(Wanted::In(Bank::Vector)),
            b's' | b'r' => Some(Wanted::In(Bank::Scalar)),
            b'a' => Some(Wanted::In(Bank::Accum)),
            _ => None,
        }),
    }
}

impl Selector<'_> {
    pub fn inline_asm(&mut self, value: Value, call: &ir::Call, asm: &InlineAsm) -> Result<Src> {
        let line = self.line;
        let refuse =
            |code: &str| Diagnostic::unsupported(line, format_args!("the constraint `{code}` on this operand"));
        let mut inst = Inst::new(Pseudo::InlineAsm, &[Operand::Imm(self.mir.asm.len() as i64)]);
        self.mir.asm.push(mir::InlineAsm { template: asm.template.clone(), line });
        let (mut results, mut args) = (call.results.iter(), self.def(value).args.iter());
        let (mut implicit, mut moves) = (Vec::new(), Vec::new());
        for code in asm.constraints.split(',').filter(|code| !code.is_empty()) {
            if let Some(clobber) = code.strip_prefix('~') {
                implicit.extend(named_register(clobber).map(Operand::implicit_def));
            } else if let Some(output) = code.strip_prefix('=') {
                let operand = results.next().and_then(|result| self.asm_output(output, result));
                inst.operands.push(operand.ok_or_else(|| refuse(code))?);
            } else {
                let operand = args.next().and_then(|&arg| self.asm_input(code, arg, &mut inst, &mut moves));
                inst.operands.push(operand.ok_or_else(|| refuse(code))?);
            }
        }
        if results.len() + args.len() != 0 {
            return Err(Diagnostic::new(line, "inline assembly has fewer constraints than operands"));
        }
        self.copy_all_to(moves);
        let outputs: Vec<mir::Reg> = inst.defs().collect();
        inst.operands.extend(implicit);
        inst.flags.set(
            InstFlags::SIDE_EFFECTS,
            asm.side_effects || asm.constraints.contains("~{memory}") || outputs.is_empty(),
        );
        inst.flags |= InstFlags::CONVERGENT;
        self.push(inst);
        self.forget_registers();
        let result = |(reg, result): (mir::Reg, &ir::Param)| match reg {
            mir::Reg::Physical(reg) => self.copy_from(reg),
            _ if self.mir.bank(reg) == Bank::Accum => Src::Reg(self.vgpr(Src::Reg(reg))),
            _ if result.ty == Type::I1 && self.mir.bank(reg) == Bank::Vector => self.low_bit_is_set(Src::Reg(reg)),
            _ => Src::Reg(reg),
        };
        let results: Dwords = outputs.into_iter().zip(&call.results).map(result).collect();
        Ok(self.results(&results))
    }

    fn asm_output(&mut self, code: &str, result: &ir::Param) -> Option<Operand> {
        let flags = if code.starts_with('&') { RegFlags::DEF | RegFlags::EARLY_CLOBBER } else { RegFlags::DEF };
        let size = if result.ty == Type::I1 { self.target.lane_mask_size() } else { dwords(result) };
        let reg = match wanted(code.trim_start_matches('&'), false)? {
            Wanted::In(Bank::Scalar) if result.ty == Type::I1 => self.mir.new_reg(Class::lane_mask(self.target)),
            Wanted::In(bank) if self.has_bank(bank) && dwords(result) <= 32 => {
                self.mir.new_reg(Class::new(bank, dwords(result)))
            }
            Wanted::At(reg)
                if reg.size == size && self.has_bank(Bank::of(reg)) && (reg.is_scalar() || result.ty != Type::I1) =>
            {
                reg.into()
            }
            _ => return None,
        };
        Some(Operand::Reg(reg, flags))
    }

    fn asm_input(&mut self, code: &str, arg: Value, inst: &mut Inst, moves: &mut Vec<(Reg, Src)>) -> Option<Operand> {
        let mut src = self.get(arg);
        let (mut wanted, mut flags) = (wanted(code, src.constant().is_some())?, RegFlags::empty());
        if let Wanted::Like(output) = wanted {
            let reg = inst
                .operands
                .get(1 + output)
                .filter(|operand| operand.is_def())?
                .reg()
                .filter(|reg| reg.size() == src.size())?;
            wanted = reg.physical().map_or(Wanted::In(self.mir.bank(reg)), Wanted::At);
            flags = if reg.physical().is_none() { RegFlags::tied_to(u8::try_from(1 + output).ok()?) } else { flags };
        }
        if self.ir.ty(arg) == Type::I1 && matches!(wanted, Wanted::In(Bank::Vector) | Wanted::Constant) {
            src = self.extended(arg, false);
        }
        Some(match wanted {
            Wanted::In(bank) if self.has_bank(bank) && src.size() <= 32 => Operand::Reg(self.in_bank(src, bank), flags),
            Wanted::At(reg) if reg.size == src.size() && self.has_bank(Bank::of(reg)) && reg != Reg::SCC => {
                moves.push((reg, src));
                reg.into()
            }
            Wanted::Constant => Operand::Imm(src.constant()?),
            _ => return None,
        })
    }

    fn has_bank(&self, bank: Bank) -> bool {
        bank != Bank::Accum || self.target.has(isa::Feature::MaiInsts)
    }
}
