//! What atomic instructions store.

use super::arithmetic::{self, Setting};
use super::operand::{B32, F32, Type};

/// The new contents of memory, from the old ones and the data operands.
pub type Update = Box<dyn Fn(u64, [u64; 2]) -> u64>;

/// The update that a stem makes, and the size of its cell in bytes. `ty` is the type that its mnemonic names, if any.
pub fn update(stem: &str, ty: Option<Type>) -> Option<(Update, usize)> {
    let (stem, bits) = stem.strip_suffix("_x2").map_or((stem, 32), |stem| (stem, 64));
    let (stem, ty) = match stem {
        "smin" | "smax" => (&stem[1..], Type::Signed(bits)),
        "umin" | "umax" => (&stem[1..], Type::Unsigned(bits)),
        "fmin" | "fmax" if bits == 32 => (&stem[1..], F32),
        _ => (stem, ty.unwrap_or(Type::Unsigned(bits))),
    };
    let update = if ty.format().is_some() { float(stem, ty)? } else { integer(stem, ty)? };
    Some((update, ty.bits().max(B32.bits()) as usize / 8))
}

fn integer(stem: &str, ty: Type) -> Option<Update> {
    let is_less = move |a: u64, b: u64| if let Type::Signed(_) = ty { ty.extend(a) < ty.extend(b) } else { a < b };
    let plain: fn(u64, [u64; 2]) -> u64 = match stem {
        "min" => return Some(Box::new(move |old, [a, _]| if is_less(a, old) { a } else { old })),
        "max" => return Some(Box::new(move |old, [a, _]| if is_less(old, a) { a } else { old })),
        "swap" | "wrxchg" => |_, [a, _]| a,
        "cmpswap" | "cmpstore" => |old, [new, expected]| if old == expected { new } else { old },
        "cmpst" => |old, [expected, new]| if old == expected { new } else { old },
        "add" => |old, [a, _]| old.wrapping_add(a),
        "sub" => |old, [a, _]| old.wrapping_sub(a),
        "rsub" => |old, [a, _]| a.wrapping_sub(old),
        "csub" | "sub_clamp" => |old, [a, _]| old.saturating_sub(a),
        "cond_sub" => |old, [a, _]| old.checked_sub(a).unwrap_or(old),
        "inc" => |old, [a, _]| if old >= a { 0 } else { old + 1 },
        "dec" => |old, [a, _]| if old == 0 || old > a { a } else { old - 1 },
        "and" => |old, [a, _]| old & a,
        "or" => |old, [a, _]| old | a,
        "xor" => |old, [a, _]| old ^ a,
        "mskor" => |old, [mask, a]| old & !mask | a,
        _ => return None,
    };
    Some(Box::new(plain))
}

fn float(stem: &str, ty: Type) -> Option<Update> {
    let format = ty.format()?;
    ["add", "pk_add", "min", "max"].contains(&stem).then_some(())?;
    let meaning = arithmetic::float(stem.trim_start_matches("pk_"))?;
    Some(Box::new(move |old, [data, _]| {
        let part = |shift: u32| {
            let sources = [format.decode(old >> shift), format.decode(data >> shift), 0.0];
            format.encode(meaning(Setting { format, is_ieee: false }, sources)) << shift
        };
        if ty.bits() == 16 { part(0) | part(16) } else { part(0) }
    }))
}
