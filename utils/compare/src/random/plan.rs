//! What one random program may contain.
//!
//! Each program draws its own few types, operations and constructs, as in swarm testing (Groce et al., 2012): a
//! program of few kinds reaches patterns and pressures that an even mix never does.

use emulator::Format;
use fastrand::Rng;

use super::Options;
use super::idiom::{FLOAT_IDIOMS, INTEGER_IDIOMS};
use super::operations::{FLOAT, INTEGER, Operation, Syntax};
use super::types::{I32, Scalar, Type};

bitflags::bitflags! {
    /// Groups of constructs.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        const BRANCHES = 1;
        const LOOPS = 1 << 1;
        /// Early exits from loops, branches and functions.
        const JUMPS = 1 << 2;
        const SWITCHES = 1 << 3;
        const IRREDUCIBLE = 1 << 4;
        const CALLS = 1 << 5;
        const MEMORY = 1 << 6;
        const ATOMICS = 1 << 7;
        /// Barriers, and operations across lanes.
        const WAVE = 1 << 8;
        /// More live values than there are registers.
        const PRESSURE = 1 << 9;
        const VECTORS = 1 << 10;
        const DIVISION = 1 << 11;
        const INTRINSICS = 1 << 12;
        const FLOATS = 1 << 13;
        /// Integers of 1, 8, 16 and 64 bits.
        const WIDTHS = 1 << 14;
        /// Integers of any width to 128 bits.
        const ODD_WIDTHS = 1 << 15;
        /// Operations whose exact result `llc` does not give.
        const BEYOND_LLC = 1 << 16;
        /// Combinations that are close to one instruction's meaning.
        const IDIOMS = 1 << 17;
        /// Private arrays of one type, and constant tables.
        const ARRAYS = 1 << 18;
        const ASSEMBLY = 1 << 19;
    }
}

pub struct Plan {
    pub features: Features,
    pub types: Vec<Type>,
    pub integer: Vec<Operation>,
    pub float: Vec<Operation>,
    /// For integers, and for floats.
    pub idioms: [Vec<&'static str>; 2],
    pub statements: usize,
    /// How many variables differ between work-items, and how many do not.
    pub variables: [usize; 2],
    pub groups: usize,
    pub group_size: usize,
    pub wave_size: usize,
    pub trace: bool,
}

impl Plan {
    pub fn draw(rng: &mut Rng, options: &Options) -> Self {
        let mut features = Features::from_bits_truncate(rng.u32(..)) & options.features;
        features.set(Features::PRESSURE, features.contains(Features::PRESSURE) && rng.u8(..3) == 0);
        let types = (0..rng.usize(1..4)).map(|_| draw_type(rng, features)).collect();
        let permitted = |operation: &Operation| match operation.syntax {
            Syntax::Division => features.contains(Features::DIVISION),
            Syntax::Intrinsic(_) | Syntax::Flagged => features.contains(Features::INTRINSICS),
            Syntax::Binary | Syntax::Shift => true,
        };
        let mut some_of = |table: &[Operation]| {
            let count = rng.usize(2..12);
            rng.choose_multiple(table.iter().copied().filter(permitted), count)
        };
        let (integer, float) = (some_of(INTEGER), some_of(FLOAT));
        let idioms = [INTEGER_IDIOMS, FLOAT_IDIOMS].map(|table| rng.choose_multiple(table.iter().copied(), 8));
        let variables = match features.contains(Features::PRESSURE) {
            true => [[rng.usize(60..280), 4], [8, rng.usize(60..130)], [rng.usize(60..140), 90]][rng.usize(..3)],
            false => [rng.usize(1..8), rng.usize(1..5)],
        };
        let statements = 1 + rng.usize(..options.statements.max(1)) / (1 << rng.u8(..3));
        let (groups, group_size) = [(1, 64), (1, 64), (2, 37), (1, 96)][rng.usize(..4)];
        let Options { wave_size, trace, .. } = *options;
        Self { features, types, integer, float, idioms, statements, variables, groups, group_size, wave_size, trace }
    }

    /// Whether an operation exists for this type, and is to be tested on it.
    pub fn allows(&self, operation: Operation, ty: Type) -> bool {
        let beyond_llc = self.features.contains(Features::BEYOND_LLC);
        match operation.name {
            "bswap" => ty.scalar.bits().is_multiple_of(16),
            // One bit cannot hold the divisor 1.
            "sdiv" | "srem" => ty.scalar.bits() > 1,
            "frem" => beyond_llc,
            "fma" if ty.scalar == Scalar::Float(Format::BFloat) => beyond_llc,
            _ => true,
        }
    }

    /// The integer type through which `integer` is converted to or from `float`.
    pub fn convertible(&self, integer: Scalar, float: Scalar) -> Scalar {
        // `llc` rounds twice on the way to bfloat, and mistakes some conversions of more than 64 bits.
        let widest = match float.format() {
            _ if self.features.contains(Features::BEYOND_LLC) => 128,
            Format::BFloat => 16,
            _ => 64,
        };
        Scalar::Int(integer.bits().min(widest))
    }
}

fn draw_type(rng: &mut Rng, features: Features) -> Type {
    const FORMATS: [Format; 6] =
        [Format::Half, Format::BFloat, Format::Single, Format::Single, Format::Double, Format::Half];
    let scalar = match rng.u8(..8) {
        0..=3 if features.contains(Features::FLOATS) => Scalar::Float(FORMATS[rng.usize(..FORMATS.len())]),
        3 | 4 if features.contains(Features::ODD_WIDTHS) => Scalar::Int(rng.u32(1..=64)),
        5 if features.contains(Features::ODD_WIDTHS) => Scalar::Int(rng.u32(65..192).min(128)),
        1.. if features.contains(Features::WIDTHS) => Scalar::Int([1, 8, 16, 64, 64][rng.usize(..5)]),
        _ => I32.scalar,
    };
    // In calls, `llc` drops the high halves of elements of 33 to 63 bits.
    let is_passed_right = !(33..64).contains(&scalar.bits()) || features.contains(Features::BEYOND_LLC);
    let is_vector = features.contains(Features::VECTORS) && scalar.bits() <= 64 && is_passed_right && rng.bool();
    // It also crashes on phis of long vectors of odd widths.
    let most = if scalar.bits().is_power_of_two() || features.contains(Features::BEYOND_LLC) { 8 } else { 4 };
    Type { scalar, lanes: if is_vector { [2, 2, 2, 3, 4, 4, 5, 8][rng.usize(..8)].min(most) } else { 1 } }
}
