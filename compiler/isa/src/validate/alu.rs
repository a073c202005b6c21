//! The rules of scalar and vector arithmetic.

use super::{BAD_OPERAND, Invalid, Place};
use crate::constant::{is_inline_constant, literal_dword};
use crate::layout::Variant;
use crate::modifier::Modifier;
use crate::plan::Plan;
use crate::symbolic::dpp;
use crate::{
    Accepts, Feature, Form, Format, Generation, Inst, Opcode, Operand, OperandInfo, Reg, Role, Target, Traits,
    ValueType, dual,
};

pub(super) fn check(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    if let Form::Dual(_) = inst.form {
        return check_dual(inst, target);
    }
    let mut reads = ScalarReads::default();
    reads.add(plan, &inst.operands, 0, target)?;
    if plan.info.format.is_salu() {
        let is_wait = plan.info.format == Format::Sopk && inst.opcode.name().starts_with("s_waitcnt_");
        let needs_null = is_wait && target.generation() >= Generation::Gfx11;
        return Place::Operand(0).require(!needs_null || inst.operands[0] == Reg::NULL.into(), "src0 must be null");
    }
    // Before gfx10, the lane that M0 selects does not cross the bus.
    if inst.opcode != Opcode::V_WRITELANE_B32 || inst.operands[2] != Reg::M0.into() {
        reads.check_bus(inst.opcode, target)?;
    }
    if inst.opcode == Opcode::V_ACCVGPR_WRITE_B32 && !target.has(Feature::Gfx90aInsts) {
        Place::Operand(1).require(reads.count == 0, "source operand must be either a VGPR or an inline constant")?;
    }
    if inst.mods.op_sel != 0 {
        check_op_sel(inst, plan)?;
    }
    if plan.info.is(Traits::MFMA | Traits::WMMA) {
        return check_matrix(inst, plan, target);
    }
    match plan.layout.variant {
        Variant::Dpp | Variant::E64Dpp => check_dpp(inst, plan, target),
        Variant::Sdwa if plan.info.is(Traits::READS_DEST) && inst.opcode != Opcode::V_PK_FMAC_F16 => {
            Place::Modifier(Modifier::DstSel).require(inst.mods.dst_sel == 6, BAD_OPERAND)
        }
        _ => Ok(()),
    }
}

/// More different registers than any instruction may read.
const MOST_SCALAR_READS: usize = 4;

/// The scalar registers and the literal that an instruction reads.
#[derive(Default)]
struct ScalarReads {
    registers: [Option<Reg>; MOST_SCALAR_READS],
    count: usize,
    /// The literal's dword or expression, and whether a 64-bit and a narrower operand read it.
    literal: Option<Operand>,
    widths: [bool; 2],
    /// The last operand that added to these.
    last: usize,
}

impl ScalarReads {
    #[inline]
    fn add(&mut self, plan: &Plan, operands: &[Operand], first: usize, target: &Target) -> Result<(), Invalid> {
        for (traits, reg) in [(Traits::READS_VCC, target.vcc()), (Traits::READS_M0, Reg::M0)] {
            if plan.info.is(traits) {
                self.add_register(reg);
            }
        }
        for (position, (slot, &operand)) in plan.slots().iter().zip(operands).enumerate() {
            let position = first + position;
            match operand {
                Operand::Reg(reg) if !reg.is_scalar() || slot.def || reg == Reg::NULL => {}
                Operand::Reg(Reg::LDS_DIRECT) => {
                    check_lds_direct(plan, slot, target).map_err(|message| Place::Operand(position).invalid(message))?
                }
                Operand::Reg(reg) => {
                    self.last = position;
                    // Beside a `vcc_lo` that is named, the lane mask of a dual instruction counts again.
                    let is_dual_mask =
                        slot.takes(Accepts::VCC_ONLY) && matches!(plan.layout.variant, Variant::DualX | Variant::DualY);
                    self.add_register(if is_dual_mask { Reg::VCC } else { reg });
                }
                Operand::Imm(bits)
                    if slot.role == Role::Literal
                        || slot.ty.is_value() && !is_inline_constant(bits, slot.ty, target) =>
                {
                    self.add_literal(Operand::Imm(literal_dword(bits, slot.ty).into()), slot, position)?;
                }
                Operand::Expr(_) if slot.ty != ValueType::Branch => self.add_literal(operand, slot, position)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add_register(&mut self, reg: Reg) {
        if self.count < MOST_SCALAR_READS && !self.registers[..self.count].contains(&Some(reg)) {
            self.registers[self.count] = Some(reg);
            self.count += 1;
        }
    }

    fn add_literal(&mut self, literal: Operand, slot: &OperandInfo, position: usize) -> Result<(), Invalid> {
        self.widths[usize::from(slot.ty.bits() == 64)] = true;
        self.last = position;
        let is_unique = *self.literal.get_or_insert(literal) == literal;
        Place::Operand(position).require(is_unique, "only one unique literal operand is allowed")
    }

    fn check_bus(&self, opcode: Opcode, target: &Target) -> Result<(), Invalid> {
        let count = self.count as u32 + u32::from(self.widths[0]) + u32::from(self.widths[1]);
        let is_within = count <= 1 || count <= target.constant_bus_limit(opcode);
        Place::Operand(self.last).require(is_within, "invalid operand (violates constant bus restrictions)")
    }
}

fn check_lds_direct(plan: &Plan, slot: &OperandInfo, target: &Target) -> Result<(), &'static str> {
    if target.has(Feature::Gfx90aInsts) || target.generation() >= Generation::Gfx11 {
        Err("lds_direct is not supported on this GPU")
    } else if plan.info.is(Traits::REVERSED) || plan.layout.variant == Variant::Sdwa {
        Err("lds_direct cannot be used with this instruction")
    } else if slot.role != Role::Src0 {
        Err("lds_direct may be used as src0 only")
    } else {
        Ok(())
    }
}

fn check_op_sel(inst: &Inst, plan: &Plan) -> Result<(), Invalid> {
    let place = Place::Modifier(Modifier::OpSel);
    let op_sel = u32::from(inst.mods.op_sel);
    let agrees = |(slot, operand): (&OperandInfo, &Operand)| match operand {
        Operand::Half(_, high) => *high == (op_sel & slot.role.op_sel_bit() != 0),
        _ => true,
    };
    place.require(
        plan.slots().iter().zip(&inst.operands).all(agrees),
        "op_sel operand conflicts with 16-bit operand suffix",
    )?;
    let selects_packed_source = plan.info.is(Traits::DOT) && plan.info.format == Format::Vop3 && op_sel & 3 != 0;
    place.require(!selects_packed_source, "invalid op_sel operand")
}

fn check_dpp(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    let (place, control) = (Place::Modifier(Modifier::DppCtrl), inst.mods.dpp_ctrl);
    place.require(dpp::is_valid(control, target), BAD_OPERAND)?;
    let is_64_bit = plan.slots().iter().any(|slot| slot.dwords == 2 && slot.ty != ValueType::Mask);
    place.require(!is_64_bit || dpp::is_row_broadcast(control), "DP ALU dpp only supports row_newbcast")
}

/// The index of a sparse matrix has two bits for each element, and its register holds this many such keys.
pub(crate) fn index_keys(opcode: Opcode, target: &Target) -> u8 {
    match (opcode, target.wave_size()) {
        (Opcode::V_SWMMAC_I32_16X16X64_IU4, 32) => 1,
        (_, 32) | (Opcode::V_SWMMAC_I32_16X16X64_IU4 | Opcode::V_SWMMAC_I32_16X16X32_IU4, _) => 2,
        _ => 4,
    }
}

fn check_matrix(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    if plan.admitted.has(Modifier::IndexKey) {
        let keys = index_keys(inst.opcode, target);
        Place::Modifier(Modifier::IndexKey).require(inst.mods.index_key < keys, "out of range index_key")?;
    }
    let (Operand::Reg(result), Operand::Reg(addend)) = (inst.operands[0], inst.operands[3]) else { return Ok(()) };
    if plan.info.is(Traits::WMMA) {
        return Ok(());
    }
    let is_index = plan.info.is(Traits::READS_DEST);
    Place::Operand(3).require(is_index || addend.is_scalar() || addend.is_agpr() == result.is_agpr(), BAD_OPERAND)?;
    let overlaps = result.size > 4 && result != addend && result.overlaps(addend) && !is_index;
    Place::Operand(3).require(!overlaps, "source 2 operand must not partially overlap with dst")
}

fn check_dual(inst: &Inst, target: &Target) -> Result<(), Invalid> {
    let Some([(x, x_operands), (y, y_operands)]) = dual::split(inst, target) else { return Ok(()) };
    let mut reads = ScalarReads::default();
    reads.add(x, x_operands, 0, target)?;
    reads.add(y, y_operands, x_operands.len(), target)?;
    reads.check_bus(inst.opcode, target)?;
    // gfx12 sends the source of a second move through the port of the third source.
    let are_moves = inst.opcode == Opcode::V_MOV_B32 && inst.form == Form::Dual(Opcode::V_MOV_B32);
    let ports = if are_moves && target.generation() >= Generation::Gfx12 { 1 } else { 4 };
    let rules = [
        (2, "one dst register must be even and the other odd"),
        (4, "src0 operands must use different VGPR banks"),
        (4, "src1 operands must use different VGPR banks"),
        (2, "src2 operands must use different VGPR banks"),
    ];
    for (port, (banks, message)) in rules.into_iter().enumerate().take(ports) {
        if let (Some((_, first)), Some((position, second))) =
            (vgpr_at(port, x, x_operands), vgpr_at(port, y, y_operands))
        {
            Place::Operand(x_operands.len() + position)
                .require(first.index() % banks != second.index() % banks, message)?;
        }
    }
    Ok(())
}

/// The VGPR that half of a dual instruction has at a port: the destination, then the three sources.
fn vgpr_at(port: usize, plan: &Plan, operands: &[Operand]) -> Option<(usize, Reg)> {
    let position = if port == 3 && plan.info.is(Traits::READS_DEST) { 0 } else { port };
    Some((position, operands.get(position)?.reg().filter(|reg| reg.is_vgpr())?))
}
