//! The modifiers that follow the operands.

use super::cursor::{Result, fail, lossy, require};
use super::{Reader, Statement};
use crate::modifier::Modifier;
use crate::symbolic::{self, cache, dpp, format, swizzle};
use crate::validate::BAD_OPERAND;
use crate::{Feature, Flags, Format, Generation, OpInfo, Target, image};

/// The modifier that `name` starts in an instruction of `info`.
fn lookup(name: &[u8], info: &OpInfo, target: &Target) -> Option<Modifier> {
    use Modifier::*;
    let own = |choices: &[Modifier]| {
        choices.iter().copied().find(|&choice| info.modifiers.has(choice)).or(choices.last().copied())
    };
    Some(match name {
        b"offset" | b"inst_offset" if target.generation() >= Generation::Gfx12 && info.format.is_vmem() => SignedOffset,
        b"offset" | b"inst_offset" if matches!(info.format, crate::Format::Global | crate::Format::Scratch) => {
            SignedOffset
        }
        b"inst_offset" if info.format.is_flat() => Offset,
        b"offset" => return own(&[ScalarOffset, Swizzle, Offset]),
        b"op_sel" => return own(&[OpSelLo, OpSel]),
        b"lds" => return own(&[LdsStore, Lds]),
        b"row_mask" => RowMask,
        b"bank_mask" => BankMask,
        b"bound_ctrl" => BoundCtrl,
        b"fi" => Fi,
        b"dpp8" => Dpp8,
        b"dst_sel" => DstSel,
        b"dst_unused" => DstUnused,
        b"src0_sel" => Src0Sel,
        b"src1_sel" => Src1Sel,
        b"clamp" => Clamp,
        b"mul" | b"div" => Omod,
        b"op_sel_hi" => OpSelHi,
        b"neg_lo" => NegLo,
        b"neg_hi" => NegHi,
        b"neg" => MfmaNeg,
        b"format" | b"dfmt" | b"nfmt" => Format,
        b"offset0" => Offset0,
        b"offset1" => Offset1,
        b"idxen" => Idxen,
        b"offen" => Offen,
        b"gds" => Gds,
        b"dmask" => Dmask,
        b"th" if !info.modifiers.has(Th) || target.generation() < Generation::Gfx12 => return None,
        _ if dpp::is_control(name) => DppCtrl,
        _ => {
            const OTHERS: [Modifier; 26] = [
                Th, Scope, Tfe, Addr64, High, Done, Compr, Vm, RowEn, Unorm, R128, A16, Lwe, Da, D16, Dim, ByteSel,
                Bitop3, IndexKey, Cbsz, Abid, Blgp, WaitExp, WaitVdst, WaitVaVdst, WaitVmVsrc,
            ];
            let cache =
                [Glc, Slc, Dlc, Scc].into_iter().find(|&flag| cache::flag_name(flag, info, target).as_bytes() == name);
            return cache.or_else(|| OTHERS.into_iter().find(|other| other.name().as_bytes() == name));
        }
    })
}

/// Whether a modifier is written without a value.
fn is_bare(modifier: Modifier) -> bool {
    modifier.is_flag() && !matches!(modifier, Modifier::BoundCtrl | Modifier::Fi)
}

impl Reader<'_, '_> {
    /// Reads a modifier, if one comes next.
    pub(super) fn modifier(&mut self, statement: &mut Statement, info: &OpInfo) -> Result<bool> {
        let (at, name) = (self.cursor.at, self.cursor.peek_name());
        if name.is_empty() || info.format.is_salu() {
            return Ok(false);
        }
        let has_value = self.cursor.peek_after(name.len()) == b':';
        let (found, is_on) = match lookup(name, info, self.target) {
            None => (name.strip_prefix(b"no").and_then(|name| lookup(name, info, self.target)), false),
            found => (found, true),
        };
        let fits = |&modifier: &Modifier| {
            if is_bare(modifier) { !has_value } else { is_on && (has_value || modifier == Modifier::DppCtrl) }
        };
        let Some(modifier) = found.filter(fits) else {
            return if has_value { fail(at, "not a valid operand.") } else { Ok(false) };
        };
        if statement.seen.has(modifier) {
            return fail(
                at,
                match modifier {
                    Modifier::Format => "duplicate format",
                    _ if modifier.is_cache_policy() => "duplicate cache policy modifier",
                    _ => BAD_OPERAND,
                },
            );
        }
        let value = match modifier {
            Modifier::Format => format::parse(self)?,
            Modifier::DppCtrl => dpp::parse(self)?,
            _ if is_bare(modifier) => {
                self.cursor.advance(name.len());
                is_on.into()
            }
            _ => {
                self.cursor.advance(name.len());
                self.cursor.advance(1);
                self.modifier_value(modifier, name, statement, info, at)?
            }
        };
        statement.mods.set(modifier, value);
        if statement.mods.get(modifier) != value {
            return fail(at, format!("invalid {} value.", lossy(name)));
        }
        statement.seen = statement.seen.with(modifier);
        statement.written.push((modifier, at));
        Ok(true)
    }

    fn modifier_value(
        &mut self,
        modifier: Modifier,
        name: &[u8],
        statement: &mut Statement,
        info: &OpInfo,
        at: usize,
    ) -> Result<u32> {
        use Modifier::*;
        match modifier {
            OpSel | OpSelLo | OpSelHi | NegLo | NegHi | MfmaNeg => self.bit_list(name),
            Dpp8 => self.lane_list(8, 3, "expected a 3-bit value"),
            Swizzle => swizzle::parse(self),
            Th => cache::parse_hint(self, info).map(|(hint, scope_rule)| {
                statement.needs_system_scope = scope_rule;
                hint
            }),
            Dim => self.dimension(),
            Omod => match (name, self.absolute()?) {
                (_, 1) => Ok(0),
                (b"mul", factor @ (2 | 4)) => Ok(factor as u32 / 2),
                (b"div", 2) => Ok(3),
                _ => fail(at, format!("invalid {} value.", lossy(name))),
            },
            // Until gfx11, `bound_ctrl:0` is another way to turn it on.
            BoundCtrl => Ok(self.within(0..=1, "invalid bound_ctrl value.")?
                | u32::from(self.target.generation() < Generation::Gfx11)),
            Offset | SignedOffset | ScalarOffset => {
                statement.mods.flags.set(Flags::BOTH_OFFSETS, modifier == ScalarOffset);
                // What does not fit is out of every range, which the rules then name.
                Ok(self.absolute()?.clamp(i32::MIN.into(), i32::MAX.into()) as u32)
            }
            _ => self.named_or_number(modifier, at),
        }
    }

    fn named_or_number(&mut self, modifier: Modifier, at: usize) -> Result<u32> {
        let Some(names) = symbolic::value_names(modifier) else {
            return u32::try_from(self.absolute()?)
                .or_else(|_| fail(at, format!("invalid {} value.", modifier.name())));
        };
        let at = self.cursor.at;
        let value = match self.cursor.name() {
            Some(name) => names.iter().position(|known| known.as_bytes() == name),
            None => usize::try_from(self.absolute()?).ok().filter(|&value| value < names.len()),
        };
        value.map_or_else(|| fail(at, format!("invalid {} value", modifier.name())), |value| Ok(value as u32))
    }

    /// Reads up to four bits in brackets.
    fn bit_list(&mut self, name: &[u8]) -> Result<u32> {
        self.cursor.expect(b'[', "expected a left square bracket")?;
        let mut bits = 0;
        for index in 0..4 {
            if index > 0 {
                self.cursor.expect(b',', "expected a comma")?;
            }
            let at = self.cursor.at;
            match self.absolute()? {
                bit @ 0..=1 => bits |= (bit as u32) << index,
                _ => return fail(at, format!("invalid {} value.", lossy(name))),
            }
            if self.cursor.eat(b']') {
                return Ok(bits);
            }
        }
        self.cursor.fail("expected a closing square bracket")
    }

    /// Reads `count` lane numbers of `width` bits in brackets.
    pub fn lane_list(&mut self, count: u32, width: u32, message: &'static str) -> Result<u32> {
        self.cursor.expect(b'[', "expected an opening square bracket")?;
        let mut lanes = 0;
        for index in 0..count {
            if index > 0 {
                self.cursor.expect(b',', "expected a comma")?;
            }
            lanes |= self.within(0..=(1 << width) - 1, message)? << (index * width);
        }
        self.cursor.expect(b']', "expected a closing square bracket").map(|()| lanes)
    }

    fn dimension(&mut self) -> Result<u32> {
        let word = self.cursor.peek_word();
        let name = word.strip_prefix(symbolic::DIM_PREFIX.as_bytes()).unwrap_or(word);
        let found = image::DIMENSIONS.iter().position(|(known, ..)| known.as_bytes() == name);
        require(found.is_some(), self.cursor.at, "invalid dim value")?;
        self.cursor.advance(word.len());
        Ok(found.unwrap_or_default() as u32)
    }
}

/// Why a modifier that is known has no place in an instruction.
pub(super) fn absence(modifier: Modifier, format: Format, target: &Target) -> &'static str {
    let is_accepted_elsewhere = match modifier {
        Modifier::R128 | Modifier::A16 | Modifier::D16 => format.is_image(),
        Modifier::Gds => format == Format::Ds,
        Modifier::Clamp => format.is_valu(),
        Modifier::Blgp | Modifier::MfmaNeg => format == Format::Vop3p,
        _ => modifier.is_cache_policy() && (format.is_vmem() || format == Format::Smem),
    };
    match modifier {
        _ if !is_accepted_elsewhere => {
            if is_bare(modifier) {
                BAD_OPERAND
            } else {
                "not a valid operand."
            }
        }
        Modifier::Dlc if target.generation() < Generation::Gfx10 => "dlc modifier is not supported on this GPU",
        Modifier::Scc if !target.has(Feature::Gfx90aInsts) => "scc modifier is not supported on this GPU",
        Modifier::Glc if format == Format::Smem && target.generation() < Generation::Gfx8 => {
            "cache policy is not supported for SMRD instructions"
        }
        Modifier::Slc | Modifier::Scc if format == Format::Smem => "invalid cache policy for SMEM instruction",
        Modifier::R128 if target.generation() == Generation::Gfx9 => "r128 modifier is not supported on this GPU",
        Modifier::A16 if target.generation() < Generation::Gfx9 => "a16 modifier is not supported on this GPU",
        Modifier::D16 if target.generation() < Generation::Gfx8 => "d16 modifier is not supported on this GPU",
        Modifier::Clamp if target.generation() < Generation::Gfx8 => "integer clamping is not supported on this GPU",
        Modifier::Gds if !target.has(Feature::Gds) => "gds modifier is not supported on this GPU",
        Modifier::Blgp => "invalid modifier: blgp is not supported",
        Modifier::MfmaNeg => "invalid modifier: neg is not supported",
        _ => BAD_OPERAND,
    }
}
