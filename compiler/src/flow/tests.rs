//! Runs random control flow lane by lane, then structurised as one wave, and compares the results.

use std::fmt::Write;

use cranelift_entity::SecondaryMap;

use super::{Uniformity, structurise};
use crate::ir::{Block, Dominators, Function, IntPredicate, Op, Value};

const LANES: usize = 8;

/// A function in which any block may branch to any other. Backward branches stop once a counter is high enough.
fn random_function(random: &mut fastrand::Rng) -> Function {
    let count = random.usize(2..14);
    let forward = |random: &mut fastrand::Rng, from: usize| random.usize(from + 1..count.min(from + 5));
    let mut succs: Vec<Vec<usize>> = vec![Vec::new(); count];
    for (from, targets) in succs[..count - 1].iter_mut().enumerate() {
        let (first, second) =
            (if random.u8(..4) == 0 { random.usize(1..count) } else { forward(random, from) }, from + 1);
        let second = if random.bool() { second } else { forward(random, from) };
        *targets = match random.u8(..12) {
            0 if from > 0 => vec![],
            1 => vec![second],
            _ if first == second => vec![second],
            _ => vec![first, second],
        };
    }
    let mut text = String::from("define i32 @f(i32 %lane, i32 inreg %same) {\n");
    for (b, targets) in succs.iter().enumerate() {
        let _ = writeln!(text, "b{b}:");
        for (name, first) in [("x", "%lane"), ("u", "%same"), ("n", "0")] {
            let inputs: Vec<_> =
                (0..count).filter(|&p| succs[p].contains(&b)).map(|p| format!("[%{name}{p}.1, %b{p}]")).collect();
            let source = if inputs.is_empty() {
                format!("add i32 {first}, 0")
            } else {
                format!("phi i32 {}", inputs.join(", "))
            };
            let _ = writeln!(text, "%{name}{b} = {source}");
        }
        let _ = writeln!(text, "%m{b} = mul i32 %x{b}, {}\n%x{b}.1 = add i32 %m{b}, %same", random.i32(..) | 1);
        let _ = writeln!(text, "%u{b}.1 = mul i32 %u{b}, {}\n%n{b}.1 = add i32 %n{b}, 1", random.i32(..) | 1);
        let tested = [format!("%x{b}.1"), format!("%u{b}.1"), "%same".into()][random.usize(..3)].clone();
        let _ = writeln!(text, "%t{b} = mul i32 {tested}, {}\n%c{b} = icmp ult i32 %t{b}, 2147483647", random.i32(..));
        let _ = match targets[..] {
            [] => writeln!(text, "ret i32 %x{b}.1"),
            [only] => writeln!(text, "br label %b{only}"),
            [first, second] if first > b => writeln!(text, "br i1 %c{b}, label %b{first}, label %b{second}"),
            _ => {
                let _ = writeln!(text, "%s{b} = icmp ult i32 %n{b}, 30\n%g{b} = and i1 %c{b}, %s{b}");
                writeln!(text, "br i1 %g{b}, label %b{}, label %b{}", targets[0], targets[1])
            }
        };
    }
    let mut function = crate::parse::parse((text + "}\n").as_bytes()).unwrap().1.remove(0);
    use_distant_values(&mut function, random);
    function
}

/// Makes each block's sum take a product from some block that dominates it.
fn use_distant_values(function: &mut Function, random: &mut fastrand::Rng) {
    let dominators = Dominators::new(function);
    for &block in dominators.order() {
        let above: Vec<Block> = std::iter::successors(Some(block), |&block| dominators.parent(block)).skip(1).collect();
        let first_product = function[block].insts.iter().position(|&value| function[value].op == Op::Mul).unwrap();
        if let Some(source) = random.choice(above) {
            let products: Vec<Value> =
                function[source].insts.iter().copied().filter(|&v| function[v].op == Op::Mul).collect();
            let sum = function[block].insts[first_product + 1];
            function[sum].args[1] = random.choice(products).unwrap();
        }
    }
}

/// The values of each lane; `None` is undefined.
struct Wave<'a> {
    function: &'a Function,
    values: SecondaryMap<Value, [Option<u32>; LANES]>,
    same: u32,
}

fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}

impl Wave<'_> {
    fn get(&self, value: Value, lane: usize) -> Option<u32> {
        match self.function[value].op {
            Op::Arg(0) => Some((lane as u32).wrapping_mul(0x9e37_79b9)),
            Op::Arg(_) => Some(self.same),
            Op::Const(bits) => Some(bits as u32),
            _ => self.values[value][lane],
        }
    }

    fn compute(&self, value: Value, lane: usize) -> Option<u32> {
        let arg = |index: usize| self.get(self.function[value].args[index], lane);
        Some(match self.function[value].op {
            Op::Add => arg(0)?.wrapping_add(arg(1)?),
            Op::Mul => arg(0)?.wrapping_mul(arg(1)?),
            Op::And => arg(0)? & arg(1)?,
            Op::Xor => arg(0)? ^ arg(1)?,
            Op::Select => arg(2 - arg(0)? as usize)?,
            Op::ICmp(IntPredicate::Eq) => (arg(0)? == arg(1)?).into(),
            Op::ICmp(IntPredicate::Ne) => (arg(0)? != arg(1)?).into(),
            Op::ICmp(IntPredicate::Ult) => (arg(0)? < arg(1)?).into(),
            Op::ICmp(IntPredicate::Uge) => (arg(0)? >= arg(1)?).into(),
            op => panic!("unexpected {op:?}"),
        })
    }

    /// Gives the phis of a successor their values in the lanes of `mask`.
    fn leave(&mut self, from: Block, index: usize, mask: u32) -> Block {
        let (function, to) = (self.function, self.function[from].succs[index]);
        for lane in lanes(mask) {
            let input = |&phi: &Value| {
                self.get(function[phi].args[function[to].preds.iter().position(|&pred| pred == from).unwrap()], lane)
            };
            let inputs: Vec<_> = function.phis(to).iter().map(input).collect();
            function.phis(to).iter().zip(inputs).for_each(|(&phi, input)| self.values[phi][lane] = input);
        }
        to
    }

    /// Runs the lanes of `exec` together, checking what the analysis says of each value.
    fn run(&mut self, mut exec: u32, uniformity: &Uniformity) -> Vec<u32> {
        let function = self.function;
        let (mut block, mut waiting) = (function.entry(), SecondaryMap::<Value, u32>::new());
        loop {
            let (&end, body) = function[block].insts.split_last().unwrap();
            let (op, operand) = (function[end].op, function[end].args.first().copied());
            let else_lanes = if op == Op::Else { std::mem::take(&mut waiting[operand.unwrap()]) } else { 0 };
            exec |= else_lanes;
            body.iter()
                .filter(|&&v| function[v].op == Op::Join)
                .for_each(|&v| exec |= std::mem::take(&mut waiting[function[v].args[0]]));
            for &value in body.iter().filter(|&&value| function[value].op != Op::Join) {
                if function[value].op != Op::Phi {
                    lanes(exec).for_each(|lane| self.values[value][lane] = self.compute(value, lane));
                }
                let mut known = lanes(exec).filter_map(|lane| self.values[value][lane]);
                let first = known.next();
                assert!(
                    uniformity.is_divergent(value) || known.all(|other| Some(other) == first),
                    "{value} differs between lanes"
                );
            }
            let holds =
                || lanes(exec).map(|lane| self.get(operand.unwrap(), lane).expect("a defined condition") << lane).sum();
            let taken: u32 = match op {
                Op::Ret => return lanes(exec).map(|lane| self.get(operand.unwrap(), lane).unwrap()).collect(),
                Op::Br => exec,
                Op::Else => else_lanes,
                _ => holds(),
            };
            let others = exec & !taken;
            let first = self.leave(block, 0, taken);
            let second = if op == Op::Br { first } else { self.leave(block, 1, others) };
            assert!(op != Op::CondBr || taken == 0 || others == 0, "{block} parts the lanes");
            waiting[end] |= if op == Op::Loop { taken } else { others };
            (block, exec) = match op {
                Op::CondBr if taken == 0 => (second, others),
                Op::Loop if others == 0 => (first, 0),
                Op::Loop => (second, others),
                _ if taken == 0 && op != Op::Br => (second, 0),
                _ => (first, taken),
            };
        }
    }
}

#[test]
fn a_structurised_wave_computes_what_its_lanes_would() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1500 {
        let mut function = random_function(&mut random);
        let same = random.u32(..);
        let run = |function: &Function, exec| {
            Wave { function, values: SecondaryMap::new(), same }.run(exec, &Uniformity::new(function))
        };
        let expected: Vec<u32> = (0..LANES).flat_map(|lane| run(&function, 1 << lane)).collect();
        structurise(&mut function).unwrap();
        assert_eq!(function.verify(), Ok(()));
        assert_eq!(run(&function, (1 << LANES) - 1), expected);
    }
}

#[test]
fn loops_nest_as_deep_as_the_limit_and_no_deeper() {
    let nest = |depth: usize| {
        let mut text = String::from("define void @f(i1 %again) {\n br label %h0\n");
        for level in 0..depth {
            let (inner, outer) = (level + 1, level);
            let _ = writeln!(
                text,
                "h{level}: br label %h{inner}\nl{inner}: br i1 %again, label %h{level}, label %l{outer}"
            );
        }
        let _ = writeln!(text, "h{depth}: br label %l{depth}\nl0: ret void\n}}");
        structurise(&mut crate::parse::parse(text.as_bytes()).unwrap().1.remove(0))
    };
    assert!(nest(1000).is_ok());
    assert!(format!("{:?}", nest(1001)).contains("loops are nested more than 1000 deep"));
}
