//! Instructions to text, as `llvm-mc` writes them.

use crate::layout::Variant;
use crate::modifier::{Modifier, ModifierSet};
use crate::plan::Plan;
use crate::text::{pack, push_decimal, push_hex, push_list, push_packed, push_signed, push_signed_hex};
use crate::{
    Accepts, Flags, Form, Format, Generation, Inst, Modifiers, Opcode, Operand, OperandInfo, Role, Target, Traits,
    ValueType, constant, dual, image, symbolic, tables,
};

/// The modifiers that may be printed even when they are zero.
const SHOWN_AS_ZERO: ModifierSet = {
    use Modifier::*;
    let waits = ModifierSet::of(&[WaitExp, WaitVdst, WaitVaVdst, WaitVmVsrc]);
    let lanes = ModifierSet::of(&[DppCtrl, Dpp8, RowMask, BankMask, DstSel, DstUnused, Src0Sel, Src1Sel]);
    ModifierSet::of(&[Dim, Format, OpSelHi, ScalarOffset]).union(waits).union(lanes)
};

/// Appends the text of an [`Operand::Expr`].
pub type ExprPrinter<'a> = &'a mut dyn FnMut(u32, &mut String);

/// Appends the text of `inst`, without indentation or a line end. An [`Operand::Expr`] is printed as `expr` and its
/// number; an invalid instruction is printed as well as can be.
pub fn print(inst: &Inst, target: &Target, out: &mut String) {
    print_with(inst, target, out, &mut |expr, out| {
        out.push_str("expr");
        push_decimal(out, expr.into());
    });
}

/// Like [`print()`], with `exprs` to write each [`Operand::Expr`].
pub fn print_with(inst: &Inst, target: &Target, out: &mut String, exprs: ExprPrinter<'_>) {
    match &Plan::of(inst, target) {
        Some(plan) => write(inst, plan, target, out, exprs),
        None => {
            out.push_str(&format!("{} /* not on {} in the form {:?} */", inst.opcode.name(), target.name(), inst.form))
        }
    }
}

pub(crate) fn write(inst: &Inst, plan: &Plan, target: &Target, out: &mut String, exprs: ExprPrinter<'_>) {
    let mut printer = Printer { target, mods: &inst.mods, out, exprs };
    let Form::Dual(second) = inst.form else {
        printer.out.push_str(plan.cell.name());
        push_packed(printer.out, suffix(plan, target));
        if inst.opcode != Opcode::S_ENDPGM || inst.operands[..] != [Operand::Imm(0)] {
            printer.operands(plan, &inst.operands);
        }
        return printer.modifiers(plan, &inst.operands);
    };
    let halves = dual::split(inst, target);
    for ((plan, operands), (joint, opcode)) in
        halves.iter().flatten().zip([(pack(""), inst.opcode), (pack(" :: "), second)])
    {
        push_packed(printer.out, joint);
        push_packed(printer.out, const { pack(dual::PREFIX) });
        printer.out.push_str(dual::name(opcode, target));
        let has_vcc = plan.slots().last().is_some_and(|slot| slot.takes(Accepts::VCC_ONLY));
        printer.operands(plan, &operands[..operands.len().saturating_sub(has_vcc.into())]);
    }
}

fn suffix(plan: &Plan, target: &Target) -> u64 {
    match plan.layout.variant {
        _ if plan.slots().is_empty() => pack(""),
        Variant::Plain
            if plan.info.is(Traits::E64) && tables::layout(plan.info.format, Variant::E64, target).is_some() =>
        {
            pack("_e32")
        }
        Variant::E64 => pack("_e64"),
        Variant::Dpp | Variant::Dpp8 if plan.info.format == Format::Vopc => pack(""),
        Variant::Sdwa if plan.info.format == Format::Vopc && target.generation() == Generation::Gfx8 => pack(""),
        Variant::Dpp | Variant::Dpp8 => pack("_dpp"),
        Variant::E64Dpp | Variant::E64Dpp8 => pack("_e64_dpp"),
        Variant::Sdwa => pack("_sdwa"),
        _ => pack(""),
    }
}

/// The comment that `llvm-mc` puts after such an operand, with its own name for the registers that could stand there.
#[cold]
fn misfit_note(plan: &Plan, slot: &OperandInfo, operand: Operand) -> String {
    let (bits, is_narrow) = (32 * u32::from(slot.dwords), slot.takes(Accepts::HALF) && !plan.layout.is_wide());
    let class = match (slot.takes(Accepts::VGPR), slot.takes(Accepts::AGPR), slot.takes(Accepts::SGPR)) {
        _ if operand.reg().is_none() => {
            return if plan.takes_constant(slot) { "" } else { "/*Invalid immediate*/" }.into();
        }
        _ if plan.info.is(Traits::HALVES_ONLY) => "VGPR_16".into(),
        (true, true, _) => format!("AV_{bits}"),
        (true, _, true) => format!("VS_{bits}"),
        (true, ..) if slot.takes(Accepts::LDS_DIRECT) => "VRegOrLds_32".into(),
        (true, ..) if bits == 32 => "VGPR_32".into(),
        (true, ..) => format!("VReg_{bits}"),
        (_, true, _) if bits == 32 => "AGPR_32".into(),
        (_, true, _) => format!("AReg_{bits}"),
        _ if slot.ty == ValueType::Mask => "SReg_1_XEXEC".into(),
        _ if slot.takes(Accepts::LDS_DIRECT) => "SRegOrLds_32".into(),
        _ => format!("SReg_{bits}"),
    };
    format!("/*Invalid register, operand has '{class}{}' register class*/", if is_narrow { "_Lo128" } else { "" })
}

struct Printer<'a, 'e> {
    target: &'a Target,
    mods: &'a Modifiers,
    out: &'a mut String,
    exprs: ExprPrinter<'e>,
}

impl Printer<'_, '_> {
    fn operands(&mut self, plan: &Plan, operands: &[Operand]) {
        let list =
            if plan.info.format.is_image() { Some(image::addresses(plan)).filter(|list| list.len() > 1) } else { None };
        let first_without_comma = usize::from(plan.info.format == Format::Exp);
        let is_modified = self.mods.neg | self.mods.abs | self.mods.sext != 0;
        for (position, (slot, &operand)) in plan.slots().iter().zip(operands).enumerate() {
            push_packed(self.out, if position > first_without_comma { pack(", ") } else { pack(" ") });
            if list.as_ref().is_some_and(|list| list.start == position) {
                self.out.push('[');
            }
            match slot.role.source() {
                Some(source) if is_modified => self.modified_source(plan, position, operand, source),
                _ if plan.misfits != 0 => self.noted_operand(plan, position, operand),
                _ => self.operand(slot, operand),
            }
            if list.as_ref().is_some_and(|list| list.end == position + 1) {
                self.out.push(']');
            }
        }
    }

    fn modified_source(&mut self, plan: &Plan, position: usize, operand: Operand, source: usize) {
        let slot = &plan.slots()[position];
        let has = |bits: u8, kind| bits >> source & 1 != 0 && slot.takes(kind);
        let (before, after) = match (has(self.mods.neg, Accepts::NEG), has(self.mods.abs, Accepts::NEG)) {
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            // `-1` would be another constant.
            (true, false) if operand.reg().is_none() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) if has(self.mods.sext, Accepts::SEXT) => ("sext(", ")"),
            (false, false) => ("", ""),
        };
        self.out.push_str(before);
        self.noted_operand(plan, position, operand);
        self.out.push_str(after);
    }

    /// Prints an operand, and a comment if it has no right to its place.
    fn noted_operand(&mut self, plan: &Plan, position: usize, operand: Operand) {
        let slot = &plan.slots()[position];
        self.operand(slot, operand);
        if plan.misfits >> position & 1 != 0 {
            self.out.push_str(&misfit_note(plan, slot, operand));
        }
    }

    #[inline(always)]
    fn operand(&mut self, slot: &OperandInfo, operand: Operand) {
        match operand {
            Operand::Reg(reg) => reg.print(self.out),
            Operand::Half(reg, high) => {
                reg.print(self.out);
                self.out.push_str(if high { ".h" } else { ".l" });
            }
            Operand::Off => self.out.push_str("off"),
            Operand::Expr(expr) => (self.exprs)(expr, self.out),
            Operand::Imm(bits) if slot.ty == ValueType::Int => self.constant(bits, ValueType::B32),
            Operand::Imm(bits) if slot.role == Role::Literal => {
                push_hex(self.out, constant::literal_dword(bits, slot.ty).into())
            }
            Operand::Imm(bits) if slot.ty.is_value() => self.constant(bits, slot.ty),
            Operand::Imm(value) => symbolic::print(slot.ty, value, self.target, self.out),
        }
    }

    fn constant(&mut self, bits: i64, ty: ValueType) {
        let Some(code) = constant::inline_code(bits, ty, self.target) else {
            let shown = match ty {
                ValueType::B64 => bits as u64,
                ValueType::B16 | ValueType::F16 => u64::from(bits as u16),
                _ => constant::literal_dword(bits, ty).into(),
            };
            return push_hex(self.out, shown);
        };
        match constant::float_name(code, ty) {
            Some(name) => self.out.push_str(name),
            None => push_signed(self.out, constant::inline_value(code, ty).unwrap_or_default()),
        }
    }

    fn modifiers(&mut self, plan: &Plan, operands: &[Operand]) {
        let mut rest =
            plan.active().union(plan.admitted.intersection(SHOWN_AS_ZERO)).difference(ModifierSet::ON_SOURCES);
        for &modifier in plan.layout.modifiers() {
            if rest == ModifierSet::NONE {
                break;
            } else if rest.has(modifier) {
                rest = rest.without(modifier);
                let value = plan.value(modifier, operands, self.mods);
                if self.is_shown(plan, operands, modifier, value) {
                    self.out.push(' ');
                    self.modifier(plan, modifier, value);
                }
            }
        }
    }

    #[inline]
    fn is_shown(&self, plan: &Plan, operands: &[Operand], modifier: Modifier, value: u32) -> bool {
        use Modifier::*;
        match modifier {
            Format => value != 1,
            OpSel if plan.info.is(Traits::HIDES_OP_SEL) => value != plan.value(OpSel, operands, &Modifiers::default()),
            OpSelHi if plan.info.is(Traits::PACKED) => value != plan.value_mask(OpSelHi),
            OpSelHi => value != 0 || plan.info.format == crate::Format::Scaled,
            ScalarOffset if self.target.generation() >= Generation::Gfx12 => {
                plan.find(Role::Offset, operands).is_some_and(|(_, offset)| offset.reg().is_some())
            }
            ScalarOffset => value != 0 || self.mods.flags.contains(Flags::BOTH_OFFSETS),
            _ => value != 0 || SHOWN_AS_ZERO.has(modifier),
        }
    }

    fn modifier(&mut self, plan: &Plan, modifier: Modifier, value: u32) {
        use Modifier::*;
        let (out, target) = (&mut *self.out, self.target);
        match modifier {
            DppCtrl => return symbolic::dpp::print(value, target, out),
            Omod => return out.push_str(["", "mul:2", "mul:4", "div:2"][value as usize & 3]),
            Glc | Slc | Scc => return out.push_str(symbolic::cache::flag_name(modifier, plan.info, target)),
            _ => out.push_str(modifier.name()),
        }
        if modifier.is_flag() && !matches!(modifier, BoundCtrl | Fi) {
            return;
        }
        out.push(':');
        let sources = u32::from(plan.sources);
        match modifier {
            SignedOffset => push_signed(out, (value as i32).into()),
            ScalarOffset => push_signed_hex(out, (value as i32).into()),
            RowMask | BankMask | Dmask => push_hex(out, value.into()),
            Bitop3 if value > 10 => push_hex(out, value.into()),
            Dpp8 => push_list(out, value, 8, 3),
            OpSel if plan.selects_destination() => {
                let (entries, high) = (u32::from(plan.op_sel_sources()), value >> 3);
                push_list(out, value & 7 | high << sources | high << entries, entries + 1, 1);
            }
            OpSel | OpSelLo | OpSelHi | NegLo | NegHi => push_list(out, value, sources, 1),
            MfmaNeg => push_list(out, value, 3, 1),
            Swizzle => symbolic::swizzle::print(value, target, out),
            Format => symbolic::format::print(value, target, out),
            Th => symbolic::cache::print_hint(self.mods, plan.info, out),
            Dim => out.extend([symbolic::DIM_PREFIX, image::DIMENSIONS[value as usize & 7].0]),
            _ => match symbolic::value_names(modifier).and_then(|names| names.get(value as usize)) {
                Some(name) => out.push_str(name),
                None => push_decimal(out, value.into()),
            },
        }
    }
}
