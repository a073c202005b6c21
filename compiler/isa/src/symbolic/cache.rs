//! Cache policy: the flags before gfx12, and its temporal hints.

use super::position;
use crate::modifier::Modifier;
use crate::parse::Reader;
use crate::parse::cursor::{Result, fail};
use crate::text::push_hex;
use crate::{Feature, Format, Modifiers, OpInfo, Target, Traits};

/// The hint that means `BYPASS` with the system scope, and `LU` or `WB` with another.
const BYPASS: u32 = 3;

/// The names of the hints for one kind of access.
struct Hints {
    prefix: &'static str,
    names: [&'static str; 8],
    /// The error for a hint of another kind.
    mismatch: &'static str,
}

const LOAD: Hints = Hints {
    prefix: "TH_LOAD_",
    names: ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""],
    mismatch: "invalid th value for load instructions",
};
const STORE: Hints = Hints {
    prefix: "TH_STORE_",
    names: ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"],
    mismatch: "invalid th value for store instructions",
};
const ATOMIC: Hints = Hints {
    prefix: "TH_ATOMIC_",
    names: ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""],
    mismatch: "invalid th value for atomic instructions",
};

fn hints(info: &OpInfo) -> &'static Hints {
    match (info.is(Traits::ATOMIC), info.is(Traits::STORE)) {
        (true, _) => &ATOMIC,
        (false, true) => &STORE,
        (false, false) => &LOAD,
    }
}

pub(crate) fn flag_name(flag: Modifier, info: &OpInfo, target: &Target) -> &'static str {
    match flag {
        _ if !target.has(Feature::Gfx940Insts) || info.format == Format::Smem => flag.name(),
        Modifier::Glc => "sc0",
        Modifier::Slc => "nt",
        Modifier::Scc => "sc1",
        _ => flag.name(),
    }
}

pub(crate) fn print_hint(mods: &Modifiers, info: &OpInfo, out: &mut String) {
    let (Hints { prefix, names, .. }, hint) = (hints(info), usize::from(mods.th & 7));
    let name = match hint {
        // Only a wide scope cascades.
        4.. if info.is(Traits::ATOMIC) => {
            if mods.scope >= 2 {
                names[hint & 6]
            } else {
                ""
            }
        }
        3 if mods.scope == 3 && !info.is(Traits::ATOMIC) => "BYPASS",
        _ => names[hint],
    };
    if !name.is_empty() || info.is(Traits::ATOMIC) {
        out.extend([*prefix, name]);
    }
    if name.is_empty() {
        push_hex(out, hint as u64);
    }
}

/// Reads a hint, and says whether it needs the system scope or forbids it.
pub(crate) fn parse_hint(reader: &mut Reader, info: &OpInfo) -> Result<(u32, Option<bool>)> {
    let at = reader.cursor.at;
    let name = reader.cursor.expect_name("expected an identifier")?;
    let meaning = |hints: &Hints| match (name.strip_prefix(hints.prefix.as_bytes())?, hints.prefix == ATOMIC.prefix) {
        (b"RT_RETURN", true) => Some((1, None)),
        (b"BYPASS", false) => Some((BYPASS, Some(true))),
        (name, is_atomic) => {
            position(&hints.names, name).map(|hint| (hint, (hint == BYPASS && !is_atomic).then_some(false)))
        }
    };
    match (meaning(hints(info)), [LOAD, STORE, ATOMIC].iter().find_map(meaning)) {
        (Some(own), _) => Ok(own),
        (None, Some((0, _))) => Ok((0, None)),
        (None, Some(_)) => fail(at, hints(info).mismatch),
        (None, None) if name == b"TH_DEFAULT" => Ok((0, None)),
        (None, None) => fail(at, "invalid th value"),
    }
}
