//! The passes that take one function from IR to machine code, in order.

use std::fmt::{Display, Write};

use isa::Target;

use crate::{Diagnostic, Result, flow, fold, frame, ir, mir, regalloc, schedule, select};

/// What changes the code or the work done, beyond the target.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The runtime that the triple names.
    pub os: isa::object::Os,
    /// The HSA code object version: 4, 5 or 6.
    pub code_object_version: u8,
    /// Add an offset that is out of an instruction's range to the address whole, instead of splitting it.
    pub whole_offsets: bool,
    /// Check the invariants after each pass.
    pub verify: bool,
    /// The passes whose output is dumped; `all` names every one.
    pub print_after: Vec<String>,
}

/// Runs passes on one function, and dumps and verifies it between them.
pub struct Pipeline<'a> {
    pub module: &'a ir::Module,
    pub target: &'a Target,
    pub options: &'a Options,
    /// What `print_after` asked for.
    pub dump: String,
}

/// Takes one function from IR, as it was parsed, to its final instructions.
pub fn compile(pipeline: &mut Pipeline<'_>, ir: &mut ir::Function) -> Result<mir::Function> {
    let Pipeline { module, target, options, .. } = *pipeline;
    crate::legalise::run(ir, module, target, options)?;
    pipeline.print("legalise", &ir.display(module));
    let uniformity = flow::structurise(ir)?;
    pipeline.print("structurise", &ir.display(module));
    let mut function = select::run(ir, uniformity, module, target, options)?;
    let code = &mut function;
    pipeline.after("select", code)?;
    pipeline.pass("drop-dead", code, fold::dead::run)?;
    pipeline.pass("hoist", code, fold::hoist::run)?;
    pipeline.pass("number-values", code, fold::number::run)?;
    pipeline.pass("sdwa", code, fold::sdwa::run)?;
    pipeline.pass("merge-memory", code, fold::merge::run)?;

    pipeline.allocate(code)?;
    frame::run(code, target)?;
    pipeline.after("frame", code)?;
    pipeline.pass("shrink", code, fold::shrink::run)?;
    crate::late::run(pipeline, code)?;
    Ok(function)
}

impl Pipeline<'_> {
    /// Takes machine code from SSA form to physical registers, moves and the final order of blocks.
    pub fn allocate(&mut self, function: &mut mir::Function) -> Result<()> {
        let uses_agprs = function.classes.values().any(|class| class.bank == mir::Bank::Accum);
        function.budget.settle(self.target, uses_agprs, function.frame.has_calls || !function.convention.is_entry());
        self.pass("masks", function, flow::masks::run)?;
        self.pass("waterfall", function, flow::waterfall::run)?;
        self.pass("leave-ssa", function, regalloc::ssa::run)?;
        let (target, loops) = (self.target, flow::Loops::of_mir(function));
        function.layout.retain(|&block| loops.is_reachable(block));
        flow::exec::run(function, target, &loops);
        self.after("exec", function)?;
        let intervals = regalloc::coalesce::run(function, target, &loops);
        self.after("coalesce", function)?;
        schedule::run(function, target, &intervals);
        drop(intervals);
        self.after("schedule", function)?;
        regalloc::assign::run(function, target, &loops)?;
        self.after("allocate", function)?;
        flow::compare::run(function, target, &loops);
        self.after("compare-to-exec", function)?;
        self.pass("layout", function, flow::layout::run)?;
        self.pass("propagate-copies", function, regalloc::copies::propagate)?;
        self.pass("lower-copies", function, regalloc::copies::lower)
    }

    /// Runs an infallible pass on machine code.
    pub fn pass(
        &mut self,
        name: &str,
        function: &mut mir::Function,
        run: fn(&mut mir::Function, &Target),
    ) -> Result<()> {
        run(function, self.target);
        self.after(name, function)
    }

    /// Dumps and verifies machine code.
    pub fn after(&mut self, pass: &str, function: &mir::Function) -> Result<()> {
        self.print(pass, function);
        if !self.options.verify {
            return Ok(());
        }
        mir::verify(function, self.target)
            .map_err(|fault| Diagnostic::new(function.line, format!("bad machine code after {pass}: {fault}")))
    }

    fn print(&mut self, pass: &str, code: &dyn Display) {
        if self.options.print_after.iter().any(|name| name == pass || name == "all") {
            let _ = writeln!(self.dump, "*** After {pass} ***\n{code}");
        }
    }
}
