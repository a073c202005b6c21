//! One machine instruction, independent of any target's bit layout.

use bitflags::bitflags;
use smallvec::SmallVec;

use crate::plan::Plan;
use crate::{Format, Opcode, OperandInfo, Reg, Target, Traits, dual};

/// The operands of an instruction, stored inline.
pub type Operands = SmallVec<Operand, 6>;

/// An instruction: what [`parse`](crate::parse()) and [`decode`](crate::decode()) make and what
/// [`print`](crate::print()) and [`encode`](crate::encode()) take.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub opcode: Opcode,
    pub form: Form,
    /// The comma-separated operands in assembly order, including a `vcc` that is printed but not encoded. A returning
    /// flat or global atomic has its destination first. The addresses of an image instruction are one tuple, or one
    /// operand each.
    pub operands: Operands,
    pub mods: Modifiers,
}

/// Which of its encodings a vector ALU instruction has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Form {
    /// The opcode's own encoding on the target: `_e32` for VOP1, VOP2 and VOPC.
    #[default]
    Plain,
    /// VOP3. For an opcode that has only VOP3 or VOP3P this is the same as `Plain`.
    E64,
    Dpp,
    Dpp8,
    E64Dpp,
    E64Dpp8,
    Sdwa,
    /// VOPD, with this opcode as the second operation. The operands of the second follow those of the first.
    Dual(Opcode),
}

/// One of an instruction's comma-separated operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    /// Half of a VGPR: `v0.l`, or `v0.h` if the flag is set.
    Half(Reg, bool),
    /// The operand's bits: floats in the operand's type, narrow values sign- or zero-extended. A branch offset counts
    /// dwords from the next instruction.
    Imm(i64),
    Off,
    /// A branch target or a 32-bit literal that only the caller can name and evaluate; the number is the caller's own.
    /// [`print_with`](crate::print_with) asks for its text and [`encode`](crate::encode()) returns a fixup for it.
    Expr(u32),
}

impl Operand {
    /// The register, if this is a register or half of one.
    pub fn reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg) | Operand::Half(reg, _) => Some(reg),
            _ => None,
        }
    }

    /// The bits, if this is a constant.
    pub fn imm(self) -> Option<i64> {
        match self {
            Operand::Imm(value) => Some(value),
            _ => None,
        }
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Operand {
        Operand::Imm(value)
    }
}

bitflags! {
    /// The modifiers that are on or off.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const OFFEN = 1 << 0;
        const IDXEN = 1 << 1;
        const ADDR64 = 1 << 2;
        /// `sc0` on gfx942.
        const GLC = 1 << 3;
        /// `nt` on gfx942.
        const SLC = 1 << 4;
        const DLC = 1 << 5;
        /// `sc1` on gfx942.
        const SCC = 1 << 6;
        const TFE = 1 << 7;
        const LDS = 1 << 8;
        const GDS = 1 << 9;
        const CLAMP = 1 << 10;
        const DONE = 1 << 11;
        const VM = 1 << 12;
        const COMPR = 1 << 13;
        const ROW_EN = 1 << 14;
        const BOUND_CTRL = 1 << 15;
        /// DPP fetches from inactive lanes.
        const FI = 1 << 16;
        /// Interpolation reads the high half of the attribute.
        const HIGH = 1 << 17;
        const UNORM = 1 << 18;
        const DA = 1 << 19;
        const R128 = 1 << 20;
        const A16 = 1 << 21;
        const D16 = 1 << 22;
        const LWE = 1 << 23;
        /// A scalar access has both an SGPR and a constant offset, even if that is zero.
        const BOTH_OFFSETS = 1 << 24;
        /// A gfx9 scalar access keeps its only offset, an SGPR, in the `soffset` field.
        const SOE = 1 << 25;
    }
}

/// All that follows or surrounds the operands. Zero is not always what the text leaves out: see [`Inst::new`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// `offset`, or `offset0` of a DS instruction with two.
    pub offset: i32,
    pub offset1: u8,
    pub flags: Flags,
    /// The temporal hint of gfx12. Bit 0 makes an atomic return its old value.
    pub th: u8,
    /// The scope of gfx12: CU, SE, device, system.
    pub scope: u8,
    /// Bit i negates source i. This is `neg_lo` of a packed instruction.
    pub neg: u8,
    pub abs: u8,
    pub sext: u8,
    /// Bit i picks the high half of source i, and bit 3 that of the destination.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub neg_hi: u8,
    /// Multiplies the result by 1, 2, 4 or 0.5.
    pub omod: u8,
    /// The format field of a typed buffer access: `dfmt | nfmt << 4` before gfx10.
    pub format: u8,
    /// The DPP control field, or the eight 3-bit lane selectors of DPP8.
    pub dpp_ctrl: u32,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// SDWA selectors: bytes 0 to 3, words 0 and 1, and 6 for the dword.
    pub dst_sel: u8,
    pub src0_sel: u8,
    pub src1_sel: u8,
    /// What SDWA does with the rest of the destination: pad, sign-extend, preserve.
    pub dst_unused: u8,
    pub cbsz: u8,
    pub abid: u8,
    /// Also `neg` of gfx942's 64-bit MFMAs.
    pub blgp: u8,
    pub index_key: u8,
    pub byte_sel: u8,
    /// The truth table of `v_bitop3`.
    pub bitop3: u8,
    pub dmask: u8,
    pub dim: u8,
    /// `wait_exp` of an interpolation, or `wait_vdst` of an LDS-direct load.
    pub wait: u8,
    pub wait_vm_vsrc: u8,
}

/// The SDWA selector of a whole dword.
pub(crate) const DWORD: u8 = 6;
const UNUSED_PRESERVE: u8 = 2;

impl Modifiers {
    /// Gives the modifiers of `form` the values that the text may leave out.
    pub(crate) fn set_form_defaults(&mut self, form: Form, source_count: usize) {
        match form {
            Form::Dpp | Form::E64Dpp => (self.row_mask, self.bank_mask) = (0xf, 0xf),
            Form::Sdwa => {
                (self.dst_sel, self.dst_unused, self.src0_sel) = (DWORD, UNUSED_PRESERVE, DWORD);
                self.src1_sel = if source_count > 1 { DWORD } else { 0 };
            }
            _ => {}
        }
    }
}

impl Inst {
    /// An instruction in its plain form, with the modifiers that its text has when it names none.
    pub fn new(opcode: Opcode, operands: &[Operand]) -> Inst {
        let info = opcode.info();
        let op_sel_hi = if info.is(Traits::PACKED) { (1 << info.source_count()) - 1 } else { 0 };
        let mods = Modifiers { op_sel_hi, format: (info.format == Format::Mtbuf).into(), ..Modifiers::default() };
        Inst { opcode, form: Form::Plain, operands: Operands::from(operands), mods }
    }

    /// This instruction in another form, with every row and bank enabled for DPP and whole dwords selected for SDWA.
    pub fn with_form(mut self, form: Form) -> Inst {
        self.mods.set_form_defaults(form, self.opcode.info().source_count());
        Inst { form, ..self }
    }

    /// The VOPD instruction of two operations. A `v_cndmask_b32` keeps its `vcc` operand, though it is not printed.
    pub fn dual(first: &Inst, second: &Inst) -> Inst {
        let operands = first.operands.iter().chain(&second.operands).copied().collect();
        Inst { opcode: first.opcode, form: Form::Dual(second.opcode), operands, mods: Modifiers::default() }
    }

    /// The two operations of a VOPD instruction.
    pub fn halves(&self) -> Option<[Inst; 2]> {
        let Form::Dual(second) = self.form else { return None };
        let (own, other) = self.operands.split_at_checked(self.opcode.info().operands().len())?;
        Some([Inst::new(self.opcode, own), Inst::new(second, other)])
    }

    /// A description of each operand, with the sizes and kinds that this form, these modifiers and this target give it.
    /// The data and addresses of an image instruction, whose sizes vary, have the size 0. Empty if the target lacks the
    /// opcode or the form.
    pub fn operand_infos(&self, target: &Target) -> SmallVec<OperandInfo, 8> {
        if let Form::Dual(second) = self.form {
            let plans = dual::plans(self.opcode, second, target);
            return plans.iter().flatten().flat_map(|plan| plan.slots().iter().copied()).collect();
        }
        Plan::of(self, target).map_or_else(SmallVec::new, |plan| SmallVec::from(plan.slots()))
    }

    /// Whether this is an atomic that returns the old value because of its `glc`, `sc0` or `th`.
    pub fn returns_old_value(&self) -> bool {
        self.opcode.info().is(Traits::ATOMIC) && self.mods.asks_for_old_value()
    }
}

impl Modifiers {
    pub(crate) fn asks_for_old_value(&self) -> bool {
        self.flags.contains(Flags::GLC) || self.th & 1 != 0
    }
}
