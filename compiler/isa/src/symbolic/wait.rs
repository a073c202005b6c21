//! The operands of `s_waitcnt`, `s_waitcnt_depctr` and `s_delay_alu`.

use super::position;
use crate::layout::Bits;
use crate::parse::Reader;
use crate::parse::cursor::{Result, fail, lossy, require};
use crate::text::{push_decimal, push_hex};
use crate::{Feature, Generation, Target};

/// The operand of `s_waitcnt`: how many operations of each kind may still be outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl Waitcnt {
    /// The largest counts, which wait for nothing.
    pub fn max(target: &Target) -> Waitcnt {
        Waitcnt::unpack(u16::MAX, target)
    }

    /// The immediate. A count above its maximum waits for nothing.
    pub fn pack(self, target: &Target) -> u16 {
        let counts = counters(target).into_iter().zip([self.vm, self.exp, self.lgkm]);
        counts.fold(0, |word, ((_, bits), count)| word | bits.put(largest(bits).min(count.into())) as u16)
    }

    /// The counts in the operand of an `s_waitcnt`.
    pub fn unpack(immediate: u16, target: &Target) -> Waitcnt {
        let [vm, exp, lgkm] = counters(target).map(|(_, bits)| bits.get(immediate.into()) as u8);
        Waitcnt { vm, exp, lgkm }
    }
}

type Counter = (&'static str, Bits);

const fn bits(runs: &[(u8, u8)]) -> Bits {
    Bits::new(runs, 1, false)
}

fn largest(bits: Bits) -> u32 {
    bits.get(u128::MAX)
}

fn counters(target: &Target) -> [Counter; 3] {
    let [vm, exp, lgkm] = match target.generation() {
        Generation::Gfx9 => const { [bits(&[(0, 4), (14, 2)]), bits(&[(4, 3)]), bits(&[(8, 4)])] },
        Generation::Gfx10 => const { [bits(&[(0, 4), (14, 2)]), bits(&[(4, 3)]), bits(&[(8, 6)])] },
        Generation::Gfx11 | Generation::Gfx12 => const { [bits(&[(10, 6)]), bits(&[(0, 3)]), bits(&[(4, 6)])] },
        _ => const { [bits(&[(0, 4)]), bits(&[(4, 3)]), bits(&[(8, 4)])] },
    };
    [("vmcnt", vm), ("expcnt", exp), ("lgkmcnt", lgkm)]
}

static DEPENDENCIES: [Counter; 7] = [
    ("depctr_hold_cnt", bits(&[(7, 1)])),
    ("depctr_sa_sdst", bits(&[(0, 1)])),
    ("depctr_va_vdst", bits(&[(12, 4)])),
    ("depctr_va_sdst", bits(&[(9, 3)])),
    ("depctr_va_ssrc", bits(&[(8, 1)])),
    ("depctr_va_vcc", bits(&[(1, 1)])),
    ("depctr_vm_vsrc", bits(&[(2, 3)])),
];

fn dependencies(target: &Target) -> &'static [Counter] {
    &DEPENDENCIES[usize::from(!target.has(Feature::Gfx10_3Insts))..]
}

/// The immediate that waits for none of `counters`.
fn all_ones(counters: &[Counter]) -> u32 {
    counters.iter().fold(0, |word, (_, bits)| word | bits.put(u32::MAX) as u32)
}

/// Prints the counters that wait for something, or all of them if none does.
fn print_counters(word: u32, counters: &[Counter], out: &mut String) {
    let waits = !word & all_ones(counters) != 0;
    let shown = counters.iter().filter(|(_, bits)| !waits || bits.get(word.into()) != largest(*bits));
    for (index, (name, bits)) in shown.enumerate() {
        out.extend([if index == 0 { "" } else { " " }, name, "("]);
        push_decimal(out, bits.get(word.into()).into());
        out.push(')');
    }
}

pub(super) fn print_counts(word: u32, target: &Target, out: &mut String) {
    print_counters(word, &counters(target), out);
}

pub(super) fn print_dependencies(word: u32, target: &Target, out: &mut String) {
    let counters = dependencies(target);
    if word & !all_ones(counters) == 0 { print_counters(word, counters, out) } else { push_hex(out, word.into()) }
}

/// Reads `name(value)` up to the line's end, with `&` or commas between. `read` checks each and gives its field.
fn parse_counters(
    reader: &mut Reader,
    mut word: u32,
    mut read: impl FnMut(&[u8], i64, [usize; 2]) -> Result<(Bits, u32)>,
) -> Result<u32> {
    loop {
        let at = reader.cursor.at;
        let name = reader.cursor.expect_name("expected a counter name")?;
        reader.cursor.expect(b'(', "expected a left parenthesis")?;
        let value_at = reader.cursor.at;
        let (bits, value) = read(name, reader.absolute()?, [at, value_at])?;
        word = word & !bits.put(u32::MAX) as u32 | bits.put(value) as u32;
        reader.cursor.expect(b')', "expected a closing parenthesis")?;
        if !reader.cursor.eat(b'&') && !reader.cursor.eat(b',') && reader.cursor.at_end() {
            return Ok(word);
        }
    }
}

fn find(counters: &[Counter], name: &[u8], at: usize) -> Result<Bits> {
    let found = counters.iter().find(|(known, _)| known.as_bytes() == name);
    found.map_or_else(|| fail(at, format!("invalid counter name {}", lossy(name))), |&(_, bits)| Ok(bits))
}

pub(super) fn parse_counts(reader: &mut Reader) -> Result<u32> {
    let counters = counters(reader.target);
    parse_counters(reader, all_ones(&counters), |name, value, [at, value_at]| {
        let saturating = name.strip_suffix(b"_sat");
        let bits = find(&counters, saturating.unwrap_or(name), at)?;
        match u32::try_from(value) {
            Ok(count) if count <= largest(bits) => Ok((bits, count)),
            _ if saturating.is_some() => Ok((bits, largest(bits))),
            _ => fail(value_at, format!("too large value for {}", lossy(name))),
        }
    })
}

pub(super) fn parse_dependencies(reader: &mut Reader) -> Result<u32> {
    let (counters, mut seen) = (dependencies(reader.target), 0);
    parse_counters(reader, all_ones(counters), |name, value, [at, _]| {
        let (bits, text) = (find(&DEPENDENCIES, name, at)?, lossy(name));
        let mask = bits.put(u32::MAX) as u32;
        if all_ones(counters) & mask == 0 {
            return fail(at, format!("{text} is not supported on this GPU"));
        } else if seen & mask != 0 {
            return fail(at, format!("duplicate counter name {text}"));
        }
        seen |= mask;
        let count = u32::try_from(value).ok().filter(|&count| count <= largest(bits));
        count.map_or_else(|| fail(at, format!("invalid value for {text}")), |count| Ok((bits, count)))
    })
}

const DELAYS: [&str; 12] = [
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

static DELAY_FIELDS: [(&str, Bits, &[&str]); 3] = [
    ("instid0", bits(&[(0, 4)]), &DELAYS),
    ("instskip", bits(&[(4, 3)]), &SKIPS),
    ("instid1", bits(&[(7, 4)]), &DELAYS),
];

pub(super) fn print_delay(word: u32, out: &mut String) {
    let mut joint = "";
    for (field, bits, names) in DELAY_FIELDS.iter().filter(|(_, bits, _)| bits.get(word.into()) != 0) {
        match names.get(bits.get(word.into()) as usize) {
            Some(name) => out.extend([joint, field, "(", name, ")"]),
            None => out.extend([joint, field, "(/* invalid ", field.trim_end_matches(['0', '1']), " value */)"]),
        }
        joint = " | ";
    }
    if joint.is_empty() {
        out.push('0');
    }
}

pub(super) fn parse_delay(reader: &mut Reader) -> Result<u32> {
    let mut word = 0;
    loop {
        let at = reader.cursor.at;
        let field = reader.cursor.expect_name("expected a field name")?;
        reader.cursor.expect(b'(', "expected a left parenthesis")?;
        let value_at = reader.cursor.at;
        let name = reader.cursor.expect_name("expected a value name")?;
        require(reader.cursor.eat(b')'), reader.cursor.at, "expected a right parenthesis")?;
        let Some((_, bits, names)) = DELAY_FIELDS.iter().find(|(known, ..)| known.as_bytes() == field) else {
            return fail(at, format!("invalid field name {}", lossy(field)));
        };
        let Some(value) = position(names, name) else {
            return fail(value_at, format!("invalid value name {}", lossy(name)));
        };
        word |= bits.put(value) as u32;
        if !reader.cursor.eat(b'|') {
            return Ok(word);
        }
    }
}
