//! Statements in which work-items exchange values. All of a group's work-items must reach them.

use super::generator::Generator;
use super::host::{Frame, Step, Value};
use super::memory::{LDS, LDS_REGIONS, REGION};
use super::types::{BOOL, I32, Scalar, Type};

/// Every wave has at least this many lanes, also the last of a group.
const FEWEST_LANES: usize = 4;

impl Generator<'_> {
    pub fn exchange(&mut self) {
        self.wants_uniform = false;
        let value = self.expression(I32, 1);
        let received = match self.rng.u8(..8) {
            0 | 5 | 6 => self.through_memory(value),
            1 => self.across(I32, "readfirstlane.i32", &[value], move |wave, _| wave[0].elements[value.at]),
            2 => {
                let lane = self.rng.usize(..FEWEST_LANES);
                let operands = [value, self.code.splat(I32, lane as u128)];
                self.across(I32, "readlane.i32", &operands, move |wave, _| wave[lane].elements[value.at])
            }
            3 => {
                let (vote, mask) = (self.condition(BOOL, 0), Type::int(self.plan.wave_size as u32));
                self.across(mask, &format!("ballot.{mask}"), &[vote], move |wave, _| {
                    wave.iter().rev().fold(0, |votes, frame| votes << 1 | frame.elements[vote.at])
                })
            }
            4 => {
                // Some processors exchange only within each half of a wave of 64.
                let (item, wave_size) = (self.work_item(), self.plan.wave_size);
                let (half, within) = (self.code.binary_with("and", item, 32), self.index(FEWEST_LANES));
                let lane = self.code.binary("or", half, within);
                let operands = [self.code.binary_with("shl", lane, 2), value];
                self.across(I32, "ds.bpermute", &operands, move |wave, n| {
                    wave[wave[n].index(lane) % wave_size].elements[value.at]
                })
            }
            _ => self.shift_rows(value),
        };
        let variable = self.rng.usize(..self.variables.len());
        let received = self.convert(received, self.variables[variable].ty);
        self.assign(variable, received);
    }

    /// Calls an intrinsic whose result for a lane depends on the whole wave.
    fn across<F>(&mut self, ty: Type, name: &str, operands: &[Value], meaning: F) -> Value
    where
        F: Fn(&[Frame], usize) -> u128 + 'static,
    {
        let (result, wave_size) = (self.code.new_value(ty), self.plan.wave_size);
        let call = self.code.intrinsic(ty, &format!("amdgcn.{name}"), operands);
        self.code.line(&format!("%v{} = {call}", result.at));
        self.code.step(Step::Together(Box::new(move |group| {
            for wave in group.chunks_mut(wave_size) {
                (0..wave.len()).for_each(|lane| wave[lane].elements[result.at] = meaning(wave, lane));
            }
        })));
        result
    }

    /// DPP's `row_shr`, in which the first lanes of each row of 16 keep an old value or get zero.
    fn shift_rows(&mut self, value: Value) -> Value {
        let (old, by, zeroes) = (self.operand(I32, 0), self.rng.usize(1..16), self.rng.bool());
        let [control, all] = [0x110 + by as u128, 0xf].map(|constant| self.code.splat(I32, constant));
        let operands = [old, value, control, all, all, self.code.splat(BOOL, zeroes.into())];
        self.across(I32, "update.dpp.i32", &operands, move |wave, lane| match lane % 16 >= by {
            true => wave[lane - by].elements[value.at],
            false if zeroes => 0,
            false => wave[lane].elements[old.at],
        })
    }

    fn through_memory(&mut self, value: Value) -> Value {
        let (kernel, size) = (self.kernel.expect("only kernels exchange values"), self.plan.group_size);
        let cells = if self.rng.bool() {
            self.code.known(
                Type::of(Scalar::Pointer(3)),
                &[(LDS + LDS_REGIONS * size * REGION) as u128],
                "@exchange".to_owned(),
            )
        } else {
            let column = self.layout.output_column(I32, self.code.typed(&[value]));
            let group = self.code.element(kernel.output, kernel.first_item, 4);
            self.code.offset(group, column.start)
        };
        let own = self.code.element(cells, kernel.item, 4);
        self.code.store(value, own, 4);
        self.barrier();
        // A uniform address must not tempt a compiler into a scalar load, whose cache would be stale.
        self.wants_uniform = self.rng.bool();
        let partner = self.index(size);
        let theirs = self.code.element(cells, partner, 4);
        let received = self.code.load(I32, theirs, 4);
        self.barrier();
        received
    }

    fn barrier(&mut self) {
        let call = self.code.intrinsic("void", "amdgcn.s.barrier", &[]);
        for line in ["fence syncscope(\"workgroup\") release", &call, "fence syncscope(\"workgroup\") acquire"] {
            self.code.line(line);
        }
        self.code.step(Step::Together(Box::new(|_| ())));
    }
}
