//! The modifiers as the text has them, and where [`Modifiers`] keeps each.

use crate::{Flags, Modifiers};

macro_rules! modifiers {
    (flags { $($flag:ident $flag_name:literal => $bit:ident,)* } values { $($value:ident $name:literal => $field:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Modifier { $($flag,)* $($value,)* }

        impl Modifier {
            const ALL: &[Modifier] = &[$(Modifier::$flag,)* $(Modifier::$value,)*];
            pub(crate) const COUNT: usize = Modifier::ALL.len();

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Modifier::$flag => $flag_name,)*
                    $(Modifier::$value => $name,)*
                }
            }

            pub(crate) fn is_flag(self) -> bool {
                matches!(self, $(Modifier::$flag)|*)
            }
        }

        impl Modifiers {
            /// The modifiers that are not zero.
            #[inline]
            pub(crate) fn present(&self) -> ModifierSet {
                let flags = $(u64::from(self.flags.contains(Flags::$bit)) << Modifier::$flag as u32)|*;
                ModifierSet(flags | $(u64::from(self.$field != 0) << Modifier::$value as u32)|*)
            }

            #[inline]
            pub(crate) fn get(&self, modifier: Modifier) -> u32 {
                match modifier {
                    $(Modifier::$flag => self.flags.contains(Flags::$bit).into(),)*
                    $(Modifier::$value => self.$field as u32,)*
                }
            }

            #[inline]
            pub(crate) fn set(&mut self, modifier: Modifier, value: u32) {
                match modifier {
                    $(Modifier::$flag => self.flags.set(Flags::$bit, value != 0),)*
                    $(Modifier::$value => self.$field = value as _,)*
                }
            }
        }
    };
}

// The flags are in the order of their bits, which makes `present` a mask for them.
modifiers! {
    flags {
        Offen "offen" => OFFEN,
        Idxen "idxen" => IDXEN,
        Addr64 "addr64" => ADDR64,
        Glc "glc" => GLC,
        Slc "slc" => SLC,
        Dlc "dlc" => DLC,
        Scc "scc" => SCC,
        Tfe "tfe" => TFE,
        Lds "lds" => LDS,
        Gds "gds" => GDS,
        Clamp "clamp" => CLAMP,
        Done "done" => DONE,
        Vm "vm" => VM,
        Compr "compr" => COMPR,
        RowEn "row_en" => ROW_EN,
        BoundCtrl "bound_ctrl" => BOUND_CTRL,
        Fi "fi" => FI,
        High "high" => HIGH,
        Unorm "unorm" => UNORM,
        Da "da" => DA,
        R128 "r128" => R128,
        A16 "a16" => A16,
        D16 "d16" => D16,
        Lwe "lwe" => LWE,
        LdsStore "lds" => LDS,
    }
    values {
        Neg "neg" => neg,
        Abs "abs" => abs,
        Sext "sext" => sext,
        Format "format" => format,
        Offset "offset" => offset,
        SignedOffset "offset" => offset,
        ScalarOffset "offset" => offset,
        Swizzle "offset" => offset,
        Offset0 "offset0" => offset,
        Offset1 "offset1" => offset1,
        Th "th" => th,
        Scope "scope" => scope,
        ByteSel "byte_sel" => byte_sel,
        Bitop3 "bitop3" => bitop3,
        OpSel "op_sel" => op_sel,
        OpSelLo "op_sel" => op_sel,
        OpSelHi "op_sel_hi" => op_sel_hi,
        IndexKey "index_key" => index_key,
        NegLo "neg_lo" => neg,
        NegHi "neg_hi" => neg_hi,
        Cbsz "cbsz" => cbsz,
        Abid "abid" => abid,
        Blgp "blgp" => blgp,
        MfmaNeg "neg" => blgp,
        Omod "omod" => omod,
        DppCtrl "dpp_ctrl" => dpp_ctrl,
        Dpp8 "dpp8" => dpp_ctrl,
        RowMask "row_mask" => row_mask,
        BankMask "bank_mask" => bank_mask,
        DstSel "dst_sel" => dst_sel,
        DstUnused "dst_unused" => dst_unused,
        Src0Sel "src0_sel" => src0_sel,
        Src1Sel "src1_sel" => src1_sel,
        WaitExp "wait_exp" => wait,
        WaitVdst "wait_vdst" => wait,
        WaitVaVdst "wait_va_vdst" => wait,
        WaitVmVsrc "wait_vm_vsrc" => wait_vm_vsrc,
        Dmask "dmask" => dmask,
        Dim "dim" => dim,
    }
}

impl Modifier {
    /// Whether this is part of the cache policy, whose parts may come in any order.
    pub(crate) fn is_cache_policy(self) -> bool {
        matches!(self, Modifier::Glc | Modifier::Slc | Modifier::Dlc | Modifier::Scc | Modifier::Th | Modifier::Scope)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ModifierSet(u64);

const _: () = assert!(Modifier::COUNT <= u64::BITS as usize);

impl ModifierSet {
    pub const NONE: ModifierSet = ModifierSet(0);

    /// Those that are written around their operands, not after them.
    pub const ON_SOURCES: ModifierSet = ModifierSet::of(&[Modifier::Neg, Modifier::Abs, Modifier::Sext]);

    pub const fn of(modifiers: &[Modifier]) -> ModifierSet {
        match modifiers {
            [first, rest @ ..] => ModifierSet::of(rest).with(*first),
            [] => ModifierSet::NONE,
        }
    }

    pub const fn with(self, modifier: Modifier) -> ModifierSet {
        ModifierSet(self.0 | 1 << modifier as u32)
    }

    pub const fn without(self, modifier: Modifier) -> ModifierSet {
        ModifierSet(self.0 & !(1 << modifier as u32))
    }

    pub fn has(self, modifier: Modifier) -> bool {
        self.0 >> modifier as u32 & 1 != 0
    }

    pub const fn union(self, other: ModifierSet) -> ModifierSet {
        ModifierSet(self.0 | other.0)
    }

    pub fn intersection(self, other: ModifierSet) -> ModifierSet {
        ModifierSet(self.0 & other.0)
    }

    pub fn difference(self, other: ModifierSet) -> ModifierSet {
        ModifierSet(self.0 & !other.0)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Modifier> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let first = *Modifier::ALL.get(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(first)
        })
    }
}
