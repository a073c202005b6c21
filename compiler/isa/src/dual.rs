//! VOPD: two vector operations in one instruction.

use std::sync::OnceLock;

use crate::layout::{Control, Variant};
use crate::plan::{Extent, Plan};
use crate::tables::{self, Cell};
use crate::{Form, Format, Generation, Inst, Modifiers, Opcode, Operand, Target};

/// The number of each operation, and its names on gfx11 and gfx12 after `v_dual_`.
const OPERATIONS: [(Opcode, u16, [&str; 2]); 17] = [
    (Opcode::V_FMAC_F32, 0, ["fmac_f32"; 2]),
    (Opcode::V_FMAAK_F32, 1, ["fmaak_f32"; 2]),
    (Opcode::V_FMAMK_F32, 2, ["fmamk_f32"; 2]),
    (Opcode::V_MUL_F32, 3, ["mul_f32"; 2]),
    (Opcode::V_ADD_F32, 4, ["add_f32"; 2]),
    (Opcode::V_SUB_F32, 5, ["sub_f32"; 2]),
    (Opcode::V_SUBREV_F32, 6, ["subrev_f32"; 2]),
    (Opcode::V_MUL_LEGACY_F32, 7, ["mul_dx9_zero_f32"; 2]),
    (Opcode::V_MOV_B32, 8, ["mov_b32"; 2]),
    (Opcode::V_CNDMASK_B32, 9, ["cndmask_b32"; 2]),
    (Opcode::V_MAX_F32, 10, ["max_f32", "max_num_f32"]),
    (Opcode::V_MIN_F32, 11, ["min_f32", "min_num_f32"]),
    (Opcode::V_DOT2C_F32_F16, 12, ["dot2acc_f32_f16"; 2]),
    (Opcode::V_DOT2C_F32_BF16, 13, ["dot2acc_f32_bf16"; 2]),
    (Opcode::V_ADD_U32, 16, ["add_nc_u32"; 2]),
    (Opcode::V_LSHLREV_B32, 17, ["lshlrev_b32"; 2]),
    (Opcode::V_AND_B32, 18, ["and_b32"; 2]),
];

/// Each opcode's index in [`OPERATIONS`], or one past their end.
static ROWS: [u8; Opcode::COUNT] = {
    let (mut rows, mut row) = ([OPERATIONS.len() as u8; Opcode::COUNT], 0);
    while row < OPERATIONS.len() {
        rows[OPERATIONS[row].0.index()] = row as u8;
        row += 1;
    }
    rows
};

pub(crate) const PREFIX: &str = "v_dual_";

fn column(target: &Target) -> usize {
    (target.generation() >= Generation::Gfx12).into()
}

/// The name of an operation after [`PREFIX`].
pub(crate) fn name(opcode: Opcode, target: &Target) -> &'static str {
    OPERATIONS.get(usize::from(ROWS[opcode.index()])).map_or("", |(.., names)| names[column(target)])
}

pub(crate) fn by_name(name: &[u8], target: &Target) -> Option<Opcode> {
    let name = name.strip_prefix(PREFIX.as_bytes())?;
    OPERATIONS.iter().find(|(.., names)| names[column(target)].as_bytes() == name).map(|row| row.0)
}

pub(crate) fn by_code(code: u32) -> Option<Opcode> {
    OPERATIONS.iter().find(|row| u32::from(row.1) == code).map(|row| row.0)
}

/// The plan of one half, which is [`Variant::DualX`] or [`Variant::DualY`].
#[inline]
pub(crate) fn plan(opcode: Opcode, variant: Variant, target: &Target) -> Option<&'static Plan> {
    // Every pass needs both halves again, and their plans are the same on all targets that have them.
    static PLANS: [[OnceLock<Option<Plan>>; 2]; OPERATIONS.len()] = [const { [const { OnceLock::new() }; 2] }; _];
    let layout = tables::layout(Format::Vop2, variant, target).filter(|_| target.wave_size() == 32)?;
    let row = usize::from(ROWS[opcode.index()]);
    let plan = PLANS.get(row)?[usize::from(variant == Variant::DualY)].get_or_init(|| {
        let code = Some(OPERATIONS[row].1).filter(|code| code >> layout[Control::Op].width() == 0)?;
        let mut plan = Plan::with_layout(Cell::unnamed(opcode.info(), code), layout, target)?;
        plan.describe(target, &Modifiers::default(), Extent::default());
        Some(plan)
    });
    plan.as_ref()
}

pub(crate) fn plans(first: Opcode, second: Opcode, target: &Target) -> Option<[&'static Plan; 2]> {
    Some([plan(first, Variant::DualX, target)?, plan(second, Variant::DualY, target)?])
}

/// The plan and the operands of each half.
pub(crate) fn split<'a>(inst: &'a Inst, target: &Target) -> Option<[(&'static Plan, &'a [Operand]); 2]> {
    let Form::Dual(second) = inst.form else { return None };
    let [first, second] = plans(inst.opcode, second, target)?;
    let (own, other) = inst.operands.split_at_checked(first.slots().len())?;
    Some([(first, own), (second, other)])
}
