//! Which memory accesses may touch the same bytes.

use isa::{Format, Opcode, Traits};
use smallvec::SmallVec;

use crate::mir::{Access, Function, Inst, InstFlags, Operand, Pseudo, RegFlags};

/// Where an instruction accesses memory: some registers and a constant.
#[derive(Clone, PartialEq)]
pub struct Address {
    /// The one that says most comes first: a buffer's resource, else the vector address.
    pub bases: SmallVec<Operand, 3>,
    pub offset: i32,
    pub bytes: u32,
    format: Format,
}

impl Address {
    /// `None` unless `inst` is a load, store or atomic of one range of bytes.
    pub fn of(function: &Function, inst: &Inst) -> Option<Address> {
        let (access, format) = (function.access(inst)?, inst.format()?);
        let explicit = inst.operands.iter().take_while(|operand| !operand.flags().contains(RegFlags::IMPLICIT));
        let mut inputs: SmallVec<Operand, 4> = SmallVec::new();
        explicit.filter(|operand| !operand.is_def()).for_each(|&operand| inputs.push(plain(operand)));
        let (mut offset, mut bytes) = (inst.mods.offset, u32::from(access.bytes));
        let mut bases: SmallVec<Operand, 3> = SmallVec::new();
        match (format, &inputs[..]) {
            (Format::Smem, &[.., base, Operand::Imm(constant)]) => {
                bases.push(base);
                offset += constant as i32;
            }
            (Format::Smem, &[.., base, register]) => bases.extend([base, register]),
            (Format::Mubuf | Format::Mtbuf, &[.., vector, resource, scalar]) => {
                bases.extend([resource, vector, scalar])
            }
            (Format::Flat | Format::Global | Format::Scratch, _) => {
                if access.stores {
                    inputs.remove(1);
                }
                inputs.iter().for_each(|&input| bases.push(input));
            }
            (Format::Ds, &[base, ..]) => {
                bases.push(base);
                if let Some(stride) = inst.opcode().and_then(pair_stride) {
                    let (first, second) = (offset.min(inst.mods.offset1.into()), offset.max(inst.mods.offset1.into()));
                    (offset, bytes) = (first * stride, ((second - first + 1) * stride) as u32);
                }
            }
            _ => return None,
        }
        bases.retain(|base| *base != Operand::Off);
        Some(Address { bases, offset, bytes, format })
    }

    fn is_apart_from(&self, other: &Address) -> bool {
        let (low, high) = if self.offset <= other.offset { (self, other) } else { (other, self) };
        self.format == other.format && self.bases == other.bases && low.offset + low.bytes as i32 <= high.offset
    }
}

fn plain(operand: Operand) -> Operand {
    operand.reg().map_or(operand, Operand::from)
}

/// For a DS instruction with two addresses, the bytes that its offsets count in.
fn pair_stride(opcode: Opcode) -> Option<i32> {
    match opcode {
        Opcode::DS_READ2_B32 | Opcode::DS_WRITE2_B32 => Some(4),
        Opcode::DS_READ2_B64 | Opcode::DS_WRITE2_B64 => Some(8),
        Opcode::DS_READ2ST64_B32 | Opcode::DS_WRITE2ST64_B32 => Some(256),
        Opcode::DS_READ2ST64_B64 | Opcode::DS_WRITE2ST64_B64 => Some(512),
        _ => None,
    }
}

/// How an instruction is ordered against the others that touch memory.
pub(super) enum Effect<'a> {
    None,
    /// Keeps its place among all of them. The flag says whether it may store.
    Barrier(bool),
    Access(Touch<'a>),
}

/// An ordinary access.
pub(super) struct Touch<'a> {
    pub stores: bool,
    access: Option<&'a Access>,
    address: Option<Address>,
}

impl<'a> Effect<'a> {
    /// A quick test that holds for nearly all instructions without an effect.
    #[inline]
    pub fn is_none(inst: &Inst, traits: Traits) -> bool {
        inst.access.is_none()
            && !inst.flags.contains(InstFlags::SIDE_EFFECTS)
            && !traits.intersects(Traits::LOAD | Traits::STORE)
            && inst.format().is_some_and(|format| format != Format::Exp)
    }

    pub fn of(function: &'a Function, inst: &Inst) -> Self {
        let (access, traits) = (function.access(inst), inst.traits());
        let stores = access.map_or(traits.intersects(Traits::STORE) || inst.is(Pseudo::Spill), |access| access.stores);
        match access {
            _ if inst.flags.contains(InstFlags::SIDE_EFFECTS) || inst.format() == Some(Format::Exp) => {
                Effect::Barrier(stores)
            }
            Some(access) if access.is_invariant() => Effect::None,
            Some(access) if !access.how.is_simple() => Effect::Barrier(stores),
            None if !stores && !traits.intersects(Traits::LOAD) && !inst.is(Pseudo::Reload) => Effect::None,
            _ => Effect::Access(Touch { stores, access, address: Address::of(function, inst) }),
        }
    }
}

impl Touch<'_> {
    /// Whether exchanging the two could change what either does.
    pub fn conflicts_with(&self, other: &Touch) -> bool {
        let (Some(a), Some(b)) = (self.access, other.access) else { return self.stores || other.stores };
        (self.stores || other.stores)
            && a.may_overlap(b)
            && !self.address.as_ref().zip(other.address.as_ref()).is_some_and(|(a, b)| a.is_apart_from(b))
    }
}
