//! Scalar ALU instructions.

use isa::Reg;

use super::arithmetic::{self, bit_field};
use super::operand::{B32, Place, Source, Type};
use super::vector::comparison;
use super::{Planner, on_wave};
use crate::step::{Action, Kind, Role};

/// A result and the new `scc`, from two sources and the old `scc`.
type Meaning = Box<dyn Fn(i64, i64, bool) -> (i64, bool)>;

impl Planner<'_> {
    pub(super) fn scalar(&mut self) -> Option<Action> {
        self.uses.kind |= Kind::SALU;
        let (result, ty) = self.signature()?;
        let name = self.stem.clone();
        if name.starts_with("cmp") || name.starts_with("bitcmp") {
            return self.scalar_compare(ty);
        }
        if name.starts_with("movrel") {
            return self.relative();
        }
        if result.format().or(ty.format()).is_some() {
            return self.lanewise()?.action();
        }
        if let Some((stem, written)) = name.split_once('_').filter(|(_, rest)| rest.ends_with("exec")) {
            return self.change_exec(stem, written == "saveexec");
        }
        let ty = if name.starts_with("pack") { B32 } else { ty };
        // These have their destination for a source, and those with a `k` a signed constant of 16 bits.
        let first = usize::from(!["addk", "mulk", "cmov", "cmovk", "bitset0", "bitset1"].contains(&name.as_str()));
        let mut sources = self.sources(first, &[ty; 2])?;
        let stem = name.strip_suffix('k').filter(|_| name != "quadmask");
        if stem.is_some() {
            sources.last_mut()?.field = Type::Signed(16);
        }
        let (a, b) = (*sources.first()?, sources.get(1).copied().unwrap_or(Source::whole(Place::Constant(0))));
        let (meaning, to) = (meaning(stem.unwrap_or(&name), result, ty)?, self.output(0)?);
        on_wave(move |wave| {
            let (value, scc) = meaning(ty.extend(a.uniform(wave)), ty.extend(b.uniform(wave)), wave.scc());
            wave.set_scalar(to, value as u64);
            wave.set_scc(scc);
        })
    }

    fn scalar_compare(&mut self, ty: Type) -> Option<Action> {
        let (a, mut b) = (self.source(0, 0, ty)?, self.source(1, 1, ty)?);
        let Some((stem, predicate)) = self.stem.split_once('_') else {
            let wanted = u64::from(self.stem == "bitcmp1");
            return on_wave(move |wave| {
                wave.set_scc(a.uniform(wave) >> (b.uniform(wave) % u64::from(ty.bits())) & 1 == wanted)
            });
        };
        if stem == "cmpk" {
            b.field = if ty == B32 { Type::Unsigned(16) } else { Type::Signed(16) };
        }
        let holds = comparison(predicate, ty)?;
        on_wave(move |wave| wave.set_scc(holds(wave.mode, a.uniform(wave), b.uniform(wave))))
    }

    fn change_exec(&mut self, stem: &str, saves_earlier: bool) -> Option<Action> {
        let (meaning, ty) = (arithmetic::integer(stem)?, self.signature()?.0);
        let exec = self.reads(if ty == B32 { Reg::EXEC_LO } else { Reg::EXEC }, Role::Data);
        let (source, saved, _) = (self.source(1, 0, ty)?, self.output(0)?, self.writes(exec));
        on_wave(move |wave| {
            let earlier = wave.scalar(exec);
            let later = meaning(ty.bits(), [source.uniform(wave) as i64, earlier as i64, 0]) as u64 & ty.mask();
            wave.set_scalar(saved, if saves_earlier { earlier } else { later });
            wave.set_scalar(exec, later);
            wave.set_scc(later != 0);
        })
    }
}

fn meaning(stem: &str, result: Type, ty: Type) -> Option<Meaning> {
    let (bits, place) = (ty.bits(), i64::from(ty.bits() - 1));
    let overflowing = move |exact: i64| (exact, result.extend(exact as u64) != exact);
    let nonzero = move |value: i64| (value, value as u64 & result.mask() != 0);
    Some(match stem {
        "add" if bits == 32 => Box::new(move |a, b, _| overflowing(a + b)),
        "sub" if bits == 32 => Box::new(move |a, b, _| overflowing(a - b)),
        "addc" => Box::new(move |a, b, carry| overflowing(a + b + i64::from(carry))),
        "subb" => Box::new(move |a, b, borrow| overflowing(a - b - i64::from(borrow))),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
            let by = stem.as_bytes()[4] - b'0';
            Box::new(move |a, b, _| overflowing((a << by) + b))
        }
        "min" => Box::new(|a, b, _| (a.min(b), a < b)),
        "max" => Box::new(|a, b, _| (a.max(b), a >= b)),
        "cselect" => Box::new(|a, b, scc| (if scc { a } else { b }, scc)),
        "cmov" => Box::new(|earlier, a, scc| (if scc { a } else { earlier }, scc)),
        "bitset0" => Box::new(move |earlier, bit, scc| (earlier & !(1 << (bit & place)), scc)),
        "bitset1" => Box::new(move |earlier, bit, scc| (earlier | 1 << (bit & place), scc)),
        "bfe" => Box::new(move |a, b, _| nonzero(bit_field(a, b & place, b >> 16 & 127, ty == Type::Signed(bits)))),
        _ => {
            let plain = arithmetic::typed_integer(stem, ty)?;
            let keeps_scc = ["mov", "add", "sub", "mul", "bfm", "brev", "ff", "flbit", "sext", "pack", "bitreplicate"];
            match keeps_scc.iter().any(|family| stem.starts_with(family)) {
                true => Box::new(move |a, b, scc| (plain(bits, [a, b, 0]), scc)),
                false => Box::new(move |a, b, _| nonzero(plain(bits, [a, b, 0]))),
            }
        }
    })
}
