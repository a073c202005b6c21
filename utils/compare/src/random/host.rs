//! Runs a random program on the host, one work-item at a time.
//!
//! All address spaces share one array of bytes, so a pointer is an index and a cast changes nothing. Work-items meet
//! only at steps that the generator puts outside all control flow.

use std::ops::Range;

use super::types::Type;

/// An SSA value: its type, and where its first element is in a [`Frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub ty: Type,
    pub at: usize,
}

impl Value {
    pub fn elements(self) -> Range<usize> {
        self.at..self.at + self.ty.lanes
    }
}

/// One work-item's state in one function.
pub struct Frame {
    pub elements: Vec<u128>,
    /// The work-item's index in its group.
    pub item: usize,
    block: usize,
    step: usize,
}

impl Frame {
    pub fn get(&self, value: Value) -> &[u128] {
        &self.elements[value.elements()]
    }

    pub fn get_mut(&mut self, value: Value) -> &mut [u128] {
        &mut self.elements[value.elements()]
    }

    /// A pointer, or an index.
    pub fn index(&self, value: Value) -> usize {
        self.elements[value.at] as usize
    }
}

type Alone = Box<dyn Fn(&mut Frame, &mut [u8])>;
type Together = Box<dyn Fn(&mut [Frame])>;

/// What one instruction does.
pub enum Step {
    /// To one work-item, and memory.
    Alone(Alone),
    /// To the whole group, once all its work-items have come.
    Together(Together),
}

/// How a block ends.
#[derive(Default)]
pub enum Exit {
    Switch {
        on: Option<Value>,
        cases: Vec<(u128, usize)>,
        otherwise: usize,
    },
    Return(Vec<Value>),
    #[default]
    Unreachable,
}

#[derive(Default)]
pub struct Block {
    pub phis: Vec<Value>,
    /// Each predecessor, with the values that it gives the phis.
    pub incoming: Vec<(usize, Vec<Value>)>,
    pub steps: Vec<Step>,
    pub exit: Exit,
}

#[derive(Default)]
pub struct Function {
    pub parameters: Vec<Value>,
    pub blocks: Vec<Block>,
    /// A frame's first contents, which hold the constants.
    pub elements: Vec<u128>,
}

impl Function {
    /// A frame at the function's entry, with the arguments' elements in order.
    pub fn enter(&self, item: usize, arguments: impl Iterator<Item = u128>) -> Frame {
        let mut elements = self.elements.clone();
        for (at, argument) in self.parameters.iter().flat_map(|parameter| parameter.elements()).zip(arguments) {
            elements[at] = argument;
        }
        Frame { elements, item, block: 0, step: 0 }
    }

    /// Runs a work-group to its end.
    pub fn run_group(&self, frames: &mut [Frame], memory: &mut [u8]) {
        while let Some(Err(together)) = frames.iter_mut().map(|frame| self.advance(frame, memory)).reduce(|a, _| a) {
            together(frames);
        }
    }

    /// Runs a function that has no steps for the whole group, and gives its results' elements.
    pub fn call(&self, mut frame: Frame, memory: &mut [u8]) -> Vec<u128> {
        let Ok(results) = self.advance(&mut frame, memory) else { unreachable!("only kernels synchronise") };
        results.iter().flat_map(|&result| frame.get(result)).copied().collect()
    }

    /// Runs to a return, or past the next step that needs the whole group.
    fn advance(&self, frame: &mut Frame, memory: &mut [u8]) -> Result<&[Value], &Together> {
        loop {
            let block = &self.blocks[frame.block];
            while let Some(step) = block.steps.get(frame.step) {
                frame.step += 1;
                match step {
                    Step::Alone(step) => step(frame, memory),
                    Step::Together(step) => return Err(step),
                }
            }
            match &block.exit {
                Exit::Switch { on, cases, otherwise } => {
                    let case = cases.iter().find(|case| Some(case.0) == on.map(|on| frame.elements[on.at]));
                    self.jump(frame, case.map_or(*otherwise, |case| case.1));
                }
                Exit::Return(results) => return Ok(results),
                Exit::Unreachable => unreachable!("every block is ended"),
            }
        }
    }

    fn jump(&self, frame: &mut Frame, to: usize) {
        let block = &self.blocks[to];
        let given = block.incoming.iter().find(|edge| edge.0 == frame.block).map_or(&[][..], |edge| &edge.1);
        let given: Vec<_> = given.iter().flat_map(|&value| frame.get(value)).copied().collect();
        for (at, element) in block.phis.iter().flat_map(|phi| phi.elements()).zip(given) {
            frame.elements[at] = element;
        }
        (frame.block, frame.step) = (to, 0);
    }
}

/// Reads elements of whole bytes.
pub fn load(memory: &[u8], ty: Type, elements: &mut [u128]) {
    for (element, bytes) in elements.iter_mut().zip(memory.chunks(ty.element().bytes())) {
        *element = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte));
    }
}

/// Writes elements of whole bytes.
pub fn store(memory: &mut [u8], ty: Type, elements: &[u128]) {
    for (element, bytes) in elements.iter().zip(memory.chunks_mut(ty.element().bytes())) {
        bytes.copy_from_slice(&element.to_le_bytes()[..bytes.len()]);
    }
}
